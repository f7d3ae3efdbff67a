"""Combinations of categories that training never saw, such as T4 with stage I."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from mdoc.stats.metrics import Bools, Floats
from mdoc_training.cohort.reading.columns import Predictor

Combination = tuple[tuple[int, int], ...]  # each part is a predictor's position, and the code of its level
_EXPECTED = 3  # a combination counts as unseen only if chance would have given it this many patients
_MOST_CATEGORIES = {2: 200, 3: 30}  # the most categorical predictors to search for pairs, and for triples


def unseen_combinations(predictors: Sequence[Predictor], values: Floats) -> tuple[Combination, ...]:
    """Return the pairs that no training patient had, and the triples of which every pair was seen."""
    categories = [i for i, predictor in enumerate(predictors) if predictor.levels]
    found: dict[Combination, None] = {}
    for size, most in _MOST_CATEGORIES.items():
        for chosen in combinations(categories if len(categories) <= most else (), size):
            for codes in _empty_cells(values[:, chosen], [len(predictors[i].levels) for i in chosen]):
                combination = tuple(zip(chosen, codes, strict=True))
                if found.keys().isdisjoint(combinations(combination, 2)):
                    found[combination] = None
    return tuple(found)


def _empty_cells(columns: Floats, shape: list[int]) -> list[list[int]]:
    """Return the empty cells of these columns' cross table in which several patients were expected."""
    codes = columns[~np.isnan(columns).any(axis=1)].astype(np.intp).T
    counts = np.bincount(np.ravel_multi_index(tuple(codes), shape), minlength=np.prod(shape)).reshape(shape)
    shares = [
        np.bincount(row, minlength=size) / max(1, len(row)) for row, size in zip(codes, shape, strict=True)
    ]
    expected = counts.sum() * reduce(np.multiply.outer, shares)
    return list(np.argwhere((counts == 0) & (expected >= _EXPECTED)).tolist())


def rows_with(combination: Combination, values: Floats) -> Bools:
    """Return which rows have every level of the combination."""
    positions, codes = zip(*combination, strict=True)
    return np.asarray((values[:, positions] == codes).all(axis=1))
