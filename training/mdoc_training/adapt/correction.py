"""Correcting one head for a clinic's photos, while the lesions that it was trained on score as before."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mdoc.scoring.bundle import HeadSpec
from mdoc.scoring.decision import LIGHTS_OF, Head, Thresholds
from mdoc.stats.logistic import fit_logistic, sigmoid
from mdoc.stats.metrics import Bools, Floats
from mdoc_training.adapt.lesions import LesionSpread
from mdoc_training.splitting import assign_parts

FOLDS = 5
_SPECIFICITY = 0.97  # the share of the clinic's healthy photos that should not be referred
_LOWER_QUARTILE = 0.67  # in standard deviations below the mean: 3 known lesions in 4 score above it
_PENALTY = 200  # how many photos it takes to outweigh a shift of 1 in the known lesions' log-odds
# A correction may learn the clinic's camera as well as its healthy mouths, and then lowers its lesions too.
# So no_referral is lowered by this share of the fall in the healthy photos' log-odds.
_CAMERA_SHARE = 0.3


@dataclass(frozen=True)
class HeadOutputs:
    """One head's outputs on a clinic's photos. Each array has a row for each photo."""

    log_odds: Floats
    features: Floats
    refers: Bools
    patients: np.ndarray

    def part(self, rows: Bools) -> Self:
        return replace(self, **{name: array[rows] for name, array in vars(self).items()})

    def folds(self) -> list[Bools]:
        """Return a mask of each cross-validation fold's rows. A patient's rows stay together."""
        part_of = assign_parts(self.refers.tolist(), self.patients.tolist(), FOLDS, seed=0)
        return [part_of == part for part in np.unique(part_of)]


@dataclass(frozen=True)
class Correction:
    """A linear term to add to a head's log-odds, with the thresholds that go with it."""

    weights: Floats  # on the features
    offset: float
    thresholds: Thresholds

    def log_odds(self, photos: HeadOutputs) -> Floats:
        return np.asarray(photos.log_odds + photos.features @ self.weights + self.offset)

    def applied_to(self, head: Head, spec: HeadSpec) -> HeadSpec:
        parts = zip(LIGHTS_OF[head], np.split(self.weights, len(LIGHTS_OF[head])), strict=True)
        corrections = {light: tuple((own + spec.corrections.get(light, 0)).tolist()) for light, own in parts}
        changed = {"bias": spec.bias + self.offset, "thresholds": self.thresholds, "corrections": corrections}
        return spec.model_copy(update=changed)


class HeadAdapter:
    """Fits corrections for one head. If the bundle has no summary of its lesions, only thresholds rise."""

    def __init__(self, thresholds: Thresholds, lesions: LesionSpread | None) -> None:
        self.thresholds, self._lesions = thresholds, lesions
        if lesions:
            self._whitening = np.linalg.inv(np.linalg.cholesky(lesions.covariance)).T

    def __call__(self, photos: HeadOutputs) -> Correction:
        """Fit a correction to these photos, with thresholds from cross-validation among them."""
        unseen = photos.log_odds.copy()
        for tested in photos.folds():
            unseen[tested] = self._fit(photos.part(~tested)).log_odds(photos.part(tested))
        correction, old = self._fit(photos), self.thresholds
        healthy = unseen[~photos.refers]
        if not len(healthy):
            return replace(
                correction, thresholds=old.model_copy(update={"no_referral": self._limit(correction, 0)})
            )
        # Outliers are left out by Tukey's fence, since they may be lesions that were labelled healthy.
        wanted = np.quantile(healthy, _SPECIFICITY, method="higher")
        lower, upper = np.quantile(healthy, [0.25, 0.75])
        highest = healthy[healthy <= upper + 1.5 * (upper - lower)].max()
        if lesions := self._lesions:
            wanted = min(wanted, lesions.mean[-1] - _LOWER_QUARTILE * lesions.spread_with(correction.weights))
        refer = max(old.refer, sigmoid(min(wanted, highest)))
        thresholds = Thresholds(
            no_referral=self._limit(correction, fall=(photos.log_odds[~photos.refers] - healthy).mean()),
            refer=refer,
            screening=old.screening and max(old.screening, refer, sigmoid(highest)),
        )
        return replace(correction, thresholds=thresholds)

    def _fit(self, photos: HeadOutputs) -> Correction:
        """Fit a correction that is 0 for the average known lesion, and penalised for varying among them."""
        if self._lesions is None or not len(photos.refers):
            return Correction(np.zeros(photos.features.shape[1]), 0, self.thresholds)
        centre = self._lesions.mean[:-1]
        # The best correction lies in the span of the photos, which has far fewer dimensions.
        left, lengths, span = np.linalg.svd((photos.features - centre) @ self._whitening, full_matrices=False)
        precision = _PENALTY * np.eye(len(lengths))
        fitted = fit_logistic(left * lengths, photos.refers, photos.log_odds, precision=precision)
        weights = self._whitening @ (span.T @ fitted)
        return Correction(weights, -float(centre @ weights), self.thresholds)

    def _limit(self, correction: Correction, fall: float) -> float:
        """Return no_referral, lowered until it clears no more of the known lesions than before."""
        old = self.thresholds.no_referral
        if self._lesions is None or not 0 < old < 1:
            return old
        limit, mean = np.log(old / (1 - old)), self._lesions.mean[-1]
        spread_before = self._lesions.spread_with(np.zeros_like(correction.weights))
        widening = self._lesions.spread_with(correction.weights) / spread_before
        return min(old, sigmoid(mean - (mean - limit) * widening - _CAMERA_SHARE * max(0, fall)))
