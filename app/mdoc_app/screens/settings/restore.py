"""Restoring a backup, and what becomes of the exams that it replaces."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mdoc.language import N_, tr
from mdoc.records.store import Store
from mdoc.records.vault.keys import WrongSecret
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.screens.parts import files
from mdoc_app.screens.parts.backup_words import SET_ASIDE
from mdoc_app.screens.shell import Shell
from mdoc_app.storage import backups, restoring
from mdoc_app.storage.clinic import Clinic
from mdoc_app.ui.controls import Button
from mdoc_app.ui.inputs.choices import Checkbox
from mdoc_app.ui.inputs.fields import Field
from mdoc_app.ui.layout import Text
from mdoc_app.ui.notices import notice
from mdoc_app.wording import Tone

_REPLACED = N_("The exams now on this device are set aside, until you go back to them or delete them.")
_LOST = N_("Exams that came after the restored backup may be nowhere else, and would be lost for good.")


def choose_backup(shell: Shell) -> None:
    def ask_secret(document: ChosenFile) -> None:
        def start() -> None:
            _replace(shell, partial(restoring.unpack, document, shell.host, salvage=salvage.value), field)

        field = Field(tr("The backup's passphrase or recovery code"), secret=True, on_enter=start)
        salvage = Checkbox(tr("Salvage a damaged backup"), tr("Takes all that can still be read."), False)
        caution = notice(Tone.CAUTION, text=tr(_REPLACED)) if Store.exists(shell.host.folder) else None
        shell.sheet(
            tr("Restore"),
            Text(document.name),
            caution,
            field,
            salvage,
            Button(tr("Restore"), start, kind="main"),
        )

    files.choose(shell, tr("Choose the backup"), {backups.SUFFIX}, ask_secret)


def offer_set_aside(shell: Shell, folder: Path) -> None:
    """Offer to go back to the exams that a restore replaced, or to delete them."""

    def go_back() -> None:
        _replace(shell, partial(restoring.open_set_aside, folder, shell.host), field)

    def ask_to_delete() -> None:
        delete = partial(shell.do, lambda: shutil.rmtree(folder), shell.go.backups)
        shell.ask(tr("Delete these exams?"), tr(_LOST), tr("Delete for good"), delete, loses=True)

    field = Field(tr("Their passphrase or recovery code"), secret=True, on_enter=go_back)
    shell.sheet(
        tr(SET_ASIDE),
        Text(tr("If you go back to them, the exams now in use are set aside in their turn.")),
        field,
        Button(tr("Go back to them"), go_back),
        Button(tr("Delete them"), ask_to_delete, kind="quiet"),
    )


def _replace(shell: Shell, prepare: Callable[[str], Path], field: Field) -> None:
    """Replace the store, but only after `prepare` has opened the new one."""
    secret = field.text

    def failed(error: Exception) -> None:
        if isinstance(error, WrongSecret):
            field.show_error(error)
        else:
            shell.fail(error)

    def adopt(source: Path) -> None:
        if shell.clinic:
            shell.go.lock()
        shell.go.open_store(lambda: Clinic(restoring.adopt(source, secret)))

    shell.run(lambda: prepare(secret), adopt, busy=N_("Restoring…"), failed=failed)
