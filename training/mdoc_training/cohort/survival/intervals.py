"""Follow-up cut into intervals with about as many events in each, for the models that need a grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mdoc.stats.metrics import Bools, Floats, Ints
from mdoc_training.cohort.model.curves import bin_edges


@dataclass(frozen=True)
class Intervals:
    """The intervals of a cohort's follow-up, and how far each patient got in them."""

    ends: Floats  # each is an event's time
    exposure: Floats  # the share of each interval for which each patient was at risk
    # For an event, its interval, counted from 1. For a censored patient, the intervals outlived, rounded.
    reached: Ints

    @classmethod
    def of(cls, time: Floats, event: Bools, count: int) -> Self:
        ends = np.unique(np.quantile(time[event], np.arange(1, count + 1) / count, method="inverted_cdf"))
        edges = bin_edges(ends)
        exposure = ((time[:, None] - edges[:-1]) / np.diff(edges)).clip(0, 1)
        return cls(
            ends, exposure, np.where(event, np.searchsorted(ends, time) + 1, (exposure >= 0.5).sum(axis=1))
        )
