"""Running an ONNX graph on the processor, and reading its weights for a GPU."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Run = Callable[[Mapping[str, NDArray]], NDArray[np.float32]]
"""A network, from its inputs by name to its output. Safe to share between threads."""


def run_graph(graph: Path | bytes) -> Run:
    options = onnxruntime.SessionOptions()
    # OpenMP allows a list, with a count for each level of nesting. With 0 all cores are used.
    threads = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    # Idle threads that spin would starve numpy and torch, which run between the batches.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)[0]


def weights_in(path: Path) -> dict[str, NDArray[np.float32]]:
    """The weights of the torch module that a graph was exported and quantised from."""
    import onnx

    graph = onnx.load(path).graph
    tables = {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}
    weights = {name: table for name, table in tables.items() if table.dtype == np.float32}
    for node in graph.node:
        if node.op_type == "MatMulInteger":
            # The export numbers the matrices. Their nodes keep the module's path, as in
            # /layers.0/query/MatMul_quant and /asked/asked.2/MatMul_quant.
            module = re.sub(r"(\w+)/\1\.", r"\1.", node.name[1:].rpartition("/")[0])
            levels = node.input[1]
            scales = tables[levels.removesuffix("quantized") + "scale"]
            weights[f"{module.replace('/', '.')}.weight"] = (tables[levels] * scales).T
    return weights
