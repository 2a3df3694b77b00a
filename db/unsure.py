"""The turns that labelling jobs sent back for review. Only the newest are kept."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, select

from .database import insert_rows
from .tables import turns, unsure_turns

MOST_WAITING = 1000


def add(connection: Connection, ids: Sequence[int]) -> None:
    """They come before those sent earlier, and in this order."""
    last = connection.scalar(select(func.max(unsure_turns.c.place))) or 0
    insert_rows(connection, unsure_turns, list(enumerate(reversed(ids), last + 1)))
    outdated = unsure_turns.c.place <= last + len(ids) - MOST_WAITING
    connection.execute(delete(unsure_turns).where(outdated))


def in_order(connection: Connection) -> Sequence[int]:
    """Those that are still in the project, answered or not."""
    present = select(turns.c.id).join(unsure_turns, unsure_turns.c.turn == turns.c.id)
    return connection.scalars(present.order_by(unsure_turns.c.place.desc())).all()
