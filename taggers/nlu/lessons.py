"""Choosing and varying the lessons that the NLU model is given."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from ...corpus.records import Span
from ...corpus.schema import Key
from ..cnn.lessons import Lesson

MOST_CHARACTERS = 1500
"""A longer turn is taught by its beginning, since training keeps every word's activations."""
SWAP = 0.4
"""The chance that a mention gives way to another mention of its slot."""


def teachable(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Those that say something about some words, each of a bounded length."""
    kept = []
    for lesson in lessons:
        text, spans = lesson.utterance.text[:MOST_CHARACTERS], lesson.spans
        if spans:
            cut = tuple((span.start, len(text)) for span in spans if span.end > len(text))
            whole = tuple(span for span in spans if span.end <= len(text))
            lesson = lesson._replace(spans=whole, unknown=lesson.unknown + cut)
        if text.strip() and lesson.weight > 0 and (lesson.intent or spans is not None):
            kept.append(lesson._replace(utterance=lesson.utterance._replace(text=text)))
    return kept


def of_every_label(lessons: Sequence[Lesson], each: int, rng: Random) -> list[Lesson]:
    """Up to about `each` lessons for every label, the weightiest first."""
    counts: Counter[Key] = Counter()
    chosen = []
    for lesson in sorted(rng.sample(lessons, len(lessons)), key=lambda lesson: -lesson.weight):
        slots = {span.slot: 1.0 for span in lesson.spans or ()}
        shares = {**(lesson.intent or {}), **slots} or {"": 1.0}
        # A faint share of a label is a reason only where nothing else shows that label.
        if any(counts[key] < (each if share > 0.5 else 1e-9) for key, share in shares.items()):
            chosen.append(lesson)
            counts.update(shares)
    return chosen


class Swapper:
    """Puts other values into lessons, so that a slot is learned from its context too."""

    def __init__(self, lessons: Sequence[Lesson], rng: Random, chance: float = SWAP) -> None:
        self._rng, self._chance = rng, chance
        self._values: dict[Key, list[str]] = {}
        for lesson in lessons:
            for start, end, slot, *_ in lesson.spans or ():
                self._values.setdefault(slot, []).append(lesson.utterance.text[start:end])

    def vary(self, lesson: Lesson) -> Lesson:
        spans, rng = sorted(lesson.spans or (), key=lambda span: span[:2]), self._rng
        nested = any(one.end > following.start for one, following in pairwise(spans))
        if not spans or lesson.unknown or nested:
            return lesson
        old, text, position = lesson.utterance.text, "", 0
        moved: list[Span] = []
        for span in spans:
            text += old[position : span.start]
            swapped = rng.random() < self._chance
            value = rng.choice(self._values[span.slot]) if swapped else old[span.start : span.end]
            moved.append(span._replace(start=len(text), end=len(text) + len(value)))
            text, position = text + value, span.end
        utterance = lesson.utterance._replace(text=text + old[position:])
        return lesson._replace(utterance=utterance, spans=tuple(moved))
