"""The trained network as an ONNX graph in eight-bit integers.

Every scale is fixed and every sum is exact, so a turn's labels cannot depend on its batch.
"""

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from .layout import ACTIVATION_LIMIT, BEFORE_POOLING, WIDTH, WINDOWS
from .network import Cnn, DenseLayer
from .vectors import WORD_SCALE, WORD_ZERO

_SCALE = ACTIVATION_LIMIT / 255
_LARGEST_WEIGHT = 63
"""Seven bits, because processors without VNNI overflow when they multiply eight by eight."""


class _Graph:
    def __init__(self) -> None:
        self.nodes: list = []
        self.constants: list = []

    def constant(self, value: object, dtype: type) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: object) -> str:
        output = output or f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def scores(self, rows: str, weights: Tensor, bias: Tensor) -> str:
        """Activations in, floats out."""
        levels, *scales, offsets = self._quantised(weights, bias, _SCALE)
        inputs = rows, *self._units(_SCALE, 0), self.constant(levels.T, np.int8), *scales, offsets
        return self.node("QGemm", *inputs, domain="com.microsoft")

    def layer(self, rows: str, weights: Tensor, bias: Tensor, scale: float, zero: int) -> str:
        """Bytes in, activations out. A product is quicker as a convolution one row wide."""
        levels, *scales, offsets = self._quantised(weights, bias, scale)
        outputs, width = levels.shape
        line = self.node(
            "QLinearConv",
            self.node("Reshape", rows, self.constant([1, -1, width], np.int64)),
            *self._units(scale, zero),
            self.constant(levels[:, :, None], np.int8),
            *scales,
            *self._units(_SCALE, 0),
            offsets,
            domain="com.microsoft",
            channels_last=1,
        )
        return self.node("Reshape", line, self.constant([-1, outputs], np.int64))

    def _units(self, scale: float, zero: int) -> tuple[str, str]:
        return self.constant(scale, np.float32), self.constant(zero, np.uint8)

    def _quantised(
        self, weights: Tensor, bias: Tensor, scale: float
    ) -> tuple[np.ndarray, str, str, str]:
        """The weights as whole numbers, and the constants for their steps, zeros and bias."""
        steps = _steps(weights)
        return (
            (weights / steps[:, None]).round().numpy(),
            self.constant(steps.numpy(), np.float32),
            self.constant(np.zeros(len(steps)), np.int8),
            self.constant((bias / steps / scale).round().numpy(), np.int32),
        )

    def mean(self, ids: str, shares: str) -> str:
        """The mean vector of each row of word ids, in the bytes of word vectors."""
        one, zero = self._units(1, WORD_ZERO)
        values = self.node("DequantizeLinear", self.node("Gather", "vectors", ids), one, zero)
        total = self.node("ReduceSum", values, self.constant([1], np.int64), keepdims=0)
        return self.node("QuantizeLinear", self.node("Mul", total, shares), one, zero)


@torch.no_grad()
def build_graph(network: Cnn) -> bytes:
    graph = _Graph()
    hidden = graph.node("Gather", "vectors", "words")
    for depth, (layer, offsets) in enumerate(zip(network.convolutions, WINDOWS, strict=True)):
        assert isinstance(layer, DenseLayer)
        weights, bias = layer.folded()
        if depth:
            centre = offsets.index(0) * WIDTH
            weights[:, centre : centre + WIDTH] += torch.eye(WIDTH)
        if depth == len(BEFORE_POOLING):
            turns = _turn_vectors(graph, network.turn, hidden)
            summaries = graph.layer(turns, *network.summary.folded(), _SCALE, 0)
            hidden = graph.node("Concat", hidden, summaries, axis=0)
        read = graph.node("Gather", hidden, f"window{depth}")
        scale, zero = (_SCALE, 0) if depth else (WORD_SCALE, WORD_ZERO)
        hidden = graph.layer(read, weights, bias, scale, zero)
    tags = graph.scores(hidden, network.tag_weights(), network.tags.bias)
    intents = graph.scores(turns, network.intents.weight, network.intents.bias)
    graph.node("Softmax", tags, output="tags")
    graph.node("Softmax", intents, output="intents")

    def declared(kind: int, rank: int, *names: str) -> list:
        return [helper.make_tensor_value_info(name, kind, [None] * rank) for name in names]

    inputs = [
        *declared(TensorProto.UINT8, 2, "vectors"),
        *declared(TensorProto.INT64, 1, "words"),
        *declared(TensorProto.INT64, 2, *(f"window{depth}" for depth in range(len(WINDOWS)))),
        *declared(TensorProto.INT64, 2, "turn_rows", "turn_words", "context_words"),
        *declared(TensorProto.FLOAT, 2, "turn_shares", "context_shares"),
    ]
    outputs = declared(TensorProto.FLOAT, 2, "tags", "intents")
    return helper.make_model(
        helper.make_graph(graph.nodes, "tagger", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    ).SerializeToString()


def _turn_vectors(graph: _Graph, layer: DenseLayer, hidden: str) -> str:
    pooled = graph.node(
        "Concat",
        graph.node("ReduceMax", graph.node("Gather", hidden, "turn_rows"), axes=[1], keepdims=0),
        graph.mean("turn_words", "turn_shares"),
        graph.mean("context_words", "context_shares"),
        axis=1,
    )
    # The two means are in the units of word vectors, which the weights and bias make up for.
    weights, bias = layer.folded()
    weights[:, WIDTH:] *= WORD_SCALE / _SCALE
    steps = _steps(weights)[:, None]
    weights = (weights / steps).round() * steps
    bias -= weights[:, WIDTH:].sum(1) * WORD_ZERO * _SCALE
    return graph.layer(pooled, weights, bias, _SCALE, 0)


def _steps(weights: Tensor) -> Tensor:
    return weights.abs().amax(1).clamp(min=1e-4) / _LARGEST_WEIGHT
