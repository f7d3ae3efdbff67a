"""Which photo each outline is of, and in which frame it was drawn."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdoc.datasets.frames import DrawingFrame, Geometry
from mdoc.datasets.importing.annotations import Annotation, Region
from mdoc.datasets.importing.log import ImportLog
from mdoc.datasets.importing.matching import PhotoIndex
from mdoc.errors import MdocError

_OVERHANG = 1.05  # tools let a point slip a little over the edge


@dataclass(frozen=True)
class Drawing:
    """The outlines that one file has of one photo."""

    file: Path
    regions: Sequence[Region]
    frame: DrawingFrame
    size: tuple[int, int] | None  # the photo's, as the tool saw it
    geometry: Geometry  # the photo's true size and rotation


def place(
    annotations: Sequence[Annotation], index: PhotoIndex, default: DrawingFrame, log: ImportLog
) -> dict[Path, list[Drawing]]:
    """Return each photo's drawings.

    If a drawing fits its photo in both frames, the other drawings from the same tool decide, or else
    `default`.
    """
    fitting = []
    evidence: dict[Path, set[DrawingFrame]] = defaultdict(set)
    for annotation, photo in _with_photos(annotations, index, log):
        try:
            geometry = Geometry.of(photo)
        except MdocError as error:
            log.left_out(annotation.file, "annotated photos could not be read", str(error))
            continue
        if frames := fitting_frames(annotation.size, geometry, annotation.regions):
            fitting.append((annotation, photo, frames, geometry))
            if len(frames) == 1:
                evidence[_batch(annotation)].update(frames)
        else:
            what = "{} ({}x{})".format(log.name(photo), *geometry.size)
            log.left_out(annotation.file, "photos have outlines that do not fit that photo", what)
    drawings = defaultdict(list)
    for annotation, photo, frames, geometry in fitting:
        frame = only_frame(frames, only_frame([*evidence[_batch(annotation)]], default))
        drawings[photo].append(Drawing(annotation.file, annotation.regions, frame, annotation.size, geometry))
    return dict(drawings)


def _batch(annotation: Annotation) -> Path:
    """Return what groups the annotations of one tool: a file of outlines, or a folder of masks."""
    return annotation.file.parent if annotation.is_mask else annotation.file


def only_frame(frames: Sequence[DrawingFrame], otherwise: DrawingFrame) -> DrawingFrame:
    """Return the frame if there is exactly one, and `otherwise` if not."""
    return frames[0] if len(frames) == 1 else otherwise


def fitting_frames(
    size: tuple[int, int] | None, geometry: Geometry, regions: Sequence[Region] = ()
) -> list[DrawingFrame]:
    """Return the frames in which the photo has the recorded shape or, without one, holds the regions."""

    def fits(width: int, height: int) -> bool:
        if size:  # the tool may have been given a smaller copy
            return math.isclose(size[0] * height, size[1] * width, rel_tol=0.01)
        edge = np.multiply((width, height), _OVERHANG)
        return all(region.in_shares or (region.points <= edge).all() for region in regions)

    return [frame for frame in DrawingFrame if fits(*geometry.size_in(frame))]


def _with_photos(
    annotations: Sequence[Annotation], index: PhotoIndex, log: ImportLog
) -> Iterator[tuple[Annotation, Path]]:
    """Yield each annotation with its photo, and log those whose photo is missing or ambiguous."""
    # If one path in a file has the photos' folders, then a path with other folders means a missing photo.
    with_folders = {each.file for each in annotations if index.folder_is_known(each.photo)}
    found = []
    for each in annotations:
        elsewhere = each.file in with_folders and index.folder_is_known(each.photo) is False
        if not elsewhere and (photo := index.find(each.photo, each.file, each.file_size)):
            found.append((each, photo))
        else:
            log.left_out(each.file, "annotated photos were not found", each.photo)
    # How many different photos of one file were matched to each photo here.
    claims = Counter(
        (file, photo) for file, photo, _ in {(a.file, p, (a.photo, a.file_size)) for a, p in found}
    )
    for each, photo in found:
        if claims[each.file, photo] == 1 or each.file_size == photo.stat().st_size:
            yield each, photo
        else:
            log.left_out(each.file, "annotated photos cannot be told from others of their name", each.photo)
