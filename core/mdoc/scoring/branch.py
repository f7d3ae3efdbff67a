"""One light's network, as it runs in a bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdoc.errors import MdocError
from mdoc.photo import Pixels
from mdoc.scoring.bundle import BranchSpec, Bundle
from mdoc.scoring.crop import SIDE
from mdoc.scoring.decision import Head, Light
from mdoc.scoring.runtime import Floats, Graph, Runtime, load_graph

OUTPUTS = ("term", "variance", "attention", "novelty", "features")  # format 1 has no features


@dataclass(frozen=True)
class BranchEvidence:
    """What one photo adds to one head."""

    term: float  # in log-odds, against the average training photo
    variance: float  # of that term
    attention: Floats  # Grad-CAM++ on the 7 x 7 grid, not yet scaled
    familiar: bool  # whether the photo resembles those that the model learned from
    features: Floats  # pooled, for a clinic's correction


def known_input() -> Pixels:
    """A tissue-coloured test card, made with integers so that it is the same on every machine."""
    y, x = np.ogrid[:SIDE, :SIDE]
    return np.asarray((x * x + 3 * y * y)[..., None] // [97, 131, 173] % 48 + [170, 90, 90], np.uint8)


def flattened(outputs: Sequence[Floats]) -> Floats:
    """A graph's outputs as one vector, in the form in which a bundle stores its known answer."""
    return np.concatenate([output.ravel() for output in outputs[:4]])


def load_branch(bundle: Bundle, light: Light, runtime: Runtime) -> Graph:
    """Load one light's graph. Refuse it unless it gives the bundle's known answer for the test card."""
    try:
        outputs = OUTPUTS if bundle.manifest.format > 1 else OUTPUTS[:4]
        graph = load_graph(bundle.graphs[f"{light}.onnx"], outputs, runtime)
        answer = flattened(graph(known_input()))
        right = np.allclose(answer, bundle.manifest.branches[light].known_answer, rtol=1e-2, atol=1e-2)
    except Exception as error:  # the runtimes' errors share no narrower class
        raise MdocError(f"{bundle.source}: {runtime} cannot run it: export it again") from error
    if not right:
        raise MdocError(f"{bundle.source}: it fails its known answer on {runtime}: export it again")
    return graph


def run_branch(graph: Graph, spec: BranchSpec, image: Pixels) -> Mapping[Head, BranchEvidence]:
    """Return what one crop adds to each head that this light feeds."""
    term, variance, attention, novelty, *features = graph(image)
    familiar = novelty.item() <= spec.novelty_limit
    return {
        head: BranchEvidence(
            term.item(index), variance.item(index), attention[0, index], familiar, np.ravel(features)
        )
        for index, head in enumerate(spec.heads)
    }
