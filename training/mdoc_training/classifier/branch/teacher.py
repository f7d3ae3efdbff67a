"""Knowledge distillation from DINOv2, which is used in training only.

A few hundred labels teach little, so a branch also learns to predict this larger network's patch features.
"""

import threading
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.transforms.functional import normalize

from mdoc.datasets.manifest import Row
from mdoc.datasets.work import for_each_row
from mdoc.photo import Pixels
from mdoc.scoring.crop import resize
from mdoc_training.classifier.branch.network import (
    FEATURES,
    MEAN,
    SPREAD,
    as_batch,
    best_device,
    fetch_weights,
)
from mdoc_training.classifier.photos.augment import Sample
from mdoc_training.classifier.photos.cache import PhotoCache

TEACHER = "timm/vit_small_patch14_dinov2.lvd142m"
_PATCH = 14
_PATCHES_ACROSS = 16
_PROJECTED_WIDTH = 96
# A random projection keeps the distances between patches in a quarter of the numbers.
_PROJECTION = np.random.default_rng(0).standard_normal((384, _PROJECTED_WIDTH), np.float32) / 20
_LOADING = threading.Lock()


@cache
def _load_teacher() -> nn.Module:
    import timm

    model: nn.Module = timm.create_model(TEACHER.removeprefix("timm/"), dynamic_img_size=True)
    model.load_state_dict(fetch_weights(TEACHER))
    return model.eval().to(best_device())


def patch_features(image: Pixels, columns: int, rows: int) -> NDArray[np.float32]:
    """Return DINOv2's features of an image, as rows x columns x 384."""
    with _LOADING:
        model = _load_teacher()
    pixels = as_batch([resize(image, columns * _PATCH, rows * _PATCH)]).to(best_device()) / 255
    with torch.inference_mode():
        tokens = model.forward_features(normalize(pixels, MEAN, SPREAD))  # type: ignore[operator]
    return np.asarray(tokens[0, 1:].reshape(rows, columns, -1).cpu())


def teacher_features_of(view: Pixels) -> NDArray[np.float32]:
    """Return the features that a branch learns to predict, as 16 x 16 x 96."""
    return np.asarray(patch_features(view, _PATCHES_ACROSS, _PATCHES_ACROSS) @ _PROJECTION, np.float32)


def cache_teacher_features(photos: PhotoCache, rows: Sequence[Row]) -> None:
    """Run the teacher once on each row's white-light photo, and keep its features in the cache."""

    def add(row: Row) -> None:
        np.save(photos.teacher_file(row, "wl"), teacher_features_of(photos.load(row, "wl").view))

    list(for_each_row("Running DINOv2", add, rows))


class DistillationLoss(nn.Module):
    """Predicts the teacher's features from a backbone's last map with a linear layer, and gives the error."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(FEATURES, _PROJECTED_WIDTH)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, maps: Tensor, samples: Sequence[Sample]) -> Tensor:
        """Return the mean squared error over the cells that show mucosa, on standardised features."""
        taught = {i: s.teacher_features for i, s in enumerate(samples) if s.teacher_features is not None}
        side = maps.shape[-1]
        mucosa = torch.from_numpy(np.array([resize(samples[i].mask, side, side) > 63 for i in taught]))
        if mucosa.sum() < 2:
            return maps.new_zeros(())
        teachers = torch.from_numpy(np.stack(list(taught.values()))).permute(0, 3, 1, 2).float()
        pooled = F.adaptive_avg_pool2d(teachers, side)
        features, wanted = (planes.permute(0, 2, 3, 1)[mucosa] for planes in (maps[list(taught)], pooled))
        return F.mse_loss(self.linear(features), F.batch_norm(wanted.to(maps), None, None, training=True))
