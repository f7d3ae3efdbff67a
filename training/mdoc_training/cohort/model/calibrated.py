"""A fitted classifier whose scores have been turned into probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mdoc.stats.logistic import sigmoid
from mdoc.stats.metrics import Floats


@dataclass(frozen=True)
class LinearScore:
    """A linear classifier that was loaded from a file. Its attributes have scikit-learn's names."""

    coef_: Floats
    intercept_: float

    def decision_function(self, features: Floats) -> Floats:
        return features @ self.coef_ + self.intercept_


def raw_score(estimator: Any, features: Floats) -> Floats:
    """Return any classifier's uncalibrated score: log-odds, or an SVM's margin."""
    if callable(estimator):  # a network
        return np.asarray(estimator(features)[:, 0], dtype=float)
    if hasattr(estimator, "decision_function"):
        return np.asarray(estimator.decision_function(features), dtype=float)
    share = 0.005 + 0.99 * np.asarray(estimator.predict_proba(features)[:, 1], dtype=float)  # never 0 or 1
    return np.asarray(np.log(share / (1 - share)))


@dataclass(frozen=True)
class CalibratedClassifier:
    """A classifier with Platt's scaling of its score, and its threshold."""

    estimator: Any
    slope: float
    intercept: float
    threshold: float  # the risk from which a patient counts as high-risk

    def risk_of_score(self, score: Floats) -> Floats:
        return sigmoid(self.slope * score + self.intercept)

    def risk(self, features: Floats) -> Floats:
        return self.risk_of_score(raw_score(self.estimator, features))
