"""Adding dialogues to a project, within the caller's one transaction."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, select

from ..corpus.identity import content_id, distinct_id, same_dialogue
from ..corpus.readers import ReadReport
from ..corpus.records import Labelling, Span, Turn
from ..corpus.reports import counted
from ..corpus.schema import Key, Kind
from ..corpus.text.languages import language_line
from . import postings, runs, text_index
from .database import batches, header, insert_rows, revise
from .packing import NOTHING, pack, pack_labelling, unpack_labelling
from .tables import dialogues, former_turns, turns

_BATCH_TURNS = 10_000
_BATCH_DIALOGUES = 4_000


@dataclass
class ImportReport:
    read: ReadReport = field(default_factory=ReadReport)
    new_dialogues: int = 0
    new_turns: int = 0
    unchanged_turns: int = 0
    changed_turns: int = 0
    relabelled_turns: int = 0
    """Those with the same text as before and other labels."""
    language: str = "en"
    language_chosen: bool = False

    def lines(self, places: int = 3) -> list[str]:
        """Plain text to show. It quotes the user's files, so never render it as markup."""
        others = {
            "already there": self.unchanged_turns,
            "with a changed text": self.changed_turns,
            "with new labels": self.relabelled_turns,
        }
        added = f"Added {counted(self.new_dialogues, 'dialogue')} and "
        added += counted(self.new_turns, "turn")
        rest = [f"{count:,} {what}" for what, count in others.items() if count]
        language = language_line(self.language, self.language_chosen)
        return [*self.read.lines(places), language, "; ".join([added, *rest]) + "."]


class TurnRow(NamedTuple):
    id: int
    dialogue: int
    position: int
    is_user: bool
    text: str
    context: int | None
    imported: bytes | None
    extras: bytes | None


def remove_turns(connection: Connection, rows: Sequence[TurnRow]) -> None:
    """Delete turns with their suggestions and postings. Counters are the caller's."""
    own = [row for row in rows if row.is_user]
    imported = [(row.id, row.text, unpack_labelling(row.imported)) for row in own]
    postings.remove(connection, postings.IMPORTED, imported)
    runs.remove_suggestions(connection, {row.id: row.text for row in rows})
    for batch in batches(row.id for row in rows):
        connection.execute(delete(turns).where(turns.c.id.in_(batch)))


@dataclass
class _Stored:
    id: int
    turns: dict[int, TurnRow] = field(default_factory=dict)
    """By position."""

    def holds(self, dialogue: list[Turn]) -> bool:
        return same_dialogue({at: row.text for at, row in self.turns.items()}, dialogue)


class Importer:
    """Writes in batches, so memory stays flat and time linear."""

    def __init__(
        self,
        connection: Connection,
        key_of: Callable[[Kind, str], Key],
        report: ImportReport,
        keep_former_texts: bool = True,
    ) -> None:
        self._connection = connection
        self._key_of = key_of
        self._report = report
        self._keep_former_texts = keep_former_texts
        self._header = header(connection)
        self._last_dialogue, self._last_turn = self._header.last_dialogue, self._header.last_turn
        self._counts = {True: self._header.user_turns, False: self._header.system_turns}
        self._blocks: set[int] = set()
        self._changed = False
        self._dialogue_rows: list[tuple[int, str]] = []
        self._turn_rows: list[TurnRow] = []
        self._labelled: list[postings.Labelled] = []
        self._relabelled: list[tuple[TurnRow, Labelling, bytes | None]] = []

    def add(self, incoming: Iterable[list[Turn]], tick: Callable[[], None]) -> None:
        """Take every dialogue, and call `tick` now and then."""
        batch: list[list[Turn]] = []
        size = 0
        for dialogue in incoming:
            batch.append(dialogue)
            size += len(dialogue)
            if size >= _BATCH_TURNS or len(batch) >= _BATCH_DIALOGUES:
                self._add_batch(batch)
                batch, size = [], 0
                tick()
        self._add_batch(batch)
        if self._changed:
            text_index.reindex(self._connection, self._blocks)
            revise(
                self._connection,
                dialogues=self._header.dialogues + self._report.new_dialogues,
                user_turns=self._counts[True],
                system_turns=self._counts[False],
                last_dialogue=self._last_dialogue,
                last_turn=self._last_turn,
            )

    def _add_batch(self, batch: list[list[Turn]]) -> None:
        """An id that comes twice waits for a later round, which sees the first one stored."""
        while batch:
            firsts: dict[str, list[Turn]] = {}
            waiting = []
            stored = self._read({dialogue[0].dialogue_id for dialogue in batch})
            for dialogue in batch:
                name = dialogue[0].dialogue_id
                if name in stored and not stored[name].holds(dialogue):
                    other = distinct_id(dialogue)
                    if name.endswith(other.removeprefix(name)):  # Their openings are alike too.
                        other = f"{name}~{content_id(turn.text for turn in dialogue)[:8]}"
                    reason = "a different dialogue already has this id"
                    self._report.read.warnings.add(name, reason, f"stored as {other}")
                    waiting.append([replace(turn, dialogue_id=other) for turn in dialogue])
                elif name in firsts:
                    waiting.append(dialogue)
                else:
                    firsts[name] = dialogue
            for name, dialogue in firsts.items():
                if name in stored:
                    self._extend(stored[name], dialogue)
                else:
                    self._create(dialogue)
            self._flush()
            batch = waiting

    def _read(self, names: set[str]) -> dict[str, _Stored]:
        query = select(dialogues.c.name, turns).join(turns).where(dialogues.c.name.in_(names))
        found: dict[str, _Stored] = {}
        for name, *fields in self._connection.execute(query).all():
            row = TurnRow(*fields)
            if name not in found:
                found[name] = _Stored(row.dialogue)
            found[name].turns[row.position] = row
        return found

    def _create(self, dialogue: list[Turn]) -> None:
        self._last_dialogue += 1
        self._dialogue_rows.append((self._last_dialogue, dialogue[0].dialogue_id))
        self._report.new_dialogues += 1
        self._report.new_turns += len(dialogue)
        context = None
        for turn in dialogue:
            row = self._insert(self._last_dialogue, turn, context)
            if not row.is_user:
                context = row.id

    def _extend(self, stored: _Stored, dialogue: list[Turn]) -> None:
        fresh, gone = [], []
        for turn in dialogue:
            row = stored.turns.get(turn.turn)
            if row is None:
                self._report.new_turns += 1
                fresh.append(turn)
            elif row.text != turn.text or row.is_user != (turn.speaker == "user"):
                self._report.changed_turns += 1
                reason = "the text changed, so labels on the earlier text were set aside"
                self._report.read.warnings.add(f"{turn.dialogue_id}/{turn.turn}", reason)
                fresh.append(turn)
                gone.append(row)
            else:
                self._relabel(row, turn)
        if not fresh:
            return
        former = self._retire(stored.id, gone)
        for turn in fresh:
            earlier = former[turn.text].pop() if former.get(turn.text) else None
            stored.turns[turn.turn] = self._insert(stored.id, turn, None, earlier)
        self._flush()
        self._mend_contexts([stored.turns[position] for position in sorted(stored.turns)])
        spare = [(turn, stored.id, text, said) for text in former for turn, said in former[text]]
        if not self._keep_former_texts:
            spare = [(turn, stored.id, "", None) for turn, *_ in spare]
        insert_rows(self._connection, former_turns, spare)

    def _retire(
        self, dialogue: int, rows: list[TurnRow]
    ) -> dict[str, list[tuple[int, bytes | None]]]:
        """Take out changed turns. Returns, by text, the ids and labels of all earlier versions."""
        own = former_turns.c.dialogue == dialogue
        earlier = [*self._connection.execute(select(former_turns).where(own)), *rows]
        if len(earlier) > len(rows):
            self._connection.execute(delete(former_turns).where(own))
        if rows:
            remove_turns(self._connection, rows)
        for row in rows:
            self._counts[row.is_user] -= 1
            self._blocks.add(row.id // text_index.BLOCK)
        former: dict[str, list[tuple[int, bytes | None]]] = {}
        for version in reversed(earlier):
            former.setdefault(version.text, []).append((version.id, version.imported))
        return former

    def _insert(
        self,
        dialogue: int,
        turn: Turn,
        context: int | None,
        earlier: tuple[int, bytes | None] | None = None,
    ) -> TurnRow:
        """A text that the dialogue had before takes its id again, and with it its decisions."""
        if earlier is None:
            self._last_turn += 1
            turn_id, labelling = self._last_turn, self._merged(_labels_of(turn))
        else:
            turn_id = earlier[0]
            labelling = self._merged(_labels_of(turn), unpack_labelling(earlier[1]))
        is_user = turn.speaker == "user"
        packed = pack_labelling(labelling), _extras(turn)
        context = context if is_user else None
        row = TurnRow(turn_id, dialogue, turn.turn, is_user, turn.text, context, *packed)
        self._turn_rows.append(row)
        self._counts[is_user] += 1
        self._blocks.add(turn_id // text_index.BLOCK)
        if is_user and row.imported:
            self._labelled.append((turn_id, turn.text, labelling))
        return row

    def _relabel(self, row: TurnRow, turn: Turn) -> None:
        before = unpack_labelling(row.imported)
        # The project's own export may come back, and must not freeze what was only inferred.
        given = without_guesses(_labels_of(turn), ("model", "cluster"))
        stated = replace(
            turn,
            acts=None if turn.acts_source else turn.acts,
            state=None if turn.state_source else turn.state,
            acts_source=None,
            state_source=None,
        )
        after, extras = self._merged(given, before), _extras(stated) or row.extras
        if (after, extras) == (before, row.extras):
            self._report.unchanged_turns += 1
            return
        self._report.relabelled_turns += 1
        self._relabelled.append((row, after, extras))

    def _merged(self, given: Labelling, before: Labelling = NOTHING) -> Labelling:
        """What a file says, with keys for its names. Where it is silent, `before` stays."""
        spans, intent, confidence, source = given
        if spans is None:
            spans = before.spans
        elif spans:
            spans = tuple([Span(s[0], s[1], self._key_of("slot", s[2]), *s[3:]) for s in spans])
        if intent is None:
            return Labelling(spans, *before[1:])
        return Labelling(spans, self._key_of("intent", intent), confidence, source)

    def _mend_contexts(self, rows: list[TurnRow]) -> None:
        changes, context = [], None
        for row in rows:
            if not row.is_user:
                context = row.id
            elif row.context != context:
                changes.append({"turn": row.id, "context": context})
        self._update(changes)

    def _update(self, changes: list[dict[str, Any]]) -> None:
        if changes:
            self._connection.execute(turns.update().where(turns.c.id == bindparam("turn")), changes)

    def _flush(self) -> None:
        connection = self._connection
        self._changed |= bool(self._turn_rows or self._relabelled)
        insert_rows(connection, dialogues, self._dialogue_rows)
        insert_rows(connection, turns, self._turn_rows)
        outdated, changes = [], []
        for row, labelling, extras in self._relabelled:
            changes.append(
                {"turn": row.id, "imported": pack_labelling(labelling), "extras": extras}
            )
            if row.is_user:
                outdated.append((row.id, row.text, unpack_labelling(row.imported)))
                self._labelled.append((row.id, row.text, labelling))
        self._update(changes)
        postings.remove(connection, postings.IMPORTED, outdated)
        postings.add(connection, postings.IMPORTED, self._labelled)
        self._dialogue_rows, self._turn_rows, self._labelled, self._relabelled = [], [], [], []


def without_guesses(imported: Labelling, guessed: Collection[str] = ("model",)) -> Labelling:
    """Leave out what a file attributes to a model, such as the predictions in a bot's log."""
    guessed_intent = imported.intent_source in guessed
    spans = imported.spans
    if all(span.source in guessed for span in spans) if spans else guessed_intent:
        imported = imported._replace(spans=None)
    return Labelling(imported.spans) if guessed_intent else imported


def _labels_of(turn: Turn) -> Labelling:
    return Labelling(turn.spans, turn.intent, turn.intent_confidence, turn.intent_source)


def _extras(turn: Turn) -> bytes | None:
    if turn.acts is None and turn.state is None:
        return None
    sources = (turn.acts_source, turn.state_source) if turn.acts_source or turn.state_source else ()
    return pack((turn.acts, None if turn.state is None else dict(turn.state), *sources))
