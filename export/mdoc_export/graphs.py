"""Exporting torch networks to ONNX, and checking them on both runtimes against independent references."""

import io
import warnings
from collections.abc import Sequence
from typing import get_args

import cv2
import numpy as np
import torch
from pytorch_grad_cam import GradCAMPlusPlus
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from scipy.special import expit
from torch import Tensor, nn

from mdoc.errors import MdocError
from mdoc.photo import Pixels
from mdoc.scoring import branch, segmenter
from mdoc.scoring.crop import SIDE
from mdoc.scoring.large.head import LargeHead, patch_shares
from mdoc.scoring.large.model import load_tower
from mdoc.scoring.mask import WHOLE
from mdoc.scoring.runtime import Floats, Runtime, load_graph
from mdoc_training.classifier.branch.deployed import DeployedBranch
from mdoc_training.classifier.branch.network import as_batch
from mdoc_training.classifier.large.siglip import fetch_tower, torch_tower
from mdoc_training.segmenter.network import SegmenterNetwork

SCORE_TOLERANCE = 1e-3
MAP_TOLERANCE = 1e-2
LARGE_TERM_TOLERANCE = 0.5  # in log-odds
# A score moves by at most a quarter of its log-odds, and those are the sum of two branches' terms.
_TERM_TOLERANCE = 2 * SCORE_TOLERANCE


def to_onnx(module: nn.Module, side: int, outputs: Sequence[str]) -> bytes:
    """Export with the TorchScript exporter, since OpenCV silently misreads the newer one's graphs.

    Batch norms are left for the runtimes to fold, so the rounded weights stay rounded and compress well.
    """
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # that it is deprecated, and that it traces constants
        torch.onnx.export(
            module.eval(),
            (torch.zeros(1, 3, side, side),),
            file,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=list(outputs),
            opset_version=13,
            dynamo=False,
            do_constant_folding=False,
        )
    return file.getvalue()


class _Reference(nn.Module):
    """The classifier in its ordinary form, for pytorch-grad-cam to differentiate."""

    def __init__(self, deployed: DeployedBranch) -> None:
        super().__init__()
        self.deployed = deployed

    def forward(self, image: Tensor) -> Tensor:
        features = self.deployed.backbone(image).mean((2, 3)) - self.deployed.centre.flatten()
        return nn.functional.linear(features, self.deployed.weights.flatten(1))


def verify_branch(
    deployed: DeployedBranch,
    onnx: bytes,
    images: Sequence[Pixels],
) -> None:
    """Raise MdocError unless the graph matches torch and pytorch-grad-cam on these images."""
    reference = _Reference(deployed)
    graphs = {runtime: load_graph(onnx, branch.OUTPUTS, runtime) for runtime in get_args(Runtime)}
    with GradCAMPlusPlus(reference, [deployed.backbone.layers[-1]]) as oracle:
        for image in images:
            _, true_variance, _, true_novelty, _ = deployed.run(image)
            true_maps = [
                oracle(as_batch([image]), [ClassifierOutputTarget(h)])[0]
                for h in range(len(deployed.weights))
            ]
            true_terms = oracle.outputs.detach().numpy()[0]
            for runtime, graph in graphs.items():
                terms, variance, attention, novelty, _ = graph(image)
                maps = np.array([_scaled(grid) for grid in attention[0]])
                _require(runtime, "score", terms.ravel() - true_terms, _TERM_TOLERANCE)
                _require(runtime, "attention map", maps - true_maps, MAP_TOLERANCE)
                _require(runtime, "variance", (variance - true_variance) / (true_variance + 0.01), 1e-2)
                _require(runtime, "novelty", (novelty - true_novelty) / (true_novelty + 0.01), 1e-2)


def verify_large_head(head: LargeHead, gain: float, images: Sequence[Pixels]) -> None:
    """Raise MdocError unless the head's term on our 8-bit tower is close to that on the hub's own model."""
    fetch_tower()
    shares = patch_shares(WHOLE)
    expected = np.array([head.term(torch_tower(image), shares) for image in images])
    for runtime in get_args(Runtime):
        terms = np.array([head.term(load_tower(runtime)(image), shares) for image in images])
        _require(runtime, "large model's term", gain * (terms - expected), LARGE_TERM_TOLERANCE)


def verified_segmenter(network: SegmenterNetwork, images: Sequence[Pixels]) -> bytes:
    """Export the segmenter, and raise MdocError unless both runtimes match torch on these images."""
    onnx = to_onnx(network, segmenter.SIDE, segmenter.OUTPUTS)
    for runtime in get_args(Runtime):
        graph = load_graph(onnx, segmenter.OUTPUTS, runtime)
        for image in images:
            with torch.inference_mode():
                expected = network(as_batch([image]))
            for output, truth in zip(graph(image), expected, strict=True):
                _require(runtime, "outline", expit(output) - expit(truth.numpy()), MAP_TOLERANCE)
    return onnx


def _scaled(grid: Floats) -> np.ndarray:
    """Present a map as pytorch-grad-cam does: stretched to 0..1 before and after it is enlarged."""

    def stretched(values: np.ndarray) -> np.ndarray:
        return np.asarray((values - values.min()) / (np.ptp(values) + 1e-7))

    return stretched(cv2.resize(stretched(grid), (SIDE, SIDE)))


def _require(runtime: str, what: str, difference: np.ndarray, tolerance: float) -> None:
    if not (worst := np.abs(difference).max()) <= tolerance:
        raise MdocError(
            f"on {runtime} the {what} is off by {worst:.2g}, over the {tolerance:g} allowed, so nothing was "
            "written: install the versions in constraints.txt"
        )
