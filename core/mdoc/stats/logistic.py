"""Logistic regression by Newton's method, with the offset and the penalty that scikit-learn's lacks."""

from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from mdoc.stats.metrics import Floats


@overload
def sigmoid(log_odds: float) -> float: ...
@overload
def sigmoid(log_odds: Floats) -> Floats: ...
def sigmoid(log_odds: float | Floats) -> float | Floats:
    probability = (1 + np.tanh(np.asarray(log_odds, float) / 2)) / 2
    return np.asarray(probability) if isinstance(log_odds, np.ndarray) else float(probability)


def fit_logistic(
    columns: Floats,
    truth: ArrayLike,
    offset: ArrayLike = 0,
    weights: Floats | None = None,
    precision: Floats | None = None,
) -> Floats:
    """Return a coefficient for each column. `offset` is added to each row's log-odds.

    `precision` is the matrix of a Gaussian prior around zero, which the loss gains as c @ precision @ c / 2.
    """
    truth, offset = np.asarray(truth, bool), np.asarray(offset, float)
    weights = np.ones(len(truth)) if weights is None else weights
    prior = 1e-12 * np.eye(columns.shape[1]) if precision is None else precision

    def loss(coefficients: Floats) -> float:
        misses = np.logaddexp(0, np.where(truth, -1, 1) * (columns @ coefficients + offset))
        return float(weights @ misses + coefficients @ prior @ coefficients / 2)

    coefficients = np.zeros(columns.shape[1])
    for _ in range(100):
        fitted = sigmoid(columns @ coefficients + offset)
        curvature = columns.T * (weights * fitted * (1 - fitted)) @ columns + prior
        step = np.linalg.solve(curvature, (weights * (truth - fitted)) @ columns - prior @ coefficients)
        while loss(coefficients + step) > loss(coefficients):  # far from the fit, a whole step overshoots
            step /= 2
        if np.abs(step).max(initial=0) < 1e-8:
            break
        coefficients += step
    return coefficients
