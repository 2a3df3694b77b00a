"""Dialogues from rows that each hold a turn or an exchange. The native format is one such table."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from operator import lt
from typing import Any

from ..meta import Meta
from ..records import Speaker
from .columns import candidates, choose_by_values, choose_columns, reason_column
from .fields import id_of, name_of, number_of, text_of
from .gathering import Row, gather
from .labels import LABEL_COLUMNS, LABEL_KEYS, holds_offsets, set_labels, set_reason
from .message_rules import rules_for, speaker_name
from .messages import UNKNOWN_TIME, Dialogue, Message, Sent, check_length
from .other_fields import other_fields
from .sources import BadRecordError, File
from .speakers import Side, plain, sides_of
from .times import by_time, from_serial, survey_time, times_of
from .transcripts import split_transcript

Rows = Callable[[], Iterator[Row]]
"""Starts a pass over a file. A record that cannot be parsed comes as a `BadRecordError`."""

_NATIVE = {"dialogue": "dialogue_id", "turn": "turn", "speaker": "speaker", "text": "text"}
_SAMPLE_ROWS = 200
MAX_TURN_NUMBER = 2**30


def sound(file: File, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are mappings. The others are refused or reported."""
    for row in rows:
        if type(row[1]) is dict:
            yield row
        elif isinstance(row[1], BadRecordError):
            file.bad(*row)
        else:
            file.bad(row[0], f"expected an object but found {str(row[1])[:60]!r}")


def read_rows(file: File, header: Sequence[str], rows: Rows) -> Iterator[Dialogue]:
    table = Table(file, header, rows)
    yield from table.dialogues()
    if "annotation_id" in header and file.options.labels and "intent" not in file.summary.columns:
        file.warn("", "no column of this Label Studio export was read as the intent (see --column)")
    if table.names_dates and not table.has_dates:
        reason = "no date could be read, so turns have no time (see --column time=NAME)"
        file.warn("", reason, table.columns["time"])
    if "dialogue" in table.columns and not table.has_sides:
        reason = "no speaker column, so every row is a user's (see --column speaker=NAME)"
        file.warn("", reason)
    elif "system" in table.sides.values() and not table.columns.keys() & {"dialogue", "turn"}:
        reason = "no dialogue column, so all rows are one dialogue (see --column dialogue=NAME)"
        file.warn("", reason)


class Table:
    def __init__(self, file: File, header: Sequence[str], rows: Rows) -> None:
        self.file, self.rows = file, rows
        self.rules = rules_for(tuple(header))
        file.summary.format = self.rules.product.name or file.summary.format
        usual = dict(self.rules.columns)
        if "annotation_id" in header:  # Label Studio's `created_at` is the annotation's
            usual["time"] = "time" * ("time" in header)
        chosen = choose_columns(file, header, usual)
        sample = [row for _, row in islice(rows(), _SAMPLE_ROWS) if isinstance(row, dict)]
        known = "speaker" in self.rules.columns
        chosen = file.summary.columns = chosen | choose_by_values(file, chosen, sample, known)
        self.native = _NATIVE.items() <= chosen.items() and "time" not in file.options.columns
        if self.native and file.summary.format == "json":
            file.summary.format = "native"
        # A label that first occurs deep in a JSON file is a label all the same.
        self.columns = {role: role for role in LABEL_COLUMNS if role not in file.options.columns}
        self.columns |= chosen
        dates = [name for name in header if plain(name) == "date" and name != chosen.get("time")]
        self.date = dates[0] if dates and plain(chosen.get("time", "")) == "time" else None
        self.names_dates = any(word in plain(chosen.get("time", "")) for word in ("date", "creat"))
        self.has_dates = False
        # Spans count into the text as it is given, and so may those of a later export of ours.
        has_spans = candidates("spans", header) or "spans" in chosen
        self.verbatim = self.native or bool(has_spans) or "intent_source" in header
        labelled = {self.columns.get(role) for role in LABEL_COLUMNS} | {"acts", "state"}
        self.ours = self.native or "intent_source" in header
        self.reason = self._reason_column(header, sample)
        self.used = self._used(header)
        self._last_meta: tuple[object, Meta | None] = None, None
        self.label_keys = labelled if file.options.labels else set()
        self.text = self.columns.get("text") or self.columns["user"]
        self.id_of = name_of if "intent_source" in header else id_of  # our own ids are exact
        self.sides: dict[str, Side] = {}
        self.has_sides = bool(chosen.keys() & {"speaker", "system"})
        self.may_hold_transcripts = not chosen.keys() & {"speaker", "system", "turn", "spans"}

    def _reason_column(self, header: Sequence[str], sample: list[dict[str, Any]]) -> str | None:
        file = self.file
        is_agreed = file.summary.format == "native" or "intent_source" in header
        if is_agreed and "reason" not in file.options.columns:
            return "reason"
        if name := reason_column(file, sample, self.columns.get("dialogue")):
            file.summary.columns |= {"reason": name} if file.options.labels else {}
        return name

    def _used(self, header: Sequence[str]) -> frozenset[str | None]:
        """The columns that are no meta. Labels are none, even where they are not read."""
        used = {*LABEL_KEYS} - {"state", "reason"} | {*self.columns.values(), self.date}
        for role in (
            LABEL_COLUMNS.keys()
            - self.file.summary.columns.keys()
            - self.file.options.columns.keys()
        ):
            used.update(candidates(role, header)[:1])
        return frozenset({*used, self.reason, *["time", "state"] * self.ours})

    def dialogues(self) -> Iterator[Dialogue]:
        together = self._survey()
        if "dialogue" in self.columns:
            for key, rows in gather(self.file, self._keyed(), together):
                yield self._dialogue(key, rows)
        else:
            for rows in self._runs():
                yield self._dialogue(None, rows)

    def _survey(self) -> bool:
        """Learn the speakers, and whether each dialogue's rows stand together."""
        speaker, dialogue = self.columns.get("speaker"), self.columns.get("dialogue")
        names: dict[str, None] = {}
        seen: set[int] = set()
        last, together, learns_times = None, True, "time" in self.columns
        for place, row in self.rows() if speaker or dialogue or learns_times else ():
            if type(row) is not dict:
                if not self.file.options.skip_bad:
                    next(sound(self.file, [(place, row)]))
                continue
            learns_times = learns_times and survey_time(self.file, self._stamp(row))
            hidden = self.rules.hides and self.rules.reason_to_hide(row, self.has_sides)
            try:
                name = "" if hidden else row.get(speaker)
                names[name if type(name) is str else speaker_name(name)] = None
                if (key := row.get(dialogue)) != last:
                    last, mark = key, hash(self.id_of(key))
                    together = together and mark not in seen
                    seen.add(mark)
            except BadRecordError:
                continue  # reported in the second pass
        self.place_speakers(names)
        return together

    def place_speakers(self, names: Collection[str]) -> None:
        coded = ((name, self.rules.side(self.columns.get("speaker", ""), name)) for name in names)
        self.sides = {name: side for name, side in coded if side}
        self.sides |= sides_of(
            self.file, [name for name in names if name.strip() and name not in self.sides]
        )

    def _keyed(self) -> Iterator[tuple[str, Row]]:
        column = self.columns["dialogue"]
        cell = key = None
        for row in sound(self.file, self.rows()):
            try:
                if (own := row[1].get(column)) != cell or type(own) is not str:
                    key, cell = self.id_of(own), own
                if key:
                    yield key, row
                elif _is_filled(row[1].get(self.text)):
                    raise BadRecordError(
                        f"{column!r} is empty or a merged cell, so the turn has no dialogue"
                    )
                else:
                    self.file.leave_out(row[0], "message without text")
            except BadRecordError as error:
                self.file.bad(row[0], error)

    def _runs(self) -> Iterator[list[Row]]:
        """Without ids, a dialogue ends where turn numbers restart. Lone texts stand alone."""
        column = self.columns.get("turn")
        alone = column is None and "system" not in self.sides.values()
        run: list[Row] = []
        last = None
        for row in sound(self.file, self.rows()):
            number = number_of(row[1].get(column))
            if run and (alone or (number is not None and last is not None and number < last)):
                yield run
                run = []
            run.append(row)
            check_length(self.file, row[0], len(run))
            last = number
        if run:
            yield run

    def _dialogue(self, key: str | None, rows: list[Row]) -> Dialogue:
        rows, numbers, times = self._ordered(rows)
        self.has_dates = self.has_dates or any(map(any, times))
        reply = self.columns.get("system")
        messages = []
        for (place, row), number, sent in zip(rows, numbers, times, strict=True):
            try:
                side = self._side(row)
                if side != "user" and side != "system":
                    self.file.leave_out(place, side)
                    continue
                if reply and number is not None:
                    number *= 2
                said = [self._message(place, row, side, number, sent)]
                if reply:
                    after = None if number is None else number + 1
                    text = self.rules.text(self.file, place, row.get(reply))
                    said.append(Message(place, "system", text, after, sent))
                elif self.may_hold_transcripts and (
                    lines := split_transcript(self.file, place, said[0].text)
                ):
                    said, self.has_sides = lines, True
                    if not lines[0].sent[0]:
                        lines[0].sent = sent
                if not self.used.issuperset(row):
                    meta = self._meta(row)
                    for message in said:
                        message.meta = meta
                if self.reason and self.reason in row and self.file.options.labels:
                    set_reason(said[0], row, self.reason)
                messages += said
            except BadRecordError as error:
                self.file.bad(place, error)
        return Dialogue(rows[0][0], key, messages)

    def _meta(self, row: Mapping[str, Any]) -> Meta | None:
        """A ticket's fields stand on each of its rows, and are worked out once."""
        fields, text = {key: row[key] for key in row if key not in self.used}, row[self.text]
        shown = repr(fields)
        # A field that only repeats the text is left out, so only then does the text matter.
        if (mark := (shown, text if repr(text) in shown else None)) != self._last_meta[0]:
            self._last_meta = mark, other_fields(self.file, fields, self.used, text, self.ours)
        return self._last_meta[1]

    def _side(self, row: Mapping[str, Any]) -> Side:
        if self.rules.hides and (reason := self.rules.reason_to_hide(row, self.has_sides)):
            return reason
        if "speaker" not in self.columns:
            return "user"
        name = row.get(self.columns["speaker"])
        side = self.sides.get(name if type(name) is str else speaker_name(name))
        if side is None and _is_filled(row.get(self.text)):
            raise BadRecordError(f"{self.columns['speaker']!r} is empty, so the turn has no side")
        return side or "event"

    def _message(
        self, place: str, row: Any, side: Speaker, number: int | None, sent: Sent
    ) -> Message:
        if self.text not in row:
            raise BadRecordError(f"{self.text!r} is missing")
        text = row[self.text]
        if type(text) is not str or "<" in text:
            text = self.rules.text(self.file, place, text, self.verbatim or holds_offsets(row))
        message = Message(place, side, text, number, sent)
        if not self.label_keys.isdisjoint(row):
            set_labels(message, row, self.columns)
            if type(relations := row.get("relations")) is list:
                for _ in relations:
                    self.file.leave_out(place, "relation between spans")
        return message

    def _stamp(self, row: Mapping[str, Any]) -> Any:
        stamp = row.get(self.columns.get("time", "time"))
        if self.names_dates:
            stamp = from_serial(stamp)
        if self.date and stamp:  # a date may end in a midnight of its own
            return f"{str(row.get(self.date)).removesuffix(' 00:00:00')} {stamp}"
        return stamp

    def _ordered(self, rows: list[Row]) -> tuple[list[Row], Sequence[int | None], list[Sent]]:
        """The rows in order, with the file's own turn numbers where they can serve, and times."""
        # In the native format, only the lines that have a time have the key.
        timed = "time" in self.columns or (self.ours and any("time" in row for _, row in rows))
        if numbered := self._numbered(rows):
            rows, numbers = numbered
            if timed:
                return rows, numbers, times_of(self.file, [self._stamp(row) for _, row in rows])
        elif timed:
            pairs = by_time(self.file, rows, [self._stamp(row) for _, row in rows])
            return [row for row, _ in pairs], [None] * len(rows), [sent for _, sent in pairs]
        else:
            numbers = [None] * len(rows)
        return rows, numbers, [UNKNOWN_TIME] * len(rows)

    def _numbered(self, rows: list[Row]) -> tuple[list[Row], Sequence[int | None]] | None:
        if column := self.columns.get("turn"):
            numbers = [row.get(column) for _, row in rows]
            with suppress(ValueError):
                whole = [int(number) for number in numbers if type(number) in (int, str)]
                if len(whole) == len(numbers) and _rising(whole):
                    return rows, whole
            numbers = [number_of(number) for number in numbers]
            if None not in numbers:
                return self._by_number(rows, numbers)
            if "time" not in self.columns and any(number is not None for number in numbers):
                for (place, row), number in zip(rows, numbers, strict=True):
                    if number is None:
                        shown = str(row.get(column) or "")[:40]
                        self.file.bad(place, f"{column!r} is {shown!r}, not a number")
                pairs = [pair for pair in zip(rows, numbers, strict=True) if pair[1] is not None]
                return self._by_number([row for row, _ in pairs], [number for _, number in pairs])
            if len(rows) > 1 and "time" not in self.columns:
                reason = "turn numbers are missing, so the dialogue keeps the file's order"
                self.file.warn(rows[numbers.index(None)][0], reason)
        return None

    def _by_number(
        self, rows: list[Row], numbers: list[float]
    ) -> tuple[list[Row], Sequence[int | None]]:
        kept: list[tuple[float, Row]] = []
        for number, row in sorted(zip(numbers, rows, strict=True), key=lambda pair: pair[0]):
            if kept and kept[-1][1][1] == row[1]:
                self.file.leave_out(row[0], "repeated row")
            else:
                kept.append((number, row))
        whole = [int(number) for number, _ in kept]
        return [row for _, row in kept], whole if _rising(whole) else [None] * len(kept)


def _is_filled(cell: Any) -> bool:
    return bool(cell if isinstance(cell, list | dict) else text_of(cell).strip())


def _rising(numbers: Sequence[int]) -> bool:
    within = numbers[0] >= 0 and numbers[-1] < MAX_TURN_NUMBER
    return within and all(map(lt, numbers, numbers[1:]))


def read_examples(file: File, rows: Rows) -> Iterator[Dialogue]:
    """Read single user turns, which a labelled format gives in the native keys."""
    first = next((row for _, row in rows() if isinstance(row, dict)), None)
    if first is None:
        for _ in sound(file, rows()):
            pass
        return
    file.options = replace(file.options, columns={})
    ids = [key for key in ("dialogue_id", "turn") if first.get("dialogue_id") is not None]
    header = ["text", "intent", "intent_source", "spans", *ids, *["time"] * bool(first.get("time"))]
    yield from Table(file, header, rows).dialogues()
    file.summary.columns = {}
