"""A branch in the form that is exported. It uses only operations that OpenCV 4.12, on the phone, can load."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mdoc.photo import Pixels
from mdoc.scoring.runtime import Floats
from mdoc_training.classifier.branch.network import FEATURES, GRID, Backbone, as_batch

RANK = 48  # principal directions of the training photos' features


class DeployedBranch(nn.Module):
    """One forward pass gives each head's term, variance and Grad-CAM++ map, the novelty and the features."""

    centre: Tensor
    weights: Tensor
    axes: Tensor
    variance_weights: Tensor
    novelty_weights: Tensor

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.backbone = Backbone(pretrained=False)
        shapes = {
            "centre": (1, FEATURES),
            "weights": (heads, FEATURES),
            "axes": (RANK, FEATURES),
            # These two weight the squared distance along each axis and, last, the total squared distance.
            "variance_weights": (heads, RANK + 1),
            "novelty_weights": (1, RANK + 1),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(*shape, 1, 1))
        self.eval()

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        maps = self.backbone(image)
        features = F.adaptive_avg_pool2d(maps, 1)
        centred = features - self.centre
        along = F.conv2d(centred, self.axes)
        squares = torch.cat([along * along, (centred * centred).sum(1, keepdim=True)], 1)
        attention = torch.cat([self._grad_cam(maps, features, head) for head in range(len(self.weights))], 1)
        return (
            F.conv2d(centred, self.weights),
            F.conv2d(squares, self.variance_weights),
            attention,
            F.conv2d(squares, self.novelty_weights),
            features,
        )

    def _grad_cam(self, maps: Tensor, features: Tensor, head: int) -> Tensor:
        """Grad-CAM++ (Chattopadhay et al. 2018) without a backward pass.

        Behind the last map come only pooling and a linear layer, so a channel's gradient is its weight over
        the number of cells, at every cell, and the sums over cells become products.
        """
        cells = GRID * GRID
        gradient = self.weights.numpy()[head : head + 1] / cells  # in numpy, so that the graph gets constants
        gain, slope, offset = (
            torch.from_numpy(constant)
            for constant in (cells * gradient.clip(0) ** 3, cells * gradient**3, 2 * gradient**2 + 1e-6)
        )
        return F.relu((maps * (gain / (features * slope + offset))).sum(1, keepdim=True))

    def run(self, image: Pixels) -> Sequence[Floats]:
        """Return the outputs for one image, as an ONNX runtime would."""
        with torch.inference_mode():
            return [output.numpy() for output in self(as_batch([image]))]
