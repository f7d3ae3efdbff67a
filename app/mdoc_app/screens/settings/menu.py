"""Settings: the list of them, the theme, and the ways of unlocking."""

from functools import partial

from mdoc import __version__
from mdoc.language import available, current, tr
from mdoc.records.vault.keys import Keystore
from mdoc_app import typed
from mdoc_app.screens.parts.tab_page import TabPage
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, Callback, Item
from mdoc_app.ui.inputs.choices import Choice
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import Text, WidgetColumn, labelled, muted_text

_MINUTES = (2, 5, 15, 30)


class SettingsPage(TabPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Settings"), "settings")
        clinic = shell.open

        def lock_after(minutes: int) -> None:
            shell.run(lambda: clinic.prefer(lock_after_minutes=minutes), busy=None)

        def darken(dark: bool) -> None:
            shell.change_appearance(shell.go.settings, dark=dark)

        minutes = {each: tr("{minutes} min", minutes=each) for each in _MINUTES}
        self.body.show(
            WidgetColumn(
                Item(tr("Practice"), tr("Clinicians, letterhead and the tour"), shell.go.practice, "person"),
                Item(
                    tr("Language"),
                    available()[current()],
                    partial(shell.go.language, shell.go.settings),
                    "language",
                ),
                Item(tr("Device"), tr("The light and its calibration"), shell.go.device, "light"),
                Item(tr("Model"), tr("Read its card, or change it"), shell.go.model, "model"),
                Item(tr("Backup"), tr("Back up, or restore"), shell.go.backups, "backup"),
                Item(tr("Server"), tr("Review by a specialist"), shell.go.server, "server"),
                Item(tr("Unlocking"), tr("Passphrase and recovery code"), self._unlocking, "lock"),
                Item(tr("Self-test"), tr("Check that everything works"), shell.go.self_test, "check"),
            ),
            labelled(
                tr("Theme"),
                Choice({False: tr("Light"), True: tr("Dark")}, shell.appearance.dark, darken, tr("Theme")),
            ),
            labelled(
                tr("Lock when idle for"),
                Choice(minutes, clinic.preferences.lock_after_minutes, lock_after, tick=False),
            ),
            muted_text(f"mDOC {__version__}", "center"),
        )

    def _unlocking(self) -> None:
        shell, phone = self.shell, self.shell.host.phone
        screen_lock = Item(tr("Screen lock"), tr("Unlock by fingerprint or PIN"), self._screen_lock)
        shell.sheet(
            tr("Unlocking"),
            Item(tr("Change the passphrase"), "", self._passphrase),
            Item(tr("New recovery code"), "", self._recovery_code),
            screen_lock if phone and phone.has_screen_lock else None,
        )

    def _recovery_code(self) -> None:
        text = tr("The old code stops working here, but still opens the backups made so far.")
        renew = partial(self.shell.go.renew_recovery_code, self.shell.to(SettingsPage))
        self.shell.ask(tr("A new recovery code?"), text, tr("Make one"), renew)

    def _passphrase(self) -> None:
        shell, keys = self.shell, self.shell.open.store.keys

        def save() -> None:
            both = first.text, second.text
            self._change(
                lambda: keys.set_passphrase(typed.new_passphrase(*both)), tr("The passphrase is changed.")
            )

        first = Field(tr("New passphrase"), secret=True, key="passphrase")
        second = Field(tr("New passphrase again"), secret=True, on_enter=save, key="passphrase_again")
        shell.sheet(tr("Passphrase"), first, second, Button(tr("Save"), save, kind="main"))

    def _screen_lock(self) -> None:
        shell, phone, keys = self.shell, self.shell.host.phone, self.shell.open.store.keys
        assert phone

        def use(keystore: Keystore | None) -> None:
            said = (
                tr("The screen lock now opens mDOC.")
                if keystore
                else tr("The screen lock no longer opens mDOC.")
            )
            self._change(lambda: keys.set_keystore(keystore), said)

        shell.sheet(
            tr("Screen lock"),
            Text(tr("Whoever can unlock this phone can then open every exam.")),
            Button(tr("Do not use it"), lambda: use(None)),
            Button(
                tr("Use the screen lock"),
                lambda: phone.confirm_owner(shell.from_any_thread(use)),
                kind="main",
            ),
        )

    def _change(self, job: Callback, said: str) -> None:
        def changed() -> None:
            self.shell.close_sheet()
            self.shell.toast(said)

        self.shell.do(job, changed)
