"""Split a cohort into folds that have the same share of events, and that keep each group together."""

import warnings

import numpy as np
from sklearn.model_selection import StratifiedKFold

from mdoc.datasets.splits import Split, read_splits
from mdoc.errors import MdocError
from mdoc.stats.metrics import Bools, Ints
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.splitting import assign_parts

MIN_EVENTS = 10


def assign_folds(cohort: Cohort, count: int, seed: int) -> Ints:
    """Return the fold of each row. With fewer groups than `count`, each group is a fold."""
    name, events = cohort.table.name, int(cohort.event.sum())
    rarer = events if cohort.time.any() else min(events, len(cohort) - events)
    if count < 3:
        raise MdocError("--folds must be 3 or more")
    if rarer < max(count, MIN_EVENTS):
        remedy = f"pass --folds {rarer}" if rarer >= MIN_EVENTS else "more patients are needed"
        raise MdocError(
            f"{name}: {rarer} training patients {'with' if rarer == events else 'without'} {cohort.outcome} "
            f"are too few for {count} folds, which need {max(count, MIN_EVENTS)}: {remedy}"
        )
    if cohort.groups is None:
        return _split_rows(cohort.event, count, seed)
    _, groups = np.unique(cohort.groups, return_inverse=True)
    if groups.max() < 2:
        raise MdocError(f"{name}: {cohort.study.group} has under 3 values, too few to cross-validate by")
    if groups.max() < count:
        return groups
    return np.unique(assign_parts(cohort.event, groups, count, seed), return_inverse=True)[1]


def _split_rows(event: Bools, count: int, seed: int) -> Ints:
    folds = np.zeros(len(event), dtype=np.intp)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # a study with little censoring
        splits = StratifiedKFold(count, shuffle=True, random_state=seed).split(folds, event)
        for fold, (_, rows) in enumerate(splits):
            folds[rows] = fold
    return folds


def read_split(cohort: Cohort, column: str) -> Bools:
    """Return which rows the user's own split column marks as test rows."""
    table, cells = cohort.table, cohort.table.column(column)
    sides, _ = read_splits(cells)
    if None in sides:
        row = sides.index(None)
        raise MdocError(
            f'{table.where(table.records[row])}: {column} "{cells[row]}" is neither train nor test: recode it'
        )
    held_out = np.array([side is Split.HOLDOUT for side in sides])
    for side, rows in (("train", ~held_out), ("test", held_out)):
        if not cohort.event[rows].any():
            raise MdocError(f"{table.name}: no {side} row has {cohort.outcome}: change {column}")
    if cohort.groups is not None:
        both = held_out & np.isin(cohort.groups, cohort.groups[~held_out])
        if both.any():
            where = table.where(table.records[both.argmax()])
            raise MdocError(
                f"{where}: this test row's patient or group also has a train row: change {column}"
            )
    return held_out
