"""Fine-tuning one branch."""

import copy
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.optimizer import Optimizer, ParamsT
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from mdoc.photo import Pixels
from mdoc.stats.logistic import log_loss
from mdoc.stats.metrics import auc
from mdoc_training.classifier.branch.loss import BranchLoss
from mdoc_training.classifier.branch.network import (
    FEATURES,
    Backbone,
    Branch,
    best_device,
    fold_batch_norms,
    round_weights,
)
from mdoc_training.classifier.photos.augment import Augmenter, shot_again
from mdoc_training.classifier.photos.sampling import TrainingSet
from mdoc_training.classifier.recipes import Recipe

_PATIENCE = 10  # epochs
_FINE_TUNING_SHARE = 0.25  # of the learning rate, for a parent model's branch
_DISTILLATION_RATE = 3e-3


def pooled_features(backbone: Backbone, images: Iterable[Pixels]) -> NDArray[np.float32]:
    """Return a row of features for each image."""
    images = iter(images)
    rows = [np.empty((0, FEATURES), np.float32)]
    with torch.inference_mode():
        while batch := list(islice(images, 8)):
            rows.append(backbone.layers(_normalised(backbone, batch)).mean((2, 3)).cpu().numpy())
    return np.concatenate(rows)


def _normalised(backbone: Backbone, images: Sequence[Pixels]) -> Tensor:
    """Do what `backbone.normalise` does through a look-up table, which is faster than the arithmetic."""
    table = backbone.normalise(torch.arange(256, device=backbone.mean.device))[0].permute(1, 2, 0)
    levels = cv2.LUT(np.vstack(images), table.cpu().numpy())
    return torch.from_numpy(levels.reshape(len(images), -1, *levels.shape[1:])).permute(0, 3, 1, 2).to(table)


@dataclass
class EarlyStopping:
    """The paper's rule: the loss on set-aside photos says when to stop, and their AUC what to keep."""

    images: Callable[[], Iterable[Pixels]]
    refers: Sequence[bool]
    losses: list[float] = field(default_factory=list)
    best_auc: float = -1
    best_state: dict[str, Tensor] | None = None

    def check(self, branch: Branch) -> None:
        """Measure the branch after an epoch, and keep its weights if they are the best so far."""
        weights, bias = (tensor.detach().cpu().numpy() for tensor in branch.linear.parameters())
        log_odds = pooled_features(branch.backbone.eval(), self.images()) @ weights[0] + bias
        self.losses.append(float(log_loss(self.refers, log_odds).mean()))
        if (found := auc(self.refers, log_odds)) >= self.best_auc:
            self.best_auc = found
            self.best_state = {name: tensor.clone() for name, tensor in branch.state_dict().items()}

    @property
    def stalled(self) -> bool:
        return len(self.losses) - 1 - int(np.argmin(self.losses)) >= _PATIENCE


def fit_branch(
    photos: TrainingSet,
    recipe: Recipe,
    seed: int,
    after_epoch: Callable[[], object],
    stopping: EarlyStopping | None = None,
    parent: Mapping[str, Tensor] | None = None,
) -> Branch:
    """Train a branch, from ImageNet's weights or from the state of a `parent` model's branch."""
    device, augment = best_device(), Augmenter(recipe, seed)
    branch = Branch(pretrained=parent is None)
    if parent:
        branch.load_state_dict(parent, strict=False)
    branch.to(device).to(memory_format=torch.channels_last)
    frozen = copy.deepcopy(branch.backbone.layers[: recipe.frozen_layers])
    fold_batch_norms(frozen)
    later_layers = branch.backbone.layers[recipe.frozen_layers :]
    tuned = nn.ModuleList([later_layers, branch.linear])
    loss = BranchLoss(recipe, augment.rng).to(device)

    parameters = [*tuned.parameters(), loss.cell_bias]
    learning_rate = recipe.learning_rate * (_FINE_TUNING_SHARE if parent else 1)
    steps, average = recipe.epochs * photos.batch_count(recipe), None
    if recipe.robust:
        groups: list[dict[str, object]] = [
            {"params": parameters},
            {"params": loss.distillation.parameters(), "lr": _DISTILLATION_RATE},
        ]
        optimizer, schedule = annealed_adam(groups, learning_rate, steps)
        blend = get_ema_multi_avg_fn(max(0.0, 1 - 6 / steps))
        average = AveragedModel(tuned, multi_avg_fn=blend, use_buffers=True)
    else:  # start the last layer as torchvision does: from zero, SGD would be slow to move the backbone
        noise = torch.randn(FEATURES, generator=torch.Generator().manual_seed(seed))
        branch.linear.weight.data += noise.to(device) / 100
        optimizer, schedule = _stepped_sgd(parameters, learning_rate, 20 * photos.batch_count(recipe))

    for epoch in range(1, recipe.epochs + 1):
        tuned.train(parent is None)  # a parent's batch norms keep their statistics, from many more photos
        for samples in photos.batches(recipe, augment):
            repeats = len(samples) // 2 if recipe.agree else 0
            samples += [shot_again(sample, augment.rng) for sample in samples[:repeats]]
            with torch.no_grad():
                early_maps = frozen(_normalised(branch.backbone, [sample.image for sample in samples]))
            optimizer.zero_grad()
            loss(later_layers(early_maps), branch.linear, samples, repeats).backward()
            optimizer.step()
            schedule.step()
            if average:
                average.update_parameters(tuned)
        after_epoch()
        if stopping:
            stopping.check(branch)
            if epoch >= recipe.epochs / 2 and stopping.stalled:
                break

    if average:
        tuned.load_state_dict(average.module.state_dict())
    if stopping and stopping.best_state:
        branch.load_state_dict(stopping.best_state)
    round_weights(branch)
    return branch.eval()


def _stepped_sgd(parameters: ParamsT, learning_rate: float, steps: int) -> tuple[Optimizer, LambdaLR]:
    """Return SGD, and a schedule that divides its rate by 10 every `steps`."""
    sgd = torch.optim.SGD(parameters, learning_rate, momentum=0.9, fused=True)
    return sgd, LambdaLR(sgd, lambda step: 0.1 ** (step // steps))


def annealed_adam(parameters: ParamsT, learning_rate: float, steps: int) -> tuple[Optimizer, LambdaLR]:
    """Return AdamW, and a schedule that warms up over a twentieth of the steps and decays along a cosine."""
    adam = torch.optim.AdamW(parameters, learning_rate, weight_decay=0.05, fused=True)
    return adam, LambdaLR(
        adam, lambda step: min(1, 20 * (step + 1) / steps) * math.cos(math.pi / 2 * step / steps) ** 2
    )
