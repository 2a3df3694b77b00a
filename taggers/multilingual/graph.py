"""The encoder's weights as they are stored, and the ONNX graph that runs them.

One stored form serves ONNX Runtime for labelling and torch for further training, so a tuned
encoder needs no export.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from ..heads import WIDTH

Stored = dict[str, NDArray]
"""A layer's matrix is int8, with its rows' scales under `NAME.scale`; the rest is float16."""
_HEADS = 12
_BLOCK = 128


def quantise(weights: Mapping[str, NDArray]) -> Stored:
    stored = {}
    for name, weight in weights.items():
        if name.startswith("layers.") and weight.ndim == 2:
            scale = stored[f"{name}.scale"] = np.abs(weight).max(1, keepdims=True) / 127
            stored[name] = np.rint(weight / scale).astype(np.int8)
        else:
            stored[name] = weight.astype(np.float16)
    return stored


def dequantise(stored: Stored) -> dict[str, NDArray[np.float32]]:
    return {
        name: weight.astype(np.float32) * stored.get(f"{name}.scale", 1)
        for name, weight in stored.items()
        if not name.endswith(".scale")
    }


def graph_of(stored: Stored) -> bytes:
    """From `vectors` (each piece's, its position's and its segment's, summed) and `mask`."""
    nodes: list[NodeProto] = []
    constants: list[TensorProto] = []

    def node(operator: str, *inputs: str | NDArray, **attributes: float | str) -> str:
        names = []
        for given in inputs:
            if not isinstance(given, str):
                values = given if given.dtype == np.uint8 else given.astype(np.float32)
                constants.append(numpy_helper.from_array(values, f"constant{len(constants)}"))
            names.append(given if isinstance(given, str) else constants[-1].name)
        output = f"value{len(nodes)}"
        domain = "" if operator == "LayerNormalization" else "com.microsoft"
        nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))  # type: ignore[arg-type]
        return output

    def linear(name: str, states: str) -> str:
        # Activations are quantised row by row, so a turn's labels do not hang on its batch.
        weight = stored[f"{name}.weight"]
        outputs, inputs = weight.shape
        blocks = (weight.view(np.uint8) ^ 128).reshape(outputs, -1, _BLOCK)
        scales = np.repeat(stored[f"{name}.weight.scale"], inputs // _BLOCK)
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": _BLOCK, "accuracy_level": 4}
        return node("MatMulNBits", states, blocks, scales, **shape)

    def add_and_norm(norm: str, last: str, change: str, states: str) -> str:
        tables = stored[f"{norm}.weight"], stored[f"{norm}.bias"], stored[f"{last}.bias"]
        return node("SkipLayerNormalization", linear(last, change), states, *tables, epsilon=1e-12)

    states = node(
        "LayerNormalization", "vectors", stored["norm.weight"], stored["norm.bias"], epsilon=1e-12
    )
    for number in range(sum(name.endswith("query.weight") for name in stored)):
        layer = f"layers.{number}"
        parts = [f"{layer}.{part}" for part in ("query", "key", "value")]
        biases = np.concatenate([stored[f"{part}.bias"] for part in parts])
        projected = [linear(part, states) for part in parts]
        mixed = node("MultiHeadAttention", *projected, biases, "mask", num_heads=_HEADS)
        states = add_and_norm(f"{layer}.first_norm", f"{layer}.mix", mixed, states)
        wide = node("BiasGelu", linear(f"{layer}.widen", states), stored[f"{layer}.widen.bias"])
        states = add_and_norm(f"{layer}.second_norm", f"{layer}.narrow", wide, states)
    shape = ["rows", "length", WIDTH]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [
            helper.make_tensor_value_info("vectors", TensorProto.FLOAT, shape),  # type: ignore[arg-type]
            helper.make_tensor_value_info("mask", TensorProto.INT32, ["rows", "length"]),
        ],
        [helper.make_tensor_value_info(states, TensorProto.FLOAT, shape)],  # type: ignore[arg-type]
        constants,
    )
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()
