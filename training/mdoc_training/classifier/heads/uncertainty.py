"""How far a photo's features lie from the training photos', and what that does to its score's variance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from mdoc.stats.metrics import Floats
from mdoc_training.classifier.branch.deployed import RANK
from mdoc_training.classifier.branch.network import FEATURES
from mdoc_training.classifier.heads.linear import prior_precision


@dataclass(frozen=True)
class FeatureSpace:
    """A Gaussian with its own variance along the principal axes, and a small one in all other directions."""

    centre: Floats
    axes: Floats
    variances: Floats
    rest: float  # the variance in every other direction

    @classmethod
    def of(cls, features: Floats) -> Self:
        values, vectors = np.linalg.eigh(np.cov(features.T))
        floor = values.mean() / 10 + 1e-12  # few photos leave most directions unmeasured
        return cls(
            features.mean(axis=0), vectors.T[-RANK:], values[-RANK:] + floor, values[:-RANK].mean() + floor
        )

    def squares(self, features: Floats) -> Floats:
        """Return each photo's squared distance from the centre along each axis and, last, in total."""
        centred = features - self.centre
        return np.column_stack([(centred @ self.axes.T) ** 2, (centred**2).sum(axis=1)])

    @property
    def novelty_weights(self) -> Floats:
        """The weights that turn `squares` into the squared Mahalanobis distance."""
        return _quadratic_form(1 / self.variances, 1 / self.rest)

    def variance_weights(self, logits: Floats) -> Floats:
        """Return the weights that turn `squares` into the variance of a last-layer Laplace approximation.

        `logits` are those of the training photos. The Hessian is taken as diagonal along the axes.
        """
        curvature = float((expit(logits) * expit(-logits)).sum())
        prior = prior_precision(self.variances.sum() + self.rest * (FEATURES - RANK))
        return _quadratic_form(1 / (prior + curvature * self.variances), 1 / (prior + curvature * self.rest))


def _quadratic_form(along_axes: Floats, elsewhere: float) -> Floats:
    return np.append(along_axes - elsewhere, elsewhere)
