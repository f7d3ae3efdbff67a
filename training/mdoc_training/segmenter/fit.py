"""Training the segmenter's network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mdoc.photo import Pixels
from mdoc.scoring.segmenter import SIDE
from mdoc_training.classifier.branch.fit import annealed_adam
from mdoc_training.classifier.branch.network import (
    as_batch,
    best_device,
    fold_batch_norms,
    round_weights,
)
from mdoc_training.classifier.photos.augment import Sample, graft, other_camera, reframe
from mdoc_training.segmenter.faces import drawn_face, real_face
from mdoc_training.segmenter.network import SegmenterNetwork
from mdoc_training.segmenter.scenes import other_scene
from mdoc_training.segmenter.surroundings import (
    behind_a_hand,
    framed_by_skin,
    in_face,
    in_other_skin,
    set_in,
    widened,
)

_FROZEN_LAYERS = 7
_MOUTHS, _SCENES = 12, 4  # in each batch


@dataclass(frozen=True)
class _Pictures:
    """Draws random training pictures, with and without a mouth."""

    load: Callable[[int], Sample]
    indices: Sequence[int]
    scenes: Sequence[Pixels]
    rng: np.random.Generator

    def mouth(self) -> Sample:
        rng, sample = self.rng, self._photo()
        framed = framed_by_skin(sample)
        if rng.random() < (0.5 if framed else 0.15):
            sample, closest = in_face(reframe(sample, rng, 0.85, SIDE, min_tissue=0), self._face(), rng), 0.6
        elif framed and rng.random() < 0.25:
            sample, closest = widened(sample, rng), 0.55
        else:
            closest = 0.65 if sample.refers else 0.25
        sample = reframe(sample, rng, closest, SIDE, min_tissue=0.05)
        if rng.random() < (0.5 if framed else 0.15):
            sample = in_other_skin(sample, rng)
        if rng.random() < 0.3 and (donor := self._photo()).lesion_is_known:
            sample = graft(sample, donor, rng)
        if rng.random() < 0.25:
            sample = behind_a_hand(sample, rng)
        return set_in(sample, self._scene(), rng) if rng.random() < 0.04 else sample

    def no_mouth(self) -> Pixels:
        return self._face() if self.rng.random() < 0.2 else self._scene()

    def _photo(self) -> Sample:
        return self.load(int(self.rng.choice(self.indices)))

    def _scene(self) -> Pixels:
        return other_scene(self.scenes, self.rng, SIDE)

    def _face(self) -> Pixels:
        return real_face(SIDE, self.rng) if self.rng.random() < 0.5 else drawn_face(self._scene(), self.rng)


def fit_segmenter(
    load: Callable[[int], Sample],
    indices: Sequence[int],
    scenes: Sequence[Pixels],
    steps: int,
    seed: int,
    after_step: Callable[[], None],
) -> SegmenterNetwork:
    """Train on the whole frames at `indices`, and on `scenes` and drawn patterns that show no mouth."""
    torch.manual_seed(seed)
    pictures = _Pictures(load, indices, scenes, np.random.default_rng(seed))
    camera, device = other_camera(seed), best_device()
    network = SegmenterNetwork(pretrained=True)
    frozen = network.backbone.layers[:_FROZEN_LAYERS]
    fold_batch_norms(frozen)
    frozen.requires_grad_(False)
    network.to(device).to(memory_format=torch.channels_last)
    # The backbone learns slowly, so that it keeps what it knows of things that are not mouths.
    groups: list[dict[str, object]] = [
        {"params": list(network.backbone.layers[_FROZEN_LAYERS:].parameters()), "lr": 4e-4},
        {"params": [p for name, p in network.named_parameters() if not name.startswith("backbone")]},
    ]
    optimizer, schedule = annealed_adam(groups, 4e-3, steps)
    for _ in range(steps):
        mouths = [pictures.mouth() for _ in range(_MOUTHS)]
        views = [sample.view for sample in mouths] + [pictures.no_mouth() for _ in range(_SCENES)]
        mucosa, is_mouth = network(as_batch([camera(image=view)["image"] for view in views]).to(device))
        optimizer.zero_grad()
        _loss(mucosa, is_mouth, mouths).backward()
        optimizer.step()
        schedule.step()
        after_step()
    round_weights(network)
    return network.cpu().eval()


def _loss(mucosa: Tensor, is_mouth: Tensor, mouths: Sequence[Sample]) -> Tensor:
    """Return the cross-entropy of both outputs, for a batch of `mouths` followed by other scenes."""
    masks = as_batch([np.dstack([sample.mask, sample.lesion]) for sample in mouths]).to(mucosa.device)
    masks = F.avg_pool2d(masks / 255, 4)
    target, lesion = torch.cat([masks, torch.zeros_like(masks[:_SCENES])]).split(1, dim=1)
    shows_mouth = torch.arange(len(target), device=mucosa.device) < _MOUTHS
    # Leaving a lesion out of the outline is the worst error, so its pixels count five times.
    weight = (1 + 4 * lesion * target) * torch.where(shows_mouth, 1, 0.3)[:, None, None, None]
    loss = F.binary_cross_entropy_with_logits(mucosa, target, weight)
    return loss + 0.3 * F.binary_cross_entropy_with_logits(is_mouth.flatten(), shows_mouth.float())
