"""Each photo is decoded and outlined once, and kept on disk, so memory does not grow with the study."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mdoc.datasets.manifest import Row
from mdoc.photo import Pixels
from mdoc.scoring.crop import Crop, mask_in
from mdoc.scoring.decision import Light
from mdoc_training.classifier.photos.augment import Sample

SIDE = 384  # larger than the network's input, so that a closer framing is still sharp


@dataclass(frozen=True)
class PhotoCache:
    """A folder with each photo's crop, mucosa mask and lesion mask, as raw pixels."""

    folder: Path

    def store(self, row: Row, light: Light, crop: Crop, lesion: Pixels | None) -> None:
        """Keep a photo's crop, which is SIDE pixels across. `lesion` is a mask of the whole frame."""
        lesion = np.zeros_like(crop.mask) if lesion is None else mask_in(lesion, crop.box, SIDE, SIDE)
        with self._path(row, light).open("wb") as file:
            for plane in (crop.view, crop.mask, lesion):
                file.write(plane.tobytes())

    def load(self, row: Row, light: Light) -> Sample:
        planes = np.fromfile(self._path(row, light), np.uint8).reshape(5, SIDE, SIDE)
        file = self.teacher_file(row, light)
        teacher_features = np.load(file) if file.exists() else None
        return Sample(planes[:3].reshape(SIDE, SIDE, 3), planes[3], planes[4], row.refers, teacher_features)

    def teacher_file(self, row: Row, light: Light) -> Path:
        """Return where to save the teacher's features, so that `load` finds them."""
        return self._path(row, light).with_suffix(".npy")

    def tower_folder(self, row: Row, light: Light) -> Path:
        """Return where the large model's features of this photo are kept."""
        return self._path(row, light).with_suffix("")

    def _path(self, row: Row, light: Light) -> Path:
        return self.folder / f"{row.number}-{light}.raw"
