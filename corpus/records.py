"""Turns and the labels on them. Offsets are code points, end exclusive."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

Speaker = Literal["user", "system"]
Source = Literal["confirmed", "imported", "cluster", "model"]
SOURCES: tuple[Source, ...] = get_args(Source)
"""From most to least trusted."""
REASON_KEYS = ("reason", "reason_confidence", "reason_source")
UNSURE_BELOW = 0.6
"""By default a turn is unsure where its intent or a mention has less confidence than this."""


class Span(NamedTuple):
    """One mention of a slot."""

    start: int
    end: int
    slot: str
    confidence: float | None = None
    source: Source | None = None
    value: str | None = None
    """The canonical form of a synonym, or the value in a typed slot."""

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


@dataclass(frozen=True, slots=True)
class Turn:
    """One message, as a line of the native format."""

    dialogue_id: str
    turn: int
    speaker: Speaker
    text: str
    intent: str | None = None
    intent_confidence: float | None = None
    intent_source: Source | None = None
    spans: tuple[Span, ...] | None = None
    """Empty where the turn has no mention, None where that is not known."""
    acts: tuple[str, ...] | None = None
    state: Mapping[str, str] | None = None
    acts_source: Source | None = None
    state_source: Source | None = None
    """These two are set only where the dialogue model inferred the acts or the state."""
    time: str | None = None
    """When it was sent, in ISO 8601, with an offset if the source has one."""
    ambiguous_time: str | None = field(default=None, compare=False, repr=False)
    """In place of `time` where day and month could be swapped, with the month read first. It only
    helps to join the parts of a dialogue, and is never exported."""
    meta: Mapping[str, Any] | None = None
    """The source's other fields, as JSON holds them. No model reads them. Turns may share one."""
    reason: str | None = None
    reason_confidence: float | None = None
    reason_source: Source | None = None
    """Why the customer made contact, the same on each turn of a dialogue."""


class Utterance(NamedTuple):
    """What every model reads: a user's text and the system turn before it."""

    text: str
    context: str = ""


class Labelling(NamedTuple):
    """What is said about one utterance. None means not known."""

    spans: tuple[Span, ...] | None = None
    intent: str | None = None
    intent_confidence: float | None = None
    intent_source: Source | None = None


def without_guesses(imported: Labelling, guessed: Collection[str] = ("model",)) -> Labelling:
    """Leave out what a file attributes to a model, such as the predictions in a bot's log."""
    guessed_intent = imported.intent_source in guessed
    spans = imported.spans
    if all(span.source in guessed for span in spans) if spans else guessed_intent:
        imported = imported._replace(spans=None)
    return Labelling(imported.spans) if guessed_intent else imported


class Item(NamedTuple):
    """A distinct utterance of a project, under the id of one stored turn that has it."""

    turn: int
    utterance: Utterance
    turns: int = 1
    """How many of the project's turns have this utterance."""


def with_context(turns: Iterable[Turn]) -> Iterator[tuple[Turn, Utterance | None]]:
    """Pair each user turn with its utterance, and each system turn with None."""
    dialogue_id, context = None, ""
    for turn in turns:
        if turn.dialogue_id != dialogue_id:
            dialogue_id, context = turn.dialogue_id, ""
        if turn.speaker == "system":
            context = turn.text
            yield turn, None
        else:
            yield turn, Utterance(turn.text, context)


def value_of(mention: str) -> str:
    """The form in which two mentions count as the same value."""
    return " ".join(mention.casefold().split())
