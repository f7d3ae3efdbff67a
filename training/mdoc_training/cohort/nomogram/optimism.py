"""Harrell's bootstrap: how much better a model looks on its own rows. Each resample selects anew."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from mdoc_training.cohort.encoding import Encoding
from mdoc_training.cohort.patients import Cohort
from mdoc_training.cohort.survival.curves import Curves
from mdoc_training.cohort.survival.measures import (
    calibration_groups,
    concordance,
    concordance_estimate,
    resample,
)
from mdoc_training.cohort.survival.models import Fit
from mdoc_training.evaluation.inference import Estimate
from mdoc_training.evaluation.metrics import Floats, ratio


@dataclass(frozen=True)
class Corrected:
    apparent: float
    c_index: Estimate
    predicted: Floats  # horizon, group
    observed: Floats  # NaN where a group is not followed to the horizon
    selected: dict[str, float]  # the share of resamples that kept each predictor
    resamples: int


def _assess(
    encoding: Encoding, curves: Curves, cohort: Cohort, at: Floats, groups: int
) -> tuple[float, Floats, Floats]:
    features = encoding.features(cohort.values_of(encoding.predictors))
    risks = 1 - curves.survival(features, at)
    predicted, observed = calibration_groups(cohort.time, cohort.event, risks, at, groups)
    return concordance(cohort.time, cohort.event, curves.ranking(features)), predicted, observed[0]


def _repeat(
    fit: Fit, cohort: Cohort, at: Floats, groups: int, seed: list[int]
) -> tuple[float, Floats, list[str]] | None:
    rows = resample(len(cohort), cohort.resampled, np.random.default_rng(seed))
    sample = replace(
        cohort, event=cohort.event[rows], time=cohort.time[rows], values=cohort.values[rows], groups=None
    )
    if not sample.event.any() or not np.ptp(np.nan_to_num(sample.values), axis=0).any():
        return None
    encoding, curves = fit(sample)
    # A horizon that this sample does not reach has no observed risk in it either, and so adds no optimism.
    curves = replace(curves, last=float(cohort.time.max()))
    own, original = (_assess(encoding, curves, patients, at, groups) for patients in (sample, cohort))
    miscalibration = (own[2] - own[1]) - (original[2] - original[1])
    return own[0] - original[0], miscalibration, [predictor.name for predictor in encoding.predictors]


def correct(fit: Fit, cohort: Cohort, at: Floats, groups: int, resamples: int, seed: int) -> Corrected:
    light, (encoding, curves) = cohort.without_text(), fit(cohort)
    apparent, predicted, observed = _assess(encoding, curves, cohort, at, groups)
    repeats = Parallel(n_jobs=-1)(
        delayed(_repeat)(fit, light, at, groups, [seed, i]) for i in range(resamples)
    )
    gains, errors, names = zip(*filter(None, repeats), strict=True)
    optimism = float(np.nanmean(gains))
    bias = ratio(np.nansum(errors, axis=0), np.isfinite(errors).sum(axis=0))
    ranking = curves.ranking(encoding.features(cohort.values_of(encoding.predictors)))
    own = concordance_estimate(cohort.time, cohort.event, ranking, cohort.resampled)
    counts = Counter(name for kept in names for name in kept)
    return Corrected(
        apparent,
        Estimate(apparent - optimism, own.low - optimism, own.high - optimism),
        predicted,
        (observed - bias).clip(0, 1),
        {name: counts[name] / len(names) for name in cohort.names},
        len(names),
    )
