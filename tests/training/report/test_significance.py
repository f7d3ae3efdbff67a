import numpy as np
import pytest

from mdoc_training.report import significance


def test_four_folds_cannot_give_a_p_below_an_eighth():
    assert significance.wilcoxon([0.99, 0.98, 0.97, 0.96], [0.5, 0.6, 0.7, 0.8]) == (0.125, 0.125)
    assert significance.wilcoxon([0.9, 0.8, 0.7, 0.6], [0.5, 0.5, 0.5, 0.7]) == (0.25, 0.125)
    assert significance.wilcoxon([1.0] * 4, [1.0] * 4) == (1, 0.125)


def test_mcnemar_counts_only_disagreements():
    first, second = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [50, 7, 1, 9], axis=1)
    assert significance.mcnemar(first, second) == pytest.approx(2 * (1 + 8) / 2**8)
