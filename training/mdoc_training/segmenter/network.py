"""The network that outlines the mucosa, and says whether a picture shows a mouth."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import Conv2dNormActivation

from mdoc_training.classifier.branch.network import Backbone

_TAPS = {3: 24, 6: 40, 12: 112, 14: 160}  # the layers at strides 4, 8, 16 and 32, with their channels
_WIDTH = 32
_DOUBLING = torch.eye(_WIDTH)[..., None, None].repeat(1, 1, 2, 2)


class SegmenterNetwork(nn.Module):
    """A feature pyramid on MobileNetV3-Large. It gives log-odds of mucosa, at 1/4 scale, and of a mouth."""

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
    """Double a map's size. Export uses a convolution, since OpenCV 4 and 5 load different forms of Resize."""
    if not torch.onnx.is_in_onnx_export():
        return F.interpolate(maps, scale_factor=2.0)
    return F.conv_transpose2d(maps, _DOUBLING, stride=2)
