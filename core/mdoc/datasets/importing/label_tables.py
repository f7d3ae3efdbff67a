"""Tables with a row for each photo, which may give its label, its patient and anything else."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mdoc.datasets.importing.classes import ClassNames, to_refer
from mdoc.datasets.importing.log import ImportLog
from mdoc.datasets.importing.matching import PhotoIndex
from mdoc.datasets.importing.options import ImportOptions
from mdoc.datasets.manifest import COLUMNS
from mdoc.datasets.splits import SPLIT_WORDS, split_word
from mdoc.errors import MdocError
from mdoc.records.terms import Category
from mdoc.tables import Table, is_missing, name_key, read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")
_PHOTO_HEADER = re.compile(r"file|image|img|photo|picture|path|^wl$")
_LABEL_HEADERS = ("label", "class", "category", "diagnosis")
_PATIENT_HEADER = re.compile(r"(patient|subject|participant|person)(id|no\.?|number|code)?|caseid|pid")


@dataclass(frozen=True)
class TableEntry:
    """What a table says of one photo."""

    where: str
    classes: tuple[str, ...]  # several if there is a column of 0 and 1 for each class
    cells: Mapping[str, str]  # under the manifest's names for the columns that it knows


def read_entries(
    files: Sequence[Path], index: PhotoIndex, classes: ClassNames, options: ImportOptions, log: ImportLog
) -> dict[Path, TableEntry]:
    """Read the tables that name photos, and return each photo's row."""
    entries: dict[Path, TableEntry] = {}
    for file in files:
        table = None
        try:
            table = read_table(file, expect=(*COLUMNS, *_LABEL_HEADERS, "filename", "image"))
            photos, *others = _photo_columns(table, index)
        except MdocError as error:
            if options.table:
                raise
            if table is None and options.unlabelled:  # its photos would all get that one label
                raise MdocError(f"{error}. If it has no labels, move it out of the source") from error
            log.left_out(file, "tables were not read", str(error))
            continue
        _refuse_ambiguous_column(table, photos, others, index)
        for name, entry in zip(table.column(photos), _entries(table, photos, classes, options), strict=True):
            photo = index.find(name, file) if name else None
            if photo is None:
                log.left_out(file, "photos in a table were not found", name or entry.where)
            elif _label_and_patient(first := entries.setdefault(photo, entry)) != _label_and_patient(entry):
                raise MdocError(
                    f"{entry.where}: {name} has another label or patient in {first.where}: keep one"
                )
        for record in table.footnotes:
            log.left_out(file, "rows were taken for footnotes", table.where(record))
        log.used(file, f"a table of {len(table.records)} photos")
    if options.label_column and not entries:
        raise MdocError("--label-column: no table names these photos: give one with --table")
    return entries


def _label_and_patient(entry: TableEntry) -> tuple[object, ...]:
    """Return what two rows for one photo must agree on."""
    return [*map(name_key, entry.classes)], name_key(entry.cells.get("patient", ""))


def _photo_columns(table: Table, index: PhotoIndex) -> list[str]:
    """Return the columns that may hold the photos' names, the likeliest first.

    A column with a header such as "image" needs to name only one photo. If there is none, a column counts if
    most of its cells name a photo.
    """
    ranks = {}
    for position, column in enumerate(table.columns):
        named = {record.cells[position] for record in table.records if index.has_name(record.cells[position])}
        headed = bool(_PHOTO_HEADER.search(name_key(column)))
        if len(named) > (0 if headed else len(table.records) / 2):
            ranks[column] = headed, len(named)
    if not ranks:
        raise MdocError(f"{table.name} has no column with the photos' file names")
    ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
    return [column for column in ranked if ranks[column][0] == ranks[ranked[0]][0]]


def _refuse_ambiguous_column(table: Table, photos: str, others: Sequence[str], index: PhotoIndex) -> None:
    """Raise if another column names the photos in another order.

    This happens where photos are numbered and the table has a column of row numbers.
    """
    names = table.column(photos)
    known = set(filter(index.has_name, names))
    for other in others:
        if any(cell in known and cell != name for name, cell in zip(names, table.column(other), strict=True)):
            raise MdocError(
                f"{table.name}: {photos} and {other} may each name the photo: put the word image in the "
                "right one's header alone"
            )


def _entries(table: Table, photos: str, classes: ClassNames, options: ImportOptions) -> list[TableEntry]:
    label = _label_column(table, options.label_column)
    if label and not options.label_column:
        _refuse_missed_lesion(table, label, classes)
    ticked = [] if label else _one_hot_columns(table, classes)
    names = {column: _manifest_name(column) for column in table.columns if column not in (label, *ticked)}
    if names[photos] != "patient":
        del names[photos]
    if len(patients := [column for column, name in names.items() if name == "patient"]) > 1:
        raise MdocError(f"{table.name}: {' and '.join(patients)} may each be the patient: rename one")
    split = next((word for word in re.split(r"[\W_]+", table.name.casefold()) if word in SPLIT_WORDS), "")
    entries = []
    for record in table.records:
        cells = dict(zip(table.columns, record.cells, strict=True))
        named = [cells[label]] if label else [column for column in ticked if cells[column] == "1"]
        kept = {name: cells[column] for column, name in names.items() if name}
        if is_missing(kept.get("patient", "")):  # or else all without an id would be one patient
            kept.pop("patient", None)
        if kept.get("split") and not split_word(kept["split"]):
            raise MdocError(
                f'{table.where(record)}: split "{kept["split"]}" is not one of {", ".join(SPLIT_WORDS)}'
            )
        entries.append(TableEntry(table.where(record), tuple(filter(None, named)), {"split": split, **kept}))
    return entries


def _one_hot_columns(table: Table, classes: ClassNames) -> list[str]:
    """Return the columns of 0 and 1 that are named after classes, if there are several."""
    found = [name for name in table.columns if classes.get(name) and set(table.column(name)) <= {"0", "1"}]
    return found if len(found) > 1 else []


def _refuse_missed_lesion(table: Table, label: str, classes: ClassNames) -> None:
    """Raise if the label says no referral, while another column has a diagnosis to refer."""
    for other in _label_columns(table):
        for record, own, named in zip(table.records, table.column(label), table.column(other), strict=True):
            if classes.get(own) == Category.NO_REFERRAL and to_refer(classes.get(named)):
                raise MdocError(
                    f'{table.where(record)}: {label} is "{own}", but {other} is "{named}": correct one, or '
                    "choose with --label-column"
                )


def _label_columns(table: Table) -> list[str]:
    return [table.columns[i] for i in map(table.find, _LABEL_HEADERS) if i is not None]


def _label_column(table: Table, chosen: str | None) -> str | None:
    if chosen:
        return table.columns[table.index(chosen)]
    found = _label_columns(table)
    if len(found) > 1 and name_key(found[0]) != "label":
        raise MdocError(f"{table.name}: {' and '.join(found)} may each be the label: pass --label-column")
    return found[0] if found else None


def _manifest_name(column: str) -> str:
    """Return the name under which a column goes into the manifest."""
    key = name_key(column)
    if _PATIENT_HEADER.fullmatch(key):
        return "patient"
    if key in ("visit", "anatomy", "population", "split"):
        return key
    # Rename one that would clash. A table's "site" is often a hospital, but the manifest's joins rows.
    return f"{column} in table" if key in map(name_key, COLUMNS) else column
