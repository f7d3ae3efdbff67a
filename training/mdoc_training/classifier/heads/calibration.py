"""The linear layers on top of the branches: fusion and calibration, alone and with the large model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from mdoc.datasets.manifest import Row
from mdoc.scoring.bundle import HeadSpec
from mdoc.scoring.decision import LIGHTS_OF, Head, Light, Thresholds
from mdoc_training.classifier.heads.thresholds import set_thresholds
from mdoc_training.classifier.tasks import Features, LightFit

Floats = NDArray[np.float64]
Fits = Mapping[Light, LightFit]

_FUSION_PENALTIES = (
    300,
    10,
    0.3,
)  # how firmly fusion may be held to the branches' own layers; the folds choose
_MIN_GAIN = 0.05  # calibration may all but mute a branch, but never turns it round
_NEW_LIGHT_PRECISION = (
    4  # in photos: what the folds must outweigh before a light that the parent lacked counts in fusion
)
# How a branch and the large model are mixed. A study's own folds would favour the branch, which knows their
# source; on photos from elsewhere the large model holds up better. So it takes many photos to move the mix.
_BRANCH_SHARE, _MIX_PRECISION = 0.25, 100


@dataclass(frozen=True)
class LinearHead:
    """A linear layer on the concatenated features, which is a sum of one term for each light."""

    weights: Mapping[Light, Floats]
    centres: Mapping[Light, Floats]
    bias: float

    def shares(self, features: Mapping[Light, Features]) -> dict[int, Floats]:
        """For each row that has every light: views x lights, adding up to the log-odds."""
        return {
            number: np.stack(
                [(features[k][number] - self.centres[k]) @ w for k, w in self.weights.items()], 1
            )
            + self.bias / len(self.weights)
            for number in _shared_rows([features[light] for light in self.weights])
        }


@dataclass(frozen=True)
class HeadCalibration:
    head: Head
    penalty: float
    gains: Floats  # for each light
    offset: float
    thresholds: Thresholds

    def linear(self, fits: Fits, rows: Mapping[int, Row]) -> LinearHead:
        """The head's calibrated layer on these branches."""
        linear = _linear(self.head, fits, rows, self.penalty)
        weights = {
            light: gain * w for (light, w), gain in zip(linear.weights.items(), self.gains, strict=True)
        }
        return LinearHead(weights, linear.centres, float(self.gains.mean() * linear.bias + self.offset))


@dataclass(frozen=True)
class LargeCalibration:
    """How one head joins its calibrated branches and the large model."""

    lights: tuple[Light, ...]
    branch_gains: Floats
    large_gains: Floats
    offset: float
    variance: float
    thresholds: Thresholds

    def log_odds(self, shares: Mapping[int, Floats], fits: Fits) -> dict[int, Floats]:
        """`shares` are those of the head's calibrated layer on the branches."""
        gains = np.append(self.branch_gains, self.large_gains)
        return {
            n: columns @ gains + self.offset for n, columns in _with_large(shares, fits, self.lights).items()
        }

    def spec(self, linear: LinearHead) -> HeadSpec:
        return HeadSpec(
            bias=self.offset + float(self.branch_gains.mean()) * linear.bias,
            thresholds=self.thresholds,
            branch_gains=dict(zip(self.lights, self.branch_gains.tolist(), strict=True)),
            large_gains=dict(zip(self.lights, self.large_gains.tolist(), strict=True)),
            variance=self.variance,
        )


def unaugmented_features(features: Features, numbers: Sequence[int] | None = None) -> Floats:
    return np.array([features[number][0] for number in (features if numbers is None else numbers)], float)


def _linear(head: Head, fits: Fits, rows: Mapping[int, Row], penalty: float) -> LinearHead:
    """A branch's own last layer or, for the fused head, one fitted to both branches' features."""
    centres = {light: unaugmented_features(fits[light].learned).mean(axis=0) for light in LIGHTS_OF[head]}
    weights = {light: fits[light].weights for light in centres}
    bias = sum(float(weights[light] @ centres[light]) + fits[light].bias for light in centres)
    if head != "fused":
        return LinearHead(weights, centres, bias)
    # The branches may know these photos by heart, so the fit is drawn toward their own last layers.
    pairs = _shared_rows([fits[light].learned for light in centres])
    features = np.hstack(
        [unaugmented_features(fits[light].learned, pairs) - centres[light] for light in centres]
    )
    start = np.concatenate(list(weights.values()))
    precision = penalty * prior_precision(float(features.var(axis=0).sum()))
    fitted, bias, _ = _logistic(features, [rows[n].refers for n in pairs], start, precision)
    return LinearHead(dict(zip(centres, np.split(fitted, 2), strict=True)), centres, bias)


def prior_precision(total_variance: float) -> float:
    """Of a Gaussian prior on the weights under which a typical photo's log-odds are uncertain by 2."""
    return total_variance / 2**2 + 1e-9


def calibrate(
    head: Head, folds: Sequence[Fits], rows: Mapping[int, Row], robust: bool, new_lights: Sequence[Light] = ()
) -> HeadCalibration:
    """From the photos that each fold did not learn from, under changes of camera and framing."""

    def calibrated(penalty: float) -> tuple[float, HeadCalibration]:
        shares: dict[int, Floats] = {}
        for fits in folds:
            shares |= _linear(head, fits, rows, penalty).shares(_validated(fits))
        gains, offset, loss = _fit_gains(shares, rows, *_prior(head, new_lights))
        thresholds = set_thresholds({n: views @ gains + offset for n, views in shares.items()}, rows, robust)
        return loss, HeadCalibration(head, penalty, gains, offset, thresholds)

    candidates = _FUSION_PENALTIES if head == "fused" else _FUSION_PENALTIES[:1]
    return min(map(calibrated, candidates), key=lambda pair: pair[0])[1]


def calibrate_large(
    small: HeadCalibration, folds: Sequence[Fits], rows: Mapping[int, Row], new_lights: Sequence[Light] = ()
) -> LargeCalibration:
    """From the same views: first the large model's gains alone, then its mix with the branches."""
    lights = LIGHTS_OF[small.head]
    count = len(lights)
    columns: dict[int, Floats] = {}
    for fits in folds:
        columns |= _with_large(small.linear(fits, rows).shares(_validated(fits)), fits, lights)
    large = {number: views[:, count:] for number, views in columns.items()}
    alone = _fit_gains(large, rows, *_prior(small.head, new_lights))[0]
    mix = np.append(np.full(count, _BRANCH_SHARE), (1 - _BRANCH_SHARE) * alone)
    mixed = {number: views @ mix[:, None] for number, views in columns.items()}
    scale = _fit_gains(mixed, rows, np.ones(1), np.ones(1))[0]
    gains, offset, _ = _fit_gains(columns, rows, scale * mix, np.full(2 * count, _MIX_PRECISION))
    thresholds = set_thresholds(
        {n: views @ gains + offset for n, views in columns.items()}, rows, robust=True, large=True
    )
    variance = float(np.mean([(views @ gains[count:]).var() for views in large.values()]))
    return LargeCalibration(lights, gains[:count], gains[count:], offset, variance, thresholds)


def _validated(fits: Fits) -> dict[Light, Features]:
    return {light: fit.validated for light, fit in fits.items()}


def _with_large(shares: Mapping[int, Floats], fits: Fits, lights: Sequence[Light]) -> dict[int, Floats]:
    """Each row's views x lights, with the large model's term for each light as further columns."""
    terms = [large.terms for light in lights if (large := fits[light].large)]
    return {
        number: np.column_stack([views, *(own[number] for own in terms)]) for number, views in shares.items()
    }


def _prior(head: Head, new_lights: Sequence[Light]) -> tuple[Floats, Floats]:
    """Each light's gain before the folds are asked, and how firmly it is held there."""
    doubted = np.array([head == "fused" and light in new_lights for light in LIGHTS_OF[head]])
    return np.where(doubted, 0.0, 1.0), np.where(doubted, _NEW_LIGHT_PRECISION, 1.0)


def _fit_gains(
    columns: Mapping[int, Floats], rows: Mapping[int, Row], prior: Floats, precision: Floats
) -> tuple[Floats, float, float]:
    """A gain for each column, the offset and the loss. A photo's views together count as one."""
    table = np.concatenate(list(columns.values()))
    views = len(table) // len(columns)
    truth = np.repeat([rows[number].refers for number in columns], views)
    return _logistic(table, truth, prior, views * precision, _MIN_GAIN)


def _shared_rows(features: Sequence[Features]) -> list[int]:
    return [number for number in features[0] if all(number in other for other in features)]


def _logistic(
    features: Floats,
    truth: Sequence[bool] | NDArray[np.bool_],
    prior: Floats,
    precision: float | Floats,
    least: float | None = None,
) -> tuple[Floats, float, float]:
    """Weights, bias and loss. The weights are drawn toward `prior`, which scikit-learn's cannot be."""
    labels = np.asarray(truth, float)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights, bias = parameters[:-1], parameters[-1]
        logits, drift = features @ weights + bias, weights - prior
        error = expit(logits) - labels
        value = (np.logaddexp(0, logits) - labels * logits).sum() + (
            precision * drift @ drift + 0.1 * bias**2
        ) / 2
        return value, np.append(error @ features + precision * drift, error.sum() + 0.1 * bias)

    bounds = [*[(least, None)] * len(prior), (None, None)]
    best = minimize(loss, np.append(prior, 0), jac=True, method="L-BFGS-B", bounds=bounds)
    return best.x[:-1], float(best.x[-1]), float(best.fun)
