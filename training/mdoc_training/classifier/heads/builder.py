"""Building a model from fitted branches, with the calibration and thresholds that cross-validation chose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from mdoc import __version__
from mdoc.datasets.manifest import Row
from mdoc.scoring.branch import flattened, known_input
from mdoc.scoring.bundle import (
    LESIONS,
    SEGMENTER,
    BranchSpec,
    HeadSpec,
    LargeSpec,
    Manifest,
    Performance,
    Preprocessing,
    TrainedOn,
    large_head_name,
    write_arrays,
)
from mdoc.scoring.decision import LIGHTS_OF, Head, Light
from mdoc.scoring.large import weights
from mdoc.stats.metrics import Floats
from mdoc_training.adapt.lesions import LesionSpread, SpreadKey, with_spreads
from mdoc_training.classifier.branch.deployed import DeployedBranch
from mdoc_training.classifier.heads.calibration import (
    HeadCalibration,
    LargeCalibration,
    calibrate,
    calibrate_large,
)
from mdoc_training.classifier.heads.linear import Fits, LinearHead, unaugmented_features
from mdoc_training.classifier.heads.thresholds import for_last_fit
from mdoc_training.classifier.heads.uncertainty import FeatureSpace
from mdoc_training.classifier.model import TrainedModel
from mdoc_training.classifier.tasks import LightFit

_FAMILIAR_SHARE = 0.98  # of the out-of-fold photos, which must lie within the novelty limit


@dataclass(frozen=True)
class ModelBuilder:
    """Calibrates on the `folds` once, and can then turn any fit of the run into a model."""

    heads: Sequence[Head]
    folds: Sequence[Fits]
    rows: Mapping[int, Row]
    robust: bool
    simulated: bool
    segmenter: bytes | None
    new_lights: Sequence[Light] = ()  # those that a parent model lacked

    @cached_property
    def calibrations(self) -> dict[Head, HeadCalibration]:
        return {h: calibrate(h, self.folds, self.rows, self.robust, self.new_lights) for h in self.heads}

    @cached_property
    def large_calibrations(self) -> dict[Head, LargeCalibration]:
        """The heads that include the large model. There are none if the run did not use it."""
        if not all(fit.large for fit in self.folds[0].values()):
            return {}
        return {
            h: calibrate_large(c, self.folds, self.rows, self.new_lights)
            for h, c in self.calibrations.items()
        }

    def log_odds(self, head: Head, fits: Fits, large: bool) -> dict[int, Floats]:
        """Return the log-odds of each view of the rows that these fits were trained or validated on."""
        return self._log_odds((head, large), fits, self.calibrations[head].linear(fits, self.rows))

    def _log_odds(self, key: SpreadKey, fits: Fits, linear: LinearHead) -> dict[int, Floats]:
        head, large = key
        terms = linear.terms({light: {**fit.learned, **fit.validated} for light, fit in fits.items()})
        if large:
            return self.large_calibrations[head].log_odds(terms, fits)
        return {number: own.sum(axis=1) for number, own in terms.items()}

    def model(self, fits: Fits, name: str, trained_on: TrainedOn) -> TrainedModel:
        """Return the model made of these fits, with no measured performance yet."""
        linears = {head: each.linear(fits, self.rows) for head, each in self.calibrations.items()}
        keys = [(h, False) for h in self.calibrations] + [(h, True) for h in self.large_calibrations]
        learned = {key: only_learned(self._log_odds(key, fits, linears[key[0]]), fits) for key in keys}
        specs = {key: self._head_spec(key, linears[key[0]], learned[key]) for key in keys}
        spreads = {key: self._lesion_spread(key, fits, learned[key]) for key in keys}
        members = {LESIONS: with_spreads(None, spreads)}
        if self.segmenter:
            members[SEGMENTER] = self.segmenter

        branches, branch_specs = {}, {}
        for light, fit in fits.items():
            heads = tuple(head for head in linears if light in LIGHTS_OF[head])
            plain = [np.array([views[0] for views in learned[head, False].values()]) for head in heads]
            branches[light] = _deployed(fit, [linears[head].weights[light] for head in heads], plain)
            novelties = np.concatenate([_novelties(fold[light]) for fold in self.folds])
            branch_specs[light] = BranchSpec(
                heads=heads,
                novelty_limit=float(np.quantile(novelties, _FAMILIAR_SHARE)),
                known_answer=tuple(flattened(branches[light].run(known_input())).astype(float).round(5)),
            )
            if fit.large:
                members[large_head_name(light)] = write_arrays(vars(fit.large.head))
        large = None
        if large_heads := {head: specs[head, True] for head in self.large_calibrations}:
            large = LargeSpec(weights=weights.NAME, weights_sha256=weights.SHA256, heads=large_heads)
        manifest = Manifest(
            name=name,
            mdoc_version=__version__,
            simulated=self.simulated,
            preprocessing=Preprocessing(steady=True),
            branches=branch_specs,
            heads={head: specs[head, False] for head in self.calibrations},
            large=large,
            trained_on=trained_on,
            performance=Performance(method="Not measured.", figures={}),
        )
        return TrainedModel(manifest, branches, members)

    def _head_spec(self, key: SpreadKey, linear: LinearHead, learned: Mapping[int, Floats]) -> HeadSpec:
        head, large = key
        spec = HeadSpec(bias=linear.bias, thresholds=self.calibrations[head].thresholds)
        if large:
            spec = self.large_calibrations[head].spec(linear)
        cases = np.array([views[0] for number, views in learned.items() if self.rows[number].refers])
        return spec.model_copy(update={"thresholds": for_last_fit(spec.thresholds, cases)})

    def _lesion_spread(self, key: SpreadKey, fits: Fits, learned: Mapping[int, Floats]) -> LesionSpread:
        head, large = key
        cases = [number for number in learned if self.rows[number].refers]
        by_light = (fits[light] for light in LIGHTS_OF[head])
        features = [fit.large.case_features if large and fit.large else fit.learned for fit in by_light]
        return LesionSpread.of(
            np.hstack([np.concatenate([own[number] for number in cases]) for own in features]),
            np.concatenate([learned[number] for number in cases]),
        )


def only_learned(by_row: Mapping[int, Floats], fits: Fits) -> dict[int, Floats]:
    """Keep the rows that these fits were trained on."""
    return {n: views for n, views in by_row.items() if any(n in fit.learned for fit in fits.values())}


def _deployed(fit: LightFit, layers: Sequence[Floats], log_odds: Sequence[Floats]) -> DeployedBranch:
    """Build the exportable branch. Each of its heads has a layer, and the training photos' log-odds."""
    space = FeatureSpace.of(unaugmented_features(fit.learned))
    values = {
        "centre": [space.centre],
        "weights": layers,
        "axes": list(space.axes),
        "variance_weights": [space.variance_weights(own) for own in log_odds],
        "novelty_weights": [space.novelty_weights],
    }
    branch = DeployedBranch(len(layers))
    branch.backbone.load_state_dict(fit.backbone)
    for name, rows in values.items():
        branch.get_buffer(name).copy_(torch.from_numpy(np.array(rows))[..., None, None])
    return branch


def _novelties(fit: LightFit) -> Floats:
    """Return the squared Mahalanobis distance of each validation view from the training photos."""
    space = FeatureSpace.of(unaugmented_features(fit.learned))
    return np.asarray(
        space.squares(np.concatenate(list(fit.validated.values())).astype(float)) @ space.novelty_weights
    )
