"""From torch to ONNX, checked on both runtimes against what does not depend on our arithmetic."""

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
    """By the TorchScript exporter: OpenCV misreads the newer one's graphs without a word.

    Batch norms are left for the runtimes to fold, so the kernels keep their short mantissas and zip well.
    """
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of that exporter's age, and of constants in the trace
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
    """The classifier as anyone would write it, for pytorch-grad-cam to differentiate."""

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
    runtimes: Sequence[Runtime] = get_args(Runtime),
) -> None:
    plain = _Reference(deployed)
    graphs = {runtime: load_graph(onnx, branch.OUTPUTS, runtime) for runtime in runtimes}
    with GradCAMPlusPlus(plain, [deployed.backbone.layers[-1]]) as oracle:
        for image in images:
            _, variance, _, novelty, _ = deployed.run(image)
            maps = [
                oracle(as_batch([image]), [ClassifierOutputTarget(h)])[0]
                for h in range(len(deployed.weights))
            ]
            terms = oracle.outputs.detach().numpy()[0]
            for runtime, graph in graphs.items():
                outputs = graph(image)
                _require(runtime, "score", outputs[0].ravel() - terms, _TERM_TOLERANCE)
                _require(
                    runtime,
                    "attention map",
                    np.array([_scaled(m) for m in outputs[2][0]]) - maps,
                    MAP_TOLERANCE,
                )
                _require(runtime, "variance", (outputs[1] - variance) / (variance + 0.01), 1e-2)
                _require(runtime, "novelty", (outputs[3] - novelty) / (novelty + 0.01), 1e-2)


def verify_large_head(head: LargeHead, gain: float, images: Sequence[Pixels]) -> None:
    """Against the hub's own model in torch. The runtimes' weights have 8 bits, so they cannot be as close."""
    fetch_tower()
    shares = patch_shares(WHOLE)
    expected = np.array([head.term(torch_tower(image), shares) for image in images])
    for runtime in get_args(Runtime):
        terms = np.array([head.term(load_tower(runtime)(image), shares) for image in images])
        _require(runtime, "large model's term", gain * (terms - expected), LARGE_TERM_TOLERANCE)


def verified_segmenter(network: SegmenterNetwork, images: Sequence[Pixels]) -> bytes:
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
    """As pytorch-grad-cam presents a map: stretched to 0..1 before and after it is enlarged."""

    def stretched(values: np.ndarray) -> np.ndarray:
        return np.asarray((values - values.min()) / (np.ptp(values) + 1e-7))

    return stretched(cv2.resize(stretched(grid), (SIDE, SIDE)))


def _require(runtime: str, what: str, difference: np.ndarray, tolerance: float) -> None:
    if not (worst := np.abs(difference).max()) <= tolerance:
        raise MdocError(
            f"on {runtime} the {what} is off by {worst:.2g}, over the {tolerance:g} allowed, so nothing was "
            "written: install the versions in constraints.txt"
        )
