"""Fine-tuning one branch."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.lr_scheduler import LambdaLR
from torch.optim.optimizer import Optimizer, ParamsT
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from mdoc.photo import Pixels
from mdoc.stats.metrics import Floats, auc
from mdoc_training.classifier.branch.network import (
    FEATURES,
    GRID,
    Backbone,
    Branch,
    best_device,
    folded,
    round_weights,
)
from mdoc_training.classifier.branch.teacher import DistillationLoss
from mdoc_training.classifier.photos.augment import Augmenter, Sample, beside_lesion, shot_again
from mdoc_training.classifier.recipes import Recipe

_PATIENCE = 10
_DROPOUT = 0.2
_FINE_TUNING_RATE = 0.25  # of the learning rate, for a branch that has been trained before


def features_of(branch: Branch, images: Iterable[Pixels]) -> NDArray[np.float32]:
    """The pooled features, a row for each image."""
    return _pooled(folded(branch.backbone).to(best_device()).to(memory_format=torch.channels_last), images)


def _normalised(backbone: Backbone, images: Sequence[Pixels]) -> Tensor:
    """By a table of the 256 levels, which is quicker than arithmetic on three channels at a time."""
    table = backbone.normalise(torch.arange(256, device=backbone.mean.device))[0].permute(1, 2, 0)
    levels = cv2.LUT(np.vstack(images), table.cpu().numpy())
    return torch.from_numpy(levels.reshape(len(images), -1, *levels.shape[1:])).permute(0, 3, 1, 2).to(table)


def _pooled(backbone: Backbone, images: Iterable[Pixels]) -> NDArray[np.float32]:
    images = iter(images)
    rows = [np.empty((0, FEATURES), np.float32)]
    with torch.inference_mode():
        while batch := list(islice(images, 8)):
            rows.append(backbone.layers(_normalised(backbone, batch)).mean((2, 3)).cpu().numpy())
    return np.concatenate(rows)


@dataclass
class EarlyStopping:
    """As in the paper: the loss on unlearned photos says when to stop, and their AUC what to keep."""

    images: Callable[[], Iterable[Pixels]]
    refers: Sequence[bool]
    losses: list[float] = field(default_factory=list)
    best_auc: float = -1
    best_state: dict[str, Tensor] | None = None

    def look_at(self, branch: Branch) -> None:
        weights, bias = (tensor.detach().cpu().numpy() for tensor in branch.linear.parameters())
        logits = _pooled(branch.backbone.eval(), self.images()) @ weights[0] + bias
        branch.train()
        self.losses.append(float(np.logaddexp(0, np.where(self.refers, -logits, logits)).mean()))
        if (found := auc(self.refers, logits)) >= self.best_auc:
            self.best_auc = found
            self.best_state = {name: tensor.clone() for name, tensor in branch.state_dict().items()}

    @property
    def stalled(self) -> bool:
        return len(self.losses) - 1 - int(np.argmin(self.losses)) >= _PATIENCE


def fit_branch(
    load: Callable[[int], Sample],
    refers: Sequence[bool],
    recipe: Recipe,
    seed: int,
    after_epoch: Callable[[], object],
    watch: EarlyStopping | None = None,
    start: Mapping[str, Tensor] | None = None,
    weights: Sequence[float] | None = None,
) -> Branch:
    """Train on samples 0 to len(refers), from ImageNet's weights or from those in `start`.

    `weights` say how often the robust recipe shows each sample, among those of its label.
    """
    device = best_device()
    branch = Branch(pretrained=start is None)
    branch.load_state_dict(start or {}, strict=False)
    branch.to(device).to(memory_format=torch.channels_last)
    learning_rate = recipe.learning_rate * (_FINE_TUNING_RATE if start else 1)
    frozen = folded(branch.backbone.layers[: recipe.frozen_layers])
    tuned = nn.ModuleList([branch.backbone.layers[recipe.frozen_layers :], branch.linear])
    offset = torch.tensor(-1.0, device=device, requires_grad=True)  # few of a photo's cells show its lesion
    distillation = DistillationLoss().to(device)

    if start:  # its batch norms keep what many photos taught them
        tuned.eval()

    steps = math.ceil(len(refers) / recipe.batch)
    parameters = [*tuned.parameters(), offset]
    if recipe.robust:
        groups: list[dict[str, object]] = [
            {"params": parameters},
            {"params": distillation.parameters(), "lr": distillation.LEARNING_RATE},
        ]
        optimizer, schedule = annealed_adam(groups, learning_rate, recipe.epochs * steps)
    else:  # torchvision's start for a new layer: from zero, SGD would be slow to reach the backbone
        branch.linear.weight.data += (
            torch.randn(FEATURES, generator=torch.Generator().manual_seed(seed)).to(device) / 100
        )
        optimizer, schedule = _stepped_sgd(parameters, learning_rate, 20 * steps)
    blend = get_ema_multi_avg_fn(max(0.0, 1 - 6 / (steps * recipe.epochs)))
    average = AveragedModel(tuned, multi_avg_fn=blend, use_buffers=True)
    augment = Augmenter(recipe, seed)

    for epoch in range(1, recipe.epochs + 1):
        for samples in _batches(load, refers, np.array(weights or [1.0] * len(refers)), recipe, augment):
            repeats = len(samples) // 2 if recipe.agree else 0
            samples += [shot_again(sample, augment.rng) for sample in samples[:repeats]]
            with torch.no_grad():
                early = frozen(_normalised(branch.backbone, [s.image for s in samples]))
            # Dropout from our own generator: torch's is shared by the fits that run side by side.
            kept = (augment.rng.random((len(samples), FEATURES, 1, 1)) > _DROPOUT) / np.float32(1 - _DROPOUT)
            maps = tuned[0](early)
            cells = branch.linear((maps * torch.from_numpy(kept).to(device)).permute(0, 2, 3, 1))[..., 0]
            truth = torch.tensor([0.98 if s.refers else 0.02 for s in samples], device=device)
            loss = F.binary_cross_entropy_with_logits(cells.mean((1, 2)), truth)
            if repeats:
                log_odds = branch.linear(maps.mean((2, 3)))
                loss = loss + recipe.agree * F.mse_loss(log_odds[:repeats], log_odds[-repeats:])
            if recipe.locate:
                marked = torch.from_numpy(np.stack([s.lesion for s in samples])).float().to(device)
                lesion = (2 * F.adaptive_avg_pool2d(marked, GRID) / 255).clamp(max=1).flatten(1)
                loss = loss + recipe.locate * locating_loss(
                    cells.flatten(1) / 2 + offset, lesion, truth > 0.5
                )
            if recipe.teacher:
                loss = loss + recipe.teacher * distillation(maps, samples)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            if recipe.robust:
                average.update_parameters(tuned)
        after_epoch()
        if watch:
            watch.look_at(branch)
            if epoch >= recipe.epochs / 2 and watch.stalled:
                break

    if recipe.robust:
        tuned.load_state_dict(average.module.state_dict())
    if watch and watch.best_state:
        branch.load_state_dict(watch.best_state)
    round_weights(branch)
    return branch.cpu().eval()


def _batches(
    load: Callable[[int], Sample], refers: Sequence[bool], weights: Floats, recipe: Recipe, augment: Augmenter
) -> Iterator[list[Sample]]:
    rng, count = augment.rng, len(refers)
    order = rng.permutation(count)
    if recipe.robust:  # both labels equally often, so that a rare one is still learned
        shares = np.cumsum(balance_labels(refers, weights)[order])
        # Evenly spaced draws: unlike independent ones, they neither miss a sample nor repeat it needlessly.
        order = rng.permutation(
            order[np.searchsorted(shares[:-1], (np.arange(count) + rng.random()) / count)]
        )

    cases = np.flatnonzero(refers)

    def view(index: int) -> Sample:
        sample = load(index)
        if not sample.refers and rng.random() < recipe.beside:
            sample = beside_lesion(load(int(rng.choice(cases))), rng) or sample
        donor = load(int(rng.choice(order))) if rng.random() < recipe.graft else None
        return augment(sample, donor)

    for indices in np.array_split(order, math.ceil(count / recipe.batch)):
        yield [view(int(index)) for index in indices]


def balance_labels(refers: ArrayLike, weights: Floats) -> Floats:
    """The weights, scaled so that those of each label add up to a half."""
    labels = np.asarray(refers, int)
    return np.asarray(weights / np.bincount(labels, weights)[labels] / 2)


def locating_loss(cells: Tensor, lesion: Tensor, refers: Tensor) -> Tensor:
    """Each cell of each view is asked whether it shows the lesion, so the score comes to rest on that."""
    # Around a marked lesion the tissue is probably healthy, but not surely so. Unmarked, it may be anywhere.
    elsewhere = torch.where(refers, 0.3 * (lesion.amax(dim=1) > 0), 1.0)
    return F.binary_cross_entropy_with_logits(cells, lesion, torch.where(lesion > 0, 2.0, elsewhere[:, None]))


def _stepped_sgd(parameters: list[Tensor], learning_rate: float, steps: int) -> tuple[Optimizer, LambdaLR]:
    sgd = torch.optim.SGD(parameters, learning_rate, momentum=0.9, fused=True)
    return sgd, LambdaLR(sgd, lambda step: 0.1 ** (step // steps))


def annealed_adam(parameters: ParamsT, learning_rate: float, steps: int) -> tuple[Optimizer, LambdaLR]:
    """AdamW that warms up over the first twentieth of its steps, and cools along a cosine."""
    adam = torch.optim.AdamW(parameters, learning_rate, weight_decay=0.05, fused=True)
    return adam, LambdaLR(
        adam, lambda step: min(1, 20 * (step + 1) / steps) * math.cos(math.pi / 2 * step / steps) ** 2
    )
