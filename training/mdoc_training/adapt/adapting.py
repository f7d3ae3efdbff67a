"""Adapting a bundle to a clinic's photos, provided that cross-validation shows no harm."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mdoc import __version__
from mdoc.batch import in_parallel
from mdoc.datasets.lookalikes import fingerprint, thumbnail
from mdoc.errors import MdocError
from mdoc.scoring.bundle import LESIONS, Bundle, Performance, TrainedOn, pack, read_bundle
from mdoc.scoring.crop import FRAME_SIDE
from mdoc.scoring.decision import LIGHTS_OF, Outcome, decide
from mdoc.scoring.mask import MaskSource
from mdoc.scoring.scorer import Scorer
from mdoc.stats.logistic import sigmoid
from mdoc.stats.metrics import Floats
from mdoc_training.adapt.correction import HeadAdapter, HeadOutputs
from mdoc_training.adapt.lesions import SpreadKey, read_spread, with_spreads

MIN_PHOTOS = 20
MIN_PATIENTS = 3


@dataclass(frozen=True)
class Example:
    """A photo or a pair from the clinic, with its label."""

    patient: str
    refers: bool
    wl: bytes | None
    af: bytes | None = None
    mask: "MaskSource | None" = None
    af_mask: "MaskSource | None" = None
    name: str = "a photo"  # for errors


@dataclass(frozen=True)
class Adapted:
    """The adapted bundle, with what to tell the user about it."""

    bundle: bytes
    comparison: tuple[str, ...]  # before and after, by cross-validation, in sentences
    suspects: tuple[str, ...]  # the names of the examples that are labelled healthy and still referred
    unscored: tuple[str, ...]  # the names of those that failed the quality rules, and so were left out


class _HeadOutput(NamedTuple):
    log_odds: float
    features: Floats
    familiar: bool


class _Scanned(NamedTuple):
    """What the model made of one example."""

    name: str
    patient: str
    refers: bool
    by_head: Mapping[SpreadKey, _HeadOutput]  # empty if the photo failed the quality rules
    sha256: list[str]
    fingerprints: list[str]
    simulated: bool


def adapt(
    model: str | Path | bytes,
    examples: Iterable[Example],
    name: str,
    advance: Callable[[], object] = lambda: None,
) -> Adapted:
    """Refit the heads and thresholds. Raises MdocError if the result would clear more of the lesions.

    `examples` are read as they are needed, and `advance` is called after each.
    """
    bundle, scorer = read_bundle(model), Scorer.load(model)
    scanned = []
    for example, answer in in_parallel(lambda example: _scan(scorer, example), examples):
        if isinstance(answer, MdocError):
            raise MdocError(f"{example.name}: {answer}")
        scanned.append(answer)
        advance()
    usable = [each for each in scanned if each.by_head]
    if any(each.simulated for each in usable) and not bundle.manifest.simulated:
        raise MdocError(
            "some of the photos are simulated, and would spoil a model for patients: take them out"
        )
    by_head: dict[SpreadKey, list[_Scanned]] = defaultdict(list)
    for each in usable:
        for key in each.by_head:
            by_head[key].append(each)
    by_head = {key: own for key, own in by_head.items() if _enough(own)}
    if not by_head:
        raise MdocError(
            f"{len(usable)} of the {len(scanned)} photos could be scored, and adapting takes at least "
            f"{MIN_PHOTOS}, of {MIN_PATIENTS} patients or more: add photos"
        )

    manifest, members = bundle.manifest, dict(bundle.graphs)
    small, large = dict(manifest.heads), dict(manifest.large.heads if manifest.large else {})
    comparison, spreads, suspects = [], {}, {}
    for key in sorted(by_head, key=lambda key: not key[1]):  # those with the large model first
        (head, is_large), own = key, by_head[key]
        specs = large if is_large else small
        lesions = read_spread(members[LESIONS], key) if LESIONS in members else None
        adapter, photos = HeadAdapter(specs[head].thresholds, lesions), _outputs(own, key)
        before, after = _outcomes(adapter, photos, [each.by_head[key].familiar for each in own])
        comparison += _compare(key, photos, before, after)
        doubtful = np.flatnonzero(~photos.refers & (after == Outcome.REFER))
        suspects[key] = tuple(own[index].name for index in doubtful)
        correction = adapter(photos)
        specs[head] = correction.applied_to(head, specs[head])
        if lesions:
            spreads[key] = lesions.corrected(correction.weights)
    if spreads:
        members[LESIONS] = with_spreads(members[LESIONS], spreads)
    if manifest.large and not scorer.large:
        comparison.append("The large model's weights are missing here, so its head is left as it was.")
    method = f"Cross-validated on the {len(usable)} photos that it was adapted to, before and after."
    earlier = manifest.performance
    statements = (*comparison, f"Before it was adapted: {earlier.method}", *earlier.statements)
    changed = {
        "name": name,
        "mdoc_version": __version__,
        "heads": small,
        "large": manifest.large and manifest.large.model_copy(update={"heads": large}),
        "trained_on": _trained_on(usable, bundle),
        "performance": Performance(method=method, figures={}, statements=statements),
    }
    return Adapted(
        bundle=pack(manifest.model_copy(update=changed), members),
        comparison=tuple(comparison),
        suspects=next(iter(suspects.values())),
        unscored=tuple(each.name for each in scanned if not each.by_head),
    )


def _scan(scorer: Scorer, example: Example) -> _Scanned:
    """Score an example with the branches alone and with the large model, and keep the features."""
    first = scorer.preview(example.wl, example.af, example.mask, example.af_mask)
    scans = [first.scan, scorer.finish(first).scan] if first.scan.inputs else []
    by_head = {}
    for scan in scans:
        for head in scan.heads:
            by_head[head, bool(scan.large)] = _HeadOutput(
                scan.log_odds(head, scan.specs(scorer.manifest)[head]),
                np.concatenate([scan.features(light) for light in LIGHTS_OF[head]]),
                all(scan.evidence[light][head].familiar for light in LIGHTS_OF[head]),
            )
    return _Scanned(
        example.name,
        example.patient,
        example.refers,
        by_head,
        [hashlib.sha256(photo).hexdigest() for photo in (example.wl, example.af) if photo],
        [fingerprint(thumbnail(view.photo.pixels(FRAME_SIDE))) for view in first.views.values()],
        first.assessment.simulated,
    )


def _enough(photos: list[_Scanned]) -> bool:
    return len(photos) >= MIN_PHOTOS and len({each.patient for each in photos}) >= MIN_PATIENTS


def _outputs(photos: list[_Scanned], key: SpreadKey) -> HeadOutputs:
    return HeadOutputs(
        log_odds=np.array([each.by_head[key].log_odds for each in photos]),
        features=np.array([each.by_head[key].features for each in photos], float),
        refers=np.array([each.refers for each in photos]),
        patients=np.array([each.patient for each in photos]),
    )


def _outcomes(
    adapter: HeadAdapter, photos: HeadOutputs, familiar: list[bool]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each photo's outcome before adapting, and after adapting without its patient."""
    before = [
        decide(sigmoid(x), adapter.thresholds, known)[0]
        for x, known in zip(photos.log_odds, familiar, strict=True)
    ]
    after = before.copy()
    for tested in photos.folds():
        correction = adapter(photos.part(~tested))
        for row, log_odds in zip(
            np.flatnonzero(tested), correction.log_odds(photos.part(tested)), strict=True
        ):
            after[row] = decide(sigmoid(log_odds), correction.thresholds, familiar[row])[0]
    return np.array(before), np.array(after)


def _compare(key: SpreadKey, photos: HeadOutputs, before: np.ndarray, after: np.ndarray) -> list[str]:
    """Describe the outcomes before and after. Raise MdocError if more lesions would be cleared."""
    head, large = key
    model = f"{head} head, {'with the large model' if large else 'small model alone'}"
    lines = []
    for kind, rows in (("healthy photos", ~photos.refers), ("lesions", photos.refers)):
        old, new = Counter(before[rows].tolist()), Counter(after[rows].tolist())
        changes = (
            f"{word} {old[outcome]} -> {new[outcome]}"
            for word, outcome in (
                ("referred", Outcome.REFER),
                ("uncertain", Outcome.UNCERTAIN),
                ("cleared", Outcome.NO_REFERRAL),
            )
        )
        if rows.any():
            lines.append(f"{model}: of {rows.sum()} {kind}, {', '.join(changes)}")
        if kind == "lesions" and new[Outcome.NO_REFERRAL] > old[Outcome.NO_REFERRAL]:
            raise MdocError(
                f"{lines[-1]}. It would clear more lesions, so no model was written: "
                "check the labels, or add photos of lesions"
            )
    return lines


def _trained_on(photos: list[_Scanned], parent: Bundle) -> TrainedOn:
    earlier, patients = parent.manifest.trained_on, len({each.patient for each in photos})
    own = TrainedOn(
        description=f"{earlier.description} Adapted to {len(photos)} photos from one clinic.",
        recipe=earlier.recipe,
        patients=earlier.patients + patients,
        sites=earlier.sites + len(photos),
        photo_sha256=tuple(digest for each in photos for digest in each.sha256),
        photo_fingerprints=tuple(mark for each in photos for mark in each.fingerprints),
    )
    return own.built_on(parent.manifest, parent.sha256)
