"""How sure a figure is: 95% intervals by resampling whole patients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mdoc.stats.metrics import Bools, Floats, Ints, ratio, weighted_auc

RESAMPLES = 2000
Z_95 = 1.959963984540054
Statistic = Callable[[Floats], Floats]  # from the rows' weights in each resample to a value for each


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. It formats like a number: f"{estimate:.1%}"."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        if np.isnan(self.value):
            return "n/a"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})".replace("inf", "\u221e")


def draw_patients(count: int, patients: ArrayLike | None, random: np.random.Generator, samples: int) -> Ints:
    """Resample whole patients, and return how often each of `count` rows occurs in each sample."""
    _, patient = np.unique(np.arange(count) if patients is None else patients, return_inverse=True)
    size = patient.max() + 1
    drawn = random.integers(size, size=(samples, size))
    cells = drawn + size * np.arange(samples)[:, None]  # so that one call counts every sample
    return np.bincount(cells.ravel(), minlength=samples * size).reshape(samples, size)[:, patient]


def _resample(statistic: Statistic, count: int, patients: ArrayLike | None, resamples: int) -> Floats:
    """Return the statistic's finite values over the resamples, which are the same on every call."""
    if not count:
        return np.empty(0)
    random = np.random.default_rng(0)
    batches = (draw_patients(count, patients, random, 100) for _ in range(resamples // 100))  # bounds memory
    values: Floats = np.concatenate([statistic(weights.astype(float)) for weights in batches])
    return values[np.isfinite(values)]


def _estimate(value: float, draws: Floats) -> Estimate:
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
    return Estimate(value, float(low), float(high))


def bootstrap(
    statistic: Statistic, count: int, patients: ArrayLike | None = None, resamples: int = RESAMPLES
) -> Estimate:
    """Return a statistic of `count` rows, with its percentile interval."""
    draws = _resample(statistic, count, patients, resamples)
    return _estimate(float(statistic(np.ones((1, count)))[0]), draws)


def auc_estimate(truth: ArrayLike, score: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """Return the AUC with a bootstrap interval, widened to Newcombe's (2006).

    The bootstrap's interval alone misses a high AUC one time in ten.
    """
    truth = np.asarray(truth, dtype=bool)
    estimate, (cases, controls) = _with_sample_sizes(
        partial(weighted_auc, truth, score), (truth, ~truth), patients
    )
    if np.isnan(estimate.value):
        return estimate
    # The true AUCs that are compatible with this one, by Hanley and McNeil's variance (Newcombe, method 5).
    true = np.r_[np.linspace(0, 1, 10_001), estimate.value]
    shared = ((cases + controls) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
    variance = true * (1 - true) * (1 + shared) / (cases * controls)
    likely = true[np.square(true - estimate.value) <= Z_95**2 * variance]
    return _widened(estimate, likely.min(), likely.max())


def _with_sample_sizes(
    statistic: Statistic, classes: Sequence[Bools], patients: ArrayLike | None
) -> tuple[Estimate, list[float]]:
    """Return the bootstrap interval and each class's effective sample size.

    That size is the number of rows divided by the design effect, and at least the number of patients.
    """
    count = len(classes[0])
    estimate = bootstrap(statistic, count, patients)
    if patients is None or len(np.unique(patients)) == count:
        return estimate, [among.sum() for among in classes]
    independent, width = bootstrap(statistic, count), estimate.high - estimate.low
    efficiency = min(1, (independent.high - independent.low) / width) ** 2 if width > 0 else 0
    who = np.asarray(patients)
    return estimate, [max(len(np.unique(who[among])), efficiency * among.sum()) for among in classes]


def _widened(estimate: Estimate, low: float | Floats, high: float | Floats) -> Estimate:
    return Estimate(estimate.value, min(estimate.low, float(low)), max(estimate.high, float(high)))


def mean_estimate(values: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """Return the mean, with a bootstrap interval."""
    return bootstrap(partial(_mean, values), np.size(values), patients)


def _mean(values: ArrayLike, weights: Floats) -> Floats:
    return ratio(weights @ np.asarray(values, dtype=float), weights.sum(axis=1))


def _wilson(hits: ArrayLike, count: ArrayLike) -> tuple[Floats, Floats]:
    """Wilson's interval for a share of independent trials."""
    hits, count = np.asarray(hits, dtype=float), np.asarray(count, dtype=float)
    spread = Z_95 * np.sqrt(ratio(hits * (count - hits), count) + Z_95**2 / 4)
    low, high = (ratio(hits + Z_95**2 / 2 + side * spread, count + Z_95**2).clip(0, 1) for side in (-1, 1))
    return low, high


def share_estimate(hit: ArrayLike, among: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """Return the share of the rows `among` that are a `hit`: a sensitivity is `(positive, truth)`.

    The bootstrap's interval is widened to Wilson's, because alone it has no width for 10 hits of 10.
    """
    estimate, trials = _share_and_sample_size(hit, among, patients)
    return _widened(estimate, *_wilson(estimate.value * trials, trials))


def _share_and_sample_size(
    hit: ArrayLike, among: ArrayLike, patients: ArrayLike | None
) -> tuple[Estimate, float]:
    among = np.asarray(among, dtype=bool)
    hit = np.asarray(hit, dtype=bool)[among]
    who = None if patients is None else np.asarray(patients)[among]
    estimate, (trials,) = _with_sample_sizes(partial(_mean, hit), [among[among]], who)
    return estimate, trials


def rows_needed(
    hit: ArrayLike, among: ArrayLike, half_width: float, patients: ArrayLike | None = None
) -> int:
    """Return how many rows like `among` would narrow Wilson's interval of their share to this half-width.

    The design effect stays as it is. Without any rows, the share is taken as a half, which needs the most.
    """
    estimate, trials = _share_and_sample_size(hit, among, patients)
    share, design_effect = (estimate.value, np.sum(among) / trials) if trials else (0.5, 1)
    counts = np.arange(1, (Z_95 / half_width) ** 2 / 2 + 2)
    low, high = _wilson(share * counts, counts)
    return int(np.ceil(design_effect * counts[np.argmax(high - low <= 2 * half_width)]))


def compare_shares(first: Bools, second: Bools, patients: ArrayLike | None = None) -> Estimate:
    """Return the share of `first` minus that of `second`, on the same rows.

    The bootstrap's interval is widened to Bonett and Price's, because alone it has no width where the two
    agree.
    """
    change = first.astype(float) - second
    estimate, (trials,) = _with_sample_sizes(partial(_mean, change), [np.ones(len(change), bool)], patients)
    if not len(change):
        return estimate
    gained, lost = ((trials * np.mean(change == step) + 1) / (trials + 2) for step in (1, -1))
    half_width = Z_95 * np.sqrt((gained + lost - (gained - lost) ** 2) / (trials + 2))
    return _widened(estimate, max(-1, gained - lost - half_width), min(1, gained - lost + half_width))


def likelihood_ratio(result: ArrayLike, truth: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """How many times more often cases get this result than others do. Infinite if only cases get it.

    The interval joins those of the two shares (Donner and Zou's MOVER for a ratio), so it needs no
    correction where a count is zero.
    """
    truth = np.asarray(truth, dtype=bool)
    cases, controls = (share_estimate(result, among, patients) for among in (truth, ~truth))
    if not cases.value + controls.value > 0:  # nobody got the result, or a class is missing
        return Estimate(np.nan, np.nan, np.nan)
    value, high = ratio([cases.value, 1], [controls.value, _lowest_ratio(controls, cases)]).tolist()
    return Estimate(value, _lowest_ratio(cases, controls), high)


def _lowest_ratio(top: Estimate, bottom: Estimate) -> float:
    """Return the lower 95% limit of `top` divided by `bottom`."""
    if top.low == 0:
        return 0
    product, least = top.value * bottom.value, top.low * (2 * top.value - top.low)
    most = bottom.high * (2 * bottom.value - bottom.high)
    return float(ratio(least, product + np.sqrt(max(0, product**2 - least * most))))


def calibration_bins(truth: Bools, score: Floats) -> Floats:
    """Return four rows: the mean score, the share of cases and its two limits, in 2 to 10 equal bins."""
    edges = np.quantile(score, np.linspace(0, 1, np.clip(len(score) // 12, 2, 10) + 1)[1:-1])
    _, bins, sizes = np.unique(np.searchsorted(edges, score), return_inverse=True, return_counts=True)
    cases = np.bincount(bins, truth)
    return np.array([np.bincount(bins, score) / sizes, cases / sizes, *_wilson(cases, sizes)])


def compare_aucs(
    truth: ArrayLike, first: ArrayLike, second: ArrayLike, patients: ArrayLike | None = None
) -> tuple[Estimate, float]:
    """Return the first AUC minus the second, on the same resamples, and the two-sided p of no difference."""

    def difference(weights: Floats) -> Floats:
        return weighted_auc(truth, first, weights) - weighted_auc(truth, second, weights)

    count = np.size(truth)
    draws = _resample(difference, count, patients, RESAMPLES)
    tail = min((draws <= 1e-12).sum(), (draws >= -1e-12).sum())
    p = min(1.0, 2 * (int(tail) + 1) / (len(draws) + 1)) if len(draws) else np.nan
    return _estimate(float(difference(np.ones((1, count)))[0]), draws), p
