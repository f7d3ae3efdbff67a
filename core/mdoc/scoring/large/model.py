"""The frozen tower with a bundle's heads on it. A process loads the tower once, for all of its scorers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from mdoc.errors import MdocError
from mdoc.photo import Pixels
from mdoc.scoring.branch import known_input
from mdoc.scoring.bundle import Bundle, large_head_name, read_arrays
from mdoc.scoring.crop import Crop
from mdoc.scoring.decision import Light
from mdoc.scoring.large import weights
from mdoc.scoring.large.head import OUTPUTS, Embedding, LargeHead, patch_shares
from mdoc.scoring.runtime import Runtime, load_graph
from mdoc.scoring.scan import LargeEvidence

Tower = Callable[[Pixels], Embedding]

# The first features that the hub's model gives in torch for the test card.
KNOWN_ANSWER = (0.01, 0.05, 0.19, -0.18, -0.02, -0.27, 0.37, 0.0, 0.42, -0.15, -0.01, 0.28)
_TOLERANCE = 0.1


@dataclass(frozen=True)
class LargeModel:
    """SigLIP's vision transformer (the tower), and a head on it for each light."""

    tower: Tower
    heads: Mapping[Light, LargeHead]

    @classmethod
    def load(cls, bundle: Bundle, runtime: Runtime) -> Self | None:
        """None if the bundle has no head for the tower, or the tower's weights have not been fetched."""
        spec = bundle.manifest.large
        if spec is None or not weights.is_fetched():
            return None
        if spec.weights_sha256 != weights.SHA256:
            raise MdocError(f"{bundle.source}: it needs {spec.weights}, which this mDOC lacks: update mDOC")
        heads = {
            light: LargeHead(**read_arrays(bundle.graphs[large_head_name(light)]))
            for light in bundle.manifest.branches
        }
        return cls(load_tower(runtime), heads)

    def run(self, light: Light, crop: Crop) -> LargeEvidence:
        """Return what one crop adds. The tower sees it unmasked, since it recognises teeth and skin."""
        embedding = self.tower(crop.view)
        return LargeEvidence(self.heads[light].term(embedding, patch_shares(crop.mask)), embedding.whole)


@cache
def load_tower(runtime: Runtime, on_all_cores: bool = True) -> Tower:
    """Load the vision tower. Refuse it unless it gives its known answer for the test card."""
    graph = load_graph(weights.read_tower(runtime), OUTPUTS, runtime, on_all_cores)

    def tower(view: Pixels) -> Embedding:
        whole, patches = graph(view)
        return Embedding(whole.ravel(), patches[0])

    if not np.allclose(tower(known_input()).whole[: len(KNOWN_ANSWER)], KNOWN_ANSWER, atol=_TOLERANCE):
        raise MdocError(
            f"the large model fails its known answer on {runtime}: install the versions in constraints.txt"
        )
    return tower
