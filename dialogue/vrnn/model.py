"""Using a trained network: codes of system turns, forecasts of the next one, and replies."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..actions import Code
from ..templates import Template, is_placeholder
from .exchanges import EDGE, MOST_TOKENS, PAD, UNKNOWN, Exchange, Ids, Vocabulary
from .layers import VrnnModule

CANDIDATES = 12
_TURNS_AT_ONCE = 256
_USED, _READINGS = "used_codes", "readings"


class Draft(NamedTuple):
    template: Template
    code: Code
    odds: float


class Vrnn:
    """Safe to share between threads."""

    def __init__(
        self, vocabulary: Vocabulary, codes: Code, weights: Mapping[str, NDArray[np.float32]]
    ) -> None:
        self.vocabulary = vocabulary
        self.network = VrnnModule(vocabulary, codes).eval().requires_grad_(False)
        tables = {name: torch.tensor(table) for name, table in weights.items()}
        self._used, self._readings = tables.pop(_USED, None), tables.pop(_READINGS, None)
        self.network.load_state_dict(tables)
        self.every_code: Ids = np.array(list(np.ndindex(codes)), np.int64)

    def _read(self, ids: Ids) -> tuple[Tensor, list[Tensor]]:
        read = self.network.system_reader(self.network.words, torch.from_numpy(ids))
        return read, self.network.posterior(read)

    def codes(self, templates: Sequence[Template]) -> list[Code]:
        """The posterior's likeliest code for each system turn."""
        distinct = list(dict.fromkeys(templates))
        found: list[Code] = []
        for first in range(0, len(distinct), _TURNS_AT_ONCE):
            _, logits = self._read(self.vocabulary.ids(distinct[first : first + _TURNS_AT_ONCE]))
            found += zip(*(own.argmax(-1).tolist() for own in logits), strict=True)
        return list(map(dict(zip(distinct, found, strict=True)).__getitem__, templates))

    def readings(self, templates: Sequence[Template]) -> dict[str, NDArray[np.float32]]:
        """Further weights, from the training's turns: the codes that they have, and for each code
        that the posterior may draw, the chance that the turn has each of those.

        The prior learns from the draws, many of which are no turn's likeliest code.
        """
        counts, codes = Counter(templates), torch.from_numpy(self.every_code)
        distinct, draws = list(counts), torch.zeros(len(codes), len(codes), dtype=torch.float64)
        for first in range(0, len(distinct), _TURNS_AT_ONCE):
            own = distinct[first : first + _TURNS_AT_ONCE]
            _, logits = self._read(self.vocabulary.ids(own))
            joint = torch.zeros(len(own), len(codes), dtype=torch.float64)
            for latent, part in enumerate(logits):
                joint += part.log_softmax(-1)[:, codes[:, latent]]
            volumes = torch.tensor([counts[template] for template in own])
            draws.index_add_(0, joint.argmax(1), joint.exp() * volumes[:, None])
        used = draws.any(1).nonzero()[:, 0]
        shares = draws[used] / draws.sum(0).clamp(min=torch.finfo(torch.float64).tiny)
        return {_USED: used.float().numpy(), _READINGS: shares.float().numpy()}

    def contexts(self, dialogues: Sequence[Sequence[Exchange]]) -> Tensor:
        """For each exchange, what is known before its system turn."""
        steps = self.vocabulary.steps([exchange for own in dialogues for exchange in own])
        read, logits = self._read(steps.system)
        code = read[:, :0]
        if logits:
            code = self.network.one_hot(torch.stack([own.argmax(-1) for own in logits], 1))
            code *= torch.from_numpy(steps.system[:, :1] != PAD)
        user, facts = torch.from_numpy(steps.user), torch.from_numpy(steps.facts)
        return self.network.unroll(user, facts, read, code, [len(own) for own in dialogues]).context

    def forecast(self, contexts: Tensor) -> NDArray[np.float32]:
        """The probability that the next system turn has each of `every_code`."""
        chunks = contexts.split(_TURNS_AT_ONCE)
        drawn = torch.cat([self.network.joint_prior(chunk) for chunk in chunks]).exp()
        if self._used is None or self._readings is None:
            return drawn.numpy()
        odds = torch.zeros_like(drawn)
        odds[:, self._used.long()] = drawn @ self._readings.T
        return odds.numpy()

    def replies(self, contexts: Tensor, candidates: int = CANDIDATES) -> list[Draft]:
        """Minimum Bayes risk decoding: decode each of the likeliest actions, and choose the reply
        that agrees most with the others, weighted by the prior."""
        return [
            group[consensus([draft.template for draft in group], [draft.odds for draft in group])]
            for group in self.drafts(contexts, candidates)
        ]

    def drafts(self, contexts: Tensor, candidates: int = CANDIDATES) -> list[list[Draft]]:
        """For each context, its likeliest codes in the decoder's words."""
        count = min(candidates, len(self.every_code if self._used is None else self._used))
        odds, places = torch.from_numpy(self.forecast(contexts)).topk(count)
        codes = self.every_code[places.flatten().numpy()]
        templates = self.decode(contexts.repeat_interleave(count, 0), codes)
        drafts = list(map(Draft, templates, map(tuple, codes.tolist()), odds.flatten().tolist()))
        return [drafts[first : first + count] for first in range(0, len(drafts), count)]

    def decode(self, contexts: Tensor, codes: Ids, temperature: float = 0.0) -> list[Template]:
        network, decoder = self.network, self.network.system_decoder
        condition = network.system_condition(contexts, network.one_hot(torch.from_numpy(codes)))
        inward, outward, (hidden, cell) = decoder.begin(condition)
        said = torch.full((len(contexts), MOST_TOKENS + 1), EDGE)
        alive = torch.arange(len(contexts))
        for place in range(MOST_TOKENS):
            so_far = said[alive, : place + 1]
            inputs = network.words(so_far[:, -1]) + inward[alive]
            states, (hidden, cell) = decoder.lstm(inputs[:, None], (hidden, cell))
            logits = decoder.logits(network.words, states[:, 0], outward[alive])
            logits[:, [PAD, UNKNOWN, *([] if place else [EDGE])]] = -torch.inf
            _forbid_loops(logits, so_far)
            if temperature:
                logits -= temperature * torch.empty_like(logits).exponential_().log()
            said[alive, place + 1] = words = logits.argmax(-1)
            going = words != EDGE
            if not going.any():
                break
            alive, hidden, cell = alive[going], hidden[:, going], cell[:, going]
        tokens = self.vocabulary.tokens
        return [tuple(tokens[word] for word in row if word != EDGE) for row in said.tolist()]

    def nll(self, contexts: Tensor, exchanges: Sequence[Exchange]) -> tuple[float, int]:
        """The negative log-likelihood of these replies, and their number of tokens.

        The sum over codes takes only those likeliest given the reply, so this is an upper bound.
        """
        network, steps = self.network, self.vocabulary.steps(exchanges)
        ids = steps.reply
        total = 0.0
        for first in range(0, len(ids), _TURNS_AT_ONCE):
            rows = slice(first, first + _TURNS_AT_ONCE)
            own, context = ids[rows], contexts[rows]
            fit = prior = network.joint_prior(context)
            for latent, logits in enumerate(self._read(steps.system[rows])[1]):
                fit = fit + logits.log_softmax(-1)[:, self.every_code[:, latent]] / 2
            terms = []
            for places in fit.topk(min(CANDIDATES, fit.shape[1])).indices.T:
                code = network.one_hot(torch.from_numpy(self.every_code)[places])
                condition = network.system_condition(context, code)
                words = network.system_decoder.nll(network.words, torch.tensor(own), condition)
                terms.append(prior.gather(1, places[:, None])[:, 0] - words)
            total -= float(torch.stack(terms).logsumexp(0).sum())
        return total, int((ids != PAD).sum())


def _forbid_loops(logits: Tensor, said: Tensor) -> None:
    """No four words may come twice in a reply."""
    if said.shape[1] >= 4:
        runs = said.unfold(1, 4, 1)
        rows, places = (runs[:, :, :3] == said[:, None, -3:]).all(-1).nonzero(as_tuple=True)
        logits[rows, runs[rows, places, 3]] = -torch.inf


def consensus(templates: Sequence[Template], weights: Sequence[float]) -> int:
    """The place of the template that shares most with the others."""
    gains = agreement(templates, templates, weights)
    return gains.index(max(gains))


def agreement(
    templates: Sequence[Template], others: Sequence[Template], weights: Sequence[float]
) -> list[float]:
    """How much each template shares with the weighted others, by an F-score of n-grams."""
    bags = list(map(_grams, others))
    return [
        sum(
            weight * len(bag & other) / (len(bag) + 2 * len(other) + 1)
            for other, weight in zip(bags, weights, strict=True)
        )
        for bag in map(_grams, templates)
    ]


def _grams(template: Template) -> set[Template]:
    """A value counts alike whether the state or a back end gives it."""
    own = tuple(token.strip(" <>[]") if is_placeholder(token) else token for token in template)
    return {own[at : at + size] for size in range(1, 5) for at in range(len(own) - size + 1)}
