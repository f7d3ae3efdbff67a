"""The cohort table: each predictor in all patients, and in those with and without the outcome."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from mdoc.stats.metrics import Bools, Floats
from mdoc.tables import Table
from mdoc_training.cohort.reading.columns import (
    Predictor,
    count_values,
    headers,
    infer_predictor,
    read_values,
)
from mdoc_training.cohort.reading.hints import looks_like_category_codes, looks_like_id, unknown_codes
from mdoc_training.cohort.reading.outcomes import find_outcome
from mdoc_training.cohort.reading.patients import (
    SYNTHETIC,
    Question,
    is_synthetic,
    read_outcome,
    skipped_notes,
)
from mdoc_training.cohort.reading.study import StudyFile
from mdoc_training.report.page import show_p

CAPTION = (
    "Median (quartiles), or count (share of the column). p is Mann and Whitney's for a number, Fisher's for "
    "two categories and chi-squared for more, with no correction for the number of tests."
)


def describe_table(
    table: Table, study: StudyFile, outcome: str | None
) -> tuple[list[str], list[list[str]], list[str]]:
    """Return the headers and rows of the cohort table, and notes on the columns that it leaves out."""
    notes, event = skipped_notes(table), None
    skipped = headers(table, [*study.leave_out, *(find_outcome(study, outcome).columns if outcome else ())])
    if outcome:
        cohort = read_outcome(table, study, Question(outcome))
        table, notes, event, outcome = cohort.table, list(cohort.notes), cohort.event, cohort.outcome
    named, repeated = headers(table, study.named_predictors), table.repeated_columns
    notes += [f"Left out, since several columns have its name: {name}." for name in repeated]
    predictors = []
    for name in table.columns:
        if name in {*skipped, *repeated, SYNTHETIC} or (named and name not in named):
            continue
        found = infer_predictor(table, name, study, notes)
        if isinstance(found, Predictor):
            predictors.append(found)
        else:
            notes.append(f"Left out as {found}: {name}.")
    values = read_values(table, predictors, study)[0]
    notes += _remarks(table, predictors, values)
    columns, rows = cohort_table(predictors, values, outcome or "", event)
    if is_synthetic(table):
        columns[0] += " (synthetic data)"
    return columns, rows, [*notes, CAPTION]


def _remarks(table: Table, predictors: Sequence[Predictor], values: Floats) -> list[str]:
    """Name the columns whose median may mean nothing."""
    numbers = {p.name: column for p, column in zip(predictors, values.T, strict=True) if not p.levels}
    remarks = [_describe_codes(name, codes) for name in numbers if (codes := unknown_codes(numbers[name]))]
    if ids := [name for name in numbers if looks_like_id(name, count_values(table.column(name)))]:
        remarks.append(f"Summarised as a number, but may be an id: {', '.join(ids)}. --leave-out removes it.")
    if coded := [name for name in numbers if looks_like_category_codes(numbers[name])]:
        remarks.append(
            f"Summarised as a number, but may be codes for categories: {', '.join(coded)}. If so, give it "
            'type = "category" in a study file.'
        )
    return remarks


def _describe_codes(name: str, codes: Sequence[str]) -> str:
    looks = "look like codes" if len(codes) > 1 else "looks like a code"
    return (
        f'In {name}, {" and ".join(codes)} {looks} for "unknown", but counted as a measurement. A study '
        "file can list such codes as missing."
    )


def cohort_table(
    predictors: Sequence[Predictor], values: Floats, outcome: str = "", event: Bools | None = None
) -> tuple[list[str], list[list[str]]]:
    """Return the headers and rows of a paper's "table 1". With `event`, it compares the two outcomes."""
    sides = {"All": np.ones(len(values), dtype=bool)}
    if event is not None and not event.all():
        sides |= {f"With {outcome}": event, f"Without {outcome}": ~event}
    compared = len(sides) > 1
    rows = []
    for predictor, column in zip(predictors, values.T, strict=True):
        parts = [column[side] for side in sides.values()]
        known = [part[~np.isnan(part)] for part in parts]
        lines = (
            [] if predictor.levels else [[predictor.title, *(_quartiles(predictor, part) for part in known)]]
        )
        for code, level in enumerate(predictor.levels):
            lines.append([f"{predictor.title}: {level}", *(_count(part == code) for part in parts)])
        if np.isnan(column).any():
            lines.append([f"{predictor.title}: missing", *(_count(np.isnan(part)) for part in parts)])
        for number, line in enumerate(lines):
            rows.append([*line, "" if number else _p(predictor, *known[1:])] if compared else line)
    titles = [f"{name} ({side.sum():,})" for name, side in sides.items()]
    return ["Predictor", *titles, *(["p"] if compared else [])], rows


def _quartiles(predictor: Predictor, values: Floats) -> str:
    if not values.size:
        return ""
    median, low, high = map(predictor.show, np.quantile(values, [0.5, 0.25, 0.75]))
    return f"{median} ({low} to {high})"


def _count(among: Bools) -> str:
    return f"{among.sum():,} ({among.mean():.1%})"


def _p(predictor: Predictor, cases: Floats, controls: Floats) -> str:
    if not (cases.size and controls.size and np.ptp(np.r_[cases, controls])):
        return ""
    if not predictor.levels:
        return show_p(stats.mannwhitneyu(cases, controls).pvalue)
    counts = np.array(
        [np.bincount(part.astype(int), minlength=len(predictor.levels)) for part in (cases, controls)]
    )
    counts = counts[:, counts.any(axis=0)]
    return show_p((stats.fisher_exact if counts.shape[1] == 2 else stats.chi2_contingency)(counts).pvalue)
