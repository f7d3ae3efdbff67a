"""Whether predicted risks are too extreme (the slope), or too high or low overall (the intercept)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mdoc.stats.intervals import Z_95, Estimate
from mdoc.stats.logistic import fit_logistic, sigmoid
from mdoc.stats.metrics import Bools, Floats, Ints, as_arrays

_LEAST_RISK = 1e-6  # a risk of 0 or 1 has no log-odds
_UNKNOWN = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class CalibrationLine:
    slope: Estimate  # ideally 1; below it, the risks are too extreme
    intercept: Estimate  # with the slope held at 1. Ideally 0; below it, the risks are too high


def calibration_line(
    truth: ArrayLike, risk: ArrayLike, patients: ArrayLike | None = None, weights: Floats | None = None
) -> CalibrationLine:
    """Regress the truth on the log-odds of the risk. A figure that has no finite fit is NaN.

    `weights` has one weight for each row, such as the inverse probability of not being censored.
    The intervals are Wald's, widened where a patient's rows are alike.
    """
    truth, risk = as_arrays(truth, risk)
    weights = np.ones(len(truth)) if weights is None else weights
    _, patient = np.unique(np.arange(len(truth)) if patients is None else patients, return_inverse=True)
    used = weights > 0
    truth, risk, patient, weights = truth[used], risk[used], patient[used], weights[used]
    if truth.all() or not truth.any():
        return CalibrationLine(_UNKNOWN, _UNKNOWN)
    risk = risk.clip(_LEAST_RISK, 1 - _LEAST_RISK)
    log_odds, ones = np.log(risk / (1 - risk)), np.ones((len(risk), 1))
    cases, controls = log_odds[truth], log_odds[~truth]
    overlap = cases.min() < controls.max() and controls.min() < cases.max()  # or else the slope is infinite
    return CalibrationLine(
        slope=_last_coefficient(truth, np.c_[ones, log_odds], 0, weights, patient) if overlap else _UNKNOWN,
        intercept=_last_coefficient(truth, ones, log_odds, weights, patient),
    )


def _last_coefficient(
    truth: Bools, columns: Floats, offset: Floats | float, weights: Floats, patient: Ints
) -> Estimate:
    """Fit a logistic regression, and return the coefficient of the last column."""
    coefficients = fit_logistic(columns, truth, offset, weights)
    fitted = sigmoid(columns @ coefficients + offset)
    gradients = columns * (weights * (truth - fitted))[:, None]
    covariance = np.linalg.pinv(columns.T * (weights * fitted * (1 - fitted)) @ columns)
    # The sandwich variance allows for weights and for a patient's rows being alike. Alone, it is too small
    # where there are few patients.
    influence = np.bincount(patient, gradients @ covariance[-1])
    half_width = Z_95 * np.sqrt(max(covariance[-1, -1], np.square(influence).sum()))
    value = coefficients[-1]
    return Estimate(float(value), float(value - half_width), float(value + half_width))
