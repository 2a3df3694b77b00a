"""A turn as its row has it, for the code that writes turns."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, delete

from . import postings, runs
from .database import batches
from .packing import unpack_labelling
from .tables import turns


class TurnRow(NamedTuple):
    id: int
    dialogue: int
    position: int
    is_user: bool
    text: str
    context: int | None
    imported: bytes | None
    extras: bytes | None
    time: str | None
    ambiguous_time: str | None
    meta: bytes | None


def remove_turns(connection: Connection, rows: Sequence[TurnRow]) -> None:
    """Delete turns with their suggestions and postings. Counters are the caller's."""
    own = [row for row in rows if row.is_user]
    imported = [(row.id, row.text, unpack_labelling(row.imported)) for row in own]
    postings.remove(connection, postings.IMPORTED, imported)
    runs.remove_suggestions(connection, {row.id: row.text for row in rows})
    for batch in batches(row.id for row in rows):
        connection.execute(delete(turns).where(turns.c.id.in_(batch)))
