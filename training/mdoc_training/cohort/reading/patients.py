"""A cohort: the patients of a table, with their outcome and the columns that may predict it."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from textwrap import shorten
from typing import Self

import numpy as np

from mdoc.datasets.splits import read_splits
from mdoc.errors import MdocError
from mdoc.stats.metrics import Bools, Floats, Ints
from mdoc.tables import Table
from mdoc_training.cohort.reading.columns import Predictor, name_rows
from mdoc_training.cohort.reading.outcomes import (
    COMPETING,
    find_outcome,
    name_event,
    read_events,
    read_times,
    refuse_ambiguous_header,
)
from mdoc_training.cohort.reading.study import StudyFile

MAX_ROWS = 100_000
SYNTHETIC = "synthetic"  # the column that marks generated patients


@dataclass(frozen=True)
class Question:
    """What a run predicts, as the user named it: a column or an outcome of the study file, and its time."""

    outcome: str
    time: str | None = None
    split: str | None = None


@dataclass(frozen=True)
class Cohort:
    """The patients that a run learns from or is tested on."""

    table: Table  # tidied, and only the rows in use
    study: StudyFile
    question: Question
    outcome: str  # in the words that follow "Risk of"
    event: Bools
    competing: Bools  # follow-up ended with a competing event, such as death from another cause
    time: Floats  # zeros if the study has no time
    values: Floats  # a column for each predictor; NaN where missing
    predictors: tuple[Predictor, ...] = ()
    groups: Ints | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    rows_without_outcome: int = 0  # which were left out

    def __len__(self) -> int:
        return len(self.event)

    @property
    def synthetic(self) -> bool:
        return is_synthetic(self.table)

    @property
    def summary(self) -> str:
        counts = f"{self.table.name}: {len(self):,} rows, {self.event.sum():,} with {self.outcome}"
        return (
            f"{counts} and {self.competing.sum():,} with a competing event"
            if self.competing.any()
            else counts
        )

    @property
    def names(self) -> list[str]:
        return [predictor.name for predictor in self.predictors]

    @property
    def bootstrap_groups(self) -> Ints | None:
        """The groups that a bootstrap draws whole, or None to draw rows. A few hospitals are too few."""
        return self.groups if self.groups is not None and len(np.unique(self.groups)) >= 20 else None

    @property
    def ranking_time(self) -> Floats:
        """The times for a c-index: after a competing event, the outcome never comes (Wolbers 2014)."""
        return np.where(self.competing, np.inf, self.time)

    def fingerprint(self, predictors: Sequence[Predictor]) -> str:
        """Return a digest of the outcomes and of these predictors' values, whatever the rows' order."""
        rows = np.column_stack([self.event, np.nan_to_num(self.values_of(predictors), nan=np.inf)])
        return hashlib.sha256(rows[np.lexsort(rows.T)].tobytes()).hexdigest()

    def rows(self, chosen: Bools) -> Self:
        """Return the cohort of the chosen rows."""
        return replace(
            self,
            table=replace(self.table, records=tuple(compress(self.table.records, chosen))),
            event=self.event[chosen],
            competing=self.competing[chosen],
            time=self.time[chosen],
            values=self.values[chosen],
            groups=None if self.groups is None else self.groups[chosen],
        )

    def without_cells(self) -> Self:
        """Return the cohort without the table's cells, to send to a worker: it is smaller, and has no ids."""
        return replace(self, table=replace(self.table, records=()))

    def values_of(self, predictors: Sequence[Predictor]) -> Floats:
        names = self.names
        return self.values[:, [names.index(predictor.name) for predictor in predictors]]

    def with_predictors(self, names: Collection[str]) -> Self:
        """Return the cohort with only the named predictors."""
        kept = [name in names for name in self.names]
        return replace(self, predictors=tuple(compress(self.predictors, kept)), values=self.values[:, kept])


def is_synthetic(table: Table) -> bool:
    """Whether the table has the column by which `mdoc cohort simulate` marks its patients."""
    position = table.find(SYNTHETIC)
    return position is not None and any(
        record.cells[position].casefold() == "yes" for record in table.records
    )


def skipped_notes(table: Table) -> list[str]:
    """Return a note for each part of the file that the reader skipped, such as a title or a footnote."""
    return [f"Not read as data: {shorten(note, 120, placeholder=' ...')}" for note in table.notes]


def read_outcome(table: Table, study: StudyFile, question: Question) -> Cohort:
    """Return the cohort of the rows whose outcome and time are known. It has no predictors yet."""
    if len(table.records) > MAX_ROWS:
        raise MdocError(f"{table.name} has over {MAX_ROWS:,} rows: take a sample")
    outcome, time, notes = question.outcome, question.time, skipped_notes(table)
    definition = find_outcome(study, outcome)
    event = read_events(table, study, definition, notes)
    if time:
        refuse_ambiguous_header(table, definition)
    times = read_times(table, time, study) if time else np.zeros(len(event))
    if question.split and (note := read_splits(table.column(question.split))[1]):
        notes.append(f"Under {question.split}, {note}.")
    known = ~np.isnan(event + times)
    for name, column in ((outcome, event), (time, times)):
        if (gaps := np.flatnonzero(np.isnan(column))).size:
            notes.append(f"Left out, with no {name}: {name_rows(table, gaps)}.")
    had_it, competing = event == 1, (event == COMPETING) & bool(time)
    if_empty = 'If an empty cell means no, give the outcome no = [""] in a study file'
    if not had_it[known].any() or (had_it[known].all() and not time):
        raise MdocError(
            f"{table.name}: {'every' if had_it[known].any() else 'no'} patient has {outcome}, so there is "
            f"nothing to compare: check it. {if_empty}. {' '.join(skipped_notes(table))}".rstrip()
        )
    others = ~(had_it | competing)
    if others.any() and not others[known].any():
        raise MdocError(
            f"{table.name}: only patients with {outcome} have both it and {time} filled in, so every risk "
            f"would be too high: fill in both for the others, {name_rows(table, np.flatnonzero(others))}. "
            f"{if_empty}"
        )
    title, no_values = name_event(table, outcome, definition, event), np.empty((len(event), 0))
    cohort = Cohort(table, study, question, title, had_it, competing, times, no_values, notes=tuple(notes))
    return replace(cohort.rows(known), rows_without_outcome=int((~known).sum()))
