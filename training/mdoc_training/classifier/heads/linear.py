"""A head's linear layer before calibration: a branch's own last layer, or the fusion of two branches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdoc.datasets.manifest import Row
from mdoc.scoring.decision import LIGHTS_OF, Head, Light
from mdoc.stats.logistic import fit_logistic
from mdoc.stats.metrics import Floats
from mdoc_training.classifier.tasks import Features, LightFit

Fits = Mapping[Light, LightFit]
BIAS_PRECISION = 0.1  # of a weak prior, which keeps a bias finite where the labels separate


@dataclass(frozen=True)
class LinearHead:
    """A linear layer on the features of one or two lights. The log-odds are the sum of each light's term."""

    weights: Mapping[Light, Floats]
    centres: Mapping[Light, Floats]  # the mean features of the training photos
    bias: float

    def terms(self, features: Mapping[Light, Features]) -> dict[int, Floats]:
        """Return the terms, as views x lights, of each row that has all of this head's lights."""

        def term(light: Light, number: int) -> Floats:
            centred = features[light][number] - self.centres[light]
            return np.asarray(centred @ self.weights[light] + self.bias / len(self.weights))

        numbers = _shared_rows([features[light] for light in self.weights])
        return {n: np.column_stack([term(light, n) for light in self.weights]) for n in numbers}


def linear_head(head: Head, fits: Fits, rows: Mapping[int, Row], penalty: float) -> LinearHead:
    """Return a branch's own last layer or, for the fused head, fit one to both branches' features.

    The branches may have overfitted these photos, so `penalty` draws the fusion toward their own layers.
    """
    centres = {light: unaugmented_features(fits[light].learned).mean(axis=0) for light in LIGHTS_OF[head]}
    weights = {light: fits[light].weights for light in centres}
    if head != "fused":
        return LinearHead(weights, centres, float(weights[head] @ centres[head]) + fits[head].bias)
    pairs = _shared_rows([fits[light].learned for light in centres])
    features = np.hstack([unaugmented_features(fits[k].learned, pairs) - centres[k] for k in centres])
    own_weights = np.concatenate(list(weights.values()))
    precision = penalty * prior_precision(float(features.var(axis=0).sum()))
    # The best change of the weights lies in the span of the photos, which is small where they are few.
    span = np.linalg.qr(features.T)[0] if len(pairs) < len(own_weights) else np.eye(len(own_weights))
    fitted = fit_logistic(
        np.column_stack([features @ span, np.ones(len(pairs))]),
        [rows[number].refers for number in pairs],
        offset=features @ own_weights,
        precision=np.diag([*[precision] * span.shape[1], BIAS_PRECISION]),
    )
    fused = np.split(own_weights + span @ fitted[:-1], 2)
    return LinearHead(dict(zip(centres, fused, strict=True)), centres, float(fitted[-1]))


def unaugmented_features(features: Features, numbers: Sequence[int] | None = None) -> Floats:
    """Return the features of the photos as they are, for these row numbers or for all."""
    return np.array([features[number][0] for number in (features if numbers is None else numbers)], float)


def prior_precision(total_variance: float) -> float:
    """Return the precision of a Gaussian prior on the weights that leaves typical log-odds uncertain by 2."""
    return total_variance / 2**2 + 1e-9


def _shared_rows(features: Sequence[Features]) -> list[int]:
    return [number for number in features[0] if all(number in other for other in features)]
