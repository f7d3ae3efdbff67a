"""`mdoc score`."""

import json as jsonlib
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
from cyclopts import Parameter

from mdoc.batch import in_parallel
from mdoc.datasets.folders import visible_files
from mdoc.datasets.frames import DrawingFrame, turned_mask
from mdoc.datasets.manifest import find_manifest, read_dataset
from mdoc.datasets.pairs import pair_up
from mdoc.errors import MdocError
from mdoc.files import refuse_to_overwrite, write_atomically
from mdoc.photo import PHOTO_SUFFIXES, Pixels, encode_jpeg
from mdoc.scoring.decision import DISCLAIMER, Assessment
from mdoc.scoring.fields import json_fields
from mdoc.scoring.scorer import Scorer

_OUR_PICTURE = re.compile(r"(.*?)(#\d+)?_(overlay|ratio)")
# Pictures of these kinds cannot be read, and get an error rather than being passed over in silence.
_OTHER_SUFFIXES = {".cr2", ".cr3", ".dcm", ".dng", ".gif", ".jxl", ".nef"}
_LONGEST_NAME = 200  # bytes; with its ending, a picture's name stays under the file systems' 255


@dataclass(frozen=True)
class _Job:
    wl: Path | None
    af: Path | None = None
    mask: Path | None = None
    af_mask: Path | None = None
    patient: str = ""
    site: str = ""

    @property
    def photo(self) -> Path:
        return self.wl or self.af or Path()


def score(
    *paths: Annotated[Path, Parameter(name="PATH")],
    af: Path | None = None,
    mask: Path | None = None,
    af_mask: Path | None = None,
    frame: DrawingFrame = DrawingFrame.UPRIGHT,
    model: str = "starter",
    small_only: bool = False,
    out: Path | None = None,
    size: int | None = None,
    ratio_map: bool = False,
    json: bool = False,
    overwrite: bool = False,
) -> int:
    """Score a photo, a folder of photos or a dataset.

    Parameters
    ----------
    paths
        A white-light photo, a dataset, or a folder of photos, in which NAME_wl and NAME_af make a pair.
    af
        The autofluorescence photo of the same site.
    mask
        The mucosa in the white-light photo, white on black. Without one it is found automatically.
    af_mask
        The mucosa in the autofluorescence photo. Without one it is carried over.
    frame
        Whether the masks were drawn after the photo's EXIF rotation, or before it.
    model
        starter, phantom, or a .mdoc file.
    small_only
        Score without the large model: faster, and more often uncertain.
    out
        A folder for the overlays.
    size
        The overlays' long side in pixels, in place of a 224 px square.
    ratio_map
        Also write each autofluorescence photo's red/green ratio map.
    json
        Print one JSON object a line.
    overwrite
        Replace pictures that are already in the folder.
    """
    if af or mask or af_mask:
        if len(paths) > 1 or any(path.is_dir() or find_manifest(path) for path in paths):
            raise MdocError("--af, --mask and --af-mask go with one photo: list more in a dataset's manifest")
        jobs = [_Job(paths[0] if paths else None, af, mask, af_mask)]
    else:
        jobs = _jobs_in(paths)
    if not jobs:
        raise MdocError("nothing to score: name a photo, a folder of photos or a dataset")
    if (size is not None or ratio_map) and not out:
        raise MdocError("--size and --ratio-map shape the pictures in a folder: name one with --out")
    if size is not None and not 32 <= size <= 8000:
        raise MdocError(f"--size {size} is out of range: choose 32 to 8000 pixels")
    names = _picture_names(jobs)
    if out:
        for name in names:
            for kind in ("overlay", "ratio") if ratio_map else ("overlay",):
                refuse_to_overwrite(out / f"{name}_{kind}.jpg", overwrite)
    scorer = Scorer.load(model, large=not small_only)
    if scorer.manifest.large and not (scorer.large or small_only):
        print(
            "mdoc: the large model is missing, so the small one scores alone: run mdoc model fetch",
            file=sys.stderr,
        )
    if out:
        out.mkdir(parents=True, exist_ok=True)

    def upright(mask: Path | None, photo: Path | None) -> Path | Pixels | None:
        return turned_mask(mask, photo) if mask and photo and frame is DrawingFrame.STORED else mask

    def run(index: int) -> Assessment:
        job = jobs[index]
        result = scorer.score(job.wl, job.af, upright(job.mask, job.wl), upright(job.af_mask, job.af))
        if out:
            pictures = {
                "overlay": result.overlay(size),
                "ratio": result.ratio_map(size) if ratio_map else None,
            }
            for kind, picture in pictures.items():
                if picture is not None:
                    jpeg = encode_jpeg(picture, result.assessment.simulated, quality=95)
                    _write(out / f"{names[index]}_{kind}.jpg", jpeg)
        return result.assessment

    def attempt(index: int) -> Assessment:
        with _out_of_memory_as_error(jobs[index].photo):
            return run(index)

    failed = 0
    for index, answer in in_parallel(attempt, range(len(jobs))):
        failed += isinstance(answer, MdocError)
        if json:
            print(_as_json(jobs[index], answer, out and out / f"{names[index]}_overlay.jpg"), flush=True)
        if isinstance(answer, MdocError):
            print(f"mdoc: {answer}", file=sys.stderr)
        elif not json:
            print(_as_text(jobs[index], answer), flush=True)
    if not json and failed < len(jobs):
        print(DISCLAIMER)
    return 1 if failed else 0


@contextmanager
def _out_of_memory_as_error(photo: Path) -> Iterator[None]:
    """A huge photo on another thread can take the memory at any step, and must not end the batch."""
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
            raise
        raise MdocError(f"{photo}: the memory ran out: score it again by itself") from error


def _write(path: Path, picture: bytes) -> None:
    try:
        write_atomically(path, picture)
    except OSError as error:
        raise MdocError(f"{path}: {error.strerror}: make room, or choose another --out") from error


def _jobs_in(paths: Sequence[Path]) -> list[_Job]:
    jobs, photos = [], []
    for path in paths:
        if find_manifest(path):
            rows = read_dataset(path, labelled=False).rows
            jobs += [_Job(row.wl, row.af, row.wl_mask, row.af_mask, row.patient, row.site) for row in rows]
        else:
            photos += _photos_in(path) if path.is_dir() else [path]
    return jobs + _paired(photos)


def _photos_in(folder: Path) -> list[Path]:
    """The photos in a folder and below it, without the overlays that this command drew from them."""
    photos = [
        folder / f for f in visible_files(folder) if f.suffix.lower() in PHOTO_SUFFIXES | _OTHER_SUFFIXES
    ]
    if not photos:
        raise MdocError(f"{folder} holds no photos and no manifest.csv: check the path")
    sources = {
        _shortened(name) for photo in photos for name in (photo.stem, f"{photo.parent.name}_{photo.stem}")
    }
    return [
        photo for photo in photos if not ((ours := _OUR_PICTURE.fullmatch(photo.stem)) and ours[1] in sources)
    ]


def _paired(photos: list[Path]) -> list[_Job]:
    """Pair photos as `mdoc dataset import` does. A photo with no partner is taken as white light."""
    if not photos:
        return []
    as_typed = {photo.absolute(): photo for photo in photos}
    root = Path(os.path.commonpath([photo.parent for photo in as_typed]))
    return [
        _Job(as_typed[pair.photo], as_typed[pair.af] if pair.wl and pair.af else None)
        for pair in pair_up(as_typed, root)
    ]


def _picture_names(jobs: list[_Job]) -> list[str]:
    """The photos' own names; where several share one, each also gets its folder's and a number."""
    stems = [_shortened(job.photo.stem) for job in jobs]
    uses = Counter(stem.lower() for stem in stems)
    return [
        stem if uses[stem.lower()] == 1 else _shortened(f"{job.photo.parent.name}_{stem}") + f"#{number}"
        for number, (job, stem) in enumerate(zip(jobs, stems, strict=True), 1)
    ]


def _shortened(name: str) -> str:
    while len(os.fsencode(name)) > _LONGEST_NAME:
        name = name[:-1]
    return name


def _as_json(job: _Job, answer: Assessment | MdocError, overlay: Path | None) -> str:
    fields: dict[str, object] = {"wl": job.wl, "af": job.af}
    fields |= {"patient": job.patient, "site": job.site} if job.patient else {}
    if isinstance(answer, MdocError):
        fields["error"] = answer
    else:
        fields |= json_fields(answer) | {"overlay": overlay}
    return jsonlib.dumps(fields, default=str)


def _as_text(job: _Job, answer: Assessment) -> str:
    figures = ""
    if answer.score is not None and answer.interval:
        figures = f", score {answer.score:.2f} ({answer.interval[0]:.2f} to {answer.interval[1]:.2f})"
    source = f"{answer.model}, {answer.head} head"
    source += ", large model" if answer.large else ""
    source += ", simulated" if answer.simulated else ""
    reasons = "".join(f"\n  {reason.text}" for reason in answer.reasons)
    return f"{job.photo}: {answer.outcome.replace('_', ' ').upper()}{figures} [{source}]{reasons}"
