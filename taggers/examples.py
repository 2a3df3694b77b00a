"""What every tagger is trained on."""

from collections.abc import Mapping
from typing import NamedTuple

from ..corpus.records import Span, Utterance
from ..corpus.schema import Key


class Example(NamedTuple):
    """One utterance and what a teacher says about it."""

    utterance: Utterance
    spans: tuple[Span, ...] | None
    """None teaches nothing about slots. A span's confidence leaves the rest to 'no slot'."""
    intent: Mapping[Key, float] | None = None
    """A distribution over intents, or None to teach nothing about them."""
    unknown: tuple[tuple[int, int], ...] = ()
    """Stretches of the text that teach nothing about slots."""
    weight: float = 1.0
