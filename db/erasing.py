"""Erasing dialogues: the one exception to the log being append-only."""

import re
from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from ..corpus.decisions import SynonymFact, ValueFact
from ..corpus.identity import source_ids
from ..corpus.records import value_of
from . import log, questions, runs, text_index
from . import turns as stored_turns
from .database import batches, header, revise
from .packing import pack
from .tables import clusters, decisions, dialogues, former_turns, model_files, turns
from .turn_rows import TurnRow, remove_turns


class Erased(NamedTuple):
    dialogues: int
    turns: int
    decisions: int
    """Those that lost what they said of these turns, or of values found nowhere else."""


def find_dialogues(
    connection: Connection, names: Collection[str], with_parts: bool = True
) -> dict[str, int]:
    """By stored id: each dialogue with one of these ids, and those stored as `ID~digest`."""
    found: dict[str, int] = {}
    for batch in batches(names):
        query = select(dialogues.c.name, dialogues.c.id).where(dialogues.c.name.in_(batch))
        found.update((name, dialogue) for name, dialogue in connection.execute(query))
    if not with_parts:
        return found
    wanted = set(names)
    parts = select(dialogues.c.name, dialogues.c.id).where(dialogues.c.name.contains("~"))
    for name, dialogue in connection.execute(parts).all():
        for source in wanted.intersection(source_ids(name)):
            found[name] = dialogue
            found.setdefault(source, dialogue)  # where only its parts are left
    return found


def erase(connection: Connection, ids: Collection[int]) -> Erased:
    ids = set(ids)
    rows: list[TurnRow] = []
    texts: dict[int, str] = {}
    runs.abandon(connection)
    for batch in batches(ids):
        own = [
            TurnRow(*r)
            for r in connection.execute(turns.select().where(turns.c.dialogue.in_(batch)))
        ]
        former = former_turns.c.dialogue.in_(batch)
        texts.update((r.id, r.text) for r in connection.execute(select(former_turns).where(former)))
        texts.update((row.id, row.text) for row in own)
        remove_turns(connection, own)
        connection.execute(delete(former_turns).where(former))
        connection.execute(delete(dialogues).where(dialogues.c.id.in_(batch)))
        rows += own
    text_index.reindex(connection, {row.id // text_index.BLOCK for row in rows})
    now, users = header(connection), sum(row.is_user for row in rows)
    revise(
        connection,
        dialogues=now.dialogues - len(ids),
        user_turns=now.user_turns - users,
        system_turns=now.system_turns - (len(rows) - users),
    )
    return Erased(len(ids), len(rows), Traces(connection, texts, now.last_turn).clear())


class Traces:
    """What else in the store repeats words that only the erased texts had."""

    def __init__(
        self,
        connection: Connection,
        texts: dict[int, str],
        last_turn: int,
        turns_stay: bool = False,
    ) -> None:
        """With `turns_stay` the texts were masked, and what is said of their turns holds."""
        self._connection = connection
        self._turns: Collection[int] = () if turns_stay else texts.keys()
        self._erased = "\n".join(map(value_of, texts.values()))
        self._index = text_index.TextIndex(connection, last_turn)
        self.is_gone = cache(self._only_in_erased)

    def clear(self) -> int:
        """Returns the number of decisions that lost something."""
        self._clear_clusters()
        self._clear_models()
        return self._clear_log(self._clear_cards())

    def _only_in_erased(self, value: str) -> bool:
        if not value or value not in self._erased:
            return False
        size = text_index.BLOCK
        return not any(
            value in value_of(text)
            for block in self._index.blocks_with(value).nonzero()[0].tolist()
            for _, text in stored_turns.texts(
                self._connection, range(block * size, (block + 1) * size)
            )
        )

    def _quotes(self, text: str) -> bool:
        """Whether prose, a list or a generated name has such a word or phrase."""
        parts = [*re.findall(r"[^\W_]+", text), *re.split(r"[,;()“”\"]", text.replace("_", " "))]
        return any(self.is_gone(value_of(part)) for part in parts)

    def _clear_clusters(self) -> None:
        for run, proposed in runs.read_clusters(self._connection).items():
            for position, (key, cluster) in enumerate(proposed.items()):
                name = cluster.name
                if self._quotes(name):
                    name = f"{cluster.kind}_{run}_{position + 1}"
                evidence = {
                    k: text for k, text in cluster.evidence.items() if not self._quotes(text)
                }
                typical = tuple(turn for turn in cluster.typical if turn not in self._turns)
                if (name, evidence, typical) != (cluster.name, cluster.evidence, cluster.typical):
                    row = {"name": name, "evidence": pack(evidence), "typical": pack(typical)}
                    self._connection.execute(clusters.update().where(clusters.c.key == key), row)

    def _clear_models(self) -> None:
        """A model that keeps words lists them. It goes if one of them was only in these turns."""
        listed = select(model_files).where(model_files.c.name == "words.txt")
        for row in self._connection.execute(listed).all():
            if any(map(self.is_gone, row.content.decode().split())):
                self._connection.execute(
                    delete(model_files).where(model_files.c.model == row.model)
                )

    def _clear_cards(self) -> set[str]:
        removed = {
            card
            for card, question in questions.read(self._connection).items()
            if self._quotes(question.name)
            or any(map(self.is_gone, [question.value or "", *sum(question.synonyms, ())]))
        }
        questions.remove(self._connection, removed)
        return removed

    def _clear_log(self, removed_cards: set[str]) -> int:
        changed = 0
        for decision in log.read_decisions(self._connection):
            facts = tuple(fact for fact in decision.facts if not self._is_trace(fact))
            row: dict[str, object] = {}
            if facts != decision.facts:
                changed += 1
                row["facts"] = log.pack_facts(facts)
            if decision.card in removed_cards or (decision.facts and not facts):
                row |= {"question": None, "card": None}
            if row:
                own = decisions.c.number == decision.number
                self._connection.execute(decisions.update().where(own), row)
        return changed

    def _is_trace(self, fact: log.Statement) -> bool:
        if isinstance(fact, SynonymFact):
            return self.is_gone(fact.value) or self.is_gone(value_of(fact.canonical))
        if isinstance(fact, ValueFact):
            return self.is_gone(fact.value)
        return log.turn_of(fact) in self._turns
