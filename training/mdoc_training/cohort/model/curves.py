"""The one interface of the five survival models: a curve for each patient."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mdoc.stats.metrics import Floats
from mdoc_training.cohort.reading.outcomes import PER_YEAR
from mdoc_training.cohort.reading.study import Unit

SurvivalKind = Literal["cox", "forest", "deepsurv", "coxtime", "deephit"]


def show_time(time: float, unit: Unit | None) -> str:
    """Return a time as text, in years if it is a whole number of them."""
    if unit is None:
        return f"time {time:g}"
    years = round(float(time) / PER_YEAR[unit], 6)
    if years % 1:
        return f"{time:g} {unit}"
    return "1 year" if years == 1 else f"{years:g} years"


def bin_edges(times: Floats) -> Floats:
    """Return the edges of the intervals that end at `times`. The first includes events at time 0."""
    return np.concatenate([[min(0.0, times[0] - 1e-9)], times])


def time_input(interval: Floats | int, count: int) -> Floats:
    """Return Cox-Time's time feature: the interval's rank, scaled to a mean of 0 and an SD of 1."""
    return np.asarray(((interval + 0.5) / count - 0.5) * np.sqrt(12))


def coxtime_scores(network: Any, features: Floats, count: int) -> Floats:
    """Return each patient's log relative hazard in each interval."""
    rows = np.column_stack([features, np.zeros(len(features))])
    scores = np.empty((len(features), count))
    for interval in range(count):
        rows[:, -1] = time_input(interval, count)
        scores[:, interval] = network(rows)[:, 0]
    return scores.clip(-30, 30)


@dataclass(frozen=True)
class SurvivalCurves:
    """A fitted survival model. With competing events, its "survival" is 1 less the cumulative incidence."""

    kind: SurvivalKind
    estimator: Any  # Cox's coefficients, a forest or a network
    times: Floats  # the event times of a proportional model, or else the ends of the intervals
    baseline: Floats  # the hazard at each, for the models that have one
    last: float  # the end of follow-up in training

    @property
    def proportional(self) -> bool:
        """Whether the model assumes proportional hazards."""
        return self.kind in ("cox", "deepsurv")

    def survival(self, features: Floats, at: Floats) -> Floats:
        """Return each patient's chance of being free of the event at each time."""
        if np.max(at) > self.last:
            raise ValueError("a time is beyond the follow-up that the model was trained on")
        if self.proportional:
            hazard = np.r_[0, self.baseline.cumsum()][np.searchsorted(self.times, at, side="right")]
            return np.asarray(np.exp(-np.outer(np.exp(self.ranking(features).clip(max=200)), hazard)))
        edges = bin_edges(self.times)
        blend = np.array([np.interp(at, edges, edge) for edge in np.eye(len(edges))])
        return np.asarray(blend[0] + self._at_edges(features) @ blend[1:]).clip(0, 1)

    def ranking(self, features: Floats) -> Floats:
        """Return a score for each patient that is higher for an earlier event.

        It is the log relative hazard of a proportional model, and otherwise minus the mean survival at the
        ends of the intervals.
        """
        if self.proportional:
            score = features @ self.estimator if self.kind == "cox" else self.estimator(features)[:, 0]
            return np.asarray(score, dtype=float)
        return np.asarray(-self._at_edges(features).mean(axis=1))

    def _at_edges(self, features: Floats) -> Floats:
        """Return each patient's survival at the end of each interval."""
        if self.kind == "forest":
            curves = self.estimator.predict_survival_function(features, return_array=True)
            return np.asarray(curves[:, -len(self.times) :])
        if self.kind == "coxtime":
            hazard = np.exp(coxtime_scores(self.estimator, features, len(self.times))) * self.baseline
            return np.asarray(np.exp(-hazard.cumsum(axis=1)))
        logits = self.estimator(features)  # of each interval, and of outliving them all
        mass = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
        return np.asarray(1 - mass[:, :-1] / mass[:, -1:])
