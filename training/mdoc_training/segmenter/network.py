"""The network that outlines mucosa and says whether a picture shows a mouth, and its training."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import Conv2dNormActivation

from mdoc.photo import Pixels
from mdoc.scoring.segmenter import SIDE
from mdoc_training.classifier.branch.fit import annealed_adam
from mdoc_training.classifier.branch.network import Backbone, as_batch, best_device, folded, round_weights
from mdoc_training.classifier.photos.augment import Sample, graft, other_camera, reframe
from mdoc_training.segmenter.faces import drawn_face, real_face
from mdoc_training.segmenter.scenes import other_scene
from mdoc_training.segmenter.surroundings import (
    behind_a_hand,
    framed_by_skin,
    in_face,
    in_other_skin,
    set_in,
    widened,
)

_TAPS = {3: 24, 6: 40, 12: 112, 14: 160}  # layer: channels, at strides 4, 8, 16 and 32
_WIDTH = 32
_DOUBLING = torch.eye(_WIDTH)[..., None, None].repeat(1, 1, 2, 2)
_FROZEN = 7
_MOUTHS, _SCENES = 12, 4  # in each batch


class SegmenterNetwork(nn.Module):
    """A feature pyramid on most of MobileNetV3-Large: log-odds of mucosa, at 1/4 scale, and of a mouth."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(pretrained, large=True)
        del self.backbone.layers[max(_TAPS) + 1 :]
        self.taps = nn.ModuleList(
            Conv2dNormActivation(n, _WIDTH, 1, activation_layer=None) for n in _TAPS.values()
        )
        self.mixers = nn.ModuleList(
            nn.Sequential(
                Conv2dNormActivation(_WIDTH, _WIDTH, 3, groups=_WIDTH),
                Conv2dNormActivation(_WIDTH, _WIDTH, 1),
            )
            for _ in _TAPS
        )
        self.mucosa = nn.Conv2d(_WIDTH, 1, 1)
        self.mouth = nn.Sequential(
            Conv2dNormActivation(_TAPS[14], 256, 1),
            nn.AdaptiveAvgPool2d(1),
            nn.Dropout(0.3),
            nn.Conv2d(256, 1, 1),
        )

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        maps, levels = self.backbone.normalise(image), []
        for index, layer in enumerate(self.backbone.layers):
            maps = layer(maps)
            if index in _TAPS:
                levels.append(maps)
        merged = self.mixers[3](self.taps[3](levels[3]))
        for level in (2, 1, 0):
            merged = self.mixers[level](self.taps[level](levels[level]) + _doubled(merged))
        return self.mucosa(merged), self.mouth(maps)


def _doubled(maps: Tensor) -> Tensor:
    """Nearest-neighbour enlargement as a convolution, since OpenCV 4 and 5 load different forms of Resize."""
    if not torch.onnx.is_in_onnx_export():
        return F.interpolate(maps, scale_factor=2.0)
    return F.conv_transpose2d(maps, _DOUBLING, stride=2)


def fit_segmenter(
    load: Callable[[int], Sample],
    indices: Sequence[int],
    scenes: Sequence[Pixels],
    steps: int,
    seed: int,
    after_step: Callable[[], None],
) -> SegmenterNetwork:
    """Train on whole frames, the samples at `indices`, against `scenes` and drawn patterns."""
    torch.manual_seed(seed)
    rng, camera, device = np.random.default_rng(seed), other_camera(seed), best_device()
    network = SegmenterNetwork(pretrained=True)
    for index in range(_FROZEN):
        network.backbone.layers[index] = folded(network.backbone.layers[index]).requires_grad_(False)
    network.to(device).to(memory_format=torch.channels_last)
    # The backbone learns slowly: what it knows of other things is what lets it refuse them.
    groups: list[dict[str, object]] = [
        {"params": list(network.backbone.layers[_FROZEN:].parameters()), "lr": 4e-4},
        {"params": [p for name, p in network.named_parameters() if not name.startswith("backbone")]},
    ]
    optimizer, schedule = annealed_adam(groups, 4e-3, steps)

    def face() -> Pixels:
        return real_face(SIDE, rng) if rng.random() < 0.5 else drawn_face(other_scene(scenes, rng, SIDE), rng)

    def no_mouth() -> Pixels:
        return face() if rng.random() < 0.2 else other_scene(scenes, rng, SIDE)

    def mouth() -> Sample:
        sample = load(int(rng.choice(indices)))
        framed = framed_by_skin(sample)
        if rng.random() < (0.5 if framed else 0.15):
            sample, closest = in_face(reframe(sample, rng, 0.85, SIDE, min_tissue=0), face(), rng), 0.6
        elif framed and rng.random() < 0.25:
            sample, closest = widened(sample, rng), 0.55
        else:
            closest = 0.65 if sample.refers else 0.25
        sample = reframe(sample, rng, closest, SIDE, min_tissue=0.05)
        if rng.random() < (0.5 if framed else 0.15):
            sample = in_other_skin(sample, rng)
        if rng.random() < 0.3 and (donor := load(int(rng.choice(indices)))).located:
            sample = graft(sample, donor, rng)
        if rng.random() < 0.25:
            sample = behind_a_hand(sample, rng)
        return set_in(sample, other_scene(scenes, rng, SIDE), rng) if rng.random() < 0.04 else sample

    for _ in range(steps):
        mouths = [mouth() for _ in range(_MOUTHS)]
        views = [sample.view for sample in mouths] + [no_mouth() for _ in range(_SCENES)]
        mucosa, is_mouth = network(as_batch([camera(image=view)["image"] for view in views]).to(device))
        planes = as_batch([np.dstack([sample.mask, sample.lesion]) for sample in mouths]).to(device)
        target, lesion = F.pad(F.avg_pool2d(planes / 255, 4), (0, 0, 0, 0, 0, 0, 0, _SCENES)).split(1, dim=1)
        truth = (torch.arange(len(views), device=device) < _MOUTHS).float()
        weight = (1 + 4 * lesion * target) * (0.3 + 0.7 * truth)[:, None, None, None]
        loss = F.binary_cross_entropy_with_logits(mucosa, target, weight)
        loss = loss + 0.3 * F.binary_cross_entropy_with_logits(is_mouth.flatten(), truth)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        after_step()
    round_weights(network)
    return network.cpu().eval()
