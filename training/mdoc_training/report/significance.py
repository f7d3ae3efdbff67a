"""Paired significance tests. They need SciPy, which is why they are not in mdoc.stats."""

import numpy as np
from numpy.typing import ArrayLike

from mdoc.stats.metrics import as_arrays


def wilcoxon(first: ArrayLike, second: ArrayLike) -> tuple[float, float]:
    """Return the signed-rank test's two-sided p, and the lowest p that this many pairs could give."""
    from scipy import stats  # slow to import

    differences = np.subtract(first, second)
    differences = differences[np.isfinite(differences)]
    p = float(stats.wilcoxon(differences).pvalue) if differences.any() and len(differences) > 1 else 1.0
    return p, min(1.0, 2.0 ** (1 - len(differences)))


def mcnemar(first_right: ArrayLike, second_right: ArrayLike) -> float:
    """Return the exact two-sided p that two rules, tried on the same people, are right equally often."""
    from scipy import stats

    first, second = as_arrays(first_right, second_right)
    differ = first != second
    return float(stats.binomtest(int(first[differ].sum()), int(differ.sum())).pvalue) if differ.any() else 1.0
