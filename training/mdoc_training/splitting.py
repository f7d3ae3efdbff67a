"""Dividing whole patients or hospitals into balanced folds, for imaging and cohort studies."""

import numpy as np
from numpy.typing import ArrayLike

from mdoc.stats.metrics import Ints


def assign_parts(
    positive: ArrayLike, groups: ArrayLike, parts: int, seed: int, strata: ArrayLike | None = None
) -> Ints:
    """Return the part of each row, from 0 to `parts` - 1. Each part gets its share of the positive rows.

    Rows of one group, such as a patient's, stay together, and `strata` are then evened out as well.
    scikit-learn's StratifiedGroupKFold would refuse a stratum with fewer rows than there are parts.
    """
    label = np.asarray(positive, dtype=np.intp)
    _, group = np.unique(groups, return_inverse=True)
    _, stratum = np.unique(label if strata is None else strata, return_inverse=True)
    # For each group: its rows with each of the two labels, and then its rows in each stratum.
    counts = np.zeros((group.max() + 1, 2 + stratum.max() + 1))
    np.add.at(counts, (group, label), 1)
    np.add.at(counts, (group, 2 + stratum), 1)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    largest_first = shuffled[np.argsort(-counts[shuffled, :2].sum(axis=1), kind="stable")]
    held, part_of = np.zeros((parts, counts.shape[1])), np.zeros(len(counts), dtype=np.intp)
    for each in largest_first:
        # Prefer a part that lacks one of the group's labels, then the one with the fewest rows like its own.
        labels_lacking = (held[:, :2] == 0) @ counts[each, :2].clip(max=1)
        part_of[each] = np.lexsort((held.sum(axis=1), held @ counts[each], -labels_lacking))[0]
        held[part_of[each]] += counts[each]
    return part_of[group]
