"""What the dialogue models read and give."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ..corpus.decisions import StateChecks
from ..corpus.errors import SlotsmithError
from ..corpus.records import Span, Turn
from ..corpus.schema import Key
from ..corpus.text.words import Words, split_words

Dialogue = Sequence[Turn]
Checks = Mapping[tuple[str, int], StateChecks]
"""What reviewers said of turns, by dialogue id and turn number."""
DONTCARE = "dontcare"
MIN_DIALOGUES = 3
"""No word or value from fewer dialogues is kept, so a model holds nobody's name or number."""
_TURNS_AT_ONCE = 2000
_REQUEST = re.compile(r"request\((.+)\)")


class Belief(NamedTuple):
    """What the user wants, as of one turn."""

    goals: Mapping[Key, Mapping[str | None, float]]
    """For each slot that came up, a distribution over values, `DONTCARE` and None."""
    requests: Mapping[Key, float]
    """The probability that this turn asks for a slot, where that is not negligible."""

    @property
    def state(self) -> dict[Key, str]:
        best = {slot: max(odds, key=odds.__getitem__) for slot, odds in self.goals.items()}
        return {slot: value for slot, value in best.items() if value is not None}

    @property
    def requested(self) -> list[Key]:
        return [slot for slot, probability in self.requests.items() if probability >= 0.5]


class Text(NamedTuple):
    """A turn with its words, in lower case."""

    turn: Turn
    words: list[str]
    starts: list[int]
    ends: list[int]

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """The range of words that a stretch of the text touches."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def placed(self) -> Iterator[tuple[Span, int, int]]:
        """Each span that has words, with their range."""
        for span in self.turn.spans or ():
            first, end = self.covering(span.start, span.end)
            if first < end:
                yield span, first, end

    def typed(self, span: Span) -> str:
        return " ".join(self.turn.text[span.start : span.end].split())

    def checked(self, checks: Checks) -> StateChecks:
        return checks.get((self.turn.dialogue_id, self.turn.turn), {})


def in_batches(dialogues: Iterable[Dialogue]) -> Iterator[list[Dialogue]]:
    batch: list[Dialogue] = []
    size = 0
    for dialogue in dialogues:
        batch.append(dialogue)
        if (size := size + len(dialogue)) >= _TURNS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def with_beliefs(dialogue: Dialogue, beliefs: Sequence[Belief]) -> list[Turn]:
    """Give the user's turns their state and requests, unless they came with their own."""
    remaining, turns = iter(beliefs), []
    for turn in dialogue:
        if turn.speaker == "user":
            belief = next(remaining)
            if turn.acts is None or turn.acts_source:
                requests = tuple(map(request_act, belief.requested))
                turn = replace(turn, acts=requests, acts_source="model")
            if turn.state is None or turn.state_source:
                turn = replace(turn, state=belief.state, state_source="model")
        turns.append(turn)
    return turns


def split_dialogues(dialogues: Sequence[Dialogue]) -> list[list[Text]]:
    texts = _texts(
        [turn for dialogue in dialogues for turn in dialogue],
        split_words([turn.text for dialogue in dialogues for turn in dialogue]),
    )
    return [[next(texts) for _ in dialogue] for dialogue in dialogues]


def _texts(turns: list[Turn], words: Words) -> Iterator[Text]:
    strings = [word.casefold() for word in words.strings]
    starts, ends = words.starts.tolist(), words.ends.tolist()
    for turn, (first, end) in zip(turns, pairwise(words.bounds.tolist()), strict=True):
        yield Text(turn, strings[first:end], starts[first:end], ends[first:end])


def request_act(slot: str) -> str:
    return f"request({slot})"


def requested_in(acts: Iterable[str]) -> list[str]:
    return [match[1] for act in acts if (match := _REQUEST.fullmatch(act))]


def act_types(acts: Iterable[str]) -> frozenset[str]:
    """`inform(area)` and `inform(food)` are both `inform`."""
    return frozenset(act.partition("(")[0] for act in acts)


def no_system_turns(feature: str) -> SlotsmithError:
    return SlotsmithError(
        f"{feature} needs both sides of a conversation, and this corpus has no system turns. "
        "Import logs that include the agent's or bot's replies; the other features work as it is."
    )
