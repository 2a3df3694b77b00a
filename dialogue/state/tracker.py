"""Belief tracking. Each turn chooses, for each slot, between keeping it and changing it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from ...corpus.schema import Key
from ..glossary import Glossary
from ..records import DONTCARE, Belief, Checks, Text
from .hashing import Features, bag, grams, hashed
from .options import PRIOR, Choice, Move, Option, choices_in

NEGLIGIBLE = 0.005

Odds = dict[str | None, float]


def prior_weights() -> NDArray[np.float32]:
    return hashed([Features(list(PRIOR.items()))]).toarray()[0]


def filled_feature(move: Move) -> list[tuple[str, float]]:
    """The one piece of evidence that depends on the belief so far."""
    return [(f"{move} filled", 1)]


def request_features(choice: Choice) -> Features:
    """An agreement asks for whatever the system has just offered to tell."""
    offered = grams(choice.prompt) if choice.agrees else []
    said = bag(grams(choice.text.words))
    return Features([("request", 1)], [("said", 1, said), ("offered", 0.5, bag(offered))])


@dataclass(frozen=True)
class Tracker:
    glossary: Glossary
    closed: dict[Key, list[str]]
    weights: NDArray[np.float32]
    requestable: list[Key]
    request_weights: csr_array
    """A row for each requestable slot."""

    def track(
        self,
        dialogues: Sequence[Sequence[Text]],
        ignored: Collection[Key] = (),
        checks: Checks | None = None,
    ) -> list[list[Belief]]:
        """The belief after each user turn, without the `ignored` slots. `checks` are obeyed."""
        choices = [list(choices_in(dialogue, self.glossary, self.closed)) for dialogue in dialogues]
        flat = [choice for own in choices for choice in own]
        scores, moves = self.scores(flat), get_args(Move)
        shifts = hashed(Features(filled_feature(move)) for move in moves) @ self.weights
        if_filled = dict(zip(moves, shifts.tolist(), strict=True))
        requests = iter(self.requests(flat).tolist())
        tracked = []
        for own in choices:
            goals: dict[Key, Odds] = {}
            beliefs = []
            for choice in own:
                checked = choice.text.checked(checks or {})
                for slot, rivals in choice.options.items():
                    empty = [next(scores) for _ in rivals]
                    if checked.get(("dontcare", slot)) is False:
                        empty = [
                            -np.inf if o.move == "dontcare" else s
                            for s, o in zip(empty, rivals, strict=True)
                        ]
                    filled = [s + if_filled[o.move] for s, o in zip(empty, rivals, strict=True)]
                    odds = _updated(goals.get(slot, {None: 1.0}), rivals, empty, filled)
                    if slot not in ignored and (slot in goals or list(odds) != [None]):
                        goals[slot] = odds
                asked = zip(self.requestable, next(requests), strict=True)
                likely = {slot: p for slot, p in asked if p >= 0.05 and slot not in ignored}
                for (act, slot), holds in checked.items():
                    if act == "request":
                        likely[slot] = float(holds)
                    elif holds:
                        goals[slot] = {DONTCARE: 1.0}
                beliefs.append(Belief(dict(goals), likely))
            tracked.append(beliefs)
        return tracked

    def scores(self, choices: Sequence[Choice]) -> Iterator[float]:
        """Of every option in turn, for a slot that is still empty."""
        rows = (o.features for choice in choices for own in choice.options.values() for o in own)
        return iter((hashed(rows) @ self.weights).tolist())

    def requests(self, choices: Sequence[Choice]) -> NDArray[np.float32]:
        features = hashed(map(request_features, choices))
        return expit((self.request_weights @ features.T).toarray().T)


def shares(scores: Sequence[float]) -> list[float]:
    """The probability of keeping, then of each option."""
    top = max(0.0, *scores)
    raised = [np.e ** (score - top) for score in (0.0, *scores)]
    total = sum(raised)
    return [each / total for each in raised]


def _updated(old: Odds, options: list[Option], empty: list[float], filled: list[float]) -> Odds:
    unset = old.get(None, 0.0)
    (stays_empty, *from_empty), (stays_filled, *from_filled) = shares(empty), shares(filled)
    new = {v: p * (stays_empty if v is None else stays_filled) for v, p in old.items()}
    for option, first, second in zip(options, from_empty, from_filled, strict=True):
        new[option.value] = new.get(option.value, 0.0) + unset * first + (1 - unset) * second
    kept = {value: p for value, p in new.items() if p >= NEGLIGIBLE} or new
    total = sum(kept.values())
    return {value: p / total for value, p in kept.items()}
