"""Tuning the multilingual encoder for the value finder's heads and for few-shot tasks at once."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors.numpy import save_file
from safetensors.torch import save_file as save_tensors
from torch.nn.functional import embedding
from torch.utils.data import DataLoader

from ....corpus.progress import Progress, silent
from ... import devices
from ...heads import WIDTH
from ...multilingual.graph import quantise
from ...multilingual.rows import rows_of
from ...multilingual.tuning import TunableBody
from ...nlu.meta import MetaSettings, fresh_start, meta_loss
from ...nlu.network import DIALS, Turns
from ...nlu.tasks import Task
from ...pretrained import read_tokenizer
from ...tuning import descend
from ..batches import Inventory
from ..export import export_heads
from ..fit import dialogue_loss, names_of, without, word_states
from ..network import Network
from . import bundle as bundles
from .episodes import EpisodeStream, is_held_out

HEAD_RATE = 1e-3


@dataclass(frozen=True)
class Recipe:
    steps: int = 690
    rate: float = 1.5e-4
    leave_out: tuple[str, ...] = ()
    """Written domains or languages that training must not see."""
    workers: int = 1
    seed: int = 0


def fit(folder: Path, output: Path, recipe: Recipe, progress: Progress = silent) -> None:
    """Write the encoder and its heads as they ship, and the joint model's layers so far."""
    torch.manual_seed(recipe.seed)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every shape of batch
    device = devices.gpu() or "cpu"
    bundle, dictionary, pretrained = bundles.read(folder)
    bundle = without(bundle, (*recipe.leave_out, *filter(is_held_out, bundle.material.values)))
    labels = Inventory(bundle)
    cut = partial(rows_of, tokenizer=read_tokenizer(folder / "tokenizer.json"))
    body = TunableBody(pretrained)
    embeddings = {"embeddings.word_embeddings.weight": torch.from_numpy(pretrained["pieces"])}
    network = Network(body.state_dict() | embeddings, frames=1, roles=1)
    network.body = body
    slots, intents = names_of(network.to(device), labels, cut)
    with torch.device(device):
        start = fresh_start(WIDTH)
    # Helped by its neighbours' tags, the encoder would grow lazy about where values begin.
    start.weights["links"].zero_()
    layers = {
        name: one.requires_grad_() for name, one in start.weights.items() if name not in DIALS
    }
    heads = [network.heads, network.type_of_name, network.intent_of_name]
    groups: list[dict] = [
        {"params": body.layers.parameters(), "lr": recipe.rate, "weight_decay": 0},
        {"params": [body.within, body.depths, body.segments.weight], "lr": 3 * recipe.rate},
        {"params": [one for head in heads for one in head.parameters()]},
        {"params": list(layers.values())},
    ]
    body.positions.requires_grad_(False)
    body.norm.requires_grad_(False)
    optimizer = torch.optim.AdamW(groups, HEAD_RATE, weight_decay=0.05, fused=True)
    stream = EpisodeStream(bundle, labels, cut, recipe.seed, dictionary)
    loader = DataLoader(stream, None, num_workers=recipe.workers, pin_memory=device != "cpu")
    # Prototypes alone shape the encoder. The inner steps are learned afterwards, on frozen states.
    settings = MetaSettings(eta=0.25, inner_steps=0)
    network.train()
    steps = descend(optimizer, recipe.steps, "Tuning the encoder", progress)
    for done, (arrays, tasks) in zip(steps, loader, strict=False):
        batch = {name: array.to(device, non_blocking=True) for name, array in arrays.items()}
        with torch.autocast(device, torch.bfloat16):
            states = word_states(network, batch)
            flat = body.told_apart(states.flatten(0, 1), batch["depths"].flatten())
            finding = dialogue_loss(network, flat.view_as(states), batch, slots, intents)
        sides = [Turns(*(one.to(device, non_blocking=True) for one in side)) for side in tasks]
        task = Task(*(side._replace(words=embedding(side.words, flat.float())) for side in sides))
        (finding + 2 * meta_loss(start, task, settings, done)).backward()
    output.mkdir(parents=True, exist_ok=True)
    save_file(quantise(body.arrays()), output / "body.safetensors")
    save_tensors(layers, output / "joint.safetensors")
    export_heads(network.cpu(), bundle, labels, slots.vectors.cpu(), output)
