"""Writing a trained network as the int8 graphs and small tables that ship."""

import gzip
import json
import tempfile
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from ...corpus.records import value_of
from ..heads import WIDTH
from .batches import Inventory
from .bundle import Bundle
from .network import Network


@torch.no_grad()
def export(
    network: Network, bundle: Bundle, labels: Inventory, slot_names: Tensor, folder: Path
) -> None:
    vectors, grid = torch.zeros(2, 5, WIDTH), torch.zeros(2, 5, dtype=torch.int64)
    _write_graph(
        network.body,
        {"vectors": vectors, "cases": grid, "segments": grid.clone(), "mask": grid + 1},
        folder / "body.onnx",
    )
    asked = {"frames": grid[:, 0].clone(), "roles": grid[:, :3].clone()}
    _write_graph(
        network.role_finder,
        {"states": vectors, "mask": grid + 1, "distances": grid, **asked},
        folder / "roles.onnx",
    )
    export_heads(network, bundle, labels, slot_names, folder)


@torch.no_grad()
def export_heads(
    network: Network, bundle: Bundle, labels: Inventory, slot_names: Tensor, folder: Path
) -> None:
    tables = network.heads.state_dict()
    tables["slot_types"] = functional.normalize(network.type_of_name(slot_names))
    save_file({name: table.half() for name, table in tables.items()}, folder / "heads.safetensors")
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


def _write_graph(module: nn.Module, inputs: dict[str, Tensor], path: Path) -> None:
    axes = {
        name: dict(enumerate(["rows", "roles" if name == "roles" else "length"][: example.dim()]))
        for name, example in inputs.items()
    }
    with tempfile.TemporaryDirectory() as scratch:
        full = Path(scratch) / "full.onnx"
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            full,
            input_names=list(inputs),
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
        # Seven-bit weights cannot overflow on processors that lack VNNI.
        quantize_dynamic(
            full, path, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
        )
