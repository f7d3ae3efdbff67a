"""Cox regression with Efron's handling of ties or, where there are competing events, Fine and Gray's.

It is written here, on whole arrays, because a bootstrap of a stepwise selection makes thousands of fits and
needs their covariance. The tests hold it to lifelines and scikit-survival.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from mdoc.stats.metrics import Bools, Floats
from mdoc_training.cohort.survival.incidence import Censoring


class RiskSets:
    """Who is at risk at each event. Its methods take arrays in the order of the patients given here.

    After a competing event a patient stays at risk, weighted by the chance that they would still be followed.
    """

    def __init__(self, time: Floats, event: Bools, competing: Bools | None = None) -> None:
        self._order = np.lexsort((event, -time))  # latest first; among equal times, the events last
        descending = time[self._order]
        self._events = np.flatnonzero(event[self._order])
        self.event_times = descending[self._events]
        self._ends = np.searchsorted(-descending, -self.event_times, side="right")
        _, first, tie, sizes = np.unique_all(self._ends)
        self._starts = self._events[first][tie]  # of the events tied with each
        self._tied_share = (self._events - self._starts) / sizes[tie]  # Efron's fraction
        # Most patients are censored, so it is quicker to add up each stretch between events at once.
        cuts = np.unique(np.r_[0, self._starts, self._ends, len(time)])
        self._stretches = csr_array((np.ones(len(time)), np.arange(len(time)), cuts))
        self._start_cuts, self._end_cuts = np.searchsorted(cuts, (self._starts, self._ends))
        self._has_competing = competing is not None and competing.any()
        if competing is not None and self._has_competing:
            censoring = Censoring(time, event, competing)
            self._followed = censoring.followed_until(self.event_times)[:, None]
            self._stays = (competing / censoring.followed_until(time))[self._order, None]

    def _sums_after_competing(self, values: Floats) -> Floats | float:
        """For each event, the weighted sum over those who had a competing event earlier."""
        if not self._has_competing:
            return 0.0
        earlier = np.zeros((len(values) + 1, values.shape[1]))
        earlier[:-1] = (values * self._stays)[::-1].cumsum(axis=0)[::-1]
        return self._followed * earlier[self._ends]

    def _sums(self, values: Floats) -> Floats:
        """For each event, the sum over its risk set."""
        running = np.zeros((self._stretches.shape[0] + 1, values.shape[1]))
        np.cumsum(self._stretches @ values, axis=0, out=running[1:])
        tied_share = self._tied_share[:, None]
        followed = running[self._end_cuts] * (1 - tied_share) + running[self._start_cuts] * tied_share
        return np.asarray(followed + self._sums_after_competing(values))

    def log_likelihood(self, scores: Floats) -> Floats:
        """The partial log-likelihood of each column of log relative hazards."""
        scores = (scores - scores.max(axis=0))[self._order].clip(min=-600)
        return np.asarray((scores[self._events] - np.log(self._sums(np.exp(scores)))).sum(axis=0))

    def derivatives(self, features: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
        """Schoenfeld's residuals, which add up to the gradient, and the information matrix."""
        x = features.take(self._order, axis=0)
        scores = x @ coefficients
        weight = np.exp((scores - scores.max()).clip(min=-600))[:, None]
        total = self._sums(weight)
        means = self._sums(weight * x) / total
        inverse, size = 1 / total[:, 0], len(x) + 1
        leaving = np.bincount(self._ends, (1 - self._tied_share) * inverse, size)
        leaving += np.bincount(self._starts, self._tied_share * inverse, size)
        exposure = leaving[::-1].cumsum()[::-1][1:, None] * weight
        if self._has_competing:
            later = np.bincount(self._ends, self._followed[:, 0] * inverse, size).cumsum()[:-1, None]
            exposure += later * self._stays * weight
        return x[self._events] - means, (x * exposure).T @ x - means.T @ means

    def baseline(self, scores: Floats) -> tuple[Floats, Floats]:
        """The event times, rising, and Breslow's hazard at each for a score of zero."""
        weight = np.exp(scores[self._order, None].clip(-200, 200))
        totals = weight.cumsum(axis=0)[self._ends - 1] + self._sums_after_competing(weight)
        times, step = np.unique(self.event_times, return_inverse=True)
        return times, np.bincount(step, 1 / totals[:, 0]).astype(float)


@dataclass(frozen=True)
class CoxFit:
    """The log hazard ratios of a Cox regression, with their covariance."""

    coefficients: Floats
    covariance: Floats
    residuals: Floats  # Schoenfeld's, a row for each of RiskSets.event_times


def fit_cox(
    risk_sets: RiskSets, features: Floats, precision: Floats | float, start: Floats | None = None
) -> CoxFit:
    """Fit by Newton's method. `precision` is the ridge penalty: 1 / variance of each coefficient's prior."""
    ridge = np.broadcast_to(precision, features.shape[1]) + 1e-8
    beta = np.zeros(features.shape[1]) if start is None else start

    def log_posterior(beta: Floats) -> float:
        return float(risk_sets.log_likelihood(features @ beta[:, None])[0] - ridge @ beta**2 / 2)

    reached = log_posterior(beta)
    for _ in range(50):
        residuals, information = risk_sets.derivatives(features, beta)
        covariance = np.linalg.inv(information + np.diag(ridge))
        step = covariance @ (residuals.sum(axis=0) - ridge * beta)
        if np.abs(step).max() < 1e-5:
            return CoxFit(beta + step, covariance, residuals)
        step /= max(1, np.abs(step).max() / 3)
        while (trial := log_posterior(beta + step)) < reached - 1e-9:
            step /= 2
        beta, reached = beta + step, trial
    return CoxFit(beta, covariance, residuals)
