"""Pools of n-way k-shot tasks, and examples as the tensors that the model reads."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...corpus.records import value_of
from ...corpus.schema import Key
from ...corpus.text.words import Words
from ..arrays import Indices, ranges
from ..examples import Example
from ..targets import Targets
from .joint import Turns

WAYS = 5


class Draw(NamedTuple):
    """A task, as places among examples."""

    support: list[int]
    query: list[int]


class Task(NamedTuple):
    support: Turns
    query: Turns


class TaskPool:
    """Draws tasks from examples. A wording counts once, so no query turn is also a support turn."""

    def __init__(self, examples: Sequence[Example]) -> None:
        distinct = {value_of(one.utterance.text): place for place, one in enumerate(examples)}
        self.classes: dict[Key, list[int]] = {}
        for text, place in distinct.items():
            if text:
                self.classes.setdefault(_class_of(examples[place]), []).append(place)

    def eligible(self, shots: int) -> list[list[int]]:
        return [places for places in self.classes.values() if len(places) > shots]

    def draw(self, rng: Random, shots: int, queries: int) -> Draw:
        """`shots` support turns of each class, and up to `queries` others."""
        eligible = self.eligible(shots)
        draw = Draw([], [])
        for places in rng.sample(eligible, min(WAYS, len(eligible))):
            chosen = rng.sample(places, min(shots + queries, len(places)))
            draw.support.extend(chosen[:shots])
            draw.query.extend(chosen[shots:])
        return draw


def _class_of(example: Example) -> Key:
    """Turns without an intent are grouped by a slot, so that slots alone also make tasks."""
    if intents := example.intent:
        return max(intents, key=intents.__getitem__)
    return f" {example.spans[0].slot}" if example.spans else ""


class EncodedExamples(NamedTuple):
    """Examples that were encoded together."""

    words: Words
    targets: Targets
    states: Tensor
    """A row for each word: its state, or a placeholder where the encoder runs later."""
    meanings: Tensor

    def turns(self, chosen: Sequence[int], labels: tuple[Indices, Indices] | None = None) -> Turns:
        """`labels` limits the slots and intents. Mentions of other slots are then tagged O."""
        slots, intents = labels or (np.arange(len(own)) for own in self.targets[:2])
        places, lengths = self._words_of(chosen)
        renumbered = np.zeros(2 * len(self.targets.slots) + 1, np.int64)
        renumbered[np.add.outer(2 * slots, [1, 2]).ravel()] = np.arange(1, 2 * len(slots) + 1)
        tags = np.zeros((len(places), 2 * len(slots) + 1), np.float32)
        own, outside = self.targets.tag_weights[places].T
        tags[np.arange(len(places)), renumbered[self.targets.tags[places]]] = own
        tags[:, 0] += outside
        return Turns(
            self.states[places],
            torch.from_numpy(np.repeat(np.arange(len(chosen)), lengths)),
            self.meanings[list(chosen)],
            torch.from_numpy(tags),
            torch.from_numpy(self.targets.intent_weights[list(chosen)][:, intents]),
        )

    def labels_of(self, chosen: Sequence[int]) -> tuple[Indices, Indices]:
        """The slots and the intents that some turns show."""
        tags = self.targets.tags[self._words_of(chosen)[0]]
        intents = np.flatnonzero(self.targets.intent_weights[list(chosen)].any(0))
        return np.unique((tags[tags > 0] - 1) // 2), intents

    def task(self, draw: Draw) -> Task:
        labels = self.labels_of(draw.support)
        return Task(*(self.turns(chosen, labels) for chosen in draw))

    def _words_of(self, chosen: Sequence[int]) -> tuple[Indices, Indices]:
        turns, bounds = np.array(chosen, np.int64), self.words.bounds
        lengths = bounds[turns + 1] - bounds[turns]
        return ranges(bounds[turns], lengths), lengths


def stack(tasks: Sequence[Task]) -> Task:
    """Tasks along a first axis. Padding words belong to one extra turn, and all have weight 0."""
    return Task(*(_stack(side) for side in zip(*tasks, strict=True)))


def _stack(sets: Sequence[Turns]) -> Turns:
    spare = max(len(turns.meanings) for turns in sets)
    columns = []
    for name, tensors in zip(Turns._fields, zip(*sets, strict=True), strict=True):
        shape = np.max([tensor.shape for tensor in tensors], 0)
        shape[0] += name in ("meanings", "intents")
        whole = tensors[0].new_full((len(sets), *shape), spare if name == "owners" else 0)
        for row, tensor in enumerate(tensors):
            whole[row, *map(slice, tensor.shape)] = tensor
        columns.append(whole)
    return Turns(*columns)
