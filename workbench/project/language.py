"""Keeping a project's language: detected from its user turns, unless someone chose one."""

from random import Random

from sqlalchemy import Connection

from ...corpus.identity import is_material
from ...corpus.languages import detect_language, language_code
from ...db import turns
from ...db.database import header, revise

AUTO = "auto"
_PASSAGES, _TURNS_A_PASSAGE, _CHARACTERS_A_TURN = 40, 12, 300


def settle_language(connection: Connection, wanted: str | None) -> tuple[str, bool]:
    """The language, and whether it was chosen. `wanted` is a code, `auto`, or None: as before."""
    now, wanted = header(connection), wanted and wanted.strip().lower()
    if wanted is None and now.language_chosen:
        return now.language, True
    chosen = wanted not in (None, AUTO)
    language = language_code(wanted or "") if chosen else _detected(connection, now.last_turn)
    if (language, chosen) != (now.language, now.language_chosen):
        revise(connection, language=language, language_chosen=chosen)
    return language, chosen


def _detected(connection: Connection, last_turn: int) -> str:
    starts = range(1, last_turn + 1, _TURNS_A_PASSAGE)
    passages = []
    for start in Random(0).sample(starts, min(_PASSAGES, len(starts))):
        run = turns.by_id(connection, range(start, start + _TURNS_A_PASSAGE), users_only=True)
        texts = dict.fromkeys(turn.text[:_CHARACTERS_A_TURN] for turn in run)
        passages.append(" ".join(filter(is_material, texts)))
    return detect_language(passages)
