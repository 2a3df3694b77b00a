"""Building and running ONNX graphs."""

import os
import runpy
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .arrays import Floats

if TYPE_CHECKING:
    from onnx import ModelProto

Run = Callable[[Mapping[str, NDArray]], Floats]
"""A network, from its inputs by name to its output. Safe to share between threads."""
DATA_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_ATTRIBUTE_TYPES = {float: ("f", "FLOAT"), int: ("i", "INT"), list: ("ints", "INTS")}


def run_graph(graph: Path | bytes) -> Run:
    options = onnxruntime.SessionOptions()
    # OpenMP allows a list, with a count for each level of nesting. With 0 all cores are used.
    threads = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    # Idle threads that spin would starve numpy and torch, which run between the batches.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)[0]


class GraphBuilder:
    """Collects inputs, nodes and constants, as dictionaries with the fields of ONNX's messages."""

    def __init__(self) -> None:
        self._inputs: list[dict] = []
        self._nodes: list[dict] = []
        self._constants: list[dict] = []

    def inputs(self, dtype: str, rank: int, *names: str) -> None:
        self._inputs += [_declared(name, dtype, rank) for name in names]

    def node(self, operator: str, *inputs: object, output: str = "", **attributes: Any) -> str:
        """An input is the name of a value, or else a constant. Returns the output's name."""
        domain, _, kind = operator.rpartition(".")
        output = output or f"value{len(self._nodes)}"
        self._nodes.append(
            {
                "domain": domain,
                "op_type": kind,
                "input": [one if isinstance(one, str) else self._constant(one) for one in inputs],
                "output": [output],
                "attribute": [_attribute(*pair) for pair in attributes.items()],
            }
        )
        return output

    def _constant(self, value: object) -> str:
        array, name = np.asarray(value), f"constant{len(self._constants)}"
        if array.dtype.kind == "f":
            array = array.astype(np.float32)
        kind = DATA_TYPES[array.dtype.name]
        self._constants.append(
            {"name": name, "dims": array.shape, "data_type": kind, "raw_data": array.tobytes()}
        )
        return name

    def model(self, rank: int, *outputs: str) -> bytes:
        graph = {
            "name": "slotsmith",
            "node": self._nodes,
            "initializer": self._constants,
            "input": self._inputs,
            "output": [_declared(name, "float32", rank) for name in outputs],
        }
        operators: list[dict] = [{"version": 17}, {"domain": "com.microsoft", "version": 1}]
        return _model_proto()(graph=graph, opset_import=operators, ir_version=8).SerializeToString()


def _attribute(name: str, value: float | list[int]) -> dict:
    field, kind = _ATTRIBUTE_TYPES[type(value)]
    return {"name": name, "type": kind, field: value}


def _declared(name: str, dtype: str, rank: int) -> dict:
    tensor = {"elem_type": DATA_TYPES[dtype], "shape": {"dim": [{}] * rank}}
    return {"name": name, "type": {"tensor_type": tensor}}


@cache
def _model_proto() -> "type[ModelProto]":
    """Loaded alone, since importing all of `onnx` takes ten times as long as loading a model."""
    spec = find_spec("onnx")
    assert spec and spec.origin
    return runpy.run_path(str(Path(spec.origin).with_name("onnx_ml_pb2.py")))["ModelProto"]
