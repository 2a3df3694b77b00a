"""What every tuning of an encoder shares."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..corpus.progress import Progress
from . import devices
from .network import Body
from .pieces import Row, batches_by_length, pad
from .pretrained import piece_embeddings


def word_states(body: Body, rows: Sequence[Row], model: str) -> Tensor:
    """One state for each word of the rows. `model` is the one whose word pieces they hold."""
    device = body.norm.weight.device
    first_words = np.cumsum([0, *(len(row.heads) for row in rows)])
    states, words = [], []
    for batch in batches_by_length([len(row.pieces) for row in rows], devices.batch_pieces()):
        pieces, *others = pad([rows[index] for index in batch])
        inputs = [piece_embeddings(model)[pieces], *others]
        found = body(*(torch.from_numpy(array).to(device) for array in inputs))
        width = pieces.shape[1]
        heads = [at * width + head for at, index in enumerate(batch) for head in rows[index].heads]
        states.append(found.flatten(0, 1)[heads])
        words += [np.arange(first_words[index], first_words[index + 1]) for index in batch]
    return torch.cat(states)[np.concatenate(words).argsort()]


def half_precision() -> AbstractContextManager:
    """bfloat16, where the hardware has it."""
    if device := devices.gpu():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = devices.processor_has_bfloat()
    return torch.autocast(device or "cpu", torch.bfloat16, native)


@contextmanager
def tuning(seed: int) -> Iterator[None]:
    # On rows this short the fused kernels are the slower ones.
    with torch.random.fork_rng([]), torch.enable_grad(), sdpa_kernel(SDPBackend.MATH):
        torch.manual_seed(seed)
        yield


def descend(
    optimizer: torch.optim.Optimizer, steps: int, name: str, progress: Progress
) -> Iterator[float]:
    """Yield the share done, and step on the gradients left: warming up, clipping and decaying."""
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (0.08 * steps), 1 - step / steps)
    )
    parameters = [one for group in optimizer.param_groups for one in group["params"]]
    for step in range(steps):
        optimizer.zero_grad()
        yield step / steps
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        schedule.step()
        progress(name, step + 1, steps)
