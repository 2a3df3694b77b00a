"""The ONNX graphs that run stored weights on a processor. `modules.py` has the same in torch."""

import numpy as np
from numpy.typing import NDArray

from ..graphs import DATA_TYPES, GraphBuilder
from ..heads import MAX_DISTANCE
from .weights import Stored, layer_count

HEAD_WIDTH = 32
EPSILON, ROLE_EPSILON = 1e-12, 1e-5
_BLOCK = 128
_FLOAT = DATA_TYPES["float32"]


def body_graph(stored: Stored, bits: int) -> bytes:
    graph = _TransformerGraph(stored, bits)
    graph.inputs("float32", 3, "vectors")
    graph.inputs("int64", 2, "cases", "segments", "mask")
    node, length = graph.node, graph.node("Shape", "vectors", start=1, end=2)
    summed = node("Add", "vectors", node("Slice", stored["positions.weight"], [0], length))
    for name in ("cases", "segments"):
        summed = node("Add", summed, graph.embedding(name))
    return graph.model(3, graph.transformer(summed, EPSILON))


def role_finder_graph(stored: Stored, bits: int) -> bytes:
    graph = _TransformerGraph(stored, bits)
    graph.inputs("float32", 3, "states")
    graph.inputs("int64", 2, "mask", "distances", "roles")
    graph.inputs("int64", 1, "frames")
    node, linear = graph.node, graph.linear
    mask = node("Cast", "mask", to=_FLOAT)
    inside = node("Mul", node("Cast", node("Equal", "distances", 0), to=_FLOAT), mask)
    inside = node("Unsqueeze", inside, [2])
    total = node("ReduceSum", node("Mul", "states", inside), [1])
    target = linear("target", node("Div", total, node("ReduceSum", inside, [1])))
    target = node("Add", target, node("Unsqueeze", graph.embedding("frames"), [1]))
    distances = node("Gather", stored["distances.weight"], node("Add", "distances", MAX_DISTANCE))
    words = node("Add", node("Add", linear("words", "states"), distances), target)
    words = graph.transformer(words, ROLE_EPSILON)
    named = graph.embedding("roles")
    both = node("Concat", named, node("Expand", target, node("Shape", named)), axis=-1)
    asked = node(
        "Add", named, linear("asked.2", node("com.microsoft.Gelu", linear("asked.0", both)))
    )
    edges = node(
        "Transpose", node("Reshape", linear("edges", words), [0, 0, 2, -1]), perm=[0, 2, 3, 1]
    )
    logits = node("Div", node("MatMul", node("Unsqueeze", asked, [1]), edges), 4.0)
    return graph.model(4, node("Add", logits, graph.padding()))


class _TransformerGraph(GraphBuilder):
    def __init__(self, stored: Stored, bits: int) -> None:
        super().__init__()
        self._stored, self._bits = stored, bits

    def embedding(self, name: str) -> str:
        return self.node("Gather", self._stored[f"{name}.weight"], name)

    def linear(self, name: str, states: str) -> str:
        weight, scales, bias = (
            self._stored[f"{name}.{part}"] for part in ("weight", "weight.scale", "bias")
        )
        if self._bits < 8:
            # The faster kernel. It has one scale for all activations of a batch, and with eight
            # bits its sums would overflow on processors that lack VNNI.
            inputs = states, weight.T, scales[:, 0], "", bias
            return self.node("com.microsoft.DynamicQuantizeMatMul", *inputs)
        # Activations are quantised row by row, so a turn's labels do not depend on its batch.
        outputs, width = weight.shape
        blocks = (weight.view(np.uint8) ^ 128).reshape(outputs, -1, _BLOCK)
        shape = {"K": width, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        scales = np.repeat(scales, width // _BLOCK)
        product = self.node("com.microsoft.MatMulNBits", states, blocks, scales, **shape)
        return self.node("Add", product, bias)

    def padding(self) -> str:
        """To add to logits whose last of four axes is that of the mask."""
        absent = self.node("Sub", self.node("Cast", "mask", to=_FLOAT), 1.0)
        return self.node("Unsqueeze", self.node("Mul", absent, 1e4), [1, 2])

    def transformer(self, vectors: str, epsilon: float) -> str:
        """The norm and the layers that follow an embedding. `epsilon` is that of the norm."""
        node, padding = self.node, self.padding()
        states = node("LayerNormalization", vectors, *self._norm("norm"), epsilon=epsilon)
        for number in range(layer_count(self._stored)):
            layer = f"layers.{number}"
            mixed = self.linear(f"{layer}.mix", self._attention(layer, states, padding))
            inputs = node("Add", states, mixed), *self._norm(f"{layer}.first_norm")
            states = node("LayerNormalization", *inputs, epsilon=EPSILON)
            wide = node("com.microsoft.Gelu", self.linear(f"{layer}.widen", states))
            change, norm = self.linear(f"{layer}.narrow", wide), self._norm(f"{layer}.second_norm")
            states = node(
                "com.microsoft.SkipLayerNormalization", states, change, *norm, epsilon=EPSILON
            )
        return states

    def _attention(self, layer: str, states: str, padding: str) -> str:
        node = self.node
        query, key, value = (
            node("Reshape", self.linear(f"{layer}.{part}", states), [0, 0, -1, HEAD_WIDTH])
            for part in ("query", "key", "value")
        )
        # Both sides take the root of the scale, so that the product rounds as torch's does.
        root = np.sqrt(1 / np.sqrt(np.full(HEAD_WIDTH, HEAD_WIDTH, np.float32)))
        query = node("Transpose", node("Mul", query, root), perm=[0, 2, 1, 3])
        key = node("Transpose", node("Mul", key, root), perm=[0, 2, 3, 1])
        shares = node("Softmax", node("Add", node("MatMul", query, key), padding))
        mixed = node("MatMul", shares, node("Transpose", value, perm=[0, 2, 1, 3]))
        return node("Reshape", node("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, -1])

    def _norm(self, name: str) -> tuple[NDArray, NDArray]:
        return self._stored[f"{name}.weight"], self._stored[f"{name}.bias"]
