"""Writing a trained model as the files that ship."""

import gzip
import json
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn import functional

from ...corpus.records import value_of
from ..encoder.modules import arrays_of
from ..encoder.weights import quantise
from .batches import Inventory
from .bundle import Bundle
from .multitask import MultiTaskModel

_FRAME_HEADS = ("target", "sense", "frame")


@torch.no_grad()
def export(
    network: MultiTaskModel,
    bits: int,
    bundle: Bundle,
    labels: Inventory,
    slot_names: Tensor,
    folder: Path,
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_file(quantise(arrays_of(network.body), bits), folder / "body.safetensors")
    if bundle.frames:
        save_file(quantise(arrays_of(network.role_finder), bits), folder / "roles.safetensors")
    tables = {
        name: table
        for name, table in arrays_of(network.heads).items()
        if bundle.frames or name.partition(".")[0] not in _FRAME_HEADS
    }
    tables["slot_types"] = functional.normalize(network.type_of_name(slot_names)).cpu().numpy()
    halved = {name: table.astype(np.float16) for name, table in tables.items()}
    save_file(halved, folder / "heads.safetensors")
    inventory = {
        "frames": {name: bundle.frames[name].roles for name in labels.frames},
        "roles": list(labels.roles),
        "slots": dict(zip(labels.slots, labels.domain_slots.sum(0).tolist(), strict=True)),
        "lexicon": _lexicon(bundle, labels),
    }
    (folder / "inventory.json.gz").write_bytes(
        gzip.compress(json.dumps(inventory).encode(), mtime=0)
    )


def _lexicon(bundle: Bundle, labels: Inventory) -> dict[str, list[int]]:
    """The frames that each written form can evoke."""
    by_unit: dict[str, set[int]] = {}
    for name, frame in bundle.frames.items():
        for unit in frame.units:
            by_unit.setdefault(unit, set()).add(labels.frames[name])
    forms = {(unit.rpartition(".")[0], unit) for unit in by_unit} | {
        (" ".join(sentence.text[start:end] for start, end in annotation.target), annotation.unit)
        for sentence in bundle.documents + bundle.exemplars
        for annotation in sentence.annotations
        if annotation.unit in by_unit
    }
    lexicon: dict[str, set[int]] = {}
    for form, unit in sorted(forms):
        lexicon.setdefault(value_of(form), set()).update(by_unit[unit])
    return {form: sorted(frames) for form, frames in lexicon.items()}
