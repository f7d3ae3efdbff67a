"""Reading and checking one row's files. Each photo is decoded once, as small as its format allows."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import cv2

from mdoc.datasets.contact_sheet import draw_tile
from mdoc.datasets.lookalikes import fingerprint, thumbnail
from mdoc.datasets.manifest import DatasetProblem, Row
from mdoc.errors import MdocError
from mdoc.photo import Photo, Pixels
from mdoc.scoring.alignment import align, landmarks
from mdoc.scoring.crop import FRAME_SIDE, Crop, resize
from mdoc.scoring.decision import Light
from mdoc.scoring.mask import WHOLE, Box, bounding_box, read_mask
from mdoc.scoring.quality import looks_fluorescent
from mdoc.scoring.segmenter import Segmenter
from mdoc.scoring.views import View, af_view, aligned_af_view, outlined, wl_view

_segmenter = cache(Segmenter.load)


@dataclass(frozen=True, slots=True)
class FileFacts:
    """What is recorded of a photo or a mask."""

    sha256: str
    size: tuple[int, int]
    camera: str
    simulated: bool
    fingerprint: str = ""  # of a photo; a mask has none


@dataclass
class RowInspection:
    """What was found in one row's files, and what is wrong with them."""

    row: Row
    problems: list[DatasetProblem] = field(default_factory=list)
    files: dict[Path, FileFacts] = field(default_factory=dict)
    photos: dict[Light, FileFacts] = field(default_factory=dict)
    thumbs: dict[Light, Pixels] = field(default_factory=dict)
    tiles: dict[Light, bytes] = field(default_factory=dict)
    coverage: dict[Light, float] = field(default_factory=dict)  # the share of the frame that is mucosa

    def report(self, text: str, is_error: bool = True) -> None:
        self.problems.append(DatasetProblem.of([self.row], text, is_error))

    @contextmanager
    def reporting(self, column: str) -> Iterator[None]:
        """Record an MdocError inside the block as a problem with this column's file."""
        try:
            yield
        except MdocError as error:
            self.report(f"{column} {error}")


@dataclass(frozen=True)
class CropCollector:
    """Receives the crops of each row without errors, so that training need not decode it again."""

    side: int  # of the crops that it cuts
    segmenter: Segmenter
    keep: Callable[[Row, Light, Crop, Pixels | None], None]  # the last is the lesion's mask


@dataclass(frozen=True)
class _Shot:
    photo: Photo
    frame: Photo  # the photo as it was decoded
    mask: Pixels | None  # the user's


def inspect_row(row: Row, with_tiles: bool = False, collector: CropCollector | None = None) -> RowInspection:
    """Read a row's photos and masks. `with_tiles` also draws them for the contact sheet."""
    found = RowInspection(row)
    shots: dict[Light, _Shot] = {}
    if row.wl and (shot := _read_shot(found, "wl", row.wl, row.wl_mask, collector)):
        shots["wl"] = shot
    lesion = _read_lesion(found, shots.get("wl"))
    if row.af and (shot := _read_shot(found, "af", row.af, row.af_mask, collector)):
        shots["af"] = shot
    _check_lights(found, shots)
    views = {}
    if collector or any(shot.mask is None for shot in shots.values()):
        views = _views(shots, (lambda: collector.segmenter) if collector else _segmenter)
    for light, shot in shots.items():
        mask = views[light].mask if shot.mask is None else shot.mask
        if mask is not WHOLE:
            found.coverage[light] = cv2.countNonZero(mask) / mask.size
        if with_tiles:
            found.tiles[light] = draw_tile(shot.frame.pixels(), mask, lesion if light == "wl" else None)
        if collector and not any(problem.is_error for problem in found.problems):
            sharp = min(bounding_box(mask).size_in(shot.frame)) >= collector.side
            view = views[light] if sharp else replace(views[light], photo=shot.photo)
            collector.keep(row, light, view.steady_crop(collector.side), lesion)
    return found


def inspect_photos(row: Row) -> RowInspection:
    """Read only what `find_duplicates` compares. This is far quicker, since no mucosa is outlined."""
    found = RowInspection(row)
    if row.wl:
        _read_shot(found, "wl", row.wl, None, None)
    if row.af:
        _read_shot(found, "af", row.af, None, None)
    return found


def _read_shot(
    found: RowInspection, light: Light, path: Path, mask_path: Path | None, collector: CropCollector | None
) -> _Shot | None:
    photo = None
    with found.reporting(light):
        photo = Photo.open(path)
    mask = _read_mask(found, f"{light}_mask", mask_path, photo)  # read it even if its photo failed
    if photo:
        with found.reporting(light):
            side = _side_for(photo, mask, collector.side) if collector else 0
            frame = Photo(photo.pixels(max(FRAME_SIDE, side)))
            thumb = found.thumbs[light] = thumbnail(frame.pixels())
            found.files[path] = found.photos[light] = _facts(path, photo, fingerprint(thumb))
            return _Shot(photo, frame, mask)
    return None


def _read_lesion(found: RowInspection, wl: _Shot | None) -> Pixels | None:
    lesion = _read_mask(found, "lesion_mask", found.row.referred_lesion, wl.photo if wl else None)
    if wl and wl.mask is not None and lesion is not None:
        mucosa_on_lesion = cv2.mean(resize(wl.mask, *lesion.shape[::-1]), lesion)[0] / 255
        if mucosa_on_lesion < 0.5:
            found.report("wl_mask blacks out most of the lesion, so a model would learn the hole: include it")
    return lesion


def _read_mask(found: RowInspection, column: str, path: Path | None, photo: Photo | None) -> Pixels | None:
    if path:
        with found.reporting(column):
            file = Photo.open(path)
            mask = read_mask(file, photo or file)
            found.files.setdefault(path, _facts(path, file))
            return mask
    return None


def _facts(path: Path, photo: Photo, fingerprint: str = "") -> FileFacts:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return FileFacts(digest, photo.size, photo.camera, photo.simulated, fingerprint)


def _side_for(photo: Photo, mask: Pixels | None, crop_side: int) -> float:
    """Return the short side at which to decode a photo, so that its mucosa fills a crop of this side.

    Without a mask, the mucosa is taken to span 60% of the photo. It is seldom smaller.
    """
    box = Box(0, 0, 0.6, 0.6) if mask is None else bounding_box(mask)
    return crop_side * min(photo.size) / min(box.size_in(photo))


def _views(shots: Mapping[Light, _Shot], segmenter: Callable[[], Segmenter]) -> dict[Light, View]:
    """Return each photo's view, from the user's mask or else from the outline that the scorer would draw."""
    views = {
        light: outlined(shot.frame, light, shot.mask)
        for light, shot in shots.items()
        if shot.mask is not None
    }
    wl, af = shots.get("wl"), shots.get("af")
    if wl and wl.mask is None:
        views["wl"] = wl_view(wl.frame, None, segmenter)
    if af and af.mask is None and wl:
        transform = align(landmarks(views["wl"].photo), landmarks(af.frame))
        views["af"] = aligned_af_view(af.frame, views["wl"], transform, scored=True)
    elif af and af.mask is None:
        views["af"] = af_view(af.frame, None)
    return views


def _check_lights(found: RowInspection, shots: Mapping[Light, _Shot]) -> None:
    glows = {}
    for light, shot in shots.items():
        if found.thumbs[light].std() < 1:
            found.report(f"the {light} photo is blank: replace it", is_error=False)
        else:
            glows[light] = looks_fluorescent(shot.frame.pixels())
    if glows == {"wl": True, "af": False}:
        found.report("the wl and af photos are swapped: give each its own column")
    elif len(found.photos) == 2 and found.photos["wl"].sha256 == found.photos["af"].sha256:
        found.report("wl and af are the same photo: give the right one for each")
    elif glows.get("wl"):
        found.report("the wl photo looks like autofluorescence: check it", is_error=False)
    elif glows.get("af") is False:
        found.report("the af photo looks like white light: check it", is_error=False)
