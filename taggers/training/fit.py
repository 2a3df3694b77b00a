"""The training loop of the multi-task encoder."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from ...corpus.records import Utterance
from .. import devices
from ..pieces import pad, rows_of
from ..pretrained import read_tokenizer
from . import bundle as bundles
from .batches import IGNORED, Cut, Inventory, Stream
from .export import export
from .network import Network

Batch = dict[str, Tensor]
SHARPNESS = 16
ALIKE = 0.55
"""Names of other domains that are this close to the right one are not pushed away from."""
CHECKPOINT_STEPS = 500


@dataclass(frozen=True)
class Recipe:
    steps: int = 4500
    rate: float = 2e-4
    head_rate: float = 1e-3
    frames: bool = True
    dialogue_share: float = 0.4
    """The dialogue tasks join for this last share of the steps; longer, they overfit."""
    leave_out: tuple[str, ...] = ()
    """Sources or domains that training must not see."""
    workers: int = 1
    seed: int = 0


def fit(folder: Path, output: Path, recipe: Recipe) -> None:
    """Train on a prepared bundle and write the weights as they ship."""
    torch.manual_seed(recipe.seed)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every shape of batch
    device = devices.gpu() or "cpu"
    bundle = without(bundles.read(folder), recipe.leave_out)
    labels = Inventory(bundle)
    cut = partial(rows_of, tokenizer=read_tokenizer(folder / "tokenizer.json"))
    pretrained = load_file(folder / "base.safetensors")
    network = Network(pretrained, len(labels.frames), len(labels.roles)).to(device)
    slots, intents = names_of(network, labels, cut)
    body = list(network.body.parameters())
    heads = [
        one for name, one in network.named_parameters() if not name.startswith(("body", "pie"))
    ]
    groups = [{"params": body, "weight_decay": 0}, {"params": heads, "weight_decay": 0.05}]
    optimizer = torch.optim.AdamW(groups, fused=True)
    stream = Stream(bundle, labels, cut, recipe.seed)
    loader = DataLoader(
        stream, batch_size=None, num_workers=recipe.workers, pin_memory=device != "cpu"
    )
    output.mkdir(parents=True, exist_ok=True)
    network.train()
    started = time.monotonic()
    for step, batches in zip(range(1, recipe.steps + 1), loader, strict=False):
        share = min(step / (0.05 * recipe.steps), 1 - (step - 1) / recipe.steps)
        for group, rate in zip(
            optimizer.param_groups, (recipe.rate, recipe.head_rate), strict=True
        ):
            group["lr"] = rate * share
        talk, prose = (
            {name: array.to(device, non_blocking=True) for name, array in batch.items()}
            for batch in batches
        )
        with torch.autocast(device, torch.bfloat16):
            losses = []
            if step > (1 - recipe.dialogue_share) * recipe.steps:
                states = word_states(network, talk)
                losses.append(dialogue_loss(network, states, talk, slots, intents))
            if recipe.frames:
                losses.append(_frame_loss(network, prose))
        optimizer.zero_grad()
        torch.stack(losses).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        if step % CHECKPOINT_STEPS == 0:
            shown = " ".join(f"{loss.item():.3f}" for loss in losses)
            print(f"step {step}, {time.monotonic() - started:.0f} s, losses {shown}", flush=True)
            save_file(network.state_dict(), output / "checkpoint.safetensors")
    export(network.eval().cpu(), bundle, labels, slots.vectors.cpu(), output)
    (output / "checkpoint.safetensors").unlink(missing_ok=True)


def without(bundle: bundles.Bundle, left_out: tuple[str, ...]) -> bundles.Bundle:
    material = bundle.material
    phrases = {
        source: [phrase for phrase in found if phrase.domain not in left_out]
        for source, found in material.phrases.items()
        if source not in left_out
    }
    values = {domain: slots for domain, slots in material.values.items() if domain not in left_out}
    return bundle._replace(material=material._replace(phrases=phrases, values=values))


def names_of(network: Network, labels: Inventory, cut: Cut) -> tuple["_Names", "_Names"]:
    """Of the slots and of the intents."""
    device = network.pieces.weight.device
    slots, intents = (
        _Names(_embed(network, cut, names), torch.tensor(by_domain, device=device))
        for names, by_domain in (
            (labels.slots, labels.domain_slots),
            (labels.intents, labels.domain_intents),
        )
    )
    return slots, intents


@torch.no_grad()
def _embed(network: Network, cut: Cut, names: Iterable[str]) -> Tensor:
    _, rows = cut([Utterance(name.replace("_", " ")) for name in names])
    inputs = [torch.tensor(array, device=network.pieces.weight.device) for array in pad(rows)]
    return functional.normalize((network.eval()(*inputs) * inputs[-1][..., None]).sum(1))


class _Names:
    """The names of slots or intents, as classes to tell apart."""

    def __init__(self, vectors: Tensor, by_domain: Tensor) -> None:
        self.vectors, self.by_domain = vectors, by_domain
        self.alike = vectors @ vectors.T > ALIKE

    def loss(self, found: Tensor, prototypes: Tensor, right: Tensor, domains: Tensor) -> Tensor:
        """Apart from the other labels of its own domain, and from unlike labels anywhere."""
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


def word_states(network: Network, batch: Batch) -> Tensor:
    states = network(batch["pieces"], batch["cases"], batch["segments"], batch["mask"])
    return states.gather(1, batch["heads"][..., None].expand(-1, -1, states.shape[-1]))


def dialogue_loss(
    network: Network, states: Tensor, batch: Batch, slots: _Names, intents: _Names
) -> Tensor:
    heads, turns, domains = network.heads, states[:, 0], batch["domains"]
    rows, columns = batch["mentions"]
    tag_losses = functional.cross_entropy(heads.value(states).mT, batch["tags"], reduction="none")
    types = heads.slot(states[rows, columns])
    slot_types = network.type_of_name(slots.vectors)
    intent_types = network.intent_of_name(intents.vectors)
    return (
        4 * (tag_losses * batch["trust"]).sum() / (batch["tags"] != IGNORED).sum()
        + 0.5 * slots.loss(types, slot_types, batch["slots"][rows, columns], domains[rows])
        + 0.2 * intents.loss(heads.intent(turns), intent_types, batch["intents"], domains)
        + _binary_loss(heads.act(turns), batch["acts"])
    )


def _frame_loss(network: Network, batch: Batch) -> Tensor:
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
