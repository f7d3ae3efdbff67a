"""Logistic regression by Newton's method, with the offset, prior and limits that scikit-learn's lacks."""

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


def log_loss(truth: ArrayLike, log_odds: Floats) -> Floats:
    """Return each row's negative log-likelihood."""
    return np.asarray(np.logaddexp(0, np.where(truth, -log_odds, log_odds)), float)


def fit_logistic(
    columns: Floats,
    truth: ArrayLike,
    offset: ArrayLike = 0,
    weights: Floats | None = None,
    precision: Floats | None = None,
    lowest: Floats | float = -np.inf,
) -> Floats:
    """Return a coefficient for each column, none of them below its limit in `lowest`.

    `offset` is added to each row's log-odds. `precision` is the matrix of a Gaussian prior around zero, which
    adds c @ precision @ c / 2 to the loss.
    """
    truth, offset = np.asarray(truth, bool), np.asarray(offset, float)
    weights = np.ones(len(truth)) if weights is None else weights
    prior = 1e-12 * np.eye(columns.shape[1]) if precision is None else precision

    def loss(coefficients: Floats) -> float:
        penalty = coefficients @ prior @ coefficients / 2
        return float(weights @ log_loss(truth, columns @ coefficients + offset) + penalty)

    coefficients: Floats = np.maximum(np.zeros(columns.shape[1]), lowest)
    for _ in range(100):
        fitted = sigmoid(columns @ coefficients + offset)
        downhill = (weights * (truth - fitted)) @ columns - prior @ coefficients
        curvature = columns.T * (weights * fitted * (1 - fitted)) @ columns + prior
        free = (coefficients > lowest) | (downhill > 0)  # the others rest on their limits
        step = np.zeros_like(coefficients)
        step[free] = np.linalg.solve(curvature[np.ix_(free, free)], downhill[free])
        while loss(moved := np.maximum(coefficients + step, lowest)) > loss(coefficients):
            step /= 2  # far from the fit, a whole step overshoots
        if np.abs(moved - coefficients).max(initial=0) < 1e-8:
            break
        coefficients = moved
    return coefficients
