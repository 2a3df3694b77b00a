"""The questions that need no review engine, for the seconds in which it starts."""

from collections.abc import Collection
from itertools import islice

from sqlalchemy import Connection

from ...corpus.questions import Question, ShownTurn
from ...corpus.records import Span, Utterance
from ...corpus.schema import Key, Kind
from ...pipeline.review.answers import cluster_key, cluster_question
from .cards import card_keys, cards_of
from .state import State

_KINDS: tuple[Kind, ...] = ("intent", "slot")


def opening_questions(
    connection: Connection, state: State, skip: Collection[str]
) -> list[Question]:
    """On the largest open cluster of each kind, which is worth asking about in any project."""
    questions = []
    for kind in _KINDS:
        keys = (k for k in card_keys(connection, state, kind, "open") if cluster_key(k) not in skip)
        for card in cards_of(connection, state, islice(keys, 1)):
            shown = [_example(one.id, one.labelling.spans or (), card.key) for one in card.examples]
            questions += [cluster_question(card.key, shown, state.knowledge)] if shown else []
    return questions


def _example(turn: int, mentions: tuple[Span, ...], cluster: Key) -> ShownTurn:
    if mentions:
        return ShownTurn(turn, Utterance(""), (Span(*mentions[0][:2], cluster),))
    return ShownTurn(turn, Utterance(""), intent=cluster)
