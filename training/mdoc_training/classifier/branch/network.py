"""One branch: torchvision's MobileNetV3-Small, average pooling and a linear layer."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models import mobilenet_v3_large, mobilenet_v3_small

from mdoc.errors import MdocError
from mdoc.photo import Pixels

WEIGHTS = "timm/mobilenetv3_small_100.lamb_in1k"
_LARGE_WEIGHTS = "timm/mobilenetv3_large_100.ra_in1k"
FEATURES = 576
GRID = 7
MEAN, SPREAD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]  # ImageNet's


def best_device() -> torch.device:
    """Return the GPU (CUDA or MPS) if there is one, and otherwise the processor."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def as_batch(images: Sequence[Pixels]) -> Tensor:
    """Stack images into an N x 3 x H x W tensor of 0 to 255, in channels-last memory order."""
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).float()


class Backbone(nn.Module):
    """MobileNetV3 without its classifier: it turns RGB of 0 to 255 into the last feature map."""

    mean: Tensor
    gain: Tensor

    def __init__(self, pretrained: bool, large: bool = False) -> None:
        super().__init__()
        build, weights = (mobilenet_v3_large, _LARGE_WEIGHTS) if large else (mobilenet_v3_small, WEIGHTS)
        self.layers: nn.Sequential = build(norm_layer=partial(nn.BatchNorm2d, eps=1e-5)).features
        self.register_buffer("mean", 255 * torch.tensor(MEAN).view(1, 3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(SPREAD).view(1, 3, 1, 1)))
        if pretrained:
            tensors = zip(self.layers.state_dict(), _imagenet_tensors(weights), strict=True)
            self.layers.load_state_dict(dict(tensors))

    def normalise(self, image: Tensor) -> Tensor:
        return (image - self.mean) * self.gain

    def forward(self, image: Tensor) -> Tensor:
        maps: Tensor = self.layers(self.normalise(image))
        return maps


class Branch(nn.Module):
    """A backbone and a linear layer, which gives the log-odds of referral from its pooled features."""

    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        self.backbone = Backbone(pretrained)
        self.linear = nn.Linear(FEATURES, 1)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)


def fold_batch_norms(module: nn.Module) -> None:
    """Merge each batch norm into its convolution, in place. The module is then faster, and cannot train."""
    for block in list(module.eval().modules()):
        if isinstance(block, nn.Sequential) and len(block) > 1 and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var]


def round_weights(module: nn.Module) -> None:
    """Round the convolutions' weights to half precision, which makes a zipped bundle 40% smaller."""
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.half().float()


def hub_file(model: str, name: str, revision: str | None = None) -> Path:
    """Return the path of a pretrained model's file. It is downloaded from huggingface.co only once."""
    path = try_to_load_from_cache(model, name, revision=revision)
    if not isinstance(path, str):
        try:
            path = hf_hub_download(model, name, revision=revision)
        except OSError as error:
            raise MdocError(f"{model} could not be fetched from huggingface.co: go online once") from error
    return Path(path)


def fetch_weights(model: str) -> dict[str, Tensor]:
    return load_file(hub_file(model, "model.safetensors"))


@cache
def _imagenet_tensors(weights: str) -> list[Tensor]:
    """Return timm's weights in the order of torchvision's layers, which are the same but for their names."""
    tensors = fetch_weights(weights)
    stem = ["conv_stem", "bn1"]
    first = ["conv_dw", "bn1", "se.conv_reduce", "se.conv_expand", "conv_pw", "bn2"]
    inverted = ["conv_pw", "bn1", "conv_dw", "bn2", "se.conv_reduce", "se.conv_expand", "conv_pwl", "bn3"]
    blocks = sorted({name[:11] for name in tensors if name.startswith("blocks.")})
    layers = [*stem, *(blocks[0] + layer for layer in first)]
    layers += [block + layer for block in blocks[1:-1] for layer in inverted]
    layers += [blocks[-1] + "conv", blocks[-1] + "bn1"]
    parts = ("weight", "bias", "running_mean", "running_var", "num_batches_tracked")
    return [tensors[name] for layer in layers for part in parts if (name := f"{layer}.{part}") in tensors]
