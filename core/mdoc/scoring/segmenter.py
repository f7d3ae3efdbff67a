"""The automatic outline of the mucosa in a white-light photo."""

import gzip
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from mdoc.errors import MdocError
from mdoc.photo import Photo, Pixels
from mdoc.scoring.crop import FRAME_SIDE, resize
from mdoc.scoring.runtime import DEFAULT_RUNTIME, Graph, Runtime, load_graph

SIDE = 192
OUTPUTS = ("mucosa", "mouth")
SHIPPED = Path(__file__).parents[1] / "models" / "mucosa.onnx.gz"

_MUCOSA = -0.3  # log-odds: below 0, since a stray tooth costs less than a lost lesion
_SURELY_MUCOSA = 1.5  # log-odds: an island that never reaches this is mostly skin, and flickers with noise
_SURELY_A_MOUTH = 3  # log-odds: there are more kinds of other scene than training can show
_SPECK = 0.01  # of the frame
_HOLE = np.ones((5, 5), np.uint8)  # as large as a speck, on the network's own grid


@dataclass(frozen=True)
class Outline:
    mask: Pixels  # SIDE x SIDE over the whole frame, 255 on mucosa; may be empty
    certainty: Pixels  # the same as a probability, in 0..255
    mouth: bool  # whether the picture shows one at all


class Segmenter:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @classmethod
    def load(cls, onnx: bytes | None = None, runtime: Runtime = DEFAULT_RUNTIME) -> Self:
        """Load a graph from `mdoc segmenter` or, without one, the segmenter that ships with mDOC."""
        onnx = onnx or gzip.decompress(SHIPPED.read_bytes())
        try:
            segmenter = cls(load_graph(onnx, OUTPUTS, runtime))
            segmenter.outline(Photo(np.zeros((SIDE, SIDE, 3), np.uint8)))
        except Exception as error:  # the runtimes' errors share no narrower class
            raise MdocError(
                f"{runtime} cannot run the segmenter: make it again with mdoc segmenter"
            ) from error
        return segmenter

    def outline(self, photo: Photo) -> Outline:
        mucosa, mouth = self._graph(resize(photo.pixels(FRAME_SIDE), SIDE, SIDE))
        odds = cv2.resize(mucosa[0, 0], (SIDE, SIDE))
        # Specks would stretch the crop's box; a small hole is more likely a white lesion than a tooth.
        mask = _without_specks((odds > _MUCOSA).astype(np.uint8), odds > _SURELY_MUCOSA)
        mask = 1 - _without_specks(1 - mask, mask == 0)
        chances = (127.5 * (1 + np.tanh(mucosa[0, 0] / 2))).astype(np.uint8)
        certainty = resize(cast(Pixels, cv2.morphologyEx(chances, cv2.MORPH_CLOSE, _HOLE)), SIDE, SIDE)
        return Outline(mask * np.uint8(255), certainty, mouth.item() > _SURELY_A_MOUTH)


def _without_specks(mask: Pixels, sure: NDArray[np.bool_]) -> Pixels:
    """Keep the mask's connected pieces that are large enough and have at least one `sure` pixel."""
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    labels = np.asarray(pieces, np.intp)
    kept = (stats[:, cv2.CC_STAT_AREA] >= _SPECK * mask.size) & (
        np.bincount(labels[sure], minlength=count) > 0
    )
    return kept.astype(np.uint8).take(labels)
