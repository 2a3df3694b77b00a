"""Training the network, with the guards that keep its codes from collapsing.

A strong decoder can ignore its latent. So the code alone must also predict the turn's words, each
latent adding to those before it; a batch must spread over each latent's values; the codes are
pretrained without the decoder; and the KL term is balanced, to move the prior more than the
posterior.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ...corpus.progress import Progress, silent
from ...taggers import devices
from .exchanges import PAD, Exchange, Ids, Steps, Vocabulary
from .layers import VrnnModule

_STEPS = 700
_MOST_PASSES = 30
_EXCHANGES_A_STEP = 96
_LONGEST_DIALOGUE = 30
_PRETRAINING_STEPS, _PRETRAINING_TURNS = 300, 192
_LEARNING_RATE = 0.006
_SPREAD_WEIGHT = 2.0
_POSTERIOR_PULL = 0.3
_PRIOR_WEIGHT = 2.0
_USER_WEIGHT = 0.3
_LABEL_WEIGHT = 2.0
_FREE_NATS = 4.0
_WORDS_RATE_FACTOR = 4.0
"""Scales the bag-of-words logits of a code, which must be learned faster than the rest."""


@dataclass(frozen=True, slots=True)
class VrnnSettings:
    seed: int = 0
    effort: float = 1.0
    """Scales the number of training steps."""
    codes: tuple[int, ...] = (20, 6, 6)
    """How many values each system latent has, coarsest first."""


def train_network(
    dialogues: Sequence[Sequence[Exchange]],
    vocabulary: Vocabulary,
    settings: VrnnSettings,
    progress: Progress = silent,
) -> dict[str, NDArray[np.float32]]:
    """The weights. Without a GPU, the same dialogues and settings give the same ones again."""
    steps = vocabulary.steps([exchange for dialogue in dialogues for exchange in dialogue])
    rng, threads = np.random.default_rng(settings.seed), torch.get_num_threads()
    # The matrices are too small to gain from a second thread, and one thread repeats exactly.
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            network = VrnnModule(vocabulary, settings.codes).to(devices.gpu() or "cpu")
            if settings.codes:
                _pretrain_codes(
                    network, steps.system[steps.system[:, 0] != PAD], settings, rng, progress
                )
            _fit(network, steps, [len(dialogue) for dialogue in dialogues], settings, rng, progress)
    finally:
        torch.set_num_threads(threads)
    return {name: table.cpu().numpy() for name, table in network.state_dict().items()}


def _on_device(network: VrnnModule, array: NDArray) -> Tensor:
    return torch.from_numpy(array).to(network.word_odds.device)


def _optimise(
    network: VrnnModule, losses: Iterator[Tensor], total: int, step: str, progress: Progress
) -> None:
    optimiser = torch.optim.AdamW(
        network.parameters(), _LEARNING_RATE, (0.9, 0.98), weight_decay=0.05, fused=True
    )
    for done in range(total):
        progress(step, done, total)
        rate = _LEARNING_RATE * min((done + 1) / 10, 1, 2 * (1 - done / total))
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        next(losses).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimiser.step()
    progress(step, total, total)


def _pretrain_codes(
    network: VrnnModule,
    turns: Ids,
    settings: VrnnSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    counts = np.bincount(turns.ravel(), minlength=len(network.word_odds))
    network.word_odds.data[1:] = _on_device(network, np.log((counts[1:] + 1) / counts[1:].sum()))
    network.word_odds.data[PAD] = -30
    # Drawn by the root of their frequency, so that a stock reply does not crowd out the rest.
    distinct, repeats = np.unique(turns, axis=0, return_counts=True)
    odds = np.sqrt(repeats) / np.sqrt(repeats).sum()
    size = min(_PRETRAINING_TURNS, len(turns))

    def losses() -> Iterator[Tensor]:
        while True:
            ids = _on_device(network, distinct[rng.choice(len(odds), size, p=odds)])
            logits = network.posterior(network.dropout(network.system_reader(network.words, ids)))
            yield _code_loss(network, ids, logits, _sample(logits))

    total = math.ceil(_PRETRAINING_STEPS * settings.effort)
    _optimise(network, losses(), total, "Forming actions", progress)


def _sample(logits: list[Tensor]) -> Tensor:
    return torch.cat([functional.gumbel_softmax(own, hard=True) for own in logits], -1)


def _code_loss(network: VrnnModule, ids: Tensor, logits: list[Tensor], code: Tensor) -> Tensor:
    """The words of each turn given its first latent, its first two, and so on; and their spread."""
    bags = code.new_zeros(len(ids), len(network.word_odds)).scatter(1, ids, 1.0)
    bags[:, PAD] = 0
    odds, loss = network.word_odds, code.new_zeros(())
    parts = logits, code.split(network.codes, -1), network.code_words.split(network.codes)
    for own, chosen, words in zip(*parts, strict=True):
        odds = odds + _WORDS_RATE_FACTOR * chosen @ words
        usage = own.softmax(-1).mean(0)
        loss = loss - (bags * odds.log_softmax(-1)).sum() / len(ids) / len(logits)
        loss = loss + _SPREAD_WEIGHT * (usage * (usage + 1e-9).log()).sum() / len(logits)
    return loss


def _fit(
    network: VrnnModule,
    steps: Steps,
    lengths: list[int],
    settings: VrnnSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    starts = np.cumsum([0, *lengths])
    pieces = [
        np.arange(first, min(first + _LONGEST_DIALOGUE, end))
        for start, end in pairwise(starts)
        for first in range(start, end, _LONGEST_DIALOGUE)
    ]
    size = min(max(round(_EXCHANGES_A_STEP * len(pieces) / starts[-1]), 2), len(pieces))
    total = math.ceil(settings.effort * min(_STEPS, max(_MOST_PASSES * len(pieces) / size, 200)))

    def losses() -> Iterator[Tensor]:
        while True:
            order = rng.permutation(len(pieces))
            for first in range(0, len(order) - size + 1, size):
                chosen = [pieces[index] for index in order[first : first + size]]
                batch = steps.take(np.concatenate(chosen))
                yield _loss(network, batch, [len(piece) for piece in chosen])

    _optimise(network, losses(), total, "Learning to reply", progress)


def _loss(network: VrnnModule, batch: Steps, lengths: list[int]) -> Tensor:
    """The negative evidence lower bound of both sides, the guards, and the loss on labels."""
    user, system, reply, facts, intents, slots, checked = (
        _on_device(network, one) for one in batch
    )
    replied = system[:, 0] != PAD
    read = network.system_reader(network.words, system)
    logits = network.posterior(network.dropout(read))
    code = _sample(logits) * replied[:, None] if logits else read[:, :0]
    unrolled = network.unroll(user, facts, read, code, lengths)
    context, code = unrolled.context[replied], code[replied]
    condition = network.system_condition(context, code)
    loss = network.system_decoder.nll(network.words, reply[replied], condition).sum()

    guesses = network.labels(unrolled.user_latent)[:, :-1]
    count, named = guesses.shape[1] - slots.shape[1], intents >= 0
    wrong = functional.binary_cross_entropy_with_logits(
        guesses[checked, count:], slots[checked].float(), reduction="sum"
    )
    if count:
        wrong += functional.cross_entropy(guesses[named, :count], intents[named], reduction="sum")
    loss = loss + _LABEL_WEIGHT * wrong
    if not logits:
        return loss / len(user)

    spoke = (user[:, 0] != PAD).nonzero()[:, 0]
    # The user's decoder only shapes the latent, so a third of the turns will do.
    some = spoke[torch.randperm(len(spoke))[: len(spoke) // 3 + 1]]
    heard = network.user_decoder.nll(network.words, user[some], unrolled.user_condition[some])
    divergence = unrolled.user_divergence[spoke].clamp(min=_FREE_NATS).sum()
    loss = loss + _USER_WEIGHT * (3 * heard.sum() + divergence)
    if replied.any():
        logits = [own[replied] for own in logits]
        loss = loss + len(code) * _code_loss(network, system[replied], logits, code)
        priors = network.prior(network.dropout(context), code.detach())
        for own, prior in zip(logits, priors, strict=True):
            posterior = own.log_softmax(-1)
            loss = loss - _PRIOR_WEIGHT * (posterior.exp().detach() * prior).sum()
            loss = loss + _POSTERIOR_PULL * (posterior.exp() * (posterior - prior.detach())).sum()
    return loss / len(user)
