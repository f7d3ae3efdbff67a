"""Unlocking, and the first run with its recovery code and first backup."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from mdoc.errors import MdocError
from mdoc.language import tr
from mdoc.records.store import Store
from mdoc.records.vault.keys import MIN_PASSPHRASE, Secret, WrongSecret
from mdoc_app import typed
from mdoc_app.screens.blank_page import BlankPage
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts import backup_words, drafts
from mdoc_app.screens.shell import Shell
from mdoc_app.storage import practice, restoring
from mdoc_app.storage.clinic import Clinic
from mdoc_app.ui import garbage, theme
from mdoc_app.ui.controls import Button, Callback
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import Text, WidgetRow, card, muted_text
from mdoc_app.ui.notices import hero, notice, progress
from mdoc_app.wording import Tone

_STEPS = 3


def enter(shell: Shell) -> None:
    """Show the first screen."""
    shell.run(lambda: restoring.forget_unpacked(shell.host), busy=None)
    if shell.host.simulation:
        open_store(
            shell,
            partial(practice.open_practice, shell.host.folder),
            failed=lambda _: shell.show(UnlockPage(shell)),
        )
    else:
        shell.show(UnlockPage(shell) if Store.exists(shell.host.folder) else WelcomePage(shell))


def lock(shell: Shell) -> None:
    drafts.save_draft(shell)
    shell.show(UnlockPage(shell))
    if shell.host.phone:
        shell.run(shell.host.phone.forget_shared, busy=None)
    shell.end_session()


def open_store(
    shell: Shell, open_clinic: Callable[[], Clinic], failed: Callable[[Exception], object] | None = None
) -> None:
    """Open the store on the worker, and go on into the app."""

    def opened(clinic: Clinic) -> None:
        shell.clinic = clinic
        shell.show(BlankPage())
        shell.from_any_thread(_load)(shell)  # in the next frame, when nothing refers to the lock screen

    shell.stop_backup.set()
    shell.run(open_clinic, opened, busy=tr("Opening…"), failed=failed)


def _load(shell: Shell) -> None:
    """Read the lists of patients into memory, and keep them out of the garbage collector's way."""
    clinic = shell.open

    def read_lists() -> None:
        with suppress(MdocError):  # Today says what is wrong
            clinic.overview()
            clinic.store.search(limit=0)

    def start() -> None:
        garbage.freeze()
        clinic.scoring.on_done = refresh = shell.from_any_thread(lambda: shell.page.refresh())
        clinic.sync.start(refresh)
        proceed(shell)

    garbage.collect()
    shell.do(read_lists, start, tr("Opening…"))


def proceed(shell: Shell, offered: bool = False) -> None:
    """Go to what is left of the first run, or to where the user was."""
    clinic = shell.open

    def load_model() -> None:
        with suppress(MdocError):  # it is reported when a photo is scored, and under Settings
            clinic.models.scorer.segmenter()

    def note_the_offer() -> bool:
        with suppress(MdocError):  # on a full disk the exams must open all the same
            clinic.prefer(large_model_offered=True)
        return clinic.models.can_fetch_large_model

    onward = partial(proceed, shell, offered=True)
    if not clinic.preferences.recovery_code_verified:
        renew_recovery_code(shell, lambda: proceed(shell))
    elif not (offered or clinic.preferences.large_model_offered):
        shell.run(note_the_offer, lambda wanted: shell.go.large_model(onward) if wanted else onward())
    elif not clinic.preferences.first_backup_offered:
        shell.show(FirstBackupPage(shell))
    else:
        drafts.resume(shell, then=lambda: shell.run(load_model, busy=None))


def renew_recovery_code(shell: Shell, then: Callback) -> None:
    """Show a new recovery code. Every unlock does so again until the code has been typed back."""
    clinic = shell.open

    def renew() -> str:
        clinic.prefer(recovery_code_verified=False)
        return clinic.store.keys.new_recovery_code()

    shell.run(renew, lambda code: shell.show(RecoveryCodePage(shell, code, then)))


class UnlockPage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        folder, phone = shell.host.folder, shell.host.phone

        def unlock(secret: Secret) -> None:
            self._secret.entry.text = ""
            self._secret.entry.reset_undo()  # which would keep the passphrase in memory
            open_store(shell, lambda: Clinic(Store.open(folder, secret)), failed)

        def failed(error: Exception) -> None:
            if isinstance(error, WrongSecret):
                self._secret.show_error(error)
            else:  # Settings are out of reach in a store that cannot open
                self.footer.show(_restore_button(shell), *buttons)
                shell.fail(error)

        def by_passphrase() -> None:
            unlock(self._secret.text)

        self._secret = Field(tr("Passphrase or recovery code"), secret=True, on_enter=by_passphrase)
        told = tr('The passphrase of the simulation is "{passphrase}".', passphrase=practice.PASSPHRASE)
        self.body.show(
            hero("lock", tr("mDOC is locked"), tr("The exams on this device are encrypted.")),
            self._secret,
            muted_text(told) if shell.host.simulation else None,
        )
        buttons = [Button(tr("Unlock"), by_passphrase, kind="main")]
        if phone and phone.has_screen_lock:
            buttons.insert(
                0,
                Button(tr("Use the screen lock"), lambda: phone.confirm_owner(shell.from_any_thread(unlock))),
            )
        self.footer.show(*buttons)

    def on_enter(self) -> None:
        self._secret.entry.focus = self.shell.host.phone is None


def _step(step: int) -> str:
    return tr("Step {step} of {steps}", step=step, steps=_STEPS)


def _restore_button(shell: Shell) -> Button:
    return Button(tr("Restore a backup"), shell.go.restore, kind="quiet")


class WelcomePage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.body.show(
            hero(
                "logo",
                "mDOC",
                tr("Photograph a mouth in white and violet light, and learn whether to refer."),
            ),
            notice(
                Tone.NEUTRAL,
                tr("Works offline"),
                tr("Names and photos stay encrypted on this device."),
                icon="lock",
            ),
            notice(
                Tone.NEUTRAL,
                tr("Research software"),
                tr("Its result is not a diagnosis. The decision is yours."),
            ),
        )
        language = Button(
            tr("Language"), partial(shell.go.language, shell.to(WelcomePage)), "language", "quiet"
        )
        self.footer.show(
            WidgetRow(language, _restore_button(shell)),
            Button(tr("Set up"), shell.to(PassphrasePage), kind="main"),
        )


class PassphrasePage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Set up"), _step(1), back=shell.to(WelcomePage))
        folder = shell.host.folder

        def create() -> None:
            name, address, passphrases = clinician.text, practice_name.text, (first.text, second.text)

            def open_clinic() -> Clinic:
                clinic = Clinic(Store.create(folder, typed.new_passphrase(*passphrases))[0])
                clinic.prefer(clinician=name, clinic=address)
                return clinic

            open_store(shell, open_clinic)

        clinician = Field(tr("Your name"), hint=tr("Signs your referral letters"))
        practice_name = Field(tr("Practice"), hint=tr("Name, address and telephone"))
        first = Field(
            tr("Passphrase"),
            hint=tr("At least {least} characters", least=MIN_PASSPHRASE),
            secret=True,
            key="passphrase",
        )
        second = Field(tr("Passphrase again"), secret=True, on_enter=create, key="passphrase_again")
        self.body.show(progress(1, _STEPS), clinician, practice_name, first, second)
        self.footer.show(Button(tr("Continue"), create, kind="main"))


class RecoveryCodePage(FramedPage):
    def __init__(self, shell: Shell, code: str, then: Callback) -> None:
        first_run = not shell.open.preferences.first_backup_offered
        super().__init__(shell, tr("Recovery code"), _step(2) if first_run else "")
        clinic, groups = shell.open, code.split("-")

        def show_code() -> None:
            lines = f"{' - '.join(groups[:3])}\n{' - '.join(groups[3:])}"
            self.body.show(
                progress(2, _STEPS) if first_run else None,
                hero(
                    "edit",
                    tr("Write this down"),
                    tr("It opens your exams and backups if you forget the passphrase."),
                ),
                card(Text(lines, theme.CODE, theme.palette.accent, "center")),
                muted_text(tr("Keep it away from this device. Nobody can recover it for you."), "center"),
            )
            self.footer.show(Button(tr("I have written it down"), ask_back, kind="main"))

        def ask_back() -> None:
            def verify() -> None:
                text = field.text
                shell.do(lambda: clinic.verify_recovery_code(text, code), then)

            field = Field(tr("Recovery code"), hint=tr("From your note"), on_enter=verify, key="code")
            self.body.show(
                progress(2, _STEPS) if first_run else None,
                hero("check", tr("Type it back"), tr("This proves that your note is right.")),
                field,
            )
            self.footer.show(
                Button(tr("Show it again"), show_code, kind="quiet"),
                Button(tr("Verify"), verify, kind="main"),
            )

        show_code()


class FirstBackupPage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Backup"), _step(3))
        clinic = shell.open

        def finish() -> None:
            shell.run(lambda: clinic.prefer(first_backup_offered=True), busy=None)
            shell.go.today()

        self.body.show(
            progress(3, _STEPS),
            hero(
                "backup", tr("Choose where backups go"), f"{tr(backup_words.ADVICE)} {tr(backup_words.DAILY)}"
            ),
        )
        self.footer.show(
            Button(tr("Later"), finish, kind="quiet"),
            Button(tr("Make the first backup"), lambda: shell.go.back_up(finish, ""), kind="main"),
        )
