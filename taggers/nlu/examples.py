"""Choosing and varying the examples that the NLU model is given."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from ...corpus.records import Span
from ...corpus.schema import Key
from ..examples import Example

MOST_CHARACTERS = 1500
"""A longer turn is taught by its beginning, since training keeps every word's activations."""
SWAP = 0.4
"""The chance that a mention gives way to another mention of its slot."""


def teachable(examples: Sequence[Example]) -> list[Example]:
    """Those that say something about some words, each of a bounded length."""
    kept = []
    for example in examples:
        text, spans = example.utterance.text[:MOST_CHARACTERS], example.spans
        if spans:
            cut = tuple((span.start, len(text)) for span in spans if span.end > len(text))
            whole = tuple(span for span in spans if span.end <= len(text))
            example = example._replace(spans=whole, unknown=example.unknown + cut)
        if text.strip() and example.weight > 0 and (example.intent or spans is not None):
            kept.append(example._replace(utterance=example.utterance._replace(text=text)))
    return kept


def of_every_label(examples: Sequence[Example], each: int, rng: Random) -> list[Example]:
    """Up to about `each` examples for every label, the weightiest first."""
    counts: Counter[Key] = Counter()
    chosen = []
    for example in sorted(rng.sample(examples, len(examples)), key=lambda example: -example.weight):
        slots = {span.slot: 1.0 for span in example.spans or ()}
        shares = {**(example.intent or {}), **slots} or {"": 1.0}
        # A faint share of a label is a reason only where nothing else shows that label.
        if any(counts[key] < (each if share > 0.5 else 1e-9) for key, share in shares.items()):
            chosen.append(example)
            counts.update(shares)
    return chosen


class Swapper:
    """Puts other values into examples, so that a slot is learned from its context too."""

    def __init__(self, examples: Sequence[Example], rng: Random, chance: float = SWAP) -> None:
        self._rng, self._chance = rng, chance
        self._values: dict[Key, list[str]] = {}
        for example in examples:
            for start, end, slot, *_ in example.spans or ():
                self._values.setdefault(slot, []).append(example.utterance.text[start:end])

    def vary(self, example: Example) -> Example:
        spans, rng = sorted(example.spans or (), key=lambda span: span[:2]), self._rng
        nested = any(one.end > following.start for one, following in pairwise(spans))
        if not spans or example.unknown or nested:
            return example
        old, text, position = example.utterance.text, "", 0
        moved: list[Span] = []
        for span in spans:
            text += old[position : span.start]
            swapped = rng.random() < self._chance
            value = rng.choice(self._values[span.slot]) if swapped else old[span.start : span.end]
            moved.append(span._replace(start=len(text), end=len(text) + len(value)))
            text, position = text + value, span.end
        utterance = example.utterance._replace(text=text + old[position:])
        return example._replace(utterance=utterance, spans=tuple(moved))
