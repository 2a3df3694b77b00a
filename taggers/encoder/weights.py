"""The one format of an encoder's weights: shipped, in an NLU model or in a prior.

ONNX Runtime labels with it and torch trains it further, so a tuned encoder needs no export.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..heads import WIDTH
from ..pretrained import layer_weights
from .families import Family
from .pieces import CASES
from .sentence_pieces import DEPTHS

Stored = dict[str, NDArray]
"""A linear layer's matrix is int8, with its rows' scales under `NAME.scale`. The rest is floats."""
_BERT_NAMES = {
    "attention.self.query": "query",
    "attention.self.key": "key",
    "attention.self.value": "value",
    "attention.output.dense": "mix",
    "attention.output.LayerNorm": "first_norm",
    "intermediate.dense": "widen",
    "output.dense": "narrow",
    "output.LayerNorm": "second_norm",
    "encoder.layer": "layers",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "segments",
    "embeddings.LayerNorm": "norm",
}


def pretrained_weights(family: Family) -> dict[str, Floats]:
    """The pretrained model under our names, with zeros for the tables that we add to it."""
    added = {"cases.weight": CASES}
    if family.words_share_pieces:
        added |= {"within": WIDTH, "depths": DEPTHS}
    weights = {name: np.zeros((rows, WIDTH), np.float32) for name, rows in added.items()}
    for name, weight in layer_weights(family.model).items():
        ours = name
        for old, new in _BERT_NAMES.items():
            ours = ours.replace(old, new)
        if ours != name:
            weights[ours] = weight
    return weights


def layer_count(weights: Mapping[str, NDArray]) -> int:
    return sum(name.endswith("query.weight") for name in weights)


def quantise(weights: Mapping[str, NDArray], bits: int) -> Stored:
    stored = {}
    for name, weight in weights.items():
        if weight.ndim == 2 and f"{name.removesuffix('.weight')}.bias" in weights:
            scale = np.abs(weight).max(1, keepdims=True) / (2 ** (bits - 1) - 1)
            stored[name], stored[f"{name}.scale"] = np.rint(weight / scale).astype(np.int8), scale
        else:
            stored[name] = weight.astype(np.float16)
    return stored


def dequantise(stored: Stored) -> dict[str, Floats]:
    return {
        name: weight.astype(np.float32) * stored.get(f"{name}.scale", 1)
        for name, weight in stored.items()
        if not name.endswith(".scale")
    }
