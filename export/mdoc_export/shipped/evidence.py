"""How a model does on photos from sources that it never learned from, for its card and the manual."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image, ImageOps

from mdoc.photo import Photo, Pixels
from mdoc.scoring.bundle import Performance
from mdoc.scoring.decision import Assessment, Outcome
from mdoc.scoring.mask import Box
from mdoc.scoring.scorer import Scorer
from mdoc.stats.intervals import Estimate, auc_estimate, share_estimate

SITES = 10  # in an exam
_SIDE = 320  # all web photos are resized to this, since their size would give their class away


@dataclass(frozen=True)
class OutsideResults:
    """The results for one kind of photo. A retake counts in every share, and has no score."""

    results: Sequence[Assessment]

    @property
    def scores(self) -> list[float]:
        return [result.score for result in self.results if result.score is not None]

    def share(self, outcome: Outcome) -> Estimate:
        return _share([result.outcome is outcome for result in self.results])

    @property
    def reach_screening(self) -> Estimate:
        return _share([result.reaches_screening for result in self.results])

    @property
    def exams_referred(self) -> Estimate:
        """The share of healthy-looking exams of SITES such photos that are referred, if errors are
        independent.
        """
        each = self.reach_screening
        return Estimate(*(1 - (1 - share) ** SITES for share in (each.value, each.low, each.high)))

    def auc_against(self, healthy: Self) -> Estimate:
        truth = [True] * len(self.scores) + [False] * len(healthy.scores)
        return auc_estimate(truth, self.scores + healthy.scores)


def _share(hits: Sequence[bool]) -> Estimate:
    return share_estimate(hits, np.ones(len(hits), bool))


def close_up(photo: Pixels) -> Pixels:
    """Return the central 40% of a photo."""
    return Box(0.3, 0.3, 0.7, 0.7).cut(photo)


def at_one_size(photo: Pixels) -> Pixels:
    return np.asarray(ImageOps.contain(Image.fromarray(photo), (_SIDE, _SIDE), Image.Resampling.LANCZOS))


def web_photos(folder: Path, even: bool = True) -> dict[str, list[Pixels]]:
    """Load the photos by kind. Designs are chosen on the odd-numbered ones, and tested on the even."""
    kinds = {"cancers": "cancer", "precancers": "precancer", "healthy": "healthy"}
    photos = {
        kind: [
            Photo.open(path).pixels()
            for path in sorted((folder / name).glob("*.jpg"))
            if int(path.stem) % 2 != even
        ]
        for kind, name in kinds.items()
    }
    photos["healthy close-ups"] = [close_up(photo) for photo in photos["healthy"]]
    return {kind: [at_one_size(photo) for photo in own] for kind, own in photos.items()}


def score_all(
    scorer: Scorer, photos: Mapping[str, Sequence[Pixels]]
) -> dict[bool, dict[str, OutsideResults]]:
    """Score the photos. The result is keyed by whether the large model took part, and then by kind."""
    found: dict[bool, dict[str, OutsideResults]] = {True: {}, False: {}}
    for kind, own in photos.items():
        previews = [scorer.preview(photo) for photo in own]
        found[False][kind] = OutsideResults([preview.assessment for preview in previews])
        found[True][kind] = OutsideResults([scorer.finish(preview).assessment for preview in previews])
    return found


def outside_performance(scorer: Scorer, folder: Path) -> Performance:
    """Measure a model on the web photos in `folder`, for its model card."""
    found = score_all(scorer, web_photos(folder))
    statements, aucs = [], {}
    for large, title in ((True, "With the large model"), (False, "With the small model alone")):
        cancers, precancers, healthy = (found[large][kind] for kind in ("cancers", "precancers", "healthy"))
        aucs[large] = OutsideResults([*cancers.results, *precancers.results]).auc_against(healthy)
        statements.append(f"{title}: AUC {aucs[large]:.2f}.")
        for kind, own in (("cancers", cancers), ("precancers", precancers), ("healthy photos", healthy)):
            referred, cleared = own.share(Outcome.REFER), own.share(Outcome.NO_REFERRAL)
            statements.append(
                f"Of {len(own.results)} {kind}, it refers {referred:.0%} and clears {cleared:.0%}."
            )
        statements.append(f"Of healthy exams of {SITES} sites, it refers {healthy.exams_referred:.0%}.")
    healthy = found[True]["healthy"]
    if healthy.share(Outcome.REFER).value > 0.05 or healthy.share(Outcome.NO_REFERRAL).value < 0.7:
        statements.append(
            "It falls short of its aim of referring at most 5% of healthy photos, and clearing 70%."
        )
    return Performance(
        method="Measured on web photos from outside its training sources, with their uploaders' labels. "
        "It has not been validated in a clinic. Ranges are 95% intervals.",
        figures={"auc": aucs[True].value, "auc_small_only": aucs[False].value},
        statements=tuple(statements),
    )
