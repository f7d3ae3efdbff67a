"""Read the predictors that a study names into a cohort."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mdoc.errors import MdocError
from mdoc.stats.metrics import Ints
from mdoc.tables import Table
from mdoc_training.cohort.reading.checks import check_predictors
from mdoc_training.cohort.reading.columns import (
    CONSTANT,
    Predictor,
    count_values,
    headers,
    infer_predictor,
    name_rows,
    read_values,
)
from mdoc_training.cohort.reading.hints import header_words, looks_like_id
from mdoc_training.cohort.reading.outcomes import (
    competing_outcomes,
    find_outcome,
    time_columns,
)
from mdoc_training.cohort.reading.patients import SYNTHETIC, Cohort, Question, read_outcome
from mdoc_training.cohort.reading.study import ALL, StudyFile, value_key

MAX_PREDICTORS = 1000


def free_columns(cohort: Cohort) -> list[str]:
    """Return the columns that could be predictors: not the outcome, time, split, group or one left out."""
    table, study, question = cohort.table, cohort.study, cohort.question
    definition = find_outcome(study, question.outcome)
    reserved = [*definition.columns, *study.leave_out, *definition.leave_out, question.split, study.group]
    reserved += time_columns(table, question.time) if question.time else []
    reserved += [
        name for other in competing_outcomes(table, study, definition).values() for name in other.columns
    ]
    taken = headers(table, filter(None, reserved))
    for other in study.outcomes:  # another outcome is a predictor only if the study names it as one
        columns = [name for name in find_outcome(study, other).columns if table.find(name) is not None]
        taken |= headers(table, columns) - headers(table, study.named_predictors)
    return [name for name in table.columns if name not in taken and header_words(name) != SYNTHETIC]


def load_cohort(table: Table, study: StudyFile, question: Question, after_follow_up: bool = False) -> Cohort:
    """Return a tidied table's cohort with its predictors. Raise MdocError if one fails a check."""
    cohort = read_outcome(table, study, question)
    table, notes = cohort.table, list(cohort.notes)
    if question.time and find_outcome(study, question.outcome).competing and not cohort.competing.any():
        raise MdocError(f"{table.name}: no patient has a competing event: check --competing")
    kept, named = headers(table, study.keep), headers(table, study.named_predictors)
    later = headers(table, study.after_follow_up) - kept
    chosen = [name for name in free_columns(cohort) if name in named or study.predictors == ALL]
    if len(chosen) > MAX_PREDICTORS:
        raise MdocError(f"{table.name} has over {MAX_PREDICTORS:,} predictors: list fewer")
    left_out: dict[str, list[str]] = defaultdict(list)
    predictors = []
    for name in chosen:
        if name in later and not after_follow_up:
            left_out["known only after follow-up (--after-follow-up brings it in)"].append(name)
        elif isinstance(found := infer_predictor(table, name, study, notes), Predictor):
            predictors.append(found)
        elif name in named and found != CONSTANT:
            raise MdocError(f"{table.name}: {name} is {found}: recode it, or take it off the predictors")
        else:
            left_out[found].append(name)
    notes += [f"Left out as {reason}: {', '.join(names)}." for reason, names in left_out.items()]
    if not predictors:
        raise MdocError(f"{table.name} has no column to predict from. {' '.join(notes)}")
    cohort = replace(cohort, predictors=tuple(predictors), values=read_values(table, predictors, study)[0])
    warnings = check_predictors(cohort, kept, later)
    if sparse := list(compress(cohort.names, np.isnan(cohort.values).mean(axis=0) > 0.5)):
        notes.append(f"Missing, and imputed, for over half of the patients: {', '.join(sparse)}.")
    groups = _groups(table, study.group, notes)
    return replace(cohort, groups=groups, notes=tuple(notes), warnings=warnings)


def load_external(
    table: Table, study: StudyFile, question: Question, predictors: Sequence[Predictor]
) -> Cohort:
    """Return a cohort of other patients, with those of the trained predictors that their table has."""
    cohort = read_outcome(table, study, question)
    table, notes = cohort.table, list(cohort.notes)
    shared = tuple(
        p for p in predictors if table.find(p.name) is not None and count_values(table.column(p.name))
    )
    if not shared:
        raise MdocError(f"{table.name} has none of the predictors: give their headers in a study file for it")
    values, bad_cells = read_values(table, shared, study)
    rows: dict[str, list[int]] = defaultdict(list)
    for cell in bad_cells:
        rows[str(cell)].append(cell.row)
    affected = len({cell.row for cell in bad_cells})
    if 2 * affected > len(cohort):
        commonest = max(rows, key=lambda text: len(rows[text]))
        raise MdocError(f"{table.name}: {commonest}: correct it, or recode it in a study file for this table")
    notes += [f"{text}, so it counts as missing: {name_rows(table, rows[text])}." for text in list(rows)[:50]]
    groups = _groups(table, None, notes)
    notes = [f"{table.name}: {note}" for note in notes]
    cohort = replace(cohort, predictors=shared, values=values, groups=groups, notes=tuple(notes))
    if 10 * affected <= len(cohort):
        return cohort
    names = ", ".join(dict.fromkeys(cell.predictor.name for cell in bad_cells))
    warning = (
        f"In {affected:,} rows of {table.name}, a value of {names} could not be used and was imputed. That "
        "lowers the figures: recode such values in a study file for that table."
    )
    return replace(cohort, warnings=(warning,))


def _groups(table: Table, column: str | None, notes: list[str]) -> Ints | None:
    """Return a group number for each row. A group stays on one side of every split.

    Without a `column`, rows are grouped by a patient id that repeats. If there is none, return None.
    """
    if column is None:
        counts = zip(
            table.columns,
            map(count_values, zip(*(record.cells for record in table.records), strict=True)),
            strict=True,
        )
        repeated = [
            name for name, n in counts if n.total() / 20 < len(n) < n.total() and looks_like_id(name, n)
        ]
        if not repeated:
            return None
        column = repeated[0]
        notes.append(f"Rows that share a {column} stay together in every split.")
    cells = table.column(column)
    known = count_values(cells)
    keys = [value_key(cell) if cell in known else f"\0{row}" for row, cell in enumerate(cells)]
    number = {key: position for position, key in enumerate(dict.fromkeys(keys))}
    return np.array([number[key] for key in keys])
