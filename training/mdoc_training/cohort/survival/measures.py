"""How well survival curves match censored follow-up.

A bootstrap needs thousands of c-indices, and scikit-survival's take ten times as long.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mdoc.stats.intervals import Estimate, bootstrap
from mdoc.stats.metrics import Bools, Floats, Ints, ratio
from mdoc_training.cohort.model.curves import SurvivalCurves
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.survival.incidence import observed_risk, outcome_weights

_FEW = 64  # up to this many events are quickest to compare pair by pair
_RESAMPLES = 200


def concordance(time: Floats, event: Bools, risk: Floats, times: Floats | None = None) -> float:
    """Harrell's c-index; NaN if no pair can be compared. A patient censored at an event's time outlasts it.

    With `times`, it is Antolini's: `risk` has a column for each, and an event is ranked by the first that is
    not before it.
    """
    order = np.lexsort((~event, time))
    time, event, risk = time[order], event[order], risk.reshape(len(time), -1)[order]
    cases = np.flatnonzero(event)
    moments = time[cases]
    outlast = (
        cases[np.searchsorted(moments, moments, side="right") - 1] + 1
    )  # the first row that outlasts each
    column = np.zeros_like(cases) if times is None else np.searchsorted(times[:-1], moments)
    wins = 0.0
    for start, stop in pairwise([*np.unique_all(column).indices, len(cases)]):
        values = risk[:, column[start]]
        wins += _concordant_pairs(values[cases[start:stop]], outlast[start:stop], values)
    return float(ratio(wins, (len(time) - outlast).sum()))


def _concordant_pairs(own: Floats, firsts: Ints, values: Floats) -> float:
    """Count the `values[firsts[i]:]` below `own[i]`, over all i, with ties as halves. `firsts` is sorted."""
    near, far = values[: firsts[-1]], np.sort(values[firsts[-1] :])
    wins = float(far.searchsorted(own, "left").sum() + far.searchsorted(own, "right").sum()) / 2
    if len(own) > _FEW:
        half = len(own) // 2
        return (
            wins
            + _concordant_pairs(own[:half], firsts[:half], near)
            + _concordant_pairs(own[half:], firsts[half:], near)
        )
    later, near = np.arange(firsts[0], firsts[-1]) >= firsts[:, None], near[firsts[0] :]
    above, not_below = later & (own[:, None] > near), later & (own[:, None] >= near)
    return wins + int(np.count_nonzero(above) + np.count_nonzero(not_below)) / 2


def concordance_estimate(cohort: Cohort, risk: Floats) -> Estimate:
    """Return Harrell's c-index with its bootstrap interval."""
    time, event = cohort.ranking_time, cohort.event

    def statistic(weights: Floats) -> Floats:
        samples = (np.repeat(np.arange(len(cohort)), counts.astype(int)) for counts in weights)
        return np.array([concordance(time[rows], event[rows], risk[rows]) for rows in samples])

    return bootstrap(statistic, len(cohort), cohort.bootstrap_groups, _RESAMPLES)


def calibration_groups(cohort: Cohort, risks: Floats, at: Floats, count: int) -> Floats:
    """Return the predicted risk, the observed risk and its two limits in groups of rising risk.

    The array's axes are the time, those four figures, and the group.
    """
    shuffled = np.random.default_rng(0).permutation(len(cohort))  # the table's order must not break ties
    groups = np.empty((len(at), 4, count))
    for i in range(len(at)):
        rising = shuffled[np.argsort(risks[shuffled, i], kind="stable")]
        for group, rows in enumerate(np.array_split(rising, count)):
            observed = observed_risk(
                cohort.time[rows], cohort.event[rows], cohort.competing[rows], at[i : i + 1]
            )
            groups[i, :, group] = risks[rows, i].mean(), *observed[:, 0]
    return groups


def group_count(event: Bools) -> int:
    """Return the number of calibration groups: one for every 15 events, from 2 to 5."""
    return int(np.clip(event.sum() // 15, 2, 5))


@dataclass(frozen=True)
class SurvivalScores:
    """Harrell's c-index, Antolini's time-dependent one, and the integrated Brier score."""

    c_index: float
    c_index_td: float
    integrated_brier: float


def score(encoding: Encoding, curves: SurvivalCurves, cohort: Cohort) -> SurvivalScores:
    """Measure a model on these patients. The Brier score is integrated up to follow-up's 95th percentile."""
    features, time, event = encoding.features_of(cohort), cohort.time, cohort.event
    if not event.any():
        return SurvivalScores(np.nan, np.nan, np.nan)
    harrell = antolini = concordance(cohort.ranking_time, event, curves.ranking(features))
    if not curves.proportional:
        moments = np.quantile(time[event], np.linspace(0, 1, 200), method="inverted_cdf")
        moments = np.unique(moments.clip(max=curves.last))
        antolini = concordance(cohort.ranking_time, event, -curves.survival(features, moments), moments)
    grid = np.linspace(0, min(curves.last, np.quantile(time, 0.95)), 101)[:-1]
    cases, weights = outcome_weights(time, event, cohort.competing, grid)
    brier = (weights * np.square(~cases - curves.survival(features, grid))).mean(axis=0)
    return SurvivalScores(harrell, antolini, float(np.trapezoid(brier) / (len(grid) - 1)))
