"""Mucosa masks for the public photos, by a classifier of DINOv2 patches that is fitted to labelled points."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from mdoc.photo import Pixels
from mdoc.scoring.crop import resize
from mdoc_export.shipped.labels import LabelledPhoto
from mdoc_training.classifier.branch.teacher import patch_features

_PATCHES = 900
_SHADOW = 28  # nothing can be judged where the brightest channel is below this

Grid = NDArray[np.float32]


def spread_labels(images: Sequence[Pixels], labels: Sequence[LabelledPhoto]) -> list[Pixels]:
    """Return a mucosa mask for each image. It always includes the core of the marked lesion."""
    rng = np.random.default_rng(0)
    grids = [_features(image) for image in images]
    features: list[Grid] = []
    surfaces: list[int] = []
    for grid, label in zip(grids, labels, strict=True):
        rows, columns = grid.shape[:2]
        for surface, points in enumerate(label.points):
            features += [grid[int((y + 0.005) * rows), int((x + 0.005) * columns)] for x, y in points]
            surfaces += [surface] * len(points)
        lesion = rng.permutation(grid[label.lesion(columns, rows, 0.7) > 0])[:6]
        features += list(lesion)
        surfaces += [0] * len(lesion)
    probe = LogisticRegression(C=0.02, max_iter=500).fit(features, surfaces)

    masks = []
    for image, grid, label in zip(images, grids, labels, strict=True):
        height, width = image.shape[:2]
        coarse = probe.predict_proba(grid.reshape(-1, grid.shape[2]))[:, 0].reshape(grid.shape[:2])
        mucosa = _snap_to_edges(cv2.resize(coarse.astype(np.float32), (width, height)), image) > 0.35
        lit = cv2.GaussianBlur(image.max(axis=2), (0, 0), min(height, width) / 100) > _SHADOW
        masks.append(np.where(mucosa & lit, np.uint8(255), label.lesion(width, height, 0.75)))
    return masks


def _features(image: Pixels) -> Grid:
    """Return DINOv2's patch features plus colour, which it ignores and which tells teeth from gums."""
    rows, columns = (round(side * (_PATCHES / image[..., 0].size) ** 0.5) for side in image.shape[:2])
    grid = patch_features(image, columns, rows)
    lab = cv2.cvtColor(resize(image, columns, rows), cv2.COLOR_RGB2Lab).astype(np.float32)
    return np.concatenate([grid, (lab - np.median(lab, axis=(0, 1))) / [10, 1.5, 1.5]], 2, dtype=np.float32)


def _snap_to_edges(values: NDArray[np.generic], image: Pixels) -> Grid:
    """A guided filter (He et al. 2013) on redness, which moves the coarse outline onto the photo's edges."""
    window = (min(image.shape[:2]) // 14 | 1,) * 2
    guide = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)[..., 1].astype(np.float32)
    target = values.astype(np.float32)

    def mean(plane: np.ndarray) -> Grid:
        return np.asarray(cv2.blur(plane, window), np.float32)

    slope = (mean(guide * target) - mean(guide) * mean(target)) / (mean(guide**2) - mean(guide) ** 2 + 4)
    return mean(slope) * guide + mean(mean(target) - slope * mean(guide))
