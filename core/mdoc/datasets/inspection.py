"""What one row's files turn out to hold. Each photo is decoded once, as small as its format allows."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2

from mdoc.crop import FRAME_SIDE, resize
from mdoc.datasets.contact_sheet import draw_tile
from mdoc.datasets.lookalikes import fingerprint, thumbnail
from mdoc.datasets.manifest import Problem, Row
from mdoc.decision import Light
from mdoc.errors import MdocError
from mdoc.mask import WHOLE, Box, bounding_box, read_mask
from mdoc.photo import Photo, Pixels
from mdoc.quality import looks_fluorescent
from mdoc.segmenter import Segmenter
from mdoc.views import af_view, outlined, wl_view

_segmenter = cache(Segmenter.load)


@dataclass(frozen=True, slots=True)
class FileFacts:
    sha256: str
    size: tuple[int, int]
    camera: str
    simulated: bool
    fingerprint: str = ""  # of a photo; a mask has none


@dataclass
class Inspection:
    row: Row
    problems: list[Problem] = field(default_factory=list)
    files: dict[Path, FileFacts] = field(default_factory=dict)
    photos: dict[Light, FileFacts] = field(default_factory=dict)
    thumbs: dict[Light, Pixels] = field(default_factory=dict)
    tiles: dict[Light, bytes] = field(default_factory=dict)
    coverage: dict[Light, float] = field(default_factory=dict)  # the share of the frame that is mucosa

    def report(self, text: str, spoils: bool = True) -> None:
        self.problems.append(Problem((self.row.number,), text, spoils))

    @contextmanager
    def reporting(self, column: str) -> Iterator[None]:
        """What is wrong with this column's file becomes a problem of the row."""
        try:
            yield
        except MdocError as error:
            self.report(f"{column} {error}")


@dataclass(frozen=True)
class Keeper:
    """Takes a sound row's photos while they are decoded, so that training need not decode them again."""

    side: int  # of the crops that it cuts
    segmenter: Segmenter
    keep: Callable[[Row, Light, Photo, Pixels, Pixels | None], None]  # the masks: mucosa, lesion


def inspect_row(row: Row, with_tiles: bool, keeper: Keeper | None = None) -> Inspection:
    found = Inspection(row)
    lesion_mask = row.lesion_mask if row.label and row.refers else None  # a healthy site's may be empty
    lights: dict[Light, tuple[Path | None, dict[str, Path | None]]] = {
        "wl": (row.wl, {"wl_mask": row.wl_mask, "lesion_mask": lesion_mask}),
        "af": (row.af, {"af_mask": row.af_mask}),
    }
    photos: dict[Light, Photo] = {}
    frames: dict[Light, Photo] = {}  # as decoded
    masks: dict[str, Pixels | None] = {}
    for light, (path, mask_paths) in lights.items():
        if path is None:
            continue
        with found.reporting(light):
            photos[light], digest = _open(path)
        photo = photos.get(light)
        masks |= {column: _mask(found, column, file, photo) for column, file in mask_paths.items() if file}
        if photo:
            with found.reporting(light):
                side = _side_for(photo, masks.get(f"{light}_mask"), keeper.side) if keeper else 0
                frames[light] = Photo(photo.pixels(max(FRAME_SIDE, side)))
                thumb = found.thumbs[light] = thumbnail(frames[light].pixels())
                facts = FileFacts(digest, photo.size, photo.camera, photo.simulated, fingerprint(thumb))
                found.files[path] = found.photos[light] = facts
    _check_lights(found, frames)
    mucosa, lesion = masks.get("wl_mask"), masks.get("lesion_mask")
    if (
        mucosa is not None
        and lesion is not None
        and cv2.mean(resize(mucosa, *lesion.shape[::-1]), lesion)[0] < 128
    ):
        found.report("wl_mask blacks out most of the lesion, so a model would learn the hole: include it")
    for light, mask in _outlines(frames, masks, (lambda: keeper.segmenter) if keeper else _segmenter).items():
        if mask is not WHOLE:
            found.coverage[light] = cv2.countNonZero(mask) / mask.size
        if with_tiles:
            found.tiles[light] = draw_tile(frames[light].pixels(), mask, lesion if light == "wl" else None)
        if keeper and not any(problem.spoils for problem in found.problems):
            sharp = min(bounding_box(mask).size_in(frames[light])) >= keeper.side
            keeper.keep(row, light, (frames if sharp else photos)[light], mask, lesion)
    return found


def _side_for(photo: Photo, mask: Pixels | None, crop_side: int) -> float:
    """The short side at which the mucosa gives such a crop. An outline yet to be drawn is seldom smaller."""
    box = Box(0, 0, 0.6, 0.6) if mask is None else bounding_box(mask)
    return crop_side * min(photo.size) / min(box.size_in(photo))


def _outlines(
    frames: Mapping[Light, Photo], masks: Mapping[str, Pixels | None], segmenter: Callable[[], Segmenter]
) -> dict[Light, Pixels]:
    """The user's masks or, where there is none, what the scorer would draw."""
    outlines = {light: mask for light in frames if (mask := masks.get(f"{light}_mask")) is not None}
    wl = (lambda: outlined(frames["wl"], "wl", outlines["wl"])) if "wl" in frames else None
    if wl and "wl" not in outlines:
        outlines["wl"] = wl_view(frames["wl"], None, segmenter).mask
    if "af" in frames and "af" not in outlines:
        outlines["af"] = af_view(frames["af"], None, wl, scored=True).mask
    return {light: outlines[light] for light in frames}


def _check_lights(found: Inspection, frames: Mapping[Light, Photo]) -> None:
    glows = {}
    for light, frame in frames.items():
        if found.thumbs[light].std() < 1:
            found.report(f"the {light} photo is blank: replace it", spoils=False)
        else:
            glows[light] = looks_fluorescent(frame.pixels())
    if glows == {"wl": True, "af": False}:
        found.report("the wl and af photos are swapped: give each its own column")
    elif len(found.photos) == 2 and found.photos["wl"].sha256 == found.photos["af"].sha256:
        found.report("wl and af are the same photo: give the right one for each")
    elif glows.get("wl"):
        found.report("the wl photo looks like autofluorescence: check it", spoils=False)
    elif glows.get("af") is False:
        found.report("the af photo looks like white light: check it", spoils=False)


def _open(path: Path) -> tuple[Photo, str]:
    photo = Photo.open(path)
    with path.open("rb") as file:
        return photo, hashlib.file_digest(file, "sha256").hexdigest()


def _mask(found: Inspection, column: str, path: Path, photo: Photo | None) -> Pixels | None:
    with found.reporting(column):
        file, digest = _open(path)
        mask = read_mask(file, photo or file)
        found.files.setdefault(path, FileFacts(digest, file.size, file.camera, file.simulated))
        return mask
    return None
