"""What the review engine is given of a project."""

import random
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from sqlalchemy import Connection

from ...corpus.errors import SlotsmithError
from ...corpus.identity import is_material
from ...corpus.records import Item, without_guesses
from ...db import turns
from .assisted import assisted_turns
from .state import State

if TYPE_CHECKING:
    from ...pipeline.learning.pool import Case

T = TypeVar("T")


def material(connection: Connection) -> list[Item]:
    """The distinct utterances that a person worded."""
    items = [item for item in turns.distinct_items(connection) if is_material(item.utterance.text)]
    if not items:
        raise SlotsmithError("The project has no user turns to learn from. Import some first.")
    return items


def pool_cases(connection: Connection, state: State, seed: int) -> list["Case"]:
    from ...pipeline.review.engine import MAX_CASES

    items = _at_most(MAX_CASES, material(connection), seed)
    return _cases(connection, state, {item.turn: item.turns for item in items})


def imported_cases(connection: Connection, state: State, most: int, seed: int) -> list["Case"]:
    ids = _at_most(most, turns.with_imported_labels(connection), seed)
    cases = _cases(connection, state, dict.fromkeys(ids, 1))
    return [case for case in cases if case.imported.spans is not None or case.imported.intent]


def with_decided(connection: Connection, state: State, cases: Iterable["Case"]) -> list["Case"]:
    """These cases, and one for each turn on which something was decided."""
    ids = [*state.decided_turns, *assisted_turns(state.ledger)]
    decided = _cases(connection, state, dict.fromkeys(ids, 1))
    return list({case.item.turn: case for case in (*cases, *decided)}.values())


def _cases(connection: Connection, state: State, volumes: dict[int, int]) -> list["Case"]:
    from ...pipeline.learning.pool import Case

    cases = []
    for turn in turns.by_id(connection, volumes, state.membership_runs):
        imported = state.ledger.updated(without_guesses(turn.imported))
        if any(span.source == "model" for span in imported.spans or ()):
            imported = imported._replace(spans=None)
        item = Item(turn.id, turn.utterance, volumes[turn.id])
        cases.append(Case(item, imported, state.membership(turn), turn.dialogue_id))
    return cases


def _at_most(count: int, items: Sequence[T], seed: int) -> Sequence[T]:
    if len(items) <= count:
        return items
    return [items[index] for index in sorted(random.Random(seed).sample(range(len(items)), count))]
