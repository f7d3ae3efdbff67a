"""The loss that a branch is trained on."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mdoc_training.classifier.branch.network import FEATURES, GRID
from mdoc_training.classifier.branch.teacher import DistillationLoss
from mdoc_training.classifier.photos.augment import Sample
from mdoc_training.classifier.recipes import Recipe

_DROPOUT = 0.2
_SMOOTHING = 0.02  # of the labels


class BranchLoss(nn.Module):
    """Cross-entropy on the label, plus the recipe's losses on location, agreement and teacher features."""

    def __init__(self, recipe: Recipe, rng: np.random.Generator) -> None:
        super().__init__()
        self._recipe, self._rng = recipe, rng
        self.cell_bias = nn.Parameter(torch.tensor(-1.0))  # few of a photo's cells show its lesion
        self.distillation = DistillationLoss()

    def forward(self, maps: Tensor, linear: nn.Linear, samples: list[Sample], repeats: int) -> Tensor:
        """Return a batch's loss. Its last `repeats` samples are second shots of its first ones."""
        recipe, device = self._recipe, maps.device
        # Dropout uses our own generator, because torch's is shared by fits that run in parallel threads.
        kept = (self._rng.random((len(samples), FEATURES, 1, 1)) > _DROPOUT) / np.float32(1 - _DROPOUT)
        cells = linear((maps * torch.from_numpy(kept).to(device)).permute(0, 2, 3, 1))[..., 0]
        refers = torch.tensor([sample.refers for sample in samples], device=device)
        truth = torch.where(refers, 1 - _SMOOTHING, _SMOOTHING)
        loss = F.binary_cross_entropy_with_logits(cells.mean((1, 2)), truth)
        if repeats:
            log_odds = linear(maps.mean((2, 3)))
            loss = loss + recipe.agree * F.mse_loss(log_odds[:repeats], log_odds[-repeats:])
        if recipe.locate:
            marked = torch.from_numpy(np.stack([sample.lesion for sample in samples])).float().to(device)
            lesion = (2 * F.adaptive_avg_pool2d(marked, GRID) / 255).clamp(max=1).flatten(1)
            loss = loss + recipe.locate * locating_loss(cells.flatten(1) / 2 + self.cell_bias, lesion, refers)
        if recipe.teacher:
            loss = loss + recipe.teacher * self.distillation(maps, samples)
        return loss


def locating_loss(cells: Tensor, lesion: Tensor, refers: Tensor) -> Tensor:
    """Return the cross-entropy of each cell's log-odds against the lesion mask.

    It makes the score rest on the lesion, rather than on the surroundings.
    """
    # Tissue around a marked lesion is only probably healthy. An unmarked lesion may be anywhere.
    elsewhere = torch.where(refers, torch.where(lesion.amax(dim=1) > 0, 0.3, 0.0), 1.0)
    return F.binary_cross_entropy_with_logits(cells, lesion, torch.where(lesion > 0, 2.0, elsewhere[:, None]))
