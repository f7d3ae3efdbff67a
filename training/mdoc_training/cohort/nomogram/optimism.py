"""Harrell's bootstrap, which measures how much better a model looks on its own rows than on new ones."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from joblib import Parallel, delayed

from mdoc.stats.intervals import Estimate, draw_patients
from mdoc.stats.metrics import Floats, ratio
from mdoc_training.cohort.model.curves import SurvivalCurves
from mdoc_training.cohort.model.encoding import Encoding
from mdoc_training.cohort.reading.patients import Cohort
from mdoc_training.cohort.survival.measures import (
    calibration_groups,
    concordance,
    concordance_estimate,
    group_count,
)
from mdoc_training.cohort.survival.models import Fit


@dataclass(frozen=True)
class CorrectedPerformance:
    """A model's c-index and calibration after the correction for optimism."""

    apparent: float
    c_index: Estimate
    calibration: Floats  # for each horizon, the groups' predicted and observed risks; NaN if not followed
    selected: dict[str, float]  # the share of resamples that kept each predictor
    resamples: int


def _assess(
    encoding: Encoding, curves: SurvivalCurves, cohort: Cohort, at: Floats, groups: int
) -> tuple[float, Floats]:
    features = encoding.features_of(cohort)
    calibration = calibration_groups(cohort, 1 - curves.survival(features, at), at, groups)
    return concordance(cohort.ranking_time, cohort.event, curves.ranking(features)), calibration[:, :2]


def _repeat(fit: Fit, cohort: Cohort, at: Floats, seed: list[int]) -> tuple[float, Floats, list[str]] | None:
    """Return one resample's optimism in the c-index and the observed risks, and the predictors it kept."""
    (counts,) = draw_patients(len(cohort), cohort.bootstrap_groups, np.random.default_rng(seed), 1)
    rows = np.repeat(np.arange(len(cohort)), counts)
    sample = replace(
        cohort,
        event=cohort.event[rows],
        competing=cohort.competing[rows],
        time=cohort.time[rows],
        values=cohort.values[rows],
        groups=None,
    )
    if not sample.event.any() or not np.ptp(np.nan_to_num(sample.values), axis=0).any():
        return None
    encoding, curves = fit(sample)
    # A horizon that this sample does not reach has no observed risk in it either, and so adds no optimism.
    curves = replace(curves, last=float(cohort.time.max()))
    own_c, own = _assess(encoding, curves, sample, at, group_count(cohort.event))
    original_c, original = _assess(encoding, curves, cohort, at, group_count(cohort.event))
    miscalibration = (own[:, 1] - own[:, 0]) - (original[:, 1] - original[:, 0])
    return own_c - original_c, miscalibration, [predictor.name for predictor in encoding.predictors]


def correct_for_optimism(
    fit: Fit, cohort: Cohort, at: Floats, resamples: int, seed: int
) -> CorrectedPerformance:
    """Repeat `fit`, with its selection of predictors, in each resample, and subtract the mean optimism."""
    no_cells, (encoding, curves) = cohort.without_cells(), fit(cohort)
    apparent, calibration = _assess(encoding, curves, cohort, at, group_count(cohort.event))
    repeats = Parallel(n_jobs=-1)(delayed(_repeat)(fit, no_cells, at, [seed, i]) for i in range(resamples))
    gains, errors, names = zip(*filter(None, repeats), strict=True)
    optimism = float(np.nanmean(gains))
    calibration[:, 1] -= ratio(np.nansum(errors, axis=0), np.isfinite(errors).sum(axis=0))
    own = concordance_estimate(cohort, curves.ranking(encoding.features_of(cohort)))
    counts = Counter(name for kept in names for name in kept)
    return CorrectedPerformance(
        apparent,
        Estimate(apparent - optimism, own.low - optimism, own.high - optimism),
        calibration.clip(0, 1),
        {name: counts[name] / len(names) for name in cohort.names},
        len(names),
    )
