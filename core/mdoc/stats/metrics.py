"""How well scores match the truth. `truth` is true for a case; a score at the threshold counts as positive.

Where a function takes `weights`, each row of them is one resample, and it gives one value for each.
scikit-learn, which the tests hold these to, takes ten times as long for an AUC, and the server lacks it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]


def as_arrays(truth: ArrayLike, score: ArrayLike) -> tuple[Bools, Floats]:
    """Return both as arrays, and raise ValueError unless each row has one finite score."""
    truth, score = np.asarray(truth, dtype=bool), np.asarray(score, dtype=float)
    if truth.shape != score.shape or not np.isfinite(score).all():
        raise ValueError("each case needs one finite score")
    return truth, score


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """Divide, and give NaN or infinity without a warning where `whole` is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.true_divide(part, whole), dtype=float)


def _tallies(truth: ArrayLike, score: ArrayLike, weights: Floats | None = None) -> tuple[Floats, ...]:
    """Return the distinct scores in rising order, and the weight of cases and of controls at each."""
    truth, score = as_arrays(truth, score)
    order = np.argsort(score)
    distinct, starts = np.unique(score[order], return_index=True)
    weights = np.ones(len(score)) if weights is None else weights[..., order]
    cases = np.add.reduceat(weights * truth[order], starts, axis=-1)
    return distinct, cases, np.add.reduceat(weights, starts, axis=-1) - cases


def weighted_auc(truth: ArrayLike, score: ArrayLike, weights: Floats | None) -> Floats:
    """Return the AUC for each row of `weights`."""
    _, cases, controls = _tallies(truth, score, weights)
    wins = cases * (controls.cumsum(axis=-1) - controls / 2)
    return ratio(wins.sum(axis=-1), cases.sum(axis=-1) * controls.sum(axis=-1))


def auc(truth: ArrayLike, score: ArrayLike) -> float:
    """The area under the ROC curve; NaN unless there are both cases and controls."""
    return float(weighted_auc(truth, score, None))


def brier(truth: ArrayLike, score: ArrayLike) -> float:
    """Return the mean squared difference between the score and the truth."""
    truth, score = as_arrays(truth, score)
    return float(ratio(np.square(score - truth).sum(), len(score)))


def roc_curve(
    truth: ArrayLike, score: ArrayLike, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Return the false-positive rates, sensitivities and thresholds, from the highest threshold down."""
    distinct, cases, controls = _tallies(truth, score, weights)
    false, true = (ratio(np.r_[0, counts[::-1].cumsum()], counts.sum()) for counts in (controls, cases))
    return false, true, np.r_[np.inf, distinct[::-1]]


def youden_threshold(truth: ArrayLike, score: ArrayLike) -> float:
    """Return the threshold with the best sensitivity plus specificity; in a tie, the most sensitive one."""
    false, true, thresholds = roc_curve(truth, score)
    return float(thresholds[::-1][np.argmax((true - false)[::-1].round(12))])


def threshold_for_sensitivity(truth: ArrayLike, score: ArrayLike, sensitivity: float) -> float:
    """Return the highest threshold that is at least this sensitive."""
    _, true, thresholds = roc_curve(truth, score)
    return float(thresholds[np.argmax(true >= sensitivity)])


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix: true positives, false negatives, false positives and true negatives."""

    tp: int
    fn: int
    fp: int
    tn: int

    @classmethod
    def of(cls, truth: ArrayLike, positive: ArrayLike) -> Self:
        truth, positive = np.asarray(truth, dtype=bool), np.asarray(positive, dtype=bool)
        return cls(*(int((t & p).sum()) for t in (truth, ~truth) for p in (positive, ~positive)))

    @property
    def sensitivity(self) -> float:
        return float(ratio(self.tp, self.tp + self.fn))

    @property
    def specificity(self) -> float:
        return float(ratio(self.tn, self.tn + self.fp))

    @property
    def precision(self) -> float:
        return float(ratio(self.tp, self.tp + self.fp))

    @property
    def npv(self) -> float:
        return float(ratio(self.tn, self.tn + self.fn))

    @property
    def f1(self) -> float:
        return float(ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn))

    @property
    def accuracy(self) -> float:
        return float(ratio(self.tp + self.tn, self.tp + self.fn + self.fp + self.tn))


def net_benefit(truth: Bools, score: Floats, thresholds: Floats, weights: Floats | None = None) -> Floats:
    """Return the net benefit of a decision curve at each threshold.

    That is the true positives, minus the false positives times the threshold's odds, for each person tested.
    """
    treated = (score >= thresholds[:, None]) * (1.0 if weights is None else weights)
    return ratio(treated @ truth - treated @ ~truth * thresholds / (1 - thresholds), len(truth))
