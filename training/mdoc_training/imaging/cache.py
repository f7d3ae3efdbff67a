"""Each photo, decoded and outlined once, on disk: memory stays flat however large the study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdoc.batch import in_parallel
from mdoc.crop import mask_in, view_of
from mdoc.datasets.manifest import Row
from mdoc.decision import Light
from mdoc.errors import MdocError
from mdoc.mask import Box, read_mask
from mdoc.photo import Photo, Pixels
from mdoc.progress import progress_bar
from mdoc.segmenter import Segmenter
from mdoc.views import View, af_view, wl_view
from mdoc_training.imaging.augment import Sample

SIDE = 384  # larger than the network's input, so that a closer framing is still sharp


@dataclass(frozen=True)
class Cache:
    folder: Path

    def fill(self, rows: Sequence[Row], store: Callable[[Row], None]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with progress_bar("Reading photos", len(rows)) as advance:
            for _, failure in in_parallel(store, rows):
                if isinstance(failure, MdocError):
                    raise failure
                advance()

    def store_crops(self, row: Row, segmenter: Callable[[], Segmenter]) -> None:
        """Outlined and cropped by the code that scores."""
        views: dict[Light, View] = {}
        if row.wl:
            views["wl"] = wl_view(Photo.open(row.wl), row.wl_mask, segmenter)
        if row.af:
            views["af"] = af_view(Photo.open(row.af), row.af_mask, row.wl and (lambda: views["wl"]), True)
        for light, view in views.items():
            self.store(row, light, view.photo, view.mask, view.crop.box)

    def store(self, row: Row, light: Light, photo: Photo, mask: Pixels, box: Box) -> None:
        lesion = np.zeros((SIDE, SIDE), np.uint8)
        if row.lesion_mask and row.wl and row.refers:
            lesion = mask_in(read_mask(row.lesion_mask, Photo.open(row.wl)), box, SIDE, SIDE)
        with self._path(row, light).open("wb") as file:
            for plane in (view_of(photo, box, SIDE, SIDE), mask_in(mask, box, SIDE, SIDE), lesion):
                file.write(plane.tobytes())

    def load(self, row: Row, light: Light) -> Sample:
        planes = np.fromfile(self._path(row, light), np.uint8).reshape(5, SIDE, SIDE)
        return Sample(planes[:3].reshape(SIDE, SIDE, 3), planes[3], planes[4], row.refers)

    def _path(self, row: Row, light: Light) -> Path:
        return self.folder / f"{row.number}-{light}.raw"
