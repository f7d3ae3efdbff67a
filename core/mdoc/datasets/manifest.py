"""A dataset's manifest: a row for each photo or pair."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from mdoc.datasets.pairs import FilePair
from mdoc.datasets.splits import SPLIT_WORDS, Split, read_splits
from mdoc.errors import MdocError
from mdoc.records.terms import Category, Term
from mdoc.tables import name_key, read_table, write_table

FILE_COLUMNS = ("wl", "af", "wl_mask", "af_mask", "lesion_mask")
COLUMNS = ("patient", "site", "visit", *FILE_COLUMNS, "label", "anatomy", "split", "population")
_NEEDED = ("patient", "site", "label")  # except for scoring
_Choice = TypeVar("_Choice")


class PlainLabel(Term):
    """The label of a dataset that does not say why a site is to be referred."""

    REFER = "refer", "Refer"


Label = Category | PlainLabel  # a specialist's category, or plain "refer"
LABELS: dict[str, Label] = {label.value: label for label in (*Category, *PlainLabel)}


def refers(label: Label) -> bool:
    return label != Category.NO_REFERRAL


@dataclass(frozen=True, slots=True)
class Row:
    """A photo or a pair of one site, with its label."""

    number: int  # in the manifest, as a spreadsheet shows it
    patient: str
    site: str
    visit: str = ""
    wl: Path | None = None
    af: Path | None = None
    wl_mask: Path | None = None
    af_mask: Path | None = None
    label: Label | None = None
    anatomy: str = ""
    split: Split | None = None
    population: str = ""
    lesion_mask: Path | None = None  # the lesion itself, in the white-light photo
    other_columns: Mapping[str, str] = field(default_factory=dict, hash=False)  # the user's own, such as age

    @property
    def site_key(self) -> tuple[str, str, str]:
        """Rows with the same key show one site."""
        return self.patient, self.site, self.visit

    @property
    def photo(self) -> Path:
        """The white-light photo, or else the other. A row that was read without an error has one."""
        return FilePair(self.wl, self.af).photo

    @property
    def refers(self) -> bool:
        if self.label is None:
            raise MdocError(f"manifest, row {self.number}: the label is empty: fill it in")
        return refers(self.label)

    @property
    def referred_lesion(self) -> Path | None:
        """The lesion mask of a site to refer. A healthy site's is ignored, since it may be empty."""
        return self.lesion_mask if self.wl and self.label and refers(self.label) else None


@dataclass(frozen=True)
class DatasetProblem:
    """Something wrong with a dataset. An error would spoil a study; anything else is a warning."""

    rows: tuple[int, ...]  # empty if it concerns the whole dataset
    text: str  # the cause and the remedy
    is_error: bool = True

    @classmethod
    def of(cls, rows: Iterable[Row], text: str, is_error: bool = True) -> "DatasetProblem":
        return cls(tuple(row.number for row in rows), text, is_error)

    def __str__(self) -> str:
        numbers = ", ".join(_ranges(self.rows))
        word = "rows" if len(self.rows) > 1 else "row"
        return f"{word} {numbers}: {self.text}" if self.rows else self.text


def _ranges(numbers: Iterable[int]) -> Iterator[str]:
    """Yield the numbers as text, with four or more in a row shortened, as in "2 to 9"."""
    for _, consecutive in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in consecutive]
        yield from [f"{run[0]} to {run[-1]}"] if len(run) > 3 else run


@dataclass(frozen=True)
class Dataset:
    """A manifest's path, and its rows."""

    manifest: Path
    rows: tuple[Row, ...]

    @property
    def folder(self) -> Path:
        return self.manifest.parent


def find_manifest(path: Path) -> Path | None:
    """Return the manifest that `path` is or holds, or None for a photo or a plain folder."""
    if not path.is_dir():
        return path if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls") else None
    found = sorted(file for file in path.iterdir() if file.name.lower() in ("manifest.csv", "manifest.xlsx"))
    if len(found) > 1:
        raise MdocError(f"{path} holds both {found[0].name} and {found[1].name}: name the one to use")
    return found[0] if found else None


def read_dataset(path: Path | str, labelled: bool = True) -> Dataset:
    """Read a dataset's folder or manifest. Unless `labelled`, only the photo columns are needed."""
    dataset, problems = parse_manifest(Path(path), labelled)
    if problems := [problem for problem in problems if problem.is_error]:
        more = f" (mdoc dataset check lists {len(problems) - 1} more)" if problems[1:] else ""
        raise MdocError(f"{dataset.manifest.name}, {problems[0]}{more}")
    return dataset


def parse_manifest(
    path: Path, labelled: bool = True, for_training: bool = False
) -> tuple[Dataset, list[DatasetProblem]]:
    """Return every row, as far as it can be read, and all that is wrong with the cells."""
    manifest = find_manifest(path)
    if manifest is None:
        remedy = (
            "unpack it"
            if path.suffix.lower() == ".zip"
            else "give a folder with manifest.csv or .xlsx in it, as mdoc dataset import makes"
        )
        raise MdocError(f"{path} {'is not a dataset' if path.exists() else 'does not exist'}: {remedy}")
    manifest = manifest.absolute()
    table = read_table(manifest, expect=COLUMNS)
    for column in (*(_NEEDED if labelled else ()), "wl" if table.find("af") is None else "af"):
        table.index(column)
    positions = {column: table.find(column) for column in COLUMNS}
    locate = _Locator(manifest.parent)
    spellings: dict[tuple[str, str], str] = {}
    rows: list[Row] = []
    split_cells = [""] * len(table.records) if positions["split"] is None else table.column("split")
    splits, note = read_splits(split_cells)
    problems = [DatasetProblem((), note, is_error=False)] if note and for_training else []
    others = {name: i for i, name in enumerate(table.columns) if name and i not in positions.values()}
    for record, split in zip(table.records, splits, strict=True):
        cells = {column: "" if i is None else record.cells[i] for column, i in positions.items()}
        for column in ("patient", "site", "visit", "anatomy", "population"):  # "P01" and "p01" are one
            text = " ".join(cells[column].split())
            cells[column] = spellings.setdefault((column, text.casefold()), text)
        values: dict[str, Any] = cells | {column: locate(cells[column]) for column in FILE_COLUMNS}
        values |= {"label": choose(cells["label"], LABELS), "split": split}
        values["other_columns"] = {name: record.cells[i] for name, i in others.items()}
        rows.append(row := Row(record.number, **values))
        if not (row.wl or row.af):
            problems.append(DatasetProblem.of([row], "there is no photo: fill in wl or af"))
        if labelled:
            problems += (DatasetProblem.of([row], text) for text in _labelling_faults(row, cells))
    for record in table.footnotes:
        start = next(filter(None, record.cells))[:60]
        text = f'"{start}" was skipped as a footnote or total: if it is data, complete or rename it'
        problems.append(DatasetProblem((record.number,), text, is_error=False))
    return Dataset(manifest, tuple(rows)), problems


def choose(text: str, choices: Mapping[str, _Choice]) -> _Choice | None:
    """Return the choice that the text names, in any letter case and spacing, or None."""
    key = name_key(text)
    return next((choice for name, choice in choices.items() if name_key(name) == key), None)


def _labelling_faults(row: Row, cells: Mapping[str, str]) -> Iterator[str]:
    yield from (f"the {column} is empty: fill it in" for column in _NEEDED if not cells[column])
    for column, value, choices in ("label", row.label, LABELS), ("split", row.split, SPLIT_WORDS):
        if cells[column] and value is None:
            yield f'{column} "{cells[column]}" is not one of {", ".join(choices)}'


class _Locator:
    """Finds a file from a path that was typed on Windows, where letter case does not matter."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listing = cache(lambda path: {file_key(file.name): file for file in path.glob("*")})

    def __call__(self, text: str) -> Path | None:
        if name_key(text) in ("", "-", "na", "n/a", "nan", "none", "null"):
            return None
        typed = Path(text.strip('"').replace("\\", "/"))
        if os.path.exists(self._folder / typed):  # noqa: PTH110  # Path.exists raises on a name too long
            return self._folder / typed
        path = self._folder
        for part in typed.parts:
            path = self._listing(path).get(file_key(part), path / part)
        return path


def file_key(name: str) -> str:
    """Return a file name in a form for comparing.

    Windows ignores letter case, and macOS stores an accent apart from its letter.
    """
    return unicodedata.normalize("NFC", name).casefold()


def write_manifest(path: Path, rows: Iterable[Row]) -> None:
    """Write the columns that are in use, with paths relative to the manifest."""

    def cell(value: object) -> str:
        if isinstance(value, Path):
            file, folder = value.resolve(), path.parent.resolve()
            return (Path(os.path.relpath(file, folder)) if file.drive == folder.drive else file).as_posix()
        return str(value or "")

    cells = [{**row.other_columns, **{c: cell(getattr(row, c)) for c in COLUMNS}} for row in rows]
    columns = dict.fromkeys([*COLUMNS, *(column for row in cells for column in row)])
    used = [c for c in columns if c in (*_NEEDED, "wl") or any(row.get(c) for row in cells)]
    write_table(path, used, ([row.get(column, "") for column in used] for row in cells))
