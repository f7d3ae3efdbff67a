"""The study file: what a table's columns and values mean, where that cannot be seen from the table."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from mdoc.errors import MdocError
from mdoc.tables import SeveralSheets, Table, name_key, read_table
from mdoc_training.cohort.reading.redcap import one_row_a_patient

Unit = Literal["days", "weeks", "months", "years"]
Setting = bool | int | float | str
MODELS_WITH_A_GRID = (
    *("logistic", "linear-svm", "rbf-svm", "tree", "forest", "boosting", "knn", "lda", "mlp", "xgboost"),
    *("ann", "sann", "cox", "survival-forest", "deepsurv", "coxtime", "deephit"),
)
ALL = ("all",)  # as the predictors: every column that has no other part in the study
_ALL_AS_A_WORD = BeforeValidator(lambda value: ALL if value == "all" else value)
_ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


def value_key(text: str) -> str:
    """Return the key by which values are compared: "Stage  II" matches "stage ii.", and "1.0" matches "1"."""
    return re.sub(
        r"^(-?\d+)[.,]00?$|(?<=[a-z])\.$",
        r"\1",
        " ".join(unicodedata.normalize("NFKC", text).casefold().split()),
    )


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class ColumnRule(_Section):
    """A `[columns.NAME]` section of the study file."""

    type: Annotated[Literal["number", "category"] | None, _ANY_CASE] = None
    source: str | None = None  # its header, if that is not its name
    recode: dict[str, str] = {}
    missing: tuple[str, ...] = ()
    label: str = ""  # for the calculator and the nomogram, in place of its name
    unit: str = ""


class OutcomeRule(_Section):
    """An `[outcomes.NAME]` section of the study file."""

    columns: tuple[str, ...] = ()  # an event in any of them counts; by default, the outcome's own name
    yes: tuple[str, ...] = ()
    no: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()  # values, or columns, that mark an event after which this one cannot come
    label: str = ""  # what happened, as in "Risk of distant recurrence"
    period: str = ""  # of a yes/no outcome, as in "within 2 years of surgery"
    between: tuple[str, str] | None = None  # columns of the start date and the event's date
    leave_out: tuple[str, ...] = ()


class ClinicalRule(_Section):
    """A clinical rule to compare a classifier with: these values of the column count as high risk."""

    column: str
    positive: tuple[str, ...]


class StudyFile(_Section):
    """The settings of a study file. docs/reference/cohort.md explains each."""

    sheet: str | None = None
    missing: tuple[str, ...] = ()
    yes: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()
    predictors: Annotated[tuple[str, ...], _ALL_AS_A_WORD] = ()
    leave_out: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    after_follow_up: tuple[str, ...] = ()
    group: str | None = None
    subgroups: tuple[str, ...] = ()
    start: str = ""  # what times are counted from, as in "the start of radiotherapy"
    unit: Annotated[Unit | None, _ANY_CASE] = None
    rule: ClinicalRule | None = None
    columns: dict[str, ColumnRule] = {}
    outcomes: dict[str, OutcomeRule] = {}
    subsets: dict[str, tuple[str, ...]] = {}
    grid: dict[str, dict[str, Annotated[tuple[Setting, ...], Field(min_length=1)]]] = {}

    @classmethod
    def read(cls, path: Path | None) -> Self:
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8-sig")) if path else {})
        except ValidationError as error:
            first = error.errors()[0]
            cause = {"tuple_type": "write a list, in [ ]", "extra_forbidden": "there is no such setting"}
            place = ".".join(map(str, first["loc"]))
            raise MdocError(f"{path}: {place}: {cause.get(first['type'], first['msg'])}") from None
        except ValueError as error:
            raise MdocError(f"{path} is not a TOML file in UTF-8: {error}") from None

    @property
    def named_predictors(self) -> tuple[str, ...]:
        return () if self.predictors == ALL else self.predictors

    def laid_over(self, trained: Self) -> Self:
        """Return this study, of another table, with the training table's recodings and missing codes added.

        Where both have a rule for a value, this study's wins.
        """
        own = {name_key(name): rule for name, rule in self.columns.items()}
        known = set(map(name_key, trained.columns))
        columns = {name: rule for name, rule in self.columns.items() if name_key(name) not in known}
        for name, old in trained.columns.items():
            new = own.get(name_key(name), ColumnRule())
            gaps = set(map(value_key, self.missing + new.missing))
            columns[name] = ColumnRule(
                source=new.source or old.source,
                recode={value_key(a): b for a, b in old.recode.items() if value_key(a) not in gaps}
                | {value_key(a): b for a, b in new.recode.items()},
                missing=old.missing + new.missing,
            )
        return self.model_copy(update={"columns": columns, "missing": trained.missing + self.missing})

    def absent_columns(self, table: Table) -> list[str]:
        """Return the columns that the study has rules for, but the table lacks."""
        return [name for name in self.columns if self._position(table, name) is None]

    def _position(self, table: Table, name: str) -> int | None:
        source = self.columns[name].source
        found = {table.find(header) for header in (name, source) if header} - {None}
        if len(found) > 1:
            raise MdocError(
                f'{table.name} has both "{name}" and its source "{source}": rename the unused one'
            )
        return found.pop() if found else None

    def open(self, source: Path | bytes, name: str = "", expect: tuple[str, ...] = ()) -> Table:
        """Read the sheet that the study names, as a table with a row for each patient."""
        try:
            table = read_table(source, name=name, sheet=self.sheet, expect=(*expect, *self.named_predictors))
        except SeveralSheets as error:
            raise MdocError(f'{error} with --sheet, or stack them all with --sheet "*"') from None
        return one_row_a_patient(table)

    def rule_for(self, name: str) -> ColumnRule:
        return next(
            (rule for key, rule in self.columns.items() if name_key(key) == name_key(name)), ColumnRule()
        )

    def changes(self, rule: ColumnRule) -> dict[str, str]:
        """Return the new text for each `value_key` that a column's rule changes. A missing code gives ""."""
        gaps = dict.fromkeys(map(value_key, self.missing + rule.missing), "")
        return gaps | {value_key(old): new.strip() for old, new in rule.recode.items()}

    def tidy(self, table: Table) -> Table:
        """Return the table with the study's column names and recodings, and with missing codes emptied."""
        names = list(table.columns)
        rules = [ColumnRule()] * len(names)
        for name, rule in self.columns.items():
            if (position := self._position(table, name)) is not None:
                names[position], rules[position] = name, rule
        columns = []
        for position, rule in enumerate(rules):
            changes = self.changes(rule)
            cells = [record.cells[position] for record in table.records]
            if changes:
                tidied = {cell: changes.get(value_key(cell), cell) for cell in set(cells)}
                cells = [tidied[cell] for cell in cells]
            columns.append(cells)
        rows = zip(table.records, zip(*columns, strict=True), strict=True)
        return replace(table, columns=tuple(names), records=tuple(replace(r, cells=c) for r, c in rows))


def check_choices(what: str, names: Iterable[str], known: Iterable[str]) -> None:
    """Raise MdocError, with the choices, if one of the names is not known."""
    known = list(known)
    for name in names:
        if name not in known:
            raise MdocError(f'there is no {what} "{name}": choose from {", ".join(known)}')
