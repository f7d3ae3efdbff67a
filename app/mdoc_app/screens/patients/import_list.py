"""Importing a practice's list of patients, after a preview of what it would add."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from kivy.uix.widget import Widget

from mdoc.language import plural, tr
from mdoc.records.patient_list import Preview, SkippedRow, preview
from mdoc.records.schema import Patient
from mdoc_app import wording
from mdoc_app.hosts.documents import ChosenFile
from mdoc_app.screens.page import FramedPage
from mdoc_app.screens.parts import files
from mdoc_app.screens.shell import Shell
from mdoc_app.ui.controls import Button, Listing
from mdoc_app.ui.layout import Text, WidgetColumn, card, heading, muted_text
from mdoc_app.ui.notices import fact

_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
_AT_FIRST = 4
T = TypeVar("T")


def choose_list(shell: Shell) -> None:
    def read(document: ChosenFile) -> None:
        shell.run(
            lambda: preview(shell.open.store, document.read(), Path(document.name).name),
            lambda found: shell.show(ImportPage(shell, found)),
            busy=tr("Reading the list…"),
        )

    files.choose(shell, tr("Choose a list of patients"), _SUFFIXES, read)


class ImportPage(FramedPage):
    def __init__(self, shell: Shell, found: Preview) -> None:
        super().__init__(shell, tr("Import a list"), back=shell.go.everyone)
        new, known, refused = len(found.new), len(found.known), len(found.refused)

        def added() -> None:
            shell.go.everyone()
            shell.toast(plural("{n} patient was added.", "{n} patients were added.", new))

        self.body.show(
            card(
                fact(tr("Columns read"), ", ".join(found.columns.values())),
                fact(tr("Columns left out"), ", ".join(found.ignored)) if found.ignored else None,
            ),
            _section(
                plural("{n} row cannot be read", "{n} rows cannot be read", refused), found.refused, _skipped
            ),
            _section(plural("{n} new patient", "{n} new patients", new), found.new, _patient),
            _section(plural("{n} is listed already", "{n} are listed already", known), found.known, _skipped),
        )
        add = partial(shell.do, partial(shell.open.store.add_patients, found.new), added)
        button = Button(plural("Add {n} patient", "Add {n} patients", new), add, kind="main")
        button.disabled = not new
        self.footer.show(button)


def _section(title: str, rows: Sequence[T], line: Callable[[T], Widget]) -> WidgetColumn | None:
    return WidgetColumn(heading(title), Listing(rows, line, _AT_FIRST)) if rows else None


def _patient(one: Patient) -> WidgetColumn:
    return WidgetColumn(
        Text(one.name), muted_text(wording.joined(wording.born(one), one.phone, one.address)), gap=0
    )


def _skipped(row: SkippedRow) -> WidgetColumn:
    return WidgetColumn(
        Text(row.name) if row.name else None, muted_text(wording.joined(row.where, row.why)), gap=0
    )
