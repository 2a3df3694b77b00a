"""Turns that a labelling job was unsure of, on their way back into the review queue."""

import io
from collections import Counter
from heapq import nsmallest
from itertools import chain
from typing import NamedTuple
from zlib import crc32

from ...corpus.identity import is_material
from ...corpus.progress import SAVING, Progress, silent
from ...corpus.readers import Origin, ReadReport, read_dialogues
from ...corpus.records import UNSURE_BELOW, Labelling, value_of
from ...corpus.reports import counted
from ...corpus.writers import format_turn
from ...db import turns, unsure
from ...db.database import header
from ...db.turns import StoredTurn
from .language import settle_language
from .state import State
from .transfer import add_dialogues, finish_import
from .workspace import Workspace

MOST_DIALOGUES = 500
"""More in one sending would never be reviewed, and would swamp the project's own logs."""


class Sent(NamedTuple):
    offered_dialogues: int
    new_dialogues: int
    queued_turns: int

    def line(self) -> str:
        return (
            f"Added {self.new_dialogues:,} of {counted(self.offered_dialogues, 'unsure dialogue')} "
            f"to the project, and {counted(self.queued_turns, 'turn')} to its review queue."
        )


def send_unsure(
    workspace: Workspace,
    dialogues: Origin,
    unsure_below: float = UNSURE_BELOW,
    progress: Progress = silent,
) -> Sent:
    """Import a sample of the dialogues that `label --unsure` wrote, and queue for review the
    new turns of which the project's model is unsure. Sending a file again adds nothing."""
    read = ReadReport()
    sample = nsmallest(
        MOST_DIALOGUES,
        read_dialogues(dialogues, None, read),
        lambda dialogue: crc32(dialogue[0].dialogue_id.encode()),
    )
    if not sample:
        return Sent(0, 0, 0)
    lines = io.BytesIO(b"".join(map(format_turn, chain.from_iterable(sample))))
    with workspace.writing() as (connection, before):
        imported = add_dialogues(workspace, connection, before, lines, None, False, progress)
        settle_language(connection, None)
        state = State.load(connection, header(connection))
        new = range(before.header.last_turn + 1, state.header.last_turn + 1)
        stored = turns.by_id(connection, new, state.layers, users_only=True)
        ids = _worth_asking(state, stored, unsure_below)[: unsure.MOST_WAITING]
        unsure.add(connection, ids)
        progress(SAVING, 0, None)
    finish_import(workspace, imported)
    return Sent(read.dialogues, imported.new_dialogues, len(ids))


def _worth_asking(state: State, stored: list[StoredTurn], bar: float) -> list[int]:
    """One unsure turn for each wording: the commonest wordings first, then the least sure."""
    doubted = sorted(
        (confidence, turn.id, value_of(turn.text))
        for turn in stored
        if is_material(turn.text) and (confidence := _confidence(state.resolve(turn))) < bar
    )
    counts = Counter(wording for _, _, wording in doubted)
    least_sure = {wording: turn for _, turn, wording in reversed(doubted)}
    return [least_sure[wording] for wording, _ in counts.most_common()]


def _confidence(labelling: Labelling) -> float:
    given = labelling.intent_confidence, *(span.confidence for span in labelling.spans or ())
    return min((each for each in given if each is not None), default=1.0)
