"""The model that `mdoc train --from` builds on."""

from dataclasses import dataclass

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor

from mdoc.scoring.bundle import Bundle, large_head_name, read_arrays
from mdoc.scoring.decision import Light
from mdoc.scoring.large.head import LargeHead


@dataclass(frozen=True)
class ParentModel:
    """Reads trainable weights back out of a bundle."""

    bundle: Bundle

    def branch_state(self, light: Light) -> dict[str, Tensor] | None:
        """Return the parent's branch for this light as a Branch's state_dict, or None if it has none."""
        manifest = self.bundle.manifest
        if light not in manifest.heads:
            return None
        graph = onnx.load_from_string(self.bundle.graphs[f"{light}.onnx"]).graph
        tensors = {tensor.name: torch.tensor(to_array(tensor)) for tensor in graph.initializer}
        # The exporter keeps one of several equal tensors, and names the others by Identity nodes.
        tensors |= {
            node.output[0]: tensors[node.input[0]]
            for node in graph.node
            if node.op_type == "Identity" and node.input[0] in tensors
        }
        spec = manifest.heads[light]
        weights = tensors["weights"][manifest.branches[light].heads.index(light)].flatten()
        bias = spec.bias - weights @ tensors["centre"].flatten()
        if light in spec.corrections:
            weights = weights + torch.tensor(spec.corrections[light])
        backbone = {name: tensor for name, tensor in tensors.items() if name.startswith("backbone.")}
        return backbone | {"linear.weight": weights[None], "linear.bias": bias[None]}

    def large_head(self, light: Light) -> LargeHead | None:
        data = self.bundle.graphs.get(large_head_name(light))
        return LargeHead(**read_arrays(data)) if data else None
