"""The frozen image tower's features of each view of each photo. They are computed once, for all fits."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.datasets.manifest import Row
from mdoc.datasets.work import for_each_row
from mdoc.scoring.decision import Light
from mdoc.scoring.large.head import GRID, patch_shares
from mdoc.scoring.large.model import Tower, load_tower
from mdoc_training.classifier.photos.augment import Augmenter, Sample, beside_lesion, validation_views
from mdoc_training.classifier.photos.cache import PhotoCache
from mdoc_training.classifier.recipes import Recipe


@dataclass(frozen=True)
class TowerViews:
    """One photo's features. Each array has a row for each validation view, then each beside the lesion."""

    whole: NDArray[np.float32]
    patches: NDArray[np.float16]
    shares: NDArray[np.float32]  # each patch's share of the mucosa
    lesion: NDArray[np.float32]  # how much of each patch is a marked lesion
    refers: NDArray[np.bool_]

    @classmethod
    def of(cls, sample: Sample, tower: Tower, recipe: Recipe, seed: int, count: int) -> Self:
        views = list(validation_views(sample, recipe, seed, count))
        change = Augmenter(recipe.model_copy(update={"closest_healthy": 0.8}), seed)
        beside = (beside_lesion(sample, change.rng) for _ in range(count // 2))
        views += [change(window) for window in beside if window]
        embeddings = [tower(view.view) for view in views]
        lesions = [cv2.resize(view.lesion, (GRID, GRID), interpolation=cv2.INTER_AREA) for view in views]
        return cls(
            whole=np.array([embedding.whole for embedding in embeddings]),
            patches=np.array([embedding.patches for embedding in embeddings], np.float16),
            shares=np.array([patch_shares(view.mask) for view in views]),
            lesion=np.array(lesions, np.float32).reshape(len(views), -1) / np.float32(255),
            refers=np.array([view.refers for view in views]),
        )

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for name, array in vars(self).items():
            np.save(folder / name, array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Map the arrays into memory, so that only the views in use are read."""
        return cls(*(np.load(folder / f"{field.name}.npy", mmap_mode="r") for field in fields(cls)))


def cache_tower_views(
    photos: PhotoCache, rows: Sequence[Row], light: Light, recipe: Recipe, count: int
) -> None:
    """Run the tower on `count` views of each row's photo, and keep the features in the cache."""
    tower = load_tower("onnxruntime", on_all_cores=False)

    def add(row: Row) -> None:
        views = TowerViews.of(photos.load(row, light), tower, recipe, row.number, count)
        views.save(photos.tower_folder(row, light))

    list(for_each_row(f"Running SigLIP, {light.upper()}", add, rows))
