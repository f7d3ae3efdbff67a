"""Backing the store up, and checking it."""

from functools import partial
from typing import NamedTuple

from mdoc.language import N_, plural, tr
from mdoc.records.store import FILE_NAME, Store
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts import files
from mdoc_app.screens.parts.backup_words import ADVICE, DAILY, SET_ASIDE
from mdoc_app.screens.shell import Shell
from mdoc_app.storage import backups, restoring
from mdoc_app.ui.controls import Button, Callback, Item
from mdoc_app.ui.layout import Text, WidgetColumn, muted_text
from mdoc_app.ui.notices import hero
from mdoc_app.wording import Tone, sentence

_LISTED = 20


class Damage(NamedTuple):
    records: tuple[str, ...]  # a sentence on each
    patients: dict[str, str]  # by id, the name of each whose own record is damaged, if it is known


def back_up(shell: Shell, then: Callback, folder: str = "") -> None:
    """Back up to `folder`, or ask for one. Damage that the backup has copied is shown at once."""
    clinic, elsewhere = shell.open, partial(back_up, shell, then)

    def write() -> Damage:
        backups.write(clinic, shell.host, folder)
        return _find_damage(clinic.store)

    def done(damage: Damage) -> None:
        then()
        if damage.records:
            _show_damage(shell, damage)
        else:
            shell.toast(tr("Backed up to {folder}", folder=shell.host.disk.folder_name(folder)))

    def failed(error: Exception) -> None:
        instead = Button(tr("Choose another place"), elsewhere)
        shell.offer_retry(tr("No backup was made"), error, partial(elsewhere, folder), instead)

    shell.close_sheet()
    if folder:
        shell.run(write, done, busy=N_("Backing up…"), failed=failed)
    else:
        files.choose_folder(shell, tr("Back up to"), elsewhere)


class BackupPage(FramedPage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell, tr("Backup"), back=shell.go.settings)
        self.footer.show(Button(tr("Back up now"), self._back_up, "backup", "main"))

    def on_enter(self) -> None:
        self.shell.run(self.shell.open.store.not_backed_up, self._fill, busy=None)

    def _back_up(self) -> None:
        back_up(self.shell, self.on_enter, self.shell.open.preferences.backup_folder)

    def _fill(self, behind: int) -> None:
        shell, folder = self.shell, self.shell.open.preferences.backup_folder
        where = f"{shell.host.disk.folder_name(folder)}\n{tr(DAILY)}" if folder else tr("Not chosen yet")
        if behind:
            title = plural("{n} change not backed up", "{n} changes not backed up", behind)
        else:
            title = tr("All backed up") if folder else tr("No backup yet")
        tone = Tone.CAUTION if behind or not folder else Tone.GOOD
        replace, check = partial(self._restore, behind), partial(_check, shell)
        self.body.show(
            hero("backup", title, tr(ADVICE), tone),
            WidgetColumn(
                *(
                    Item(tr(SET_ASIDE), each.name.capitalize(), partial(shell.go.set_aside, each), "clock")
                    for each in restoring.set_aside(shell.host)
                ),
                Item(tr("Where backups go"), where, lambda: back_up(shell, self.on_enter), "folder"),
                Item(tr("Restore a backup"), tr("With its passphrase or recovery code"), replace, "retake"),
                Item(tr("Check for damage"), tr("Reads every record and photo"), check, "search"),
            ),
        )

    def _restore(self, behind: int) -> None:
        if behind:
            why = tr("Restoring replaces the exams on this device, and some changes are in no backup yet.")
            self.shell.ask(tr("Back up first"), why, tr("Back up now"), self._back_up)
        else:
            self.shell.go.restore()


def _find_damage(store: Store) -> Damage:
    records = store.check()
    return Damage(records, store.damaged_patients() if records else {})


def _check(shell: Shell) -> None:
    shell.close_sheet()
    shell.run(partial(_find_damage, shell.open.store), partial(_show_damage, shell))


def _show_damage(shell: Shell, damage: Damage) -> None:
    """List the damage. A patient whose own record is damaged is in no list, so can be deleted here."""

    def check_again() -> None:
        shell.go.backups()
        _check(shell)

    def ask_to_delete(patient_id: str, title: str) -> None:
        delete = partial(shell.open.delete_patient, patient_id)
        confirmed = partial(shell.do, delete, check_again)
        why = tr("Their exams and photos go too. To keep them, restore an earlier backup instead.")
        shell.ask(title, why, tr("Delete for good"), confirmed, loses=True)

    if not damage.records:
        shell.toast(tr("Every record and photo reads whole."))
        return
    deletions = []
    for patient_id, name in list(damage.patients.items())[:_LISTED]:
        title = tr("Delete {name}", name=name) if name else tr("Delete an unreadable patient")
        deletions.append(Button(title, partial(ask_to_delete, patient_id, title), kind="quiet"))
    shell.sheet(
        tr("Damaged records"),
        Text(tr("A new backup has the same damage, so keep your earlier ones.")),
        *(
            muted_text(sentence(record.rpartition(f"{FILE_NAME}: ")[2]))
            for record in damage.records[:_LISTED]
        ),
        Button(tr("Restore a backup"), shell.go.restore),
        *deletions,
    )
