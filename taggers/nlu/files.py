"""The one file format of priors and adapted models: safetensors, with JSON in its header."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ...corpus.errors import SlotsmithError, check_format
from .joint import Weights

FORMAT_VERSION = 1
Groups = dict[str, dict[str, NDArray]]


def packed(kind: str, description: Mapping[str, object], groups: Groups) -> bytes:
    header = json.dumps({"kind": kind, "format_version": FORMAT_VERSION, **description})
    flat = {f"{group}/{name}": one for group, own in groups.items() for name, one in own.items()}
    return save(flat, {"slotsmith": header})


@contextmanager
def unpacked(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], Groups]]:
    """A missing or malformed entry that the `with` block meets is reported as the file's fault."""
    try:
        with safe_open(path, "numpy") as file:
            description = json.loads((file.metadata() or {}).get("slotsmith", "{}"))
            if description.get("kind") != kind:
                raise SlotsmithError(f"{path} is not a slotsmith {kind}.")
            check_format(path, description["format_version"], FORMAT_VERSION)
            groups: Groups = {}
            for key in file.keys():  # noqa: SIM118
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key)
        yield description, groups
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise SlotsmithError(f"{path} is no whole {kind}: {error}") from error


def as_arrays(weights: Weights) -> dict[str, NDArray]:
    return {name: weight.contiguous().numpy() for name, weight in weights.items()}


def as_tensors(arrays: Mapping[str, NDArray]) -> Weights:
    return {name: torch.tensor(array) for name, array in arrays.items()}
