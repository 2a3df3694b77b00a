"""Each dialogue as a sequence of intents and acts, for the flow map.

Most turns are alike in all that gives them an intent or an act. After a decision only the few
distinct patterns are resolved again, and no turn is read but those that people checked.
"""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

from sqlalchemy import Connection

from ...corpus.progress import Progress
from ...corpus.records import SOURCES, Labelling, Turn
from ...db import turns
from ...db.packing import NOTHING
from ...db.turns import StoredTurn
from ...dialogue.flow import Walk, walk_of
from .state import State
from .whole_dialogues import grouped, with_acts


class Outline(NamedTuple):
    layers: tuple[int, ...]
    patterns: list[StoredTurn]
    dialogues: dict[str, list[tuple[int, int, int]]]
    """Each turn's id, its position, and the number of its pattern."""


def walks_of(connection: Connection, state: State, progress: Progress) -> Iterator[Walk]:
    outline = state.revision.cache.outline
    if outline is None or outline.layers != state.dialogue_layers:
        outline = state.revision.cache.outline = _outline(connection, state, progress)
    usual = with_acts(state, outline.patterns, SOURCES)
    ids = {*state.knowledge.intents, *state.knowledge.excluded}
    stored = turns.by_id(connection, ids, outline.layers)
    checked = {turn.id: with_acts(state, [turn], SOURCES)[0] for turn in stored}
    for name, own in outline.dialogues.items():
        alike = ((position, checked.get(turn) or usual[pattern]) for turn, position, pattern in own)
        yield walk_of([Turn(name, at, t.speaker, "", t.intent, acts=t.acts) for at, t in alike])


def _outline(connection: Connection, state: State, progress: Progress) -> Outline:
    numbers: dict[StoredTurn, int] = {}
    dialogues = {}
    with closing(turns.in_order(connection, state.dialogue_layers)) as stored:
        for done, own in enumerate(grouped(stored)):
            if done % 1000 == 0:
                progress("Following dialogues", done, state.header.dialogues)
            dialogues[own[0].dialogue_id] = [
                (turn.id, turn.position, numbers.setdefault(_pattern(turn), len(numbers)))
                for turn in own
            ]
    return Outline(state.dialogue_layers, list(numbers), dialogues)


def _pattern(turn: StoredTurn) -> StoredTurn:
    acts = None if turn.is_user else turn.extras
    labels = _intent_of(turn.imported), tuple(map(_intent_of, turn.suggested))
    return StoredTurn(0, "", 0, turn.is_user, "", "", acts, *labels)


def _intent_of(labelling: Labelling) -> Labelling:
    if labelling is NOTHING:
        return labelling
    return Labelling((), labelling.intent, None, labelling.intent_source)
