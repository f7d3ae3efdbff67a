"""From annotations to masks: which photo an outline is of, and in which frame it was drawn."""

import io
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import takewhile
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageOps

from mdoc.datasets.annotations import Annotation, Region
from mdoc.datasets.manifest import file_key
from mdoc.errors import MdocError
from mdoc.photo import Photo

_OVERHANG = 1.05  # tools let a point slip a little over the edge


class Frame(StrEnum):
    UPRIGHT = "upright"  # after the photo's EXIF rotation, as current tools show it
    STORED = "stored"  # before it, as older tools did


@dataclass(frozen=True)
class Drawing:
    """The outlines of one kind that one file has of one photo."""

    regions: Sequence[Region]
    frame: Frame
    size: tuple[int, int] | None  # the photo's, as the tool saw it


class PhotoIndex:
    """Finds a photo from the name that a tool on another machine gave it."""

    def __init__(self, photos: Iterable[Path]) -> None:
        self._named = defaultdict(list)
        for photo in photos:
            for name in photo.name, f"{photo.parent.name}/{photo.name}":
                self._named[_name_key(name)].append(photo)

    def find(self, annotation: Annotation) -> Path | None:
        recorded = PureWindowsPath(annotation.photo.casefold())  # which takes either slash
        uploaded = re.sub(r"^[0-9a-f]{8}(-|__)", "", recorded.name)  # Label Studio adds a prefix
        # By its folder first: each patient's may hold a "wl.jpg", and ranking them all would be slow.
        folder = recorded.parent.name or ("" if annotation.file_size else annotation.file.parent.name)
        names = map(_name_key, (f"{folder}/{recorded.name}", recorded.name, uploaded))
        photos = next((self._named[name] for name in names if name in self._named), [])

        def fit(photo: Path) -> tuple[bool, int, bool, int]:
            folders = [part.casefold() for part in reversed(photo.parent.parts)]
            shared = _in_common(folders, reversed(recorded.parent.parts))
            near = _in_common(photo.parts, annotation.file.parts)
            same_size = photo.is_file() and photo.stat().st_size == annotation.file_size
            return photo.name.casefold() == recorded.name, shared, same_size, near

        ranked = sorted(photos, key=fit, reverse=True)
        if len(ranked) > 1 and fit(ranked[0]) == fit(ranked[1]):
            raise MdocError(
                f"{annotation.file}: {annotation.photo} may be {ranked[0]} or {ranked[1]}: rename one"
            )
        return ranked[0] if ranked else None


def _in_common(first: Iterable[str], second: Iterable[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _name_key(name: str) -> str:
    return file_key(name).replace(" ", "_")  # as Label Studio stores an upload


def _geometry(photo: Path) -> tuple[dict[Frame, tuple[int, int]], int]:
    """A photo's size in each frame, and its EXIF orientation."""
    width, height = Photo.open(photo).size
    with Image.open(photo) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    stored = (height, width) if orientation in (5, 6, 7, 8) else (width, height)
    return {Frame.UPRIGHT: (width, height), Frame.STORED: stored}, orientation


def _fits(annotation: Annotation, size: tuple[int, int]) -> bool:
    if annotation.size:  # the tool may have been given a smaller copy
        return math.isclose(annotation.size[0] * size[1], annotation.size[1] * size[0], rel_tol=0.01)
    return all(r.in_shares or (r.points <= np.multiply(size, _OVERHANG)).all() for r in annotation.regions)


def evident_frame(annotation: Annotation, photo: Path) -> Frame | None:
    """The frame, if only one fits the recorded size or, where there is none, the outlines."""
    sizes, _ = _geometry(photo)
    fitting = [frame for frame, size in sizes.items() if _fits(annotation, size)]
    if not fitting:
        width, height = sizes[Frame.UPRIGHT]
        raise MdocError(
            f"{annotation.file}: the outlines of {annotation.photo} do not fit that photo "
            f"({width}x{height}): use the photo that they were drawn on"
        )
    return fitting[0] if len(fitting) == 1 else None


def draw_mask(photo: Path, drawings: Iterable[Drawing]) -> bytes | None:
    """A PNG of all the regions, upright and of the photo's size; None if they cover nothing."""
    sizes, orientation = _geometry(photo)
    mask = Image.new("1", sizes[Frame.UPRIGHT])
    for drawing in drawings:
        layer = _paint(drawing, sizes[drawing.frame])
        if drawing.frame is Frame.STORED:
            layer.getexif()[ExifTags.Base.Orientation] = orientation
            ImageOps.exif_transpose(layer, in_place=True)
        mask.paste(1, mask=layer)
    if not mask.getbbox():
        return None
    file = io.BytesIO()
    mask.save(file, "PNG")
    return file.getvalue()


def _paint(drawing: Drawing, size: tuple[int, int]) -> Image.Image:
    scale = np.divide(size, drawing.size or size)
    layer = Image.new("1", size)
    for region in drawing.regions:
        points = (region.points * (size if region.in_shares else scale)).clip(-max(size), 2 * max(size))
        if region.bitmap:
            bitmap = Image.fromarray(region.bitmap())
            scaled = bitmap.resize(np.ceil(bitmap.size * scale).astype(int).tolist())
            layer.paste(1, tuple(points.min(axis=0).astype(int).tolist()), scaled)
        else:
            ImageDraw.Draw(layer).polygon(points.ravel().tolist(), 1)
    return layer
