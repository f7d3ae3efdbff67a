"""Each photo, decoded and outlined once, on disk: memory stays flat however large the study."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdoc.batch import in_parallel
from mdoc.datasets.manifest import Row
from mdoc.errors import MdocError
from mdoc.photo import Pixels
from mdoc.progress import progress_bar
from mdoc.scoring.crop import Crop, mask_in
from mdoc.scoring.decision import Light
from mdoc.scoring.large.model import load_tower
from mdoc_training.classifier.branch.teacher import teacher_features_of
from mdoc_training.classifier.large.views import TowerViews
from mdoc_training.classifier.photos.augment import Sample
from mdoc_training.classifier.recipes import Recipe

SIDE = 384  # larger than the network's input, so that a closer framing is still sharp


@dataclass(frozen=True)
class PhotoCache:
    folder: Path

    def fill(self, title: str, rows: Sequence[Row], store: Callable[[Row], None]) -> None:
        with progress_bar(title, len(rows)) as advance:
            for _, failure in in_parallel(store, rows):
                if isinstance(failure, MdocError):
                    raise failure
                advance()

    def store(self, row: Row, light: Light, crop: Crop, lesion: Pixels | None) -> None:
        """`crop` is SIDE pixels across, and `lesion` covers the whole frame."""
        lesion = np.zeros_like(crop.mask) if lesion is None else mask_in(lesion, crop.box, SIDE, SIDE)
        with self._path(row, light).open("wb") as file:
            for plane in (crop.view, crop.mask, lesion):
                file.write(plane.tobytes())

    def add_teacher_features(self, rows: Sequence[Row]) -> None:
        """To their white-light photos."""

        def add(row: Row) -> None:
            np.save(self._path(row, "wl").with_suffix(".npy"), teacher_features_of(self.load(row, "wl").view))

        self.fill("Asking DINOv2", rows, add)

    def load(self, row: Row, light: Light) -> Sample:
        planes = np.fromfile(self._path(row, light), np.uint8).reshape(5, SIDE, SIDE)
        file = self._path(row, light).with_suffix(".npy")
        teacher_features = np.load(file) if file.exists() else None
        return Sample(planes[:3].reshape(SIDE, SIDE, 3), planes[3], planes[4], row.refers, teacher_features)

    def add_tower_views(self, rows: Sequence[Row], light: Light, recipe: Recipe, count: int) -> None:
        tower = load_tower("onnxruntime", on_all_cores=False)

        def add(row: Row) -> None:
            views = TowerViews.of(self.load(row, light), tower, recipe, row.number, count)
            views.save(self._path(row, light).with_suffix(""))

        self.fill(f"Asking SigLIP, {light.upper()}", rows, add)

    def tower_views(self, row: Row, light: Light) -> TowerViews:
        return TowerViews.load(self._path(row, light).with_suffix(""))

    def _path(self, row: Row, light: Light) -> Path:
        return self.folder / f"{row.number}-{light}.raw"
