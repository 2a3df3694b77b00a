"""Which turns have which key, and how many: kept up to date at write time, so reads are small."""

from collections import Counter
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, Table, bindparam, delete, select

from ..corpus.records import Labelling, Source, value_of
from ..corpus.schema import Key
from .database import batches, insert_rows, upsert
from .tables import key_counts, postings, value_counts

IMPORTED = 0
"""The run under which imported labels are posted."""
_LONGEST_VALUE = 200
"""Longer mentions count for their key, but are not listed among its values."""

Labelled = tuple[int, str, Labelling]
"""A turn's id and text, and what one run says of it."""
_Row = tuple[int, Key, int, str, float | None]


def source_key(source: Source) -> Key:
    """Posts the few imported turns whose file names a source of its own for some label."""
    return f"source:{source}"


def add(connection: Connection, run: int, labelled: Iterable[Labelled]) -> None:
    rows = _rows(run, labelled)
    insert_rows(connection, postings, rows)
    _count(connection, rows, 1)


def remove(connection: Connection, run: int, labelled: Iterable[Labelled]) -> None:
    if not (rows := _rows(run, labelled)):
        return
    columns = postings.primary_key.columns
    connection.execute(
        delete(postings).where(*(column == bindparam(f"old_{column.name}") for column in columns)),
        [{f"old_{c.name}": field for c, field in zip(columns, row, strict=False)} for row in rows],
    )
    _count(connection, rows, -1)
    keys = {row[1] for row in rows}
    for table in (key_counts, value_counts):
        connection.execute(
            delete(table).where(table.c.run == run, table.c.key.in_(keys), table.c.turns == 0)
        )


def _rows(run: int, labelled: Iterable[Labelled]) -> list[_Row]:
    found: dict[tuple[Key, int, str], float | None] = {}
    for turn, text, labelling in labelled:
        if labelling.intent is not None:
            found[labelling.intent, turn, ""] = labelling.intent_confidence
        for span in labelling.spans or ():
            value = value_of(text[span.start : span.end])
            found[span.slot, turn, value if len(value) <= _LONGEST_VALUE else ""] = span.confidence
        if run == IMPORTED:
            for source in (labelling.intent_source, *(s.source for s in labelling.spans or ())):
                if source is not None and source != "imported":
                    found[source_key(source), turn, ""] = None
    return [(run, *place, found[place]) for place in sorted(found)]


def _count(connection: Connection, rows: list[_Row], sign: int) -> None:
    keys = Counter(place[:2] for place in {row[:3] for row in rows})
    _add_counts(connection, key_counts, keys, sign)
    values = Counter((run, key, value) for run, key, _, value, _ in rows if value)
    _add_counts(connection, value_counts, values, sign)


def _add_counts(connection: Connection, table: Table, counts: Counter, sign: int) -> None:
    if counts:
        insert, names = upsert(connection, table), table.columns.keys()
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=names[:-1], set_={"turns": table.c.turns + insert.excluded.turns}
            ),
            [dict(zip(names, (*key, sign * n), strict=True)) for key, n in counts.items()],
        )


def read_key_counts(connection: Connection) -> dict[int, dict[Key, int]]:
    """By run, the number of turns that have each key."""
    counts: dict[int, dict[Key, int]] = {}
    for run, key, turns in connection.execute(select(key_counts)):
        counts.setdefault(run, {})[key] = turns
    return counts


def top_values(connection: Connection, run: int, key: Key, limit: int) -> list[tuple[str, int]]:
    table = value_counts.c
    query = select(table.value, table.turns).where(table.run == run, table.key == key)
    query = query.order_by(table.turns.desc(), table.value.desc()).limit(limit)
    return [(value, turns) for value, turns in connection.execute(query)]


def count_values(
    connection: Connection, run: int, keys: Collection[Key], values: Collection[str]
) -> int:
    table = value_counts.c
    query = select(table.turns).where(table.run == run, table.key.in_(keys))
    return sum(
        sum(connection.scalars(query.where(table.value.in_(batch)))) for batch in batches(values)
    )


def turns_with(
    connection: Connection,
    run: int,
    keys: Collection[Key],
    window: range,
    value: str | None = None,
    confidence: tuple[float, float] = (0.0, 1.0),
) -> set[int]:
    table = postings.c
    query = select(table.turn).where(
        table.run == run, table.key.in_(keys), table.turn.between(window.start, window.stop - 1)
    )
    if value is not None:
        query = query.where(table.value == value)
    if confidence != (0.0, 1.0):
        query = query.where(table.confidence.between(*confidence) | table.confidence.is_(None))
    return set(connection.scalars(query))
