"""A summary of the lesions that a head learned from, so that it can be adapted without their photos."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from mdoc.scoring.bundle import read_arrays, write_arrays
from mdoc.scoring.decision import Head
from mdoc.stats.metrics import Floats

_RANK = 64


@dataclass(frozen=True)
class LesionSpread:
    """A Gaussian over the lesions' features and, in the last column, their log-odds. It holds no photo."""

    mean: Floats
    factors: Floats  # the covariance is factors.T @ factors, plus `rest` on the features' diagonal
    rest: Floats

    @classmethod
    def of(cls, features: Floats, log_odds: Floats) -> Self:
        """Summarise a table with a row for each augmented view of each lesion."""
        table = np.column_stack([features, log_odds]).astype(float)
        centred = (table - table.mean(axis=0)) / np.sqrt(len(table))
        along = centred[:, -1] / (np.linalg.norm(centred[:, -1]) + 1e-12)
        with_log_odds = (
            along @ centred
        )  # kept exactly, since it predicts how a correction moves the lowest scores
        others = centred - np.outer(along, with_log_odds)
        _, lengths, axes = np.linalg.svd(others, full_matrices=False)
        rank = min(_RANK, len(table) // 16)  # far fewer than the photos, so that none can be recovered
        rest = np.square(lengths[rank:]).sum() / features.shape[1]
        return cls(table.mean(axis=0), np.vstack([with_log_odds, lengths[:rank, None] * axes[:rank]]), rest)

    @property
    def covariance(self) -> Floats:
        """The covariance of the features."""
        factors = self.factors[:, :-1]
        return np.asarray(factors.T @ factors + self.rest * np.eye(factors.shape[1]))

    def corrected(self, correction: Floats) -> Self:
        """Return the summary for the head with this correction added, which is 0 at the lesions' mean."""
        factors = np.column_stack([self.factors[:, :-1], self.factors @ np.append(correction, 1)])
        return replace(self, factors=factors)

    def spread_with(self, correction: Floats) -> float:
        """Return the standard deviation of the lesions' log-odds with this correction added."""
        along = self.factors @ np.append(correction, 1)
        return float(np.sqrt(along @ along + self.rest * correction @ correction))


SpreadKey = tuple[Head, bool]  # a head, and whether the large model takes part


def with_spreads(data: bytes | None, spreads: Mapping[SpreadKey, LesionSpread]) -> bytes:
    """Return a bundle's lesions.npz with these summaries added or replaced."""
    arrays = read_arrays(data) if data else {}
    for key, spread in spreads.items():
        arrays |= {
            f"{_name(key)}.{part}": np.asarray(array, np.float32) for part, array in vars(spread).items()
        }
    return write_arrays(arrays)


def read_spread(data: bytes, key: SpreadKey) -> LesionSpread:
    """Read one head's summary from a bundle's lesions.npz."""
    arrays = read_arrays(data)
    return LesionSpread(*(arrays[f"{_name(key)}.{part.name}"].astype(float) for part in fields(LesionSpread)))


def _name(key: SpreadKey) -> str:
    head, large = key
    return f"{head}-{'large' if large else 'small'}"
