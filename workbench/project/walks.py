"""Each dialogue as a sequence of intents and acts, for the flow map.

Most turns are alike in all that gives them an intent or an act. After a decision only the few
distinct patterns are resolved again, and no turn is read but those that people checked.
"""

from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from ...corpus.progress import Progress
from ...corpus.records import SOURCES
from ...db import turns
from ...db.turns import StoredTurn
from ...dialogue.flow import Walks, walks_through
from ...taggers.arrays import Indices
from .state import State
from .whole_dialogues import with_acts


class Outline(NamedTuple):
    layers: tuple[int, ...]
    patterns: list[StoredTurn]
    lengths: dict[str, int]
    """Of each dialogue. The rest has an entry for each turn."""
    ids: Indices
    positions: Indices
    alike: Indices
    """Places in `patterns`."""


def stored_walks(connection: Connection, state: State, progress: Progress) -> Walks:
    outline = state.revision.cache.outline
    if outline is None or outline.layers != state.dialogue_layers:
        outline = state.revision.cache.outline = _outline(connection, state, progress)
    ids = {*state.knowledge.intents, *state.knowledge.excluded}
    checked = {turn.id: turn for turn in turns.by_id(connection, ids, outline.layers)}
    rows = np.flatnonzero(np.isin(outline.ids, list(checked)))
    alike = outline.alike.copy()
    alike[rows] = len(outline.patterns) + np.arange(len(rows))
    patterns = [*outline.patterns, *map(checked.__getitem__, outline.ids[rows].tolist())]
    labelled = with_acts(state, patterns, SOURCES)
    return walks_through(outline.lengths, labelled, alike, outline.positions)


def _outline(connection: Connection, state: State, progress: Progress) -> Outline:
    numbers: dict[tuple, int] = {}
    lengths = {}
    cells: list[int] = []
    with closing(turns.intents_in_order(connection, state.dialogue_layers)) as stored:
        for done, (dialogue, own) in enumerate(groupby(stored, itemgetter(0))):
            if done % 1000 == 0:
                progress("Following dialogues", done, state.header.dialogues)
            before = len(cells)
            for _, turn, position, key in own:
                cells += turn, position, numbers.setdefault(key, len(numbers))
            lengths[dialogue] = (len(cells) - before) // 3
    columns = np.array(cells, int).reshape(-1, 3).T.copy()
    patterns = list(map(turns.with_only_intents, numbers))
    return Outline(state.dialogue_layers, patterns, lengths, *columns)
