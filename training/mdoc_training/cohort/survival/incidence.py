"""Estimates from censored follow-up that need no model: the observed risk, and the censoring curve.

A bootstrap needs thousands of these curves, and scikit-survival's take ten times as long. The tests compare
them with scikit-survival's and lifelines'.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mdoc.stats.intervals import Z_95
from mdoc.stats.metrics import Bools, Floats


@dataclass(frozen=True)
class _LifeTable:
    """The distinct times, and at each how many are at risk, have the event, have any event, and leave."""

    steps: Floats
    at_risk: Floats
    events: Floats
    any_events: Floats
    censored: Floats

    @classmethod
    def of(cls, time: Floats, event: Bools, competing: Bools) -> Self:
        steps, step, leaving = np.unique(time, return_inverse=True, return_counts=True)
        events, any_events = (np.bincount(step, kind).astype(float) for kind in (event, event | competing))
        return cls(steps, leaving[::-1].cumsum(dtype=float)[::-1], events, any_events, leaving - any_events)


def observed_risk(time: Floats, event: Bools, competing: Bools, at: Floats) -> Floats:
    """Aalen and Johansen's cumulative incidence at each time, with its 95% log-log limits in two more rows.

    Without competing events it is 1 less Kaplan and Meier's survival. It is NaN beyond follow-up.
    """
    table = _LifeTable.of(time, event, competing)
    at_risk, events, passed = table.at_risk, table.events, np.searchsorted(table.steps, at, side="right")
    free = np.cumprod(1 - table.any_events / at_risk)
    free_before = np.r_[1, free[:-1]]

    def until_then(terms: Floats) -> Floats:
        return np.asarray(np.r_[0, terms.cumsum()][passed])

    rises = free_before * events / at_risk
    so_far, risk = rises.cumsum(), until_then(rises).clip(max=1)
    # The delta method's variance: the sum of a (risk - so_far)^2 - 2 b (risk - so_far) + c, multiplied out.
    a = table.any_events / at_risk / (at_risk - table.any_events).clip(min=1)
    b = rises / at_risk
    c = free_before * b * (at_risk - events) / at_risk
    variance = risk**2 * until_then(a) - 2 * risk * until_then(a * so_far + b)
    variance += until_then(a * so_far**2 + 2 * b * so_far + c)
    spared = (1 - risk).clip(1e-12, 1 - 1e-12)
    spread = (np.sqrt(variance.clip(min=0)) / spared / -np.log(spared)).clip(max=100)
    curves = 1 - (1 - risk) ** np.exp(np.outer([0, -Z_95, Z_95], spread))
    return np.where((at <= table.steps[-1]) | (free[-1] == 0), curves, np.nan)


class Censoring:
    """Kaplan and Meier's estimate of the chance that a patient is still followed."""

    def __init__(self, time: Floats, event: Bools, competing: Bools) -> None:
        table = _LifeTable.of(time, event, competing)
        staying = 1 - table.censored / (table.at_risk - table.any_events).clip(min=1)
        self._steps, self._chances = table.steps, np.r_[1, staying.cumprod()].clip(min=1e-12)

    def followed_until(self, at: Floats) -> Floats:
        return np.asarray(self._chances[np.searchsorted(self._steps, at, "left")])

    def followed_beyond(self, at: Floats) -> Floats:
        return np.asarray(self._chances[np.searchsorted(self._steps, at, "right")])

    def draw(self, earliest: Floats, seed: int) -> Floats:
        """Draw a censoring time for each patient, given that they were followed until `earliest`."""
        chance = self.followed_until(earliest) * np.random.default_rng(seed).random(len(earliest))
        return np.asarray(self._steps[np.searchsorted(-self._chances[1:-1], -chance)])


def outcome_weights(time: Floats, event: Bools, competing: Bools, at: Floats) -> tuple[Bools, Floats]:
    """Return who had the event by each time, and the inverse-probability-of-censoring weights."""
    censoring, past = Censoring(time, event, competing), time[:, None] <= at
    ended = (event | competing) / censoring.followed_until(time)
    return event[:, None] & past, np.where(past, ended[:, None], 1 / censoring.followed_beyond(at))


def times_without_competing(time: Floats, event: Bools, competing: Bools, seed: int) -> Floats:
    """Keep each patient with a competing event in follow-up, free of the event, until a drawn censoring time.

    Any survival model that is fitted to these times estimates the cumulative incidence (Ruan and Gray 2008).
    """
    extended = time.copy()
    extended[competing] = Censoring(time, event, competing).draw(time[competing], seed)
    return extended
