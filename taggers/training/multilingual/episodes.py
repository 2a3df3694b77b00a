"""Batches that serve both as few-shot tasks for the NLU model and to train the value finder."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from random import Random
from typing import NamedTuple
from zlib import crc32

import numpy as np
import torch

from ....corpus.records import Span, Utterance
from ....corpus.text.words import split_words
from ...arrays import ranges
from ...encoder.sentence_pieces import DEPTHS
from ...examples import Example
from ...nlu.tasks import Draw, EncodedExamples, Task, TaskPool, stack
from ...targets import targets_of
from ..augment import Variations
from ..batches import SHARES, Arrays, Inventory, Stream, Tokenise
from ..bundle import Bundle
from ..phrases import WRITTEN, Phrase, PhraseSet
from .bundle import LANGUAGES, split_written
from .switching import SCRIPTS, Dictionary, switch

TASKS, QUERIES, LOOSE_PHRASES = 30, 3, 320
TASK_SHARES = {
    WRITTEN: 0.58,
    "hwu64": 0.16,
    "mtod-en": 0.14,
    "sgd": 0.04,
    "multidogo-airline": 0.04,
    "multidogo-finance": 0.04,
}
FOREIGN_SHARE, SWITCHED_SHARE = 0.16, 0.6
_LONGEST = 150


def is_held_out(domain: str) -> bool:
    """The encoder never sees these, so that the prior learns how far to trust it on new domains."""
    return crc32(domain.encode()) % 9 == 0 and all(domain != path.stem for path in LANGUAGES)


def example_of(phrase: Phrase) -> Example:
    spans, text = [], ""
    for part, slot in phrase.parts:
        if slot:
            spans.append(Span(len(text), len(text) + len(part), slot))
        text += part
    intent = {phrase.intent: 1.0} if phrase.intent else None
    return Example(
        Utterance(text, phrase.context), tuple(spans) if phrase.complete else None, intent
    )


class _Source:
    """Tasks from one material: each from one corpus or one written domain."""

    def __init__(self, material: PhraseSet, rng: Random) -> None:
        prose = [phrase.context for phrase in material.phrases["sgd"] if phrase.context]
        self.variations, self._rng = Variations(material, prose, rng), rng
        self._phrases, self._pools = material.phrases, cache(self._pools_of)

    def _pools_of(self, source: str) -> list[tuple[list[Phrase], TaskPool]]:
        groups: dict[str, list[Phrase]] = {}
        for phrase in self._phrases[source]:
            if phrase.intent and _is_short(phrase):
                groups.setdefault(phrase.domain if source == WRITTEN else "", []).append(phrase)
        return [(group, TaskPool([example_of(one) for one in group])) for group in groups.values()]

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


class Episode(NamedTuple):
    phrases: list[Phrase]
    examples: list[Example]
    """The phrases as this task labels them."""
    shots: int
    """How many of them, from the first, are its support."""
    in_english: bool


def laid_out(episodes: list[Episode]) -> tuple[list[Example], list[Draw]]:
    examples: list[Example] = []
    draws = []
    for episode in episodes:
        places = list(range(len(examples), len(examples) + len(episode.examples)))
        draws.append(Draw(places[: episode.shots], places[episode.shots :]))
        examples += episode.examples
    return examples, draws


class Mixer:
    """Draws from English, from English with switched words, and from other languages."""

    def __init__(self, material: PhraseSet, dictionary: Dictionary, rng: Random) -> None:
        at_home, abroad = split_written(material)
        self._english, self._foreign = _Source(at_home, rng), _Source(abroad, rng)
        self._foreign_share = FOREIGN_SHARE if abroad.values else 0
        self._dictionary, self._rng = dictionary, rng

    def episode(self, switched_share: float = SWITCHED_SHARE) -> Episode:
        source, corpus, script = self._choose(TASK_SHARES, switched_share)
        support, query = source.draw(corpus)
        phrases = [self._switched(phrase, script) for phrase in support + query]
        examples = [example_of(phrase) for phrase in phrases]
        if corpus == WRITTEN:
            examples = _other_conventions(examples, self._rng)
        return Episode(phrases, examples, len(support), source is self._english and not script)

    def phrase(self) -> Phrase:
        source, corpus, script = self._choose(SHARES, SWITCHED_SHARE)
        return self._switched(source.variations.draw(corpus), script)

    def _choose(
        self, shares: Mapping[str, float], switched: float
    ) -> tuple[_Source, str, str | None]:
        rng = self._rng
        if rng.random() < self._foreign_share:
            return self._foreign, WRITTEN, None
        script = _drawn(SCRIPTS, rng) if rng.random() < switched else None
        return self._english, _drawn(shares, rng), script

    def _switched(self, phrase: Phrase, script: str | None) -> Phrase:
        if script is None:
            return phrase
        return phrase._replace(parts=switch(phrase.parts, self._dictionary, script, self._rng))


def _other_conventions(examples: list[Example], rng: Random) -> list[Example]:
    """As another team might mark them, so that conventions must be learned from the support.

    Some slots take in the short word before them, and some merge into one that runs on.
    """
    slots = sorted({span.slot for example in examples for span in example.spans or ()})
    leading = [slot for slot in slots if rng.random() < 0.12]
    merged = rng.sample(slots, min(3, len(slots))) if rng.random() < 0.35 else []
    changed = []
    for example in examples:
        spans: list[Span] = []
        for start, end, slot, *_ in example.spans or ():
            free = spans[-1].end if spans else 0
            before = example.utterance.text[free:start]
            if slot in leading and (word := re.search(r"\b\w{1,4} $", before)):
                start = free + word.start()
            if slot in merged:
                slot = merged[0]
                if spans and spans[-1].slot == slot and len(before) <= 6:
                    start = spans.pop().start
            spans.append(Span(start, end, slot))
        changed.append(example._replace(spans=tuple(spans)))
    return changed


class EpisodeStream(Stream):
    """Pairs of a dialogue batch and of tasks, whose words are places among that batch's states."""

    def __init__(
        self,
        bundle: Bundle,
        labels: Inventory,
        tokenise: Tokenise,
        seed: int,
        dictionary: Dictionary,
    ) -> None:
        super().__init__(bundle, labels, tokenise, seed)
        self.dictionary = dictionary

    def __iter__(self) -> Iterator[tuple[Arrays, Task]]:  # type: ignore[override]
        mixer = Mixer(self.bundle.material, self.dictionary, self._own_rng())
        while True:
            loose = [phrase for _ in range(LOOSE_PHRASES) if _is_short(phrase := mixer.phrase())]
            yield self._batch([mixer.episode() for _ in range(TASKS)], loose)

    def _batch(self, episodes: list[Episode], loose: list[Phrase]) -> tuple[Arrays, Task]:
        batch = self._dialogue([one for episode in episodes for one in episode.phrases] + loose)
        heads = batch["heads"]
        columns = np.arange(heads.shape[1])
        opens_piece = np.diff(heads, prepend=-1) != 0
        depths = columns - np.maximum.accumulate(opens_piece * columns, 1)
        examples, draws = laid_out(episodes)
        words = split_words([example.utterance.text for example in examples])
        lengths = np.diff(words.bounds)
        own = ranges(np.ones_like(lengths), lengths).clip(max=columns[-1])
        places = torch.from_numpy(own + np.repeat(np.arange(len(examples)) * len(columns), lengths))
        encoded = EncodedExamples(
            words, targets_of(examples, words), places, torch.zeros(len(examples), 1)
        )
        return batch | {"depths": depths.clip(max=DEPTHS - 1)}, stack(
            [encoded.task(one) for one in draws]
        )


def _drawn(shares: Mapping[str, float], rng: Random) -> str:
    return rng.choices(list(shares), list(shares.values()))[0]
