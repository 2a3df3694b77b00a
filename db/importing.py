"""Adding dialogues to a project, within the caller's one transaction."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, delete, select

from ..corpus.identity import other_ids
from ..corpus.merging import Merge
from ..corpus.records import Labelling, Span, Turn, without_guesses
from ..corpus.schema import Key, Kind
from . import postings, runs, text_index
from .database import batches, header, insert_rows, revise
from .import_report import ImportReport
from .matching import StoredDialogue, absorb, related_ids, says, shares_turns
from .packing import NOTHING, pack, pack_labelling, pack_meta, unpack_labelling, unpack_meta
from .tables import dialogues, former_turns, turns
from .turn_rows import TurnRow, remove_turns

_BATCH_TURNS = 10_000
_BATCH_DIALOGUES = 4_000
_FIRST_IDS = ("1", "2", "3")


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
        self._absorbed = 0
        self._ids_restart = False
        self._dialogue_rows: list[tuple[int, str, bytes | None]] = []
        self._grown: dict[int, str] = {}
        self._turn_rows: list[TurnRow] = []
        self._labelled: list[postings.Labelled] = []
        self._relabelled: list[tuple[TurnRow, Labelling, bytes | None]] = []
        self._moved: list[dict[str, Any]] = []
        self._stale: dict[int, str] = {}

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
                dialogues=self._header.dialogues + self._report.new_dialogues - self._absorbed,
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
            for dialogue in batch:
                if firsts.setdefault(dialogue[0].dialogue_id, dialogue) is not dialogue:
                    waiting.append(dialogue)
            batch = self._add_round(firsts) + waiting
            self._flush()

    def _add_round(self, incoming: dict[str, list[Turn]]) -> list[list[Turn]]:
        """Returns those that must wait, since this round changed the dialogue that they meet."""
        stored = self._read(incoming)
        merges = {name: own.merged_with(incoming[name]) for name, own in stored.items()}
        # An export whose first three ids are all taken by other turns numbers its dialogues anew.
        self._ids_restart |= all(n in merges and not shares_turns(merges[n]) for n in _FIRST_IDS)
        stored |= self._read(
            {other for name, own in merges.items() for other in related_ids(incoming[name], own)}
        )
        touched: set[str] = set()
        waiting = []
        for name, dialogue in incoming.items():
            home, found = self._home(dialogue, merges.get(name), stored)
            if name in touched or home in touched:
                waiting.append(dialogue)
                continue
            touched.add(home)
            if home != name:
                reason = "a different dialogue already has this id"
                self._report.read.warnings.add(name, reason, f"stored as {home}")
                dialogue = [replace(turn, dialogue_id=home) for turn in dialogue]
            if found is None:
                self._create(dialogue)
                continue
            related = related_ids(dialogue, found)
            parts = [stored[n] for n in related if n in stored and n not in touched]
            touched.update(part.name for part in parts)
            self._extend(stored[home], dialogue, found, parts)
        return waiting

    def _home(
        self, dialogue: list[Turn], own: Merge | None, stored: dict[str, StoredDialogue]
    ) -> tuple[str, Merge | None]:
        """The id to store a dialogue under, and how it joins what is there, if anything is."""
        name = dialogue[0].dialogue_id
        if name not in stored or shares_turns(own):
            return name, own
        others = other_ids(dialogue)
        found = {n: stored[n].merged_with(dialogue) for n in others if n in stored}
        for other, joined in found.items():
            if joined and joined.basis == "shared times":
                return other, joined
        if own and not (self._ids_restart and name.isdecimal()):
            return name, own
        while True:
            for other in others:
                if other not in found or shares_turns(found[other]):
                    return other, found.get(other)
            others = [f"{others[-1]}~{others[-1][-8:]}"]
            stored |= self._read(others)
            found = {n: stored[n].merged_with(dialogue) for n in others if n in stored}

    def _read(self, names: Collection[str]) -> dict[str, StoredDialogue]:
        found: dict[str, StoredDialogue] = {}
        query = select(dialogues.c.name, turns).join(turns)
        for batch in batches(names):
            chosen = query.where(dialogues.c.name.in_(batch)).order_by(turns.c.position)
            for name, *fields in self._connection.execute(chosen).all():
                if name not in found:
                    found[name] = StoredDialogue(name)
                found[name].rows.append(TurnRow(*fields))
        return found

    def _create(self, dialogue: list[Turn]) -> None:
        self._last_dialogue += 1
        reason = pack_labelling(self._reason_of(dialogue))
        self._dialogue_rows.append((self._last_dialogue, dialogue[0].dialogue_id, reason))
        self._report.new_dialogues += 1
        self._report.new_turns += len(dialogue)
        context = None
        for turn in dialogue:
            row = self._insert(self._last_dialogue, turn, context)
            if not row.is_user:
                context = row.id

    def _extend(
        self,
        stored: StoredDialogue,
        dialogue: list[Turn],
        merged: Merge,
        parts: list[StoredDialogue],
    ) -> None:
        own = stored.rows[0].dialogue
        rows = {new: stored.rows[old] for old, new in merged.places if old is not None}
        absorbed = [part for part in parts if absorb(part, dialogue, rows)]
        kept: list[tuple[int, TurnRow]] = []
        fresh, gone = [], []
        is_whole = all(new is not None for _, new in merged.places)
        for (old, new), number in zip(merged.places, merged.numbers, strict=True):
            if new is None:
                kept.append((number, stored.rows[old or 0]))
                continue
            row, turn = rows.get(new), dialogue[new]
            if row is None:
                self._report.new_turns += 1
                fresh.append(replace(turn, turn=number))
            elif not says(row, turn):
                self._report.changed_turns += 1
                reason = "the text changed, so labels on the earlier text were set aside"
                self._report.read.warnings.add(f"{turn.dialogue_id}/{number}", reason)
                fresh.append(replace(turn, turn=number))
                gone.append(row)
            else:
                self._relabel(row, turn)
                kept.append((number, updated := _updated(row, turn, is_whole)))
                self._report.updated_turns += updated != row
        before = {row.id: row for one in (stored, *absorbed) for row in one.rows}
        after = [row._replace(dialogue=own, position=number) for number, row in kept]
        for part in absorbed:
            earlier = former_turns.c.dialogue == part.rows[0].dialogue
            self._connection.execute(former_turns.update().where(earlier).values(dialogue=own))
        self._give_reason(own, dialogue)
        if fresh or absorbed:
            self._grown |= {row.id: row.text for row in after if row.is_user}
        if fresh:
            after += self._insert_among(own, fresh, gone)
            before |= {row.id: row for row in after[len(kept) :]}
        self._place(sorted(after, key=lambda row: row.position), before)
        for part in absorbed:
            self._flush()
            emptied = dialogues.c.id == part.rows[0].dialogue
            self._connection.execute(delete(dialogues).where(emptied))
            self._absorbed += 1

    def _reason_of(self, dialogue: list[Turn], guessed: Collection[str] = ()) -> Labelling:
        for turn in dialogue:
            if turn.reason and turn.reason_source not in guessed:
                key = self._key_of("reason", turn.reason)
                return Labelling(None, key, turn.reason_confidence, turn.reason_source)
        return NOTHING

    def _give_reason(self, stored: int, dialogue: list[Turn]) -> None:
        if reason := pack_labelling(self._reason_of(dialogue, ("model", "cluster"))):
            other = (dialogues.c.id == stored) & dialogues.c.reason.is_distinct_from(reason)
            if self._connection.execute(
                dialogues.update().where(other), {"reason": reason}
            ).rowcount:
                self._changed = True
                self._report.relabelled_dialogues += 1

    def _insert_among(self, dialogue: int, fresh: list[Turn], gone: list[TurnRow]) -> list[TurnRow]:
        former = self._retire(dialogue, gone)
        rows = []
        for turn in fresh:
            earlier = former[turn.text].pop() if former.get(turn.text) else None
            rows.append(self._insert(dialogue, turn, None, earlier))
        spare = [(turn, dialogue, text, said) for text in former for turn, said in former[text]]
        if not self._keep_former_texts:
            spare = [(turn, dialogue, "", None) for turn, *_ in spare]
        insert_rows(self._connection, former_turns, spare)
        return rows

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
        rest = pack_labelling(labelling), _extras(turn), turn.time, turn.ambiguous_time
        context = context if is_user else None
        row = TurnRow(
            turn_id, dialogue, turn.turn, is_user, turn.text, context, *rest, pack_meta(turn.meta)
        )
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

    def _place(self, rows: list[TurnRow], before: dict[int, TurnRow]) -> None:
        """Store what has changed of each turn's place, time, meta and context."""
        context = None
        for row in rows:
            if not row.is_user:
                context = row.id
            elif row.context != context:
                self._stale[row.id] = row.text  # A model reads a turn with its context.
                row = row._replace(context=context)
            if row != before[row.id]:
                names = "dialogue", "position", "context", "time", "ambiguous_time", "meta"
                self._moved.append({"turn": row.id} | {name: getattr(row, name) for name in names})

    def _update(self, changes: list[dict[str, Any]]) -> None:
        if changes:
            self._connection.execute(turns.update().where(turns.c.id == bindparam("turn")), changes)

    def _flush(self) -> None:
        connection = self._connection
        self._changed |= bool(self._turn_rows or self._relabelled or self._moved)
        insert_rows(connection, dialogues, self._dialogue_rows)
        insert_rows(connection, turns, self._turn_rows)
        self._update(self._moved)
        if self._stale:
            runs.remove_suggestions(connection, self._stale)
        if self._grown:
            runs.remove_suggestions(connection, self._grown, "reasons")
        self._moved, self._stale, self._grown = [], {}, {}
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


def _updated(row: TurnRow, turn: Turn, is_whole: bool) -> TurnRow:
    """With the file's time and meta. Where it is silent, or less exact, the stored ones stay.

    Only a file that has the whole dialogue replaces a time, so that all stay in one time zone.
    """
    if not row.time and (turn.time or turn.ambiguous_time) != row.ambiguous_time:
        ambiguous = None if turn.time else turn.ambiguous_time or row.ambiguous_time
        row = row._replace(time=turn.time, ambiguous_time=ambiguous)
    elif is_whole and row.time and turn.time and turn.time != row.time:
        is_rounded = turn.time.startswith(f"{row.time[:16]}:00")
        if len(turn.time) >= len(row.time) and not is_rounded:
            row = row._replace(time=turn.time)
    if turn.meta:
        row = row._replace(meta=pack_meta({**(unpack_meta(row.meta) or {}), **turn.meta}))
    return row


def _labels_of(turn: Turn) -> Labelling:
    return Labelling(turn.spans, turn.intent, turn.intent_confidence, turn.intent_source)


def _extras(turn: Turn) -> bytes | None:
    if turn.acts is None and turn.state is None:
        return None
    sources = (turn.acts_source, turn.state_source) if turn.acts_source or turn.state_source else ()
    return pack((turn.acts, None if turn.state is None else dict(turn.state), *sources))
