"""The figures in docs/models.md.

`python -m benchmarks.starter_evidence [outside] [folds] [steadiness] [runtimes]` runs some parts alone.
It needs MDOC_TEST_DATA and the large model. `folds` also needs the run that `make starter` leaves.
"""

import io
import os
import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mdoc import Outcome, Scorer
from mdoc.datasets.check import check_dataset
from mdoc.photo import Photo
from mdoc_export.shipped.__main__ import WORK
from mdoc_export.shipped.evidence import OutsideResults, at_one_size, close_up, score_all, web_photos
from mdoc_training.classifier.run.folder import RunFolder
from mdoc_training.classifier.run.protocol import StudyProtocol

DATA = Path(os.environ["MDOC_TEST_DATA"])
TITLES = {True: "With the large model", False: "Small model alone"}
FORMATS = [
    *(("JPEG", {"quality": quality}) for quality in (70, 85, 95)),
    ("JPEG", {"quality": 95, "subsampling": 0}),
    ("JPEG", {"quality": 90, "progressive": True}),
    ("PNG", {"compress_level": 1}),
    ("TIFF", {}),
    ("BMP", {}),
    ("WEBP", {"quality": 85, "method": 0}),
    ("AVIF", {"quality": 80, "speed": 10}),
]


def print_table(found: dict[bool, dict[str, OutsideResults]]) -> None:
    for large, kinds in found.items():
        lesions = OutsideResults(
            [r for kind, own in kinds.items() if "healthy" not in kind for r in own.results]
        )
        print(f"\n| {TITLES[large]} | Photos | Referred | Cleared | Retake | Over screening | AUC |")
        for kind, own in kinds.items():
            referred, cleared, retakes = (
                own.share(o) for o in (Outcome.REFER, Outcome.NO_REFERRAL, Outcome.RETAKE)
            )
            auc = f"{lesions.auc_against(own):.3f}" if "healthy" in kind else ""
            shares = f"{referred:.0%} | {cleared:.0%} | {retakes.value:.0%} | {own.reach_screening:.1%}"
            print(f"| {kind} | {len(own.results)} | {shares} | {auc} |", flush=True)


def outside() -> None:
    scorer, photos = Scorer.load(), web_photos(DATA / "web-photos")
    photos["healthy patients"] = [
        Photo.open(p).pixels(600) for p in sorted(DATA.glob("healthy-patients/*.jpg"))
    ]
    print_table(score_all(scorer, photos))
    for path in sorted(DATA.glob("phone-photos/*.jpg")):
        first = scorer.preview(path)
        print(
            path.stem,
            *(f"{each.outcome} {each.score:.2f}" for each in (scorer.finish(first), first)),
            sep=" | ",
        )


def folds() -> None:
    """Each training photo, by a model whose weights, gains and thresholds all come from other patients."""
    run = RunFolder(WORK / "starter")
    protocol = StudyProtocol(check_dataset(WORK / "relabelled"), run, run.record(), None)
    splits = protocol.record.splits
    fits = {f"fold{n}": protocol.fits(f"fold{n}") for n in range(1, len(splits.folds) + 1)}
    results = {large: defaultdict(list) for large in TITLES}
    for name, numbers in zip([*fits, "final"], [*splits.folds, splits.holdout], strict=True):
        builder = protocol.builder([fit for other, fit in fits.items() if other != name])
        photos = defaultdict(list)
        for row in protocol.rows(numbers):
            pixels = Photo.open(row.wl).pixels(700)
            photos[row.population].append(at_one_size(pixels))
            if row.population == "healthy":
                photos["healthy close-ups"].append(at_one_size(close_up(pixels)))
        for large, kinds in score_all(protocol.model(builder, name).scorer(), photos).items():
            for kind, own in kinds.items():
                results[large][kind] += own.results
    print_table({large: {k: OutsideResults(own[k]) for k in sorted(own)} for large, own in results.items()})


def hand_held(photo: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """Four shots, within 4 degrees, 2% of shift and 7% of exposure. Every second one is mirrored."""
    height, width = photo.shape[:2]
    shots = []
    for number in range(4):
        move = cv2.getRotationMatrix2D((width / 2, height / 2), random.uniform(-4, 4), 1)
        move[:, 2] += random.uniform(-0.02, 0.02, 2) * (width, height)
        shot = cv2.warpAffine(
            photo, move, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        shots.append(cv2.convertScaleAbs(shot[:, :: (-1) ** number], alpha=random.uniform(0.93, 1.07)))
    return shots


def saved(photo: np.ndarray, kind: str, options: dict) -> bytes:
    Image.fromarray(photo).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def steadiness() -> None:
    scorer, random, photos = Scorer.load(), np.random.default_rng(0), web_photos(DATA / "web-photos")
    mouths = [*photos["cancers"], *photos["precancers"], *photos["healthy"]]
    shots = score_all(scorer, {str(n): hand_held(photo, random) for n, photo in enumerate(mouths)})
    originals = {path.stem: Photo.open(path).pixels(1400) for path in sorted(DATA.glob("phone-photos/*.jpg"))}
    copies = score_all(
        scorer, {k: [saved(photo, *each) for each in FORMATS] for k, photo in originals.items()}
    )
    for large, title in TITLES.items():
        outcomes = [{result.outcome for result in own.results} for own in shots[large].values()]
        opposite = sum({Outcome.REFER, Outcome.NO_REFERRAL} <= own for own in outcomes)
        differing = sum(len(own) > 1 for own in outcomes)
        print(f"\n{title}: the outcome differs for {differing} of {len(mouths)} mouths")
        print(f"  {sum(len(own - {Outcome.RETAKE}) > 1 for own in outcomes)} apart from retakes")
        print(f"  from refer to no_referral: {opposite}")
        spreads = (f"{name} {np.ptp(own.scores):.3f}" for name, own in copies[large].items())
        print(f"  the spread of scores over {len(FORMATS)} file formats:", *spreads)


def runtimes() -> None:
    photos = web_photos(DATA / "web-photos")
    del photos["healthy close-ups"]
    both = [score_all(Scorer.load(runtime=runtime), photos)[True] for runtime in ("onnxruntime", "opencv")]
    first, second = ([result for own in kinds.values() for result in own.results] for kinds in both)
    gaps = np.abs(np.subtract(OutsideResults(first).scores, OutsideResults(second).scores))
    same = sum(a.outcome is b.outcome for a, b in zip(first, second, strict=True))
    print(f"\nBoth runtimes: the same outcome for {same} of {len(first)} photos")
    print(f"  scores differ by {np.median(gaps):.4f} in the median, and {gaps.max():.3f} at most")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (outside, folds, steadiness, runtimes)}
    for name in sys.argv[1:] or parts:
        parts[name]()
