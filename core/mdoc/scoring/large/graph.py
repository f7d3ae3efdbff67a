"""The vision tower of SigLIP (Zhai et al. 2023) as an ONNX graph, built from its weights without torch.

Both runtimes get the same 8-bit weights. onnxruntime multiplies in 8 bits too, which is nearly three times
as fast; OpenCV multiplies in floats. Two things keep the rounding small, so that they agree: the tokens are
rotated (as in QuaRot, Ashkboos et al. 2024), and where they cannot be, each is scaled by itself.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from mdoc.scoring.crop import SIDE
from mdoc.scoring.large.head import GRID, OUTPUTS, WIDTH
from mdoc.scoring.runtime import Floats, Runtime

Layer = tuple[Floats, Floats]  # a linear layer: inputs x outputs, and its bias

_LAYERS = 12
_HEADS = 12
_TOKENS = GRID * GRID
_PATCH = SIDE // GRID


def build_tower(weights: Mapping[str, Floats], runtime: Runtime) -> bytes:
    """`weights` are named as on the model hub, less their prefix `vision_model.`."""
    graph, rotation = _Graph(in_8_bits=runtime == "onnxruntime"), _rotation()

    def layer(name: str) -> Layer:
        return weights[f"{name}.weight"].T, weights[f"{name}.bias"]

    def after_norm(norm: str, linear: Layer) -> Layer:
        """The layer, for rotated tokens whose norm has no gain or shift of its own."""
        (gain, shift), (matrix, bias) = layer(norm), linear
        return rotation.T @ (gain[:, None] * matrix), bias + shift @ matrix

    def rotating(linear: Layer) -> Layer:
        return linear[0] @ rotation, linear[1] @ rotation

    def with_mlp(tokens: str, norm: str, mlp: str) -> str:
        hidden = graph.linear(graph.norm(tokens), after_norm(norm, layer(f"{mlp}.fc1")))
        added = graph.linear(graph.add("Gelu", hidden), rotating(layer(f"{mlp}.fc2")), by_token=True)
        return graph.add("Add", tokens, added)

    given = weights["embeddings.patch_embedding.weight"].reshape(WIDTH, -1).T
    matrix, bias = rotating((given / 127.5, weights["embeddings.patch_embedding.bias"] - given.sum(axis=0)))
    kernels = matrix.T.reshape(WIDTH, 3, _PATCH, _PATCH)  # they now take 0..255, in place of -1..1
    patches = graph.add("Conv", "image", kernels, bias, strides=[_PATCH] * 2, kernel_shape=[_PATCH] * 2)
    tokens = graph.add("Transpose", graph.reshape(patches, WIDTH, _TOKENS), perm=[0, 2, 1])
    tokens = graph.add("Add", tokens, weights["embeddings.position_embedding.weight"][None] @ rotation)
    for block in (f"encoder.layers.{number}" for number in range(_LAYERS)):
        normed = graph.norm(tokens)
        query, key, value = (
            after_norm(f"{block}.layer_norm1", layer(f"{block}.self_attn.{part}_proj")) for part in "qkv"
        )
        mixed = graph.attention(*(graph.linear(normed, part) for part in (_scaled(query), key, value)))
        added = graph.linear(mixed, rotating(layer(f"{block}.self_attn.out_proj")), by_token=True)
        tokens = with_mlp(graph.add("Add", tokens, added), f"{block}.layer_norm2", f"{block}.mlp")

    # The tower's own pooling: one learned token attends to all the others.
    normed = graph.norm(tokens)
    matrices, biases = (np.split(weights[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
    query, key, value = ((matrix.T, bias) for matrix, bias in zip(matrices, biases, strict=True))
    matrix, bias = _scaled(query)
    mixed = graph.attention(
        graph.constant(weights["head.probe"] @ matrix + bias),
        *(graph.linear(normed, after_norm("post_layernorm", part)) for part in (key, value)),
    )
    pooled = graph.linear(mixed, rotating(layer("head.attention.out_proj")))
    pooled = graph.add("MatMul", with_mlp(pooled, "head.layernorm", "head.mlp"), rotation.T)
    unrotated = after_norm("post_layernorm", (np.eye(WIDTH, dtype=np.float32), np.zeros(WIDTH, np.float32)))
    return graph.finished(pooled, graph.linear(normed, unrotated))


def _rotation() -> Floats:
    """A random rotation that leaves the vector of ones where it is, so a layer norm does not notice it.

    A few of a token's channels are far larger than the rest. Rotated, all are alike, and 8 bits do for them.
    """
    random = np.random.default_rng(0)
    first, second = (
        np.linalg.qr(np.column_stack([np.ones(WIDTH), random.standard_normal((WIDTH, WIDTH - 1))])).Q
        for _ in range(2)
    )
    return np.asarray(first @ second.T, np.float32)


def _scaled(query: Layer) -> Layer:
    """The query layer, with attention's division by the root of a head's width folded in."""
    scale = (WIDTH // _HEADS) ** -0.5
    return query[0] * scale, query[1] * scale


class _Graph:
    """An ONNX graph as it is being written. Each method adds nodes, and returns the name of their result."""

    def __init__(self, in_8_bits: bool) -> None:
        self._in_8_bits = in_8_bits
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [f"node{len(self._nodes)}"], **attributes))
        return str(self._nodes[-1].output[0])

    def reshape(self, tensor: str, *shape: int) -> str:
        return self.add("Reshape", tensor, np.array([1, *shape], np.int64))

    def norm(self, tokens: str) -> str:
        plain = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
        return self.add("LayerNormalization", tokens, *plain, axis=-1, epsilon=1e-6)

    def attention(self, query: str, key: str, value: str) -> str:
        def by_head(tokens: str, *order: int) -> str:
            return self.add("Transpose", self.reshape(tokens, -1, _HEADS, WIDTH // _HEADS), perm=order)

        scores = self.add("MatMul", by_head(query, 0, 2, 1, 3), by_head(key, 0, 2, 3, 1))
        mixed = self.add("MatMul", self.add("Softmax", scores, axis=-1), by_head(value, 0, 2, 1, 3))
        return self.reshape(self.add("Transpose", mixed, perm=[0, 2, 1, 3]), -1, WIDTH)

    def linear(self, tokens: str, layer: Layer, by_token: bool = False) -> str:
        """`by_token` is for inputs in which a few tokens are far larger than the rest."""
        matrix, bias = layer
        steps = np.abs(matrix).max(axis=0) / 127
        levels = np.round(matrix / steps).astype(np.int8)
        if not self._in_8_bits:
            product = self.add("MatMul", tokens, self.add("DequantizeLinear", levels, steps, axis=1))
        elif by_token:
            length = self.add("ReduceMax", self.add("Abs", tokens), np.array([-1], np.int64))
            product = self._product_in_8_bits(self.add("Div", tokens, length), levels, steps)
            product = self.add("Mul", product, length)
        else:
            product = self._product_in_8_bits(tokens, levels, steps)
        return self.add("Add", product, bias)

    def _product_in_8_bits(self, tokens: str, levels: NDArray[np.int8], steps: Floats) -> str:
        rounded = self.add("DynamicQuantizeLinear", tokens)
        step, zero = f"{rounded}.step", f"{rounded}.zero"
        self._nodes[-1].output.extend([step, zero])
        product = self.add("Cast", self.add("MatMulInteger", rounded, levels, zero), to=TensorProto.FLOAT)
        return self.add("Mul", product, self.add("Mul", step, steps))

    def finished(self, *results: str) -> bytes:
        outputs = []
        for result, name, rows in zip(results, OUTPUTS, (1, _TOKENS), strict=True):
            self._nodes.append(helper.make_node("Identity", [result], [name]))
            outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, rows, WIDTH]))
        image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
        graph = helper.make_graph(self._nodes, "tower", [image], outputs, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        return bytes(model.SerializeToString())
