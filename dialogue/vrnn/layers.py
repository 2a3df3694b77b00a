"""The network (Hudeček, sections 4.2 and 5.1).

A turn-level GRU carries the dialogue. In each step a Gaussian latent encodes the user's turn and
several categorical ones, the code, encode the system's. The code's posterior reads the system's
turn alone, so the same reply is always the same action; its prior reads only what came before.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .exchanges import EDGE, PAD, Vocabulary

WORD, TURN, USER_LATENT, DECODER = 64, 128, 32, 160
DROPOUT = 0.2
_TURNS_A_CHUNK = 32


class Unrolled(NamedTuple):
    """A row for each step."""

    context: Tensor
    """All that is known before the system speaks."""
    user_latent: Tensor
    user_condition: Tensor
    user_divergence: Tensor


class TurnEncoder(nn.Module):
    """A convolution over three words, pooled by maximum."""

    def __init__(self) -> None:
        super().__init__()
        self.window = nn.Linear(3 * WORD, TURN)
        self.norm = nn.LayerNorm(TURN)

    def forward(self, words: nn.Embedding, ids: Tensor) -> Tensor:
        present = ids != PAD
        windows = functional.pad(ids, (1, 1)).unfold(1, 3, 1)[present]
        features = self.window(words(windows).flatten(1)).relu()
        lengths = present.sum(1)
        rows = torch.arange(len(features), device=ids.device)
        pooled = functional.embedding_bag(rows, features, lengths.cumsum(0) - lengths, mode="max")
        return self.norm(pooled)


class Decoder(nn.Module):
    """An LSTM that gets its condition as input at every word, with tied word embeddings."""

    def __init__(self, condition: int, hidden: int, tokens: int) -> None:
        super().__init__()
        self.condition = nn.Linear(condition, 2 * WORD + hidden)
        self.lstm = nn.LSTM(WORD, hidden, batch_first=True)
        self.output = nn.Linear(hidden, WORD)
        self.bias = nn.Parameter(torch.zeros(tokens))
        self.dropout = nn.Dropout(DROPOUT)

    def begin(self, condition: Tensor) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
        inward, outward, cell = self.condition(condition).split(
            [WORD, WORD, self.lstm.hidden_size], -1
        )
        return inward, outward, (cell.tanh()[None].contiguous(), cell[None].contiguous())

    def logits(self, words: nn.Embedding, states: Tensor, outward: Tensor) -> Tensor:
        hidden = self.output(self.dropout(states)) + outward
        return functional.linear(hidden, words.weight, self.bias)

    def nll(self, words: nn.Embedding, ids: Tensor, condition: Tensor) -> Tensor:
        """The negative log-likelihood of each turn."""
        lengths = (ids != PAD).sum(1)
        totals = condition.new_zeros(len(ids))
        # Turns of like length go together, which halves the padding.
        chunks = min(len(ids) // _TURNS_A_CHUNK + 1, 4)
        for rows in lengths.argsort(stable=True).chunk(chunks) if len(ids) else ():
            targets = ids[rows, : int(lengths[rows[-1]])]
            inward, outward, memory = self.begin(condition[rows])
            before = words(functional.pad(targets[:, :-1], (1, 0), value=EDGE))
            states, _ = self.lstm(before + inward[:, None], memory)
            owners, places = (targets != PAD).nonzero(as_tuple=True)
            flat = states.flatten(0, 1).index_select(0, owners * targets.shape[1] + places)
            logits = self.logits(words, flat, outward.index_select(0, owners))
            losses = functional.cross_entropy(logits, targets[owners, places], reduction="none")
            totals = totals.index_add(0, rows[owners], losses)
        return totals


class VrnnModule(nn.Module):
    def __init__(self, vocabulary: Vocabulary, codes: Sequence[int]) -> None:
        """`codes` gives each system latent's number of values. With none, the user's turn has no
        latent either, and this is a plain hierarchical encoder-decoder."""
        super().__init__()
        self.codes = tuple(codes)
        tokens, values = len(vocabulary.tokens), sum(codes)
        self.words = nn.Embedding(tokens, WORD, PAD)
        nn.init.normal_(self.words.weight[1:], std=0.3)
        self.user_reader, self.system_reader = TurnEncoder(), TurnEncoder()
        self.facts = nn.Linear(len(vocabulary.facts) + 1, TURN)
        self.turns = nn.GRUCell(3 * TURN + USER_LATENT, TURN)
        self.user_prior = nn.Linear(TURN, 2 * USER_LATENT)
        self.user_posterior = nn.Linear(2 * TURN, 2 * USER_LATENT)
        self.user_decoder = Decoder(TURN + USER_LATENT, WORD, tokens)
        self.labels = nn.Linear(USER_LATENT, len(vocabulary.intents) + len(vocabulary.slots) + 1)
        self.context = nn.Sequential(nn.Linear(3 * TURN + USER_LATENT, TURN), nn.ReLU())
        self.system_decoder = Decoder(2 * TURN, DECODER, tokens)
        self.dropout = nn.Dropout(DROPOUT)
        self.code_vectors = nn.Parameter(0.5 * torch.randn(values, TURN))
        self.code_words = nn.Parameter(torch.zeros(values, tokens))
        self.word_odds = nn.Parameter(torch.zeros(tokens))
        self.code_posteriors = nn.ModuleList(nn.Linear(TURN, size) for size in codes)
        self.code_priors = nn.ModuleList(nn.Linear(TURN, size) for size in codes)
        self.prior_vectors = nn.Parameter(0.3 * torch.randn(values, TURN))
        self.prior_hidden = nn.Linear(TURN, TURN)

    def posterior(self, system: Tensor) -> list[Tensor]:
        """Each latent's logits, given the encoded system turn."""
        return [head(system) for head in self.code_posteriors]

    def prior(self, context: Tensor, code: Tensor) -> list[Tensor]:
        """Each latent's log-probabilities, given the context and the latents before it."""
        hidden, found = self.prior_hidden(context), []
        parts = code.split(self.codes, -1), self.prior_vectors.split(self.codes), self.code_priors
        for chosen, vectors, head in zip(*parts, strict=True):
            found.append(head(hidden.relu()).log_softmax(-1))
            hidden = hidden + chosen @ vectors
        return found

    def joint_prior(self, context: Tensor) -> Tensor:
        """The log-probability of every code, in the order of `numpy.ravel_multi_index`."""
        hidden, joint = self.prior_hidden(context)[:, None], context.new_zeros(len(context), 1)
        parts = zip(self.prior_vectors.split(self.codes), self.code_priors, strict=True)
        for depth, (vectors, head) in enumerate(parts, 1):
            joint = (joint[..., None] + head(hidden.relu()).log_softmax(-1)).flatten(1)
            if depth < len(self.codes):
                hidden = (hidden[:, :, None] + vectors).flatten(1, 2)
        return joint

    def one_hot(self, values: Tensor) -> Tensor:
        """Codes, from a column of values for each latent."""
        starts = values.new_tensor(np.cumsum([0, *self.codes])[:-1])
        zeros = self.code_vectors.new_zeros(len(values), sum(self.codes))
        return zeros.scatter(1, values + starts, 1.0)

    def system_condition(self, context: Tensor, code: Tensor) -> Tensor:
        return torch.cat([self.dropout(context), code @ self.code_vectors], -1)

    def unroll(
        self, user_ids: Tensor, facts: Tensor, system: Tensor, code: Tensor, lengths: Sequence[int]
    ) -> Unrolled:
        """Rows are the steps of dialogues with these lengths, end to end."""
        user = self.dropout(self.user_reader(self.words, user_ids))
        state = self.facts(functional.pad(facts.float(), (0, 1)))
        said = self.dropout(system) + code @ self.code_vectors
        sizes = np.array(lengths)
        order = np.argsort(-sizes, kind="stable")
        starts = (sizes.cumsum() - sizes)[order]
        times = [starts[sizes[order] > time] + time for time in range(sizes.max())]
        rows = user_ids.new_tensor(np.concatenate(times))
        inputs = torch.cat([user, state, said], -1).index_select(0, rows)
        hidden, outputs = user.new_zeros(len(sizes), TURN), []
        for now in inputs.split([len(alive) for alive in times]):
            hidden = hidden[: len(now)]
            posterior = self.user_posterior(torch.cat([hidden, now[:, :TURN]], -1))
            latent, spread = posterior.chunk(2, -1)
            if self.training and self.codes:
                latent = latent + (spread / 2).exp() * torch.randn_like(latent)
            outputs.append(torch.cat([hidden, latent, posterior], -1))
            hidden = self.turns(torch.cat([now, latent], -1), hidden)
        flat = torch.cat(outputs).index_select(0, rows.argsort())
        before, latent, mean, spread = flat.split([TURN, *[USER_LATENT] * 3], -1)
        prior_mean, prior_spread = self.user_prior(before).chunk(2, -1)
        gap = (spread.exp() + (mean - prior_mean) ** 2) / prior_spread.exp()
        return Unrolled(
            self.context(torch.cat([self.dropout(before), latent, user, state], -1)),
            latent,
            torch.cat([before, latent], -1),
            (prior_spread - spread + gap - 1).sum(-1) / 2,
        )
