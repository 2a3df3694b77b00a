"""Dialogues as the network reads them: steps of one user turn and one system turn."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...corpus.schema import Key
from ..records import MIN_DIALOGUES
from ..templates import Template, is_placeholder, slot_of

PAD, EDGE, UNKNOWN = range(3)
"""`EDGE` both opens and closes a turn."""
MOST_TOKENS = 60
_MOST_WORDS = 2000
_MOST_FACTS = 500

Ids = NDArray[np.int64]


class Exchange(NamedTuple):
    """Where one side speaks twice running, the other's turn is None."""

    user: Template | None
    system: Template | None
    reply: Template | None
    """The system's turn as the decoder learns it. Only this uses imported spans, as new logs
    will have none."""
    facts: tuple[str, ...] = ()
    """What the tracked state says after the user's turn."""
    intent: Key | None = None
    """Only a reviewed or imported one."""
    slots_checked: bool = False
    """Whether the placeholders of the user's turn come from reviewed or imported spans."""


class Steps(NamedTuple):
    """Exchanges by column, their dialogues end to end. A missing turn is all padding."""

    user: Ids
    system: Ids
    reply: Ids
    facts: NDArray[np.bool_]
    intents: Ids
    """-1 where there is none."""
    slots: NDArray[np.bool_]
    slots_checked: NDArray[np.bool_]

    def take(self, rows: Ids) -> "Steps":
        return Steps._make(column[rows] for column in self)


@dataclass(frozen=True)
class Vocabulary:
    tokens: list[str]
    facts: list[str]
    intents: list[Key]
    slots: list[Key]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.tokens)}

    def ids(self, templates: Sequence[Template | None]) -> Ids:
        """Each turn's tokens and a closing `EDGE`. Of a long turn, the end is cut."""
        ids = np.full((len(templates), MOST_TOKENS + 1), PAD)
        for row, template in zip(ids, templates, strict=True):
            if template is not None:
                known = [self._ids.get(token, UNKNOWN) for token in template[:MOST_TOKENS]]
                row[: len(known) + 1] = [*known, EDGE]
        return ids

    def digests(self, templates: Sequence[Template]) -> list[str]:
        """Alike for turns that the network cannot tell apart. No rare word goes into one."""
        rows = self.ids(templates).astype("<i4")
        return [blake2b(row.tobytes(), digest_size=8).hexdigest() for row in rows]

    def steps(self, exchanges: Sequence[Exchange]) -> Steps:
        intents = {intent: index for index, intent in enumerate(self.intents)}
        return Steps(
            self.ids([exchange.user for exchange in exchanges]),
            self.ids([exchange.system for exchange in exchanges]),
            self.ids([exchange.reply for exchange in exchanges]),
            _present([exchange.facts for exchange in exchanges], self.facts),
            np.array([intents.get(exchange.intent or "", -1) for exchange in exchanges]),
            _present([map(slot_of, exchange.user or ()) for exchange in exchanges], self.slots),
            np.array([exchange.slots_checked for exchange in exchanges]),
        )


def _present(rows: Sequence[Iterable[str | None]], columns: Sequence[str]) -> NDArray[np.bool_]:
    places: dict[str | None, int] = {name: place for place, name in enumerate(columns)}
    table = np.zeros((len(rows), len(columns)), bool)
    for row, names in zip(table, rows, strict=True):
        row[[places[name] for name in names if name in places]] = True
    return table


def learn_vocabulary(dialogues: Sequence[Sequence[Exchange]], common: frozenset[str]) -> Vocabulary:
    """Only `common` words that several dialogues share, and no long numbers."""
    spread = Counter(
        token
        for dialogue in dialogues
        for token in sorted({t for e in dialogue for turn in e[:3] for t in turn or ()})
    )
    tokens = [
        token
        for token, count in spread.most_common()
        if is_placeholder(token)
        or (count >= MIN_DIALOGUES and is_shareable(token.lstrip(" "), common))
    ]
    exchanges = [exchange for dialogue in dialogues for exchange in dialogue]
    facts = Counter(fact for exchange in exchanges for fact in exchange.facts)
    checked = (exchange.user or () for exchange in exchanges if exchange.slots_checked)
    return Vocabulary(
        ["", "", "", *tokens[:_MOST_WORDS]],
        [fact for fact, _ in facts.most_common(_MOST_FACTS)],
        sorted({exchange.intent for exchange in exchanges if exchange.intent}),
        sorted({slot for template in checked for token in template if (slot := slot_of(token))}),
    )


def is_shareable(word: str, common: frozenset[str]) -> bool:
    return word in common and (len(word) < 3 or not any(map(str.isdigit, word)))
