"""Backing the store up, and restoring it."""

from functools import partial

from kivy.metrics import dp

from mdoc_app import backups
from mdoc_app.clinic import Clinic
from mdoc_app.host import Document
from mdoc_app.rig import explain
from mdoc_app.screens import files, gate, settings
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Action, Button, Check, Field, Item
from mdoc_app.ui.layout import Column, Text, aside
from mdoc_app.ui.notices import hero, notice
from mdoc_app.ui.page import Page
from mdoc_app.wording import Message, Tone, count

ADVICE = "A lost device takes its exams with it. Save backups to a USB drive, or to your practice's storage."
DAILY = "When mDOC locks, it backs up there by itself."


def back_up(shell: Shell, then: Action, folder: str = "") -> None:
    """Without a `folder`, it asks for one."""
    clinic, elsewhere = shell.open, partial(back_up, shell, then)

    def done(_: str) -> None:
        then()
        shell.toast(f"Backed up to {shell.host.disk.folder_name(folder)}")

    def failed(error: Exception) -> None:
        shell.sheet(
            "No backup was made",
            notice(Message(Tone.DANGER, "", explain(error))),
            Button("Choose another place", elsewhere),
            Button("Try again", partial(elsewhere, folder), "retake", "main"),
        )

    shell.close_sheet()
    if folder:
        shell.run(lambda: backups.write(clinic, shell.host, folder), done, busy="Backing up…", failed=failed)
    else:
        files.choose_folder(shell, "Back up to", elsewhere)


def restore(shell: Shell) -> None:
    folder = shell.host.folder

    def ask_secret(document: Document) -> None:
        def start() -> None:
            secret, salvaging = field.text, salvage.value

            def replace(_: None) -> None:
                if shell.clinic:
                    gate.lock(shell)
                gate.admit(shell, lambda: Clinic(backups.adopt(folder, secret)))

            shell.run(
                lambda: backups.unpack(document, shell.host, secret, salvaging), replace, busy="Restoring…"
            )

        field = Field("The backup's passphrase or recovery code", secret=True, on_enter=start)
        salvage = Check("Salvage a damaged backup", "Takes all that can still be read.", False)
        replaced = "The backup's exams take the place of those on this device, which are set aside."
        shell.sheet(
            "Restore",
            Text(document.name),
            notice(Message(Tone.CAUTION, "", replaced)) if shell.clinic else None,
            field,
            salvage,
            Button("Restore", start, kind="main"),
        )

    files.choose(shell, "Choose the backup", {backups.SUFFIX}, ask_secret)


class BackupPage(Page):
    def __init__(self, shell: Shell) -> None:
        super().__init__("Backup", back=lambda: shell.show(settings.SettingsPage(shell)))
        self._shell = shell
        self.footer.show(Button("Back up now", self._back_up, "backup", "main"))

    def on_enter(self) -> None:
        self._shell.run(self._shell.open.store.not_backed_up, self._fill)

    def _back_up(self) -> None:
        back_up(self._shell, self.on_enter, self._shell.open.preferences.backup_folder)

    def _fill(self, behind: int) -> None:
        shell, folder = self._shell, self._shell.open.preferences.backup_folder
        where = f"{shell.host.disk.folder_name(folder)}\n{DAILY}" if folder else "Not chosen yet"
        title = f"{count(behind, 'exam')} not backed up" if behind else "All backed up"
        title = title if behind or folder else "No backup yet"
        self.body.show(
            hero("backup", title, ADVICE, Tone.CAUTION if behind or not folder else Tone.GOOD),
            Column(
                Item("Where backups go", where, lambda: back_up(shell, self.on_enter), "folder"),
                Item(
                    "Restore a backup",
                    "With its passphrase or recovery code",
                    lambda: self._restore(behind),
                    "retake",
                ),
                Item(
                    "Check for damage",
                    "Reads every record and photo",
                    lambda: shell.run(shell.open.store.check, self._report),
                    "search",
                ),
                gap=dp(8),
            ),
        )

    def _restore(self, behind: int) -> None:
        if behind:
            why = "Restoring replaces the exams on this device, and some of them are in no backup yet."
            self._shell.ask("Back up first", why, "Back up now", self._back_up)
        else:
            restore(self._shell)

    def _report(self, damage: tuple[str, ...]) -> None:
        if damage:
            self._shell.sheet(
                "Damaged records",
                *map(aside, damage[:20]),
                Button("Restore a backup", lambda: restore(self._shell)),
            )
        else:
            self._shell.toast("Every record and photo reads whole.")
