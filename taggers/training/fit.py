"""Multi-task training of an encoder: what both families share, and the English tasks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_map
from torch.utils.data import DataLoader

from ...corpus.progress import Progress, silent
from ...corpus.records import Utterance
from .. import devices
from ..encoder.families import ENGLISH, Family
from ..encoder.finetuning import optimise, seeded_training
from ..encoder.pieces import Padded, batches_by_length, pad
from ..heads import WIDTH
from ..pretrained import read_tokenizer
from . import bundle as bundles
from .batches import IGNORED, Inventory, Stream
from .export import export
from .multitask import MultiTaskModel

Batch = dict[str, Tensor]
HEAD_RATE, HEAD_DECAY = 1e-3, 0.05
CHECKPOINT_EVERY = 500
SHARPNESS = 16
ALIKE = 0.55
"""A label of another domain whose name is this similar to the right one is no negative example."""


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the English value finder."""

    steps: int = 2000
    rate: float = 1.5e-4
    warmup: float = 0.05
    frames: bool = False
    dialogue_share: float = 1
    """The dialogue tasks join for this last share of the steps."""
    leave_out: tuple[str, ...] = ()
    """Sources, domains or languages that training must not see."""
    workers: int = 1
    seed: int = 0


class MultiTaskTrainer:
    """A model with the labels of a prepared folder, on a GPU where there is one."""

    def __init__(
        self, family: Family, folder: Path, bundle: bundles.Bundle, recipe: Recipe
    ) -> None:
        torch.manual_seed(recipe.seed)
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every shape of batch
        self.family, self.recipe, self.device = family, recipe, devices.gpu() or "cpu"
        self.bundle = without(bundle, recipe.leave_out)
        self.labels = labels = Inventory(self.bundle)
        self.tokenise = partial(
            family.tokenise, tokenizer=read_tokenizer(folder / "tokenizer.json")
        )
        sizes = len(labels.frames) or 1, len(labels.roles) or 1
        self.network = MultiTaskModel(family, bundles.read_base(folder), *sizes).to(self.device)
        self._slots = self._names(labels.slots, labels.domain_slots)
        self._intents = self._names(labels.intents, labels.domain_intents)

    @torch.no_grad()
    def _names(self, names: Iterable[str], by_domain: NDArray) -> "_Names":
        _, rows = self.tokenise([Utterance(name.replace("_", " ")) for name in names])
        inputs = [torch.tensor(array, device=self.device) for array in pad(rows)]
        vectors = (self.network.eval()(*inputs) * inputs[-1][..., None]).sum(1)
        return _Names(functional.normalize(vectors), torch.tensor(by_domain, device=self.device))

    def train(
        self,
        groups: list[dict],
        stream: Stream,
        loss: Callable[..., Tensor],
        output: Path,
        progress: Progress,
    ) -> None:
        """Train the heads and the optimiser's `groups`, and write the weights as they ship.

        `loss` gets the share of the steps that is done, and the stream's next pair of batches.
        """
        recipe, network = self.recipe, self.network.train()
        heads = [
            one
            for name, one in network.named_parameters()
            if not name.startswith(("body", "pieces"))
        ]
        groups = [*groups, {"params": heads}]
        optimizer = torch.optim.AdamW(groups, HEAD_RATE, weight_decay=HEAD_DECAY, fused=True)
        loader = DataLoader(
            stream, None, num_workers=recipe.workers, pin_memory=self.device != "cpu"
        )
        steps = optimise(optimizer, recipe.steps, "Tuning the encoder", progress, recipe.warmup)
        bits, names = self.family.weight_bits, self._slots.vectors
        save = partial(export, network, bits, self.bundle, self.labels, names, output)
        with seeded_training(recipe.seed):
            for step, (done, batches) in enumerate(zip(steps, loader, strict=False), 1):
                moved = tree_map(lambda array: array.to(self.device, non_blocking=True), batches)
                loss(done, *moved).backward()
                if step % CHECKPOINT_EVERY == 0:
                    save()
        save()

    def dialogue_loss(self, states: Tensor, batch: Batch) -> Tensor:
        network, slots, intents = self.network, self._slots, self._intents
        heads, turns, domains = network.heads, states[:, 0], batch["domains"]
        rows, columns = batch["mentions"]
        tag_losses = functional.cross_entropy(
            heads.value(states).mT, batch["tags"], reduction="none"
        )
        types = heads.slot(states[rows, columns])
        slot_types = network.type_of_name(slots.vectors)
        intent_types = network.intent_of_name(intents.vectors)
        return (
            4 * (tag_losses * batch["trust"]).sum() / (batch["tags"] != IGNORED).sum()
            + 0.5 * slots.loss(types, slot_types, batch["slots"][rows, columns], domains[rows])
            + 0.2 * intents.loss(heads.intent(turns), intent_types, batch["intents"], domains)
            + _binary_loss(heads.act(turns), batch["acts"])
        )


def fit(folder: Path, output: Path, recipe: Recipe, progress: Progress = silent) -> None:
    """Train the English encoder on a prepared folder."""
    bundle = bundles.read(folder)
    # Without frames, FrameNet's sentences are still the prose from which titles are cut.
    trainer = MultiTaskTrainer(
        ENGLISH, folder, bundle if recipe.frames else bundle._replace(frames={}), recipe
    )
    network = trainer.network

    @torch.autocast(trainer.device, torch.bfloat16)
    def loss(done: float, turns: Batch, sentences: Batch) -> Tensor:
        losses = []
        if done >= 1 - recipe.dialogue_share:
            losses.append(trainer.dialogue_loss(word_states(network, turns), turns))
        if recipe.frames:
            losses.append(_frame_loss(network, sentences))
        return torch.stack(losses).sum()

    body = {"params": network.body.parameters(), "lr": recipe.rate, "weight_decay": 0}
    stream = Stream(trainer.bundle, trainer.labels, trainer.tokenise, recipe.seed)
    trainer.train([body], stream, loss, output, progress)


def print_progress(step: str, done: int, total: int | None) -> None:
    if done == total or done % 100 == 0:
        print(f"{step}: {done} of {total}", flush=True)


def without(bundle: bundles.Bundle, left_out: tuple[str, ...]) -> bundles.Bundle:
    material = bundle.material
    phrases = {
        source: [phrase for phrase in found if phrase.domain not in left_out]
        for source, found in material.phrases.items()
        if source not in left_out
    }
    values = {domain: slots for domain, slots in material.values.items() if domain not in left_out}
    return bundle._replace(material=material._replace(phrases=phrases, values=values))


class _Names:
    """The names of slots or intents, as classes to tell apart."""

    def __init__(self, vectors: Tensor, by_domain: Tensor) -> None:
        self.vectors, self.by_domain = vectors, by_domain
        self.alike = vectors @ vectors.T > ALIKE

    def loss(self, found: Tensor, prototypes: Tensor, right: Tensor, domains: Tensor) -> Tensor:
        """Cross-entropy against its own domain's labels, and again with dissimilar ones added."""
        cosines = functional.normalize(found) @ functional.normalize(prototypes).T
        logits = SHARPNESS * cosines.float()
        own = self.by_domain[domains].scatter(1, right.clamp(min=0)[:, None], True)
        return sum(
            _mean_loss(logits.masked_fill(~rivals, -1e4), right) / 2
            for rivals in (own, own | ~self.alike[right.clamp(min=0)])
        )  # type: ignore[return-value]


def _mean_loss(logits: Tensor, right: Tensor) -> Tensor:
    total = functional.cross_entropy(logits.flatten(0, -2), right.flatten(), reduction="sum")
    return total / (right != IGNORED).sum().clamp(min=1)


def _binary_loss(logits: Tensor, right: Tensor) -> Tensor:
    known = right != IGNORED
    losses = functional.binary_cross_entropy_with_logits(
        logits, right.float() * known, reduction="none"
    )
    return (losses * known).sum() / known.sum().clamp(min=1)


def word_states(network: MultiTaskModel, batch: Batch) -> Tensor:
    """Rows of like length are encoded together, since padding would be most of the work."""
    lengths = batch["mask"].sum(1).tolist()
    groups = list(batches_by_length(lengths, devices.batch_pieces()))
    parts = []
    for rows in groups:
        inputs = (batch[name][rows, : lengths[rows[-1]]] for name in Padded._fields)
        states = network(*inputs)
        parts.append(states.gather(1, batch["heads"][rows, :, None].expand(-1, -1, WIDTH)))
    return torch.cat(parts)[np.concatenate(groups).argsort()]


def _frame_loss(network: MultiTaskModel, batch: Batch) -> Tensor:
    heads, states = network.heads, word_states(network, batch)
    mask = (batch["heads"] > 0).long()
    mask[:, 0] = 1
    owners = batch["owners"]
    edges = network.role_finder(
        states[owners], mask[owners], batch["distances"], batch["frames"], batch["roles"]
    )
    return (
        0.5 * _binary_loss(heads.target(states)[..., 0], batch["targets"])
        + 0.5 * _mean_loss(heads.frame(heads.sense(states)), batch["senses"])
        + 6 * _mean_loss(edges.float(), batch["edges"])
    )
