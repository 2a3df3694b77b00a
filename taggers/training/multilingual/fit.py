"""Tuning the multilingual encoder for the value finder's heads and for few-shot tasks at once."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn.functional import embedding

from ....corpus.progress import Progress, silent
from ...encoder.families import MULTILINGUAL
from ...heads import WIDTH
from ...nlu.joint import SCALARS
from ...nlu.meta import MetaSettings, fresh_start, meta_loss
from ...nlu.tasks import Task
from ..fit import Batch, MultiTaskTrainer, Recipe, without, word_states
from . import bundle as bundles
from .episodes import EpisodeStream, is_held_out

RECIPE = Recipe(steps=690, rate=1.5e-4, warmup=0.08, frames=False, dialogue_share=1)


def fit(folder: Path, output: Path, recipe: Recipe, progress: Progress = silent) -> None:
    """Write the encoder and its heads as they ship, and the joint model's layers so far."""
    bundle, dictionary = bundles.read(folder)
    bundle = without(bundle, tuple(filter(is_held_out, bundle.material.values)))
    trainer = MultiTaskTrainer(MULTILINGUAL, folder, bundle, recipe)
    body = trainer.network.body
    with torch.device(trainer.device):
        start = fresh_start(WIDTH)
    # With the CRF's transitions off, the encoder itself must learn where values begin.
    start.weights["links"].zero_()
    layers = {
        name: one.requires_grad_() for name, one in start.weights.items() if name not in SCALARS
    }
    for frozen in (body.positions, body.cases, body.norm):
        frozen.requires_grad_(False)
    groups: list[dict] = [
        {"params": body.layers.parameters(), "lr": recipe.rate, "weight_decay": 0},
        {"params": [body.within, body.depths, body.segments.weight], "lr": 3 * recipe.rate},
        {"params": list(layers.values())},
    ]
    # Prototypes alone shape the encoder. The inner steps are learned afterwards, on frozen states.
    settings = MetaSettings(eta=0.25, inner_steps=0)

    def loss(done: float, batch: Batch, tasks: Task) -> Tensor:
        with torch.autocast(trainer.device, torch.bfloat16):
            states = word_states(trainer.network, batch)
            flat = body.separate_words(states.flatten(0, 1), batch["depths"].flatten())
            finder_loss = trainer.dialogue_loss(flat.view_as(states), batch)
        tasks = Task(*(side._replace(words=embedding(side.words, flat.float())) for side in tasks))
        return finder_loss + 2 * meta_loss(start, tasks, settings, done)

    stream = EpisodeStream(
        trainer.bundle, trainer.labels, trainer.tokenise, recipe.seed, dictionary
    )
    trainer.train(groups, stream, loss, output, progress)
    save_file(layers, output / "joint.safetensors")
