"""Reading turns, each with its context, its imported labels and what some runs suggest."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Result, Select, bindparam, exists, select

from ..corpus.records import Item, Labelling, Utterance
from .database import batches
from .packing import NOTHING, unpack_intent, unpack_labelling
from .tables import dialogues, former_turns, suggestions, turns

_context = turns.alias("context")
_with_context = turns.outerjoin(_context, _context.c.id == turns.c.context)
_utterances = (
    select(turns.c.id, turns.c.text, _context.c.text)
    .select_from(_with_context)
    .where(turns.c.is_user)
    .order_by(turns.c.id)
)


class StoredTurn(NamedTuple):
    id: int
    dialogue_id: str
    position: int
    is_user: bool
    text: str
    context: str
    extras: bytes | None
    imported: Labelling
    suggested: tuple[Labelling, ...]
    """One for each run that was asked for."""
    time: str | None = None
    meta: bytes | None = None

    @property
    def utterance(self) -> Utterance:
        return Utterance(self.text, self.context)


@lru_cache(16)
def _query(runs: tuple[int, ...]) -> Select[Any]:
    own = turns.c
    joined = _with_context.join(dialogues, dialogues.c.id == own.dialogue)
    columns = [own.id, dialogues.c.name, own.position, own.is_user, own.text, _context.c.text]
    columns += [own.extras, own.time, own.meta, own.imported]
    for run in runs:
        layer = suggestions.alias()
        joined = joined.outerjoin(layer, (layer.c.run == run) & (layer.c.turn == own.id))
        columns.append(layer.c.labelling)
    return select(*columns).select_from(joined)


def _stored(rows: Iterable[Sequence[Any]]) -> Iterator[StoredTurn]:
    for turn, name, position, is_user, text, context, extras, time, meta, imported, *packed in rows:
        labels = unpack_labelling(imported), tuple(map(unpack_labelling, packed))
        said = turn, name, position, is_user, text, context or ""
        yield StoredTurn(*said, extras, *labels, time, meta)


def by_id(
    connection: Connection, ids: Iterable[int], runs: Sequence[int] = (), users_only: bool = False
) -> list[StoredTurn]:
    """In the order given, without ids that no turn has."""
    query = _query(tuple(runs)).where(turns.c.id.in_(bindparam("ids", expanding=True)))
    if users_only:
        query = query.where(turns.c.is_user)
    found: list[StoredTurn] = []
    for batch in batches(ids):
        rows = {turn.id: turn for turn in _stored(connection.execute(query, {"ids": batch}).all())}
        found += [rows[turn] for turn in batch if turn in rows]
    return found


def of_dialogue(connection: Connection, name: str, runs: Sequence[int]) -> list[StoredTurn]:
    query = _query(tuple(runs)).where(dialogues.c.name == name).order_by(turns.c.position)
    return list(_stored(connection.execute(query)))


def of_dialogues(
    connection: Connection, ids: Sequence[int], runs: Sequence[int]
) -> Iterator[StoredTurn]:
    query = _query(tuple(runs)).order_by(turns.c.dialogue, turns.c.position)
    for batch in batches(ids):
        yield from _stored(connection.execute(query.where(turns.c.dialogue.in_(batch))).all())


def dialogues_with(connection: Connection, ids: Iterable[int]) -> set[int]:
    owners = (select(turns.c.dialogue).where(turns.c.id.in_(batch)) for batch in batches(ids))
    return {dialogue for query in owners for dialogue in connection.scalars(query)}


def around(connection: Connection, turn: int, before: int, after: int) -> list[int]:
    """The ids of a turn and its neighbours, in order."""
    place = select(turns.c.dialogue, turns.c.position).where(turns.c.id == turn)
    if (centre := connection.execute(place).first()) is None:
        return []
    own, position = select(turns.c.id).where(turns.c.dialogue == centre.dialogue), turns.c.position
    earlier = own.where(position < centre.position).order_by(position.desc()).limit(before)
    later = own.where(position > centre.position).order_by(position).limit(after)
    return [*reversed(connection.scalars(earlier).all()), turn, *connection.scalars(later)]


def in_order(connection: Connection, runs: Sequence[int]) -> Generator[StoredTurn, None, None]:
    """Every turn, streamed."""
    with _streamed(connection, _query(tuple(runs))) as result:
        for rows in result.partitions():
            yield from _stored(rows)


def _streamed(connection: Connection, query: Select[*tuple[Any, ...]]) -> Result[*tuple[Any, ...]]:
    ordered = query.order_by(turns.c.dialogue, turns.c.position)
    return connection.execute(ordered, execution_options={"yield_per": 2000})


def intents_in_order(
    connection: Connection, runs: Sequence[int]
) -> Generator[tuple[str, int, int, tuple[Any, ...]], None, None]:
    """Each turn's dialogue, id and position, and a key that `with_only_intents` reads."""
    own, whole = turns.c, _query(tuple(runs))
    labellings = list(whole.selected_columns)[-1 - len(runs) :]
    query = whole.with_only_columns(
        dialogues.c.name, own.id, own.position, own.is_user, own.extras, *labellings
    )
    with _streamed(connection, query) as result:
        for rows in result.partitions():
            for name, turn, position, is_user, extras, *packed in rows:
                key = is_user, None if is_user else extras, *map(unpack_intent, packed)
                yield name, turn, position, key


def with_only_intents(key: tuple[Any, ...]) -> StoredTurn:
    """A turn that has nothing but what gives it an intent or acts."""
    is_user, acts, *intents = key
    imported, *suggested = (
        Labelling((), one[0], None, one[1]) if one else NOTHING for one in intents
    )
    return StoredTurn(0, "", 0, is_user, "", "", acts, imported, tuple(suggested))


def texts(connection: Connection, window: range) -> list[tuple[int, str]]:
    inside = turns.c.id.between(window.start, window.stop - 1)
    query = select(turns.c.id, turns.c.text).where(inside)
    return [(turn, text) for turn, text in connection.execute(query).all()]


def owners(connection: Connection, window: range) -> Sequence[Sequence[int]]:
    """Each turn's id with that of its dialogue."""
    inside = turns.c.id.between(window.start, window.stop - 1)
    return connection.execute(select(turns.c.id, turns.c.dialogue).where(inside)).all()


def former_texts(connection: Connection, ids: Collection[int] | None = None) -> dict[int, str]:
    query = select(former_turns.c.id, former_turns.c.text)
    if ids is not None:
        query = query.where(former_turns.c.id.in_(ids))
    return {row.id: row.text for row in connection.execute(query)}


def distinct_items(connection: Connection) -> list[Item]:
    """Each distinct user utterance, under the first turn that has it."""
    found: dict[tuple[str, str], list[int]] = {}
    with connection.execute(_utterances, execution_options={"yield_per": 5000}) as result:
        for turn, text, context in result:
            found.setdefault((text, context or ""), [turn, 0])[1] += 1
    return [Item(turn, Utterance(*pair), count) for pair, (turn, count) in found.items()]


def unsuggested(connection: Connection, run: int, after: int, limit: int) -> list[Item]:
    """The next user turns of which a run has said nothing."""
    said = exists().where(suggestions.c.run == run, suggestions.c.turn == turns.c.id)
    rows = connection.execute(_utterances.where(turns.c.id > after, ~said).limit(limit))
    return [Item(turn, Utterance(text, context or "")) for turn, text, context in rows]


def ungrouped(connection: Connection, run: int, after: int, limit: int) -> list[tuple[int, str]]:
    """The next system turns of which a dialogue run has said nothing."""
    said = exists().where(suggestions.c.run == run, suggestions.c.turn == turns.c.id)
    query = select(turns.c.id, turns.c.text).where(~turns.c.is_user, turns.c.id > after, ~said)
    return [tuple(row) for row in connection.execute(query.order_by(turns.c.id).limit(limit))]


def with_imported_labels(connection: Connection) -> list[int]:
    query = select(turns.c.id).where(turns.c.is_user, turns.c.imported.is_not(None))
    return list(connection.scalars(query.order_by(turns.c.id)))
