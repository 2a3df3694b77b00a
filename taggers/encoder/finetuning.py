"""Fine-tuning an encoder on labelled examples, under a head that the caller brings."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from ...corpus.progress import Progress
from ...corpus.text.words import Words
from .. import devices
from ..examples import Example, ValueSwapper
from ..pretrained import piece_embeddings
from ..targets import Targets, targets_of
from .body import Body
from .modules import BodyModule, arrays_of
from .pieces import Row, batches_by_length, pad
from .sentence_pieces import depths_of
from .weights import dequantise, quantise


class Tokenised(NamedTuple):
    """Examples, ready to be encoded in any order."""

    words: Words
    targets: Targets
    rows: list[list[Row]]
    """Of each example."""

    def rows_of(self, chosen: Sequence[int]) -> list[Row]:
        return [row for example in chosen for row in self.rows[example]]


class TunableEncoder:
    """A copy of a body in torch, on a GPU if there is one. It is frozen until `unfreeze`."""

    def __init__(self, body: Body) -> None:
        self.family, self._device = body.family, devices.gpu() or "cpu"
        self.module = BodyModule(body.family, dequantise(body.stored))
        self.module.to(self._device).requires_grad_(False)
        self.parameters: list[nn.Parameter] = []

    def unfreeze(self, first_layer: int, *others: nn.Parameter) -> None:
        self.parameters = [*self.module.layers[first_layer:].parameters(), *others]
        for parameter in self.parameters:
            parameter.requires_grad_()

    def tokenise(self, examples: Sequence[Example]) -> Tokenised:
        words, rows = self.family.rows_of([example.utterance for example in examples])
        by_example = [list(own) for _, own in groupby(rows, lambda row: row.text)]
        return Tokenised(words, targets_of(examples, words), by_example)

    def states(self, rows: Sequence[Row]) -> Tensor:
        """One for each word of the rows, on the processor, where the heads are."""
        first_words = np.cumsum([0, *(len(row.heads) for row in rows)])
        parts, words = [], []
        with _half_precision():
            for batch in batches_by_length(
                [len(row.pieces) for row in rows], devices.batch_pieces()
            ):
                pieces, *others = pad([rows[index] for index in batch])
                inputs: list[np.ndarray] = [piece_embeddings(self.family.model)[pieces], *others]
                found = self.module(*map(self._tensor, inputs)).flatten(0, 1)
                width = pieces.shape[1]
                heads = [
                    at * width + head for at, row in enumerate(batch) for head in rows[row].heads
                ]
                parts.append(found[heads])
                words += [np.arange(first_words[row], first_words[row + 1]) for row in batch]
            states = torch.cat(parts)[np.concatenate(words).argsort()]
            if self.family.words_share_pieces:
                states = self.module.separate_words(states, self._tensor(depths_of(rows)))
        return states.float().cpu()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def to_body(self) -> Body:
        return Body(self.family, quantise(arrays_of(self.module), self.family.weight_bits))


class FinetunePlan(NamedTuple):
    name: str
    """For the progress report."""
    steps: int
    batch_pieces: int
    swapper: ValueSwapper
    length_jitter: int = 0
    """Batches are of like length. Adding up to this many pieces mixes them; 0 only shuffles."""
    rate: float = 1.5e-4
    """Of the encoder's layers."""


def finetune(
    encoder: TunableEncoder,
    head_groups: list[dict],
    loss: Callable[[Tokenised, list[int], Tensor], Tensor],
    examples: Sequence[Example],
    plan: FinetunePlan,
    rng: Random,
    progress: Progress,
) -> None:
    """Train the unfrozen layers and the head's optimiser groups, on examples with swapped values.

    `loss` gets all the varied examples, the places of a batch among them, and its words' states.
    """
    _, rows = encoder.family.rows_of([example.utterance for example in examples])
    epochs = math.ceil(plan.steps * plan.batch_pieces / sum(len(row.pieces) for row in rows))
    varied = encoder.tokenise([plan.swapper.vary(one) for _ in range(epochs) for one in examples])
    batches = _batches([sum(len(row.pieces) for row in own) for own in varied.rows], plan, rng)
    groups = [{"params": encoder.parameters, "lr": plan.rate}, *head_groups]
    steps = optimise(torch.optim.Adam(groups, fused=True), len(batches), plan.name, progress)
    for _, batch in zip(steps, batches, strict=False):
        loss(varied, batch, encoder.states(varied.rows_of(batch))).backward()
    encoder.module.eval()


def _batches(lengths: list[int], plan: FinetunePlan, rng: Random) -> list[list[int]]:
    order = list(range(len(lengths)))
    if plan.length_jitter:
        lengths = [length + rng.randrange(plan.length_jitter) for length in lengths]
    else:
        order = rng.sample(order, len(order))
    grouped = batches_by_length([lengths[place] for place in order], plan.batch_pieces)
    batches = [[order[place] for place in batch] for batch in grouped]
    return rng.sample(batches, min(plan.steps, len(batches)))


def _half_precision() -> AbstractContextManager:
    """bfloat16, where the hardware has it."""
    if device := devices.gpu():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = devices.processor_has_bfloat()
    return torch.autocast(device or "cpu", torch.bfloat16, native)


@contextmanager
def seeded_training(seed: int) -> Iterator[None]:
    # On rows this short the fused attention kernels are the slower ones.
    with torch.random.fork_rng([]), torch.enable_grad(), sdpa_kernel(SDPBackend.MATH):
        torch.manual_seed(seed)
        yield


def optimise(
    optimizer: torch.optim.Optimizer,
    steps: int,
    name: str,
    progress: Progress,
    warmup: float = 0.08,
) -> Iterator[float]:
    """The training loop, with warm-up, linear decay and clipping.

    It yields the share of the steps that is done. The caller then computes the gradients.
    """
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (warmup * steps), 1 - step / steps)
    )
    parameters = [one for group in optimizer.param_groups for one in group["params"]]
    for step in range(steps):
        optimizer.zero_grad()
        yield step / steps
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
        progress(name, step + 1, steps)
