"""Batches that are few-shot tasks to the NLU model and plain phrases to the value finder."""

from collections.abc import Iterator, Mapping
from functools import cache
from random import Random
from zlib import crc32

import numpy as np
import torch

from ....corpus.records import Span, Utterance
from ....corpus.words import split_words
from ...cnn.layout import ranges
from ...cnn.lessons import Lesson
from ...cnn.targets import targets_of
from ...multilingual.rows import DEPTHS
from ...nlu.tasks import Draw, Shelf, Task, TaskPool, stack
from ..augment import Variations
from ..batches import SHARES, Arrays, Cut, Inventory, Stream
from ..bundle import Bundle
from ..phrases import WRITTEN, Material, Phrase
from .bundle import LANGUAGES, split_written
from .switching import SCRIPTS, Dictionary, switch

TASKS, QUERIES, LOOSE_PHRASES = 12, 3, 112
TASK_SHARES = {
    WRITTEN: 0.58,
    "hwu64": 0.16,
    "mtod-en": 0.14,
    "sgd": 0.04,
    "multidogo-airline": 0.04,
    "multidogo-finance": 0.04,
}
FOREIGN_SHARE, SWITCHED_SHARE = 0.14, 0.6
_LONGEST = 150


def is_held_out(domain: str) -> bool:
    """The encoder never sees these, so that the prior learns how far to trust it on new domains."""
    return crc32(domain.encode()) % 9 == 0 and all(domain != path.stem for path in LANGUAGES)


def lesson_of(phrase: Phrase) -> Lesson:
    spans, text = [], ""
    for part, slot in phrase.parts:
        if slot:
            spans.append(Span(len(text), len(text) + len(part), slot))
        text += part
    intent = {phrase.intent: 1.0} if phrase.intent else None
    return Lesson(Utterance(text, phrase.context), tuple(spans) if phrase.complete else None, intent)


class Episodes:
    """Tasks from one material: each from one corpus or one written domain."""

    def __init__(self, material: Material, rng: Random) -> None:
        prose = [phrase.context for phrase in material.phrases["sgd"] if phrase.context]
        self.variations, self._rng = Variations(material, prose, rng), rng
        self._phrases, self._pools = material.phrases, cache(self._pools_of)

    def _pools_of(self, source: str) -> list[tuple[list[Phrase], TaskPool]]:
        groups: dict[str, list[Phrase]] = {}
        for phrase in self._phrases[source]:
            if phrase.intent and _is_short(phrase):
                groups.setdefault(phrase.domain if source == WRITTEN else "", []).append(phrase)
        return [(group, TaskPool([lesson_of(one) for one in group])) for group in groups.values()]

    def draw(self, source: str) -> tuple[list[Phrase], list[Phrase]]:
        """Support and query phrases, which share no template."""
        phrases, pool = self._rng.choice(self._pools(source))
        support, query = (
            [self.variations.vary(phrases[place], source) for place in places]
            for places in pool.draw(self._rng, self._rng.randint(1, 2), QUERIES)
        )
        return support, query


def _is_short(phrase: Phrase) -> bool:
    """One long phrase would pad a whole batch."""
    return sum(len(text) for text, _ in phrase.parts) <= _LONGEST


class EpisodeStream(Stream):
    """Pairs of a dialogue batch and of tasks, whose words are places among that batch's states."""

    def __init__(self, bundle: Bundle, labels: Inventory, cut: Cut, seed: int, dictionary: Dictionary) -> None:
        super().__init__(bundle, labels, cut, seed)
        self.dictionary = dictionary

    def __iter__(self) -> Iterator[tuple[Arrays, Task]]:  # type: ignore[override]
        rng = self._own_rng()
        at_home, abroad = split_written(self.bundle.material)
        english, foreign = Episodes(at_home, rng), Episodes(abroad, rng)
        foreign_share = FOREIGN_SHARE if abroad.values else 0

        def choose(shares: dict[str, float]) -> tuple[Episodes, str, str | None]:
            """Where phrases come from, and the script that they are switched to."""
            if rng.random() < foreign_share:
                return foreign, WRITTEN, None
            script = _drawn(SCRIPTS, rng) if rng.random() < SWITCHED_SHARE else None
            return english, _drawn(shares, rng), script

        def add(new: list[Phrase], script: str | None) -> list[int]:
            for one in new:
                phrases.append(one._replace(parts=switch(one.parts, self.dictionary, script, rng)) if script else one)
            return list(range(len(phrases) - len(new), len(phrases)))

        while True:
            phrases: list[Phrase] = []
            draws = []
            for _ in range(TASKS):
                episodes, source, script = choose(TASK_SHARES)
                draws.append(Draw(*(add(side, script) for side in episodes.draw(source))))
            for _ in range(LOOSE_PHRASES):
                episodes, source, script = choose(SHARES)
                add(list(filter(_is_short, [episodes.variations.draw(source)])), script)
            yield self._batch(phrases, draws)

    def _batch(self, phrases: list[Phrase], draws: list[Draw]) -> tuple[Arrays, Task]:
        batch = self._dialogue(phrases)
        heads = batch["heads"]
        columns = np.arange(heads.shape[1])
        opens_piece = np.diff(heads, prepend=-1) != 0
        depths = columns - np.maximum.accumulate(opens_piece * columns, 1)
        lessons = [lesson_of(phrase) for phrase in phrases]
        words = split_words([lesson.utterance.text for lesson in lessons])
        lengths = np.diff(words.bounds)
        own = ranges(np.ones_like(lengths), lengths).clip(max=columns[-1])
        places = torch.from_numpy(own + np.repeat(np.arange(len(heads)) * len(columns), lengths))
        shelf = Shelf(words, targets_of(lessons, words), places, torch.zeros(len(lessons), 1))
        return batch | {"depths": depths.clip(max=DEPTHS - 1)}, stack([shelf.task(one) for one in draws])


def _drawn(shares: Mapping[str, float], rng: Random) -> str:
    return rng.choices(list(shares), list(shares.values()))[0]
