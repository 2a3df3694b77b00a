"""Keeping a project's language: detected from its user turns, unless someone chose one."""

from random import Random

from sqlalchemy import Connection

from ...corpus.identity import is_material
from ...corpus.text.languages import detect_language, language_code
from ...db import turns
from ...db.database import header, revise

AUTO = "auto"
_SAMPLE_TURNS, _CHARACTERS_A_TURN = 2000, 300


def chosen_language(connection: Connection, wanted: str | None) -> tuple[str, bool]:
    """The language, and whether it was chosen. `wanted` is a code, `auto`, or None: as before."""
    now, wanted = header(connection), wanted and wanted.strip().lower()
    if wanted is None and now.language_chosen:
        return now.language, True
    chosen = wanted not in (None, AUTO)
    return language_code(wanted or "") if chosen else _detected(connection, now.last_turn), chosen


def settle_language(connection: Connection, wanted: str | None) -> tuple[str, bool]:
    """Store `chosen_language`."""
    now, (language, chosen) = header(connection), chosen_language(connection, wanted)
    if (language, chosen) != (now.language, now.language_chosen):
        revise(connection, language=language, language_chosen=chosen)
    return language, chosen


def _detected(connection: Connection, last_turn: int) -> str:
    ids = Random(0).sample(range(1, last_turn + 1), min(_SAMPLE_TURNS, last_turn))
    texts = (turn.text for turn in turns.by_id(connection, ids, users_only=True))
    return detect_language([text[:_CHARACTERS_A_TURN] for text in texts if is_material(text)])
