"""Outlines from the JSON of VIA 1 and 2, LabelMe and COCO."""

import base64
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mdoc.errors import MdocError
from mdoc.photo import MAX_PIXELS, Photo

MAX_BYTES = 500_000_000
Points = NDArray[np.float64]  # a row for each: x, y


@dataclass(frozen=True)
class Region:
    """One shape that was drawn on a photo."""

    name: str
    points: Points  # a polygon, or two corners of a bitmap
    bitmap: Callable[[], NDArray[np.bool_]] | None = None  # decoded when it is drawn
    in_shares: bool = False  # of the upright photo's width and height, and not in pixels

    @property
    def encloses(self) -> bool:
        """Whether it has an area. A point or a line has none, and can only give a label."""
        return self.bitmap is not None or len(self.points) > 2


@dataclass(frozen=True)
class Annotation:
    """The regions that one file has of one photo."""

    file: Path
    photo: str  # as the tool recorded it
    regions: Sequence[Region]
    size: tuple[int, int] | None = None  # the photo's, as the tool saw it
    file_size: int | None = None
    is_mask: bool = False  # whether the file is a picture


def read_text(path: Path) -> str:
    _refuse_large(path)
    return path.read_text("utf-8-sig", errors="replace")


def _refuse_large(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise MdocError(f"{path} is over {MAX_BYTES // 10**6} MB: export it in parts")


def read_annotations(path: Path) -> list[Annotation] | None:
    """Read a VIA, LabelMe or COCO file. Return None for JSON of another kind."""
    _refuse_large(path)
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict):
            return None
        if "shapes" in data:
            return [_labelme(path, data)]
        if "images" in data and "annotations" in data:
            return list(_coco(path, data))
        entries = list(data.get("_via_img_metadata", data).values())
        if "_via_img_metadata" in data or any(isinstance(e, dict) and "regions" in e for e in entries):
            return [_via(path, entry) for entry in entries]
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise MdocError(f"{path} is not valid VIA, LabelMe or COCO JSON ({cause}): export it again") from None
    return None


def _points(values: ArrayLike) -> Points:
    points = np.asarray(values, dtype=float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError("a point is not a number")
    return points


def _turn(offsets: ArrayLike, centre: ArrayLike, radians: float) -> Points:
    cos, sin = np.cos(radians), np.sin(radians)
    return _points(_points(offsets) @ [[cos, sin], [-sin, cos]] + _points(centre))


def box(x: float, y: float, width: float, height: float, degrees: float = 0) -> Points:
    """Return the corners of a box, from its top left and its size, turned about its centre."""
    half = _points([width, height]) / 2
    return _turn(half * [[-1, -1], [1, -1], [1, 1], [-1, 1]], _points([x, y]) + half, np.radians(degrees))


def _ellipse(centre: ArrayLike, radii: ArrayLike, radians: float = 0) -> Points:
    angles = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    return _turn(np.c_[np.cos(angles), np.sin(angles)] * _points(radii), centre, radians)


def _via(path: Path, entry: dict[str, Any]) -> Annotation:
    regions = []
    listed = entry["regions"]
    for region in listed.values() if isinstance(listed, dict) else listed:  # VIA 1 numbers them
        shape = region["shape_attributes"]
        match shape.get("name"):
            case "polygon" | "polyline":  # a polyline is an outline that was left open
                points = _points(list(zip(shape["all_points_x"], shape["all_points_y"], strict=True)))
            case "rect":
                points = box(shape["x"], shape["y"], shape["width"], shape["height"])
            case "circle":
                points = _ellipse([shape["cx"], shape["cy"]], [shape["r"]] * 2)
            case "ellipse":
                points = _ellipse(
                    [shape["cx"], shape["cy"]], [shape["rx"], shape["ry"]], shape.get("theta", 0)
                )
            case "point":
                points = _points([shape["cx"], shape["cy"]])
            case other:
                raise ValueError(f"a shape is named {other!r}")
        values = region.get("region_attributes", {}).values()
        # A set of check boxes is stored as the names of those that are ticked.
        name = " ".join(" ".join(value) if isinstance(value, dict) else str(value) for value in values)
        regions.append(Region(name.strip(), points))
    return Annotation(path, str(entry["filename"]), regions, file_size=int(entry.get("size") or 0))


def _labelme(path: Path, data: dict[str, Any]) -> Annotation:
    regions = []
    for shape in data["shapes"]:
        name, points = str(shape["label"]).strip(), _points(shape["points"])
        match shape.get("shape_type"):
            case "mask":
                regions.append(Region(name, points, partial(png_bitmap, base64.b64decode(shape["mask"]))))
            case "circle":
                regions.append(Region(name, _ellipse(points[0], [np.hypot(*(points[1] - points[0]))] * 2)))
            case "rectangle":
                regions.append(Region(name, box(*points.min(axis=0), *np.ptp(points, axis=0))))
            case "point" | "points" | "line":
                regions.append(Region(name, points[:1]))
            case _:
                regions.append(Region(name, points))
    size = (int(data["imageWidth"]), int(data["imageHeight"])) if data.get("imageWidth") else None
    return Annotation(path, str(data["imagePath"]), regions, size)


def png_bitmap(png: bytes) -> NDArray[np.bool_]:
    return np.asarray(Photo.open(png, "a mask shape").pixels().any(axis=2))


def _coco(path: Path, data: dict[str, Any]) -> Iterator[Annotation]:
    names = {category["id"]: str(category["name"]).strip() for category in data.get("categories", [])}
    # Label Studio shows a photo upright, but may record its size as stored, and scale outlines to that.
    label_studio = (data.get("info") or {}).get("contributor") == "Label Studio"
    items = defaultdict(list)
    for item in data["annotations"]:
        items[item["image_id"]].append(item)
    if orphans := items.keys() - {image["id"] for image in data["images"]}:
        raise ValueError(f"an outline is of image {orphans.pop()}, which is not listed")
    for image in data["images"]:
        size = (int(image["width"]), int(image["height"])) if image.get("width") else None
        scaled_to = size if label_studio else None
        regions: list[Region] = []
        for item in items[image["id"]]:
            regions += _coco_regions(item, names.get(item.get("category_id"), ""), scaled_to)
        yield Annotation(path, str(image["file_name"]), regions, None if label_studio else size)


def _coco_regions(item: dict[str, Any], name: str, scaled_to: tuple[int, int] | None) -> Iterator[Region]:
    outline = item.get("segmentation")
    if isinstance(outline, dict):
        height, width = map(int, outline["size"])
        runs = _runs(outline["counts"], width * height)
        yield Region(name, _points([0, 0, width, height]), partial(_run_bitmap, runs, width, height))
        return
    if outline:
        shapes = list(map(_points, outline))
    elif item.get("bbox"):
        x, y, width, height = item["bbox"]
        shapes = [box(x, y, width, height, item.get("attributes", {}).get("rotation", 0))]
    else:
        shapes = [_points([])]
    for points in shapes:
        yield Region(name, points / scaled_to, in_shares=True) if scaled_to else Region(name, points)


def _runs(counts: str | list[int], pixels: int) -> list[int]:
    """Return the lengths of a COCO mask's runs: background and mask in turn, down the columns."""
    runs = _unpack_runs(counts) if isinstance(counts, str) else list(map(int, counts))
    if sum(runs) != pixels or min(runs) < 0 or pixels > MAX_PIXELS:
        raise ValueError("a mask's runs do not fit its size")
    return runs


def _unpack_runs(text: str) -> list[int]:
    """Decode COCO's compressed run lengths.

    Each length is a signed number in groups of five bits, the lowest first. Each group is a letter counted
    from "0", with 32 added if more groups follow. From the fourth length on, the number is the difference
    from the length two before.
    """
    runs: list[int] = []
    value = bits = 0
    for letter in text:
        more, group = divmod(ord(letter) - ord("0"), 32)
        value, bits = value + (group << bits), bits + 5
        if bits > 40:
            raise ValueError("a run is too long")
        if not more:
            runs.append(value - (group // 16 << bits) + (runs[-2] if len(runs) > 2 else 0))
            value = bits = 0
    return runs


def _run_bitmap(runs: list[int], width: int, height: int) -> NDArray[np.bool_]:
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
