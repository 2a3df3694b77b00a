"""The reasons of a block's dialogues."""

from collections.abc import Sequence
from operator import ne
from typing import Any

import numpy as np

from ..reasons.labeller import DialogueReason, ReasonLabeller
from .native_lines import Rows


def reason_columns(
    labeller: ReasonLabeller, rows: Rows, min_confidence: float
) -> tuple[dict[str, Sequence[Any]], int, int]:
    """A column for each key, and how many dialogues there are, and how many fit no known reason."""
    from ...dialogue.reasons.bags import Transcripts

    if not (ids := rows.dialogue_id):
        return dict.fromkeys(DialogueReason._fields, ()), 0, 0
    owners = np.cumsum([0, *map(ne, ids, ids[1:])])
    users = np.fromiter(map("user".__eq__, rows.speaker), bool, len(ids))
    found, unfamiliar = labeller.label_transcripts(Transcripts(rows.text, users, owners))
    sure = [one if (one[1] or 0) >= min_confidence else DialogueReason() for one in found]
    columns = (np.array(column, object)[owners].tolist() for column in zip(*sure, strict=True))
    return dict(zip(DialogueReason._fields, columns, strict=True)), len(found), unfamiliar
