"""DINOv2 as a teacher in training. A few hundred labels say little, so a network is also asked to predict
what this much larger one sees in each patch. It is not needed for scoring."""

import threading
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.transforms.functional import normalize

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

TEACHER = "timm/vit_small_patch14_dinov2.lvd142m"
_PATCH = 14
_PATCHES_ACROSS = 16
_PROJECTED_WIDTH = 96
# A random projection keeps the distances between patches in a quarter of the numbers.
_PROJECTION = np.random.default_rng(0).standard_normal((384, _PROJECTED_WIDTH), np.float32) / 20
_LOADING = threading.Lock()


@cache
def _teacher() -> nn.Module:
    import timm

    model: nn.Module = timm.create_model(TEACHER.removeprefix("timm/"), dynamic_img_size=True)
    model.load_state_dict(fetch_weights(TEACHER))
    return model.eval().to(best_device())


def patch_features(image: Pixels, columns: int, rows: int) -> NDArray[np.float32]:
    """Rows x columns x 384."""
    with _LOADING:
        model = _teacher()
    pixels = as_batch([resize(image, columns * _PATCH, rows * _PATCH)]).to(best_device()) / 255
    with torch.inference_mode():
        tokens = model.forward_features(normalize(pixels, MEAN, SPREAD))  # type: ignore[operator]
    return np.asarray(tokens[0, 1:].reshape(rows, columns, -1).cpu())


def teacher_features_of(view: Pixels) -> NDArray[np.float32]:
    return np.asarray(patch_features(view, _PATCHES_ACROSS, _PATCHES_ACROSS) @ _PROJECTION, np.float32)


class DistillationLoss(nn.Module):
    """Reads the teacher's hints off a backbone's last map, and gives the error."""

    LEARNING_RATE = 3e-3

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(FEATURES, _PROJECTED_WIDTH)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, maps: Tensor, samples: Sequence[Sample]) -> Tensor:
        """Over the cells that show mucosa, in units of the hints' own variance."""
        taught = {index: s for index, s in enumerate(samples) if s.teacher_features is not None}
        side = maps.shape[-1]
        cells = torch.from_numpy(np.array([resize(s.mask, side, side) > 63 for s in taught.values()]))
        if cells.sum() < 2:
            return maps.new_zeros(())
        teacher_features = F.adaptive_avg_pool2d(
            as_batch([s.teacher_features for s in taught.values()]), side
        )  # type: ignore[misc]
        features, wanted = (
            planes.permute(0, 2, 3, 1)[cells] for planes in (maps[list(taught)], teacher_features)
        )
        return F.mse_loss(self.linear(features), F.batch_norm(wanted.to(maps), None, None, training=True))
