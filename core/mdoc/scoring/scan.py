"""What the networks made of a site's photos, and how that adds up to an outcome."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mdoc.scoring.branch import BranchEvidence
from mdoc.scoring.bundle import HeadSpec, Manifest
from mdoc.scoring.crop import Crop
from mdoc.scoring.decision import LIGHTS_OF, Assessment, Head, Light, Outcome, Reason, decide
from mdoc.scoring.runtime import Floats
from mdoc.scoring.views import View
from mdoc.stats.logistic import sigmoid

_Z_90 = 1.645


@dataclass(frozen=True)
class LargeEvidence:
    """What the large model adds for one photo."""

    term: float  # in log-odds, before a head's gain
    features: Floats


@dataclass(frozen=True)
class Scan:
    """A site's photos and the networks' outputs for them, before any threshold is applied."""

    views: Mapping[Light, View]
    heads: Sequence[Head]  # those that can score these photos, the best first
    problems: tuple[Reason, ...]  # of any photo, whether it is scored or not
    inputs: Mapping[Light, Crop]  # what the networks saw; empty if a problem kept them from it
    evidence: Mapping[Light, Mapping[Head, BranchEvidence]]
    large: Mapping[Light, LargeEvidence] = field(default_factory=dict)

    def specs(self, manifest: Manifest) -> Mapping[Head, HeadSpec]:
        """The heads of the models that scored it: each combination has gains and thresholds of its own."""
        return manifest.large.heads if manifest.large and self.large else manifest.heads

    def features(self, light: Light) -> Floats:
        """The features that an adapted model's correction is applied to."""
        return self.large[light].features if self.large else self.evidence[light][self.heads[0]].features

    def contributions(self, head: Head, spec: HeadSpec) -> dict[Light, float]:
        """Each light's term in the log-odds."""
        terms = {}
        for light in LIGHTS_OF[head]:
            terms[light] = spec.branch_gains.get(light, 1) * self.evidence[light][head].term
            if light in spec.large_gains:
                terms[light] += spec.large_gains[light] * self.large[light].term
            if light in spec.corrections:
                terms[light] += float(np.dot(spec.corrections[light], self.features(light)))
        return terms

    def log_odds(self, head: Head, spec: HeadSpec) -> float:
        return spec.bias + sum(self.contributions(head, spec).values())

    def score(self, head: Head, spec: HeadSpec) -> float:
        return sigmoid(self.log_odds(head, spec))

    def interval(self, head: Head, spec: HeadSpec) -> tuple[float, float]:
        """The score's 90% interval."""
        variance = spec.variance + sum(
            spec.branch_gains.get(light, 1) ** 2 * self.evidence[light][head].variance
            for light in LIGHTS_OF[head]
        )
        margin = _Z_90 * math.sqrt(max(0, variance))
        log_odds = self.log_odds(head, spec)
        return sigmoid(log_odds - margin), sigmoid(log_odds + margin)


def assess(scan: Scan, manifest: Manifest, sha256: str) -> Assessment:
    """Turn a scan into an outcome with its reasons, by the best head that can score it."""
    head = scan.heads[0]
    spec = scan.specs(manifest)[head]
    retake = Assessment(
        outcome=Outcome.RETAKE,
        score=None,
        reasons=scan.problems,
        model=manifest.name,
        model_sha256=sha256,
        head=head,
        thresholds=spec.thresholds,
        simulated=any(view.photo.simulated for view in scan.views.values()),
    )
    if not scan.inputs:
        return retake
    familiar = all(scan.evidence[light][head].familiar for light in LIGHTS_OF[head])
    score = scan.score(head, spec)
    outcome, reason = decide(score, spec.thresholds, familiar)
    # A problem in the photo that was not scored takes away a clearance, and never a referral.
    if scan.problems and outcome is Outcome.NO_REFERRAL:
        return retake
    scored = {
        "outcome": outcome,
        "score": score,
        "interval": scan.interval(head, spec),
        "reasons": (reason, *scan.problems, *_left_out(scan, manifest)),
        "contributions": scan.contributions(head, spec),
        "large": bool(scan.large),
    }
    return retake.model_copy(update=scored)


def _left_out(scan: Scan, manifest: Manifest) -> list[Reason]:
    """The reasons that name a photo or a model which had no part in the score."""
    head, reasons = scan.heads[0], []
    if head == "af" and "wl" in scan.views:
        reasons.append(Reason.WL_NOT_SCORED)
    elif head == "wl" and "af" in scan.views:
        reasons.append(Reason.AF_NOT_SCORED)
    elif head == "wl" and "fused" in manifest.heads:
        reasons.append(Reason.NO_AF_PHOTO)
    if manifest.large and not scan.large:
        reasons.append(Reason.SMALL_ONLY)
    return reasons
