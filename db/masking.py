"""Masking stored turns where they are, so that their labels and decisions stay on their words."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, bindparam, select

from ..corpus.decisions import MentionFact, SpansFact, ValueFact
from ..corpus.meta import Meta
from ..corpus.records import Labelling, Span, without_guesses
from ..corpus.redaction.masks import Mask, masked, moved
from . import log, postings, questions, runs, tables, text_index
from .database import batches, header, revise
from .erasing import Traces
from .packing import pack, pack_labelling, pack_meta, unpack_labelling, unpack_meta
from .tables import decisions, dialogues, former_turns, suggestions, turns
from .turn_rows import TurnRow


class Edit(NamedTuple):
    masks: Sequence[Mask]
    scrub: Callable[[str], str]
    """Masks a label's value."""
    scrub_meta: Callable[[Meta], Meta]


class StoreMasker:
    """Within the caller's one transaction. `finish` must follow the edits."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._clear: dict[int, str] = {}
        self._edits: dict[int, list[Sequence[Mask]]] = {}
        self._unlabelled: set[int] = set()
        self.changed = False

    @property
    def turns(self) -> int:
        """How many had their text changed."""
        return len(self._clear)

    def mask(self, edits: Mapping[int, Edit]) -> None:
        """By turn id."""
        connection = self._connection
        every_run = connection.scalars(select(tables.runs.c.id)).all()
        for batch in batches(edits):
            found = connection.execute(turns.select().where(turns.c.id.in_(batch)))
            pairs = [(row, _masked(row, edits[row.id])) for row in map(TurnRow._make, found)]
            if not (pairs := [(old, new) for old, new in pairs if old != new]):
                continue
            self.changed = True
            connection.execute(
                turns.update().where(turns.c.id == bindparam("turn")),
                [
                    {
                        "turn": new.id,
                        "text": new.text,
                        "imported": new.imported,
                        "extras": new.extras,
                        "meta": new.meta,
                    }
                    for _, new in pairs
                ],
            )
            for side, post in enumerate((postings.remove, postings.add)):
                own = [pair[side] for pair in pairs if pair[side].is_user]
                labelled = [(row.id, row.text, unpack_labelling(row.imported)) for row in own]
                post(connection, postings.IMPORTED, labelled)
            texts = {old.id: (old.text, new.text) for old, new in pairs if old.text != new.text}
            self._unlabelled.update(old.id for old, _ in pairs if _takes_rules(old))
            for run in every_run:
                self._move_suggestions(run, texts, edits)
            for turn, (clear, _) in texts.items():
                self._clear.setdefault(turn, clear)
                self._edits.setdefault(turn, []).append(edits[turn].masks)

    def rename(self, dialogue: str, name: str) -> None:
        self._connection.execute(
            dialogues.update().where(dialogues.c.name == dialogue).values(name=name)
        )
        self.changed = True

    def drop_former_texts(self) -> None:
        blanking = former_turns.update().where(former_turns.c.text != "")
        self.changed |= bool(
            self._connection.execute(blanking.values(text="", imported=None)).rowcount
        )

    def finish(self) -> None:
        """Move the decisions, and clear whatever else repeats the words that are gone."""
        connection = self._connection
        if self.changed:
            revise(connection)
        if not self._clear:
            return
        runs.abandon(connection)
        text_index.reindex(connection, {turn // text_index.BLOCK for turn in self._clear})
        traces = Traces(connection, self._clear, header(connection).last_turn, turns_stay=True)
        self._move_decisions(traces)
        self._move_cards()
        traces.clear()

    def _move_suggestions(
        self, run: int, texts: Mapping[int, tuple[str, str]], edits: Mapping[int, Edit]
    ) -> None:
        own = suggestions.c.run == run
        rows = self._connection.execute(
            select(suggestions).where(own, suggestions.c.turn.in_(texts))
        )
        old = [(turn, texts[turn][0], unpack_labelling(packed)) for _, turn, packed in rows]
        new = [(turn, texts[turn][1], _moved(said, edits[turn])) for turn, _, said in old]
        if new:
            postings.remove(self._connection, run, old)
            postings.add(self._connection, run, new)
            self._connection.execute(
                suggestions.update().where(own, suggestions.c.turn == bindparam("masked")),
                [{"masked": turn, "labelling": pack(said)} for turn, _, said in new],
            )

    def _spans(self, turn: int, spans: Sequence[Span]) -> tuple[Span, ...]:
        for masks in self._edits.get(turn, ()):
            spans = moved(spans, masks)
        return tuple(spans)

    def _move_decisions(self, traces: Traces) -> None:
        log_so_far = log.read_decisions(self._connection)
        checked = {
            fact.turn
            for decision in log_so_far
            for fact in decision.facts
            if isinstance(fact, SpansFact | MentionFact)
        }
        for decision in log_so_far:
            facts = tuple(
                self._moved_fact(one)
                for fact in decision.facts
                for one in self._without_its_value(fact, traces, checked)
            )
            if facts != decision.facts:
                own = decisions.c.number == decision.number
                self._connection.execute(
                    decisions.update().where(own).values(facts=log.pack_facts(facts))
                )

    def _without_its_value(
        self, fact: log.Statement, traces: Traces, checked: Collection[int]
    ) -> Iterator[log.Statement]:
        """What was decided of a value that is now masked holds for the places where it stood."""
        yield fact
        if isinstance(fact, ValueFact) and traces.is_gone(fact.value):
            words = r"\s+".join(map(re.escape, fact.value.split()))
            value = re.compile(rf"(?<![0-9a-z]){words}(?![0-9a-z])", re.IGNORECASE)
            for turn, text in self._clear.items():
                if turn in self._unlabelled and turn not in checked:
                    for match in value.finditer(text):
                        yield MentionFact(turn, *match.span(), fact.label)

    def _moved_fact(self, fact: log.Statement) -> log.Statement:
        if isinstance(fact, SpansFact):
            return fact._replace(spans=self._spans(fact.turn, fact.spans))
        if isinstance(fact, MentionFact):
            (span,) = self._spans(fact.turn, [Span(fact.start, fact.end, "")])
            return fact._replace(start=span.start, end=span.end)
        return fact

    def _move_cards(self) -> None:
        """An answer refers to places on its card, so a card that is out can still be answered."""
        for card, question in questions.read(self._connection).items():
            examples = tuple(
                replace(shown, spans=self._spans(shown.turn, shown.spans))
                for shown in question.examples
            )
            if examples != question.examples:
                body = pack(replace(question, examples=examples))
                own = tables.questions.c.id == card
                self._connection.execute(tables.questions.update().where(own).values(body=body))


def _takes_rules(row: TurnRow) -> bool:
    """A file's own mentions override a decision on a value."""
    return row.is_user and without_guesses(unpack_labelling(row.imported)).spans is None


def _moved(labelling: Labelling, edit: Edit) -> Labelling:
    return labelling._replace(
        spans=labelling.spans and moved(labelling.spans, edit.masks, edit.scrub)
    )


def _masked(row: TurnRow, edit: Edit) -> TurnRow:
    extras = row.extras
    if extras:
        acts, state, *sources = orjson.loads(extras)
        acts = acts and list(map(edit.scrub, acts))
        state = state and {slot: edit.scrub(value) for slot, value in state.items()}
        extras = pack((acts, state, *sources))
    imported = row.imported and pack_labelling(_moved(unpack_labelling(row.imported), edit))
    meta = pack_meta(edit.scrub_meta(unpack_meta(row.meta) or {}))
    text = masked(row.text, edit.masks)
    return row._replace(text=text, imported=imported, extras=extras, meta=meta)
