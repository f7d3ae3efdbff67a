"""Calibrating each head on the out-of-fold photos: a gain for each light, an offset and the thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdoc.datasets.manifest import Row
from mdoc.scoring.bundle import HeadSpec
from mdoc.scoring.decision import LIGHTS_OF, Head, Light, Thresholds
from mdoc.stats.logistic import fit_logistic, log_loss
from mdoc.stats.metrics import Floats
from mdoc_training.classifier.heads.linear import BIAS_PRECISION, Fits, LinearHead, linear_head
from mdoc_training.classifier.heads.thresholds import set_thresholds
from mdoc_training.classifier.tasks import Features

_FUSION_PENALTIES = (300, 10, 0.3)  # cross-validation chooses among these; see linear_head
_MIN_GAIN = 0.05  # calibration may almost mute a branch, but never reverses it
# The gain of a light that the parent model lacked has a prior at zero, as strong as this many photos.
_NEW_LIGHT_PRECISION = 4
# The prior for mixing a branch with the large model. A study's own folds favour the branch, which has learned
# their source, but the large model does better on photos from elsewhere. So the prior is strong.
_BRANCH_SHARE, _MIX_PRECISION = 0.25, 100


@dataclass(frozen=True)
class HeadCalibration:
    """What cross-validation chose for a head of the MobileNet branches alone."""

    head: Head
    penalty: float
    gains: Floats  # for each light
    offset: float
    thresholds: Thresholds

    def linear(self, fits: Fits, rows: Mapping[int, Row]) -> LinearHead:
        """Return the head's calibrated layer for these branches."""
        linear = linear_head(self.head, fits, rows, self.penalty)
        weights = {
            light: gain * w for (light, w), gain in zip(linear.weights.items(), self.gains, strict=True)
        }
        return LinearHead(weights, linear.centres, float(self.gains.mean() * linear.bias + self.offset))


@dataclass(frozen=True)
class LargeCalibration:
    """What cross-validation chose for a head that adds the large model to its calibrated branches."""

    lights: tuple[Light, ...]
    branch_gains: Floats
    large_gains: Floats
    offset: float
    variance: float
    thresholds: Thresholds

    def log_odds(self, terms: Mapping[int, Floats], fits: Fits) -> dict[int, Floats]:
        """Add the large model to the branches' calibrated `terms`, and return each view's log-odds."""
        gains = np.append(self.branch_gains, self.large_gains)
        return {
            n: columns @ gains + self.offset for n, columns in _with_large(terms, fits, self.lights).items()
        }

    def spec(self, linear: LinearHead) -> HeadSpec:
        return HeadSpec(
            bias=self.offset + float(self.branch_gains.mean()) * linear.bias,
            thresholds=self.thresholds,
            branch_gains=dict(zip(self.lights, self.branch_gains.tolist(), strict=True)),
            large_gains=dict(zip(self.lights, self.large_gains.tolist(), strict=True)),
            variance=self.variance,
        )


def calibrate(
    head: Head, folds: Sequence[Fits], rows: Mapping[int, Row], robust: bool, new_lights: Sequence[Light] = ()
) -> HeadCalibration:
    """Calibrate a head on the augmented views of the photos that each fold was not trained on."""

    def calibrated(penalty: float) -> tuple[float, HeadCalibration]:
        terms: dict[int, Floats] = {}
        for fits in folds:
            terms |= linear_head(head, fits, rows, penalty).terms(_validated(fits))
        gains, offset, loss = _fit_gains(terms, rows, *_prior(head, new_lights))
        thresholds = set_thresholds({n: views @ gains + offset for n, views in terms.items()}, rows, robust)
        return loss, HeadCalibration(head, penalty, gains, offset, thresholds)

    candidates = _FUSION_PENALTIES if head == "fused" else _FUSION_PENALTIES[:1]
    return min(map(calibrated, candidates), key=lambda pair: pair[0])[1]


def calibrate_large(
    small: HeadCalibration, folds: Sequence[Fits], rows: Mapping[int, Row], new_lights: Sequence[Light] = ()
) -> LargeCalibration:
    """Calibrate on the same views: first the large model alone, and then its mix with the branches."""
    lights = LIGHTS_OF[small.head]
    count = len(lights)
    columns: dict[int, Floats] = {}
    for fits in folds:
        columns |= _with_large(small.linear(fits, rows).terms(_validated(fits)), fits, lights)
    large = {number: views[:, count:] for number, views in columns.items()}
    alone = _fit_gains(large, rows, *_prior(small.head, new_lights))[0]
    mix = np.append(np.full(count, _BRANCH_SHARE), (1 - _BRANCH_SHARE) * alone)
    blended = {number: views @ mix[:, None] for number, views in columns.items()}
    scale = _fit_gains(blended, rows, np.ones(1), np.ones(1))[0]
    gains, offset, _ = _fit_gains(columns, rows, scale * mix, np.full(2 * count, _MIX_PRECISION))
    thresholds = set_thresholds(
        {n: views @ gains + offset for n, views in columns.items()}, rows, robust=True, large=True
    )
    variance = float(np.mean([(views @ gains[count:]).var() for views in large.values()]))
    return LargeCalibration(lights, gains[:count], gains[count:], offset, variance, thresholds)


def _validated(fits: Fits) -> dict[Light, Features]:
    return {light: fit.validated for light, fit in fits.items()}


def _with_large(terms: Mapping[int, Floats], fits: Fits, lights: Sequence[Light]) -> dict[int, Floats]:
    """Append the large model's term for each light to each row's table of views x lights."""
    large_terms = [large.terms for light in lights if (large := fits[light].large)]
    return {
        number: np.column_stack([views, *(own[number] for own in large_terms)])
        for number, views in terms.items()
    }


def _prior(head: Head, new_lights: Sequence[Light]) -> tuple[Floats, Floats]:
    """Return the mean and the precision of the prior on each light's gain."""
    is_new = np.array([head == "fused" and light in new_lights for light in LIGHTS_OF[head]])
    return np.where(is_new, 0.0, 1.0), np.where(is_new, _NEW_LIGHT_PRECISION, 1.0)


def _fit_gains(
    columns: Mapping[int, Floats], rows: Mapping[int, Row], prior: Floats, precision: Floats
) -> tuple[Floats, float, float]:
    """Return a gain for each column, the offset and the penalised loss. A photo's views count as one."""
    table = np.concatenate(list(columns.values()))
    views = len(table) // len(columns)
    truth = np.repeat([rows[number].refers for number in columns], views)
    design = np.column_stack([table, np.ones(len(table))])
    penalty = np.diag([*(views * precision), BIAS_PRECISION])
    lowest = np.append(_MIN_GAIN - prior, -np.inf)
    change = fit_logistic(design, truth, table @ prior, precision=penalty, lowest=lowest)
    gains, offset = prior + change[:-1], float(change[-1])
    return gains, offset, float(log_loss(truth, table @ gains + offset).sum() + change @ penalty @ change / 2)
