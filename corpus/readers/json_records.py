"""The records of JSON Lines, or of a JSON document of any size, one at a time."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import orjson

from ..limits import MAX_RECORD_CHARACTERS
from .chats import is_message
from .gathering import Row
from .messages import Dialogue
from .shapes import read_records, records_within, unread_texts
from .sources import TOO_DEEP, BadRecordError, File

_TWO_LINES = re.compile(r"^\{.*\}[ \t\r]*\n\s*\{", re.MULTILINE)
_WRAPPERS = {"tickets", "conversations", "dialogues", "dialogs", "chats", "data", "results"}
_WRAPPERS |= {"items", "records", "rows", "trackers"}
_DIALOGUES = ("log", "turns", "messages")
_SPACE = re.compile(r"[ \t\r\n]*")
_BLOCK = 1 << 20


def read(file: File) -> Iterator[Dialogue]:
    return read_records(file, lambda: _records(file))


def _records(file: File) -> Iterator[Row]:
    first_line = file.head.lstrip().partition("\n")[0].strip()
    by_name = file.suffix in (".jsonl", ".ndjson") and first_line[:1] != "[" and first_line != "{"
    return read_lines(file) if by_name or _TWO_LINES.search(file.head) else _document(file)


def read_lines(file: File, first: int = 1) -> Iterator[Row]:
    loads = orjson.loads
    for number, line in enumerate(file.lines("\n" if "\n" in file.head else ""), first):
        try:
            record = loads(line)
        except orjson.JSONDecodeError:
            if line.isspace():
                continue
            record = _leniently(line)
        yield f"line {number}", record


def _leniently(line: str) -> Any:
    """Python's parser also takes NaN and halves of emoji, which real exports hold."""
    try:
        return json.loads(line.lstrip("\ufeff").rstrip("\r\n"), strict=False)
    except json.JSONDecodeError as error:
        return BadRecordError(f"invalid JSON ({_cause(error)}, column {error.colno})")
    except ValueError as error:
        return BadRecordError(f"invalid JSON ({error})")
    except RecursionError:
        return BadRecordError(TOO_DEEP)


def _cause(error: json.JSONDecodeError) -> str:
    return error.msg.removesuffix(" at").removesuffix(" starting").lower()


def _document(file: File) -> Iterator[Row]:
    with file.text() as text:
        cursor = _Cursor(file, text)
        while opening := cursor.peek():
            if opening == "[":
                yield from cursor.elements()
            elif opening == "{":
                yield from _unwrap(file, cursor)
            else:
                yield cursor.place(), cursor.value()


def _unwrap(file: File, cursor: "_Cursor") -> Iterator[Row]:
    """An outermost object is one record, unless it only wraps a list or a mapping of them."""
    place, record, wrapper = cursor.place(), {}, False
    for _ in cursor.items("}"):
        key = str(cursor.value())
        cursor.take(":")
        if key in _WRAPPERS and cursor.peek() == "[":
            own = []
            for row in cursor.elements():
                if key == "conversations" and is_message(row[1]):
                    own.append(row[1])
                else:
                    wrapper = True
                    yield row
            record[key] = own
            continue
        inner, value = cursor.place(), cursor.value()
        if isinstance(value, dict) and any(type(value.get(key)) is list for key in _DIALOGUES):
            wrapper = True
            yield inner, {"dialogue_id": key, **value}
        else:
            record[key] = value
    if not wrapper:
        rows = records_within(record)
        if rows and file.is_first(place):
            _account_for_the_rest(file, record, rows)
        yield from ((f"record {number}", row) for number, row in enumerate(rows, 1))
        if not rows:
            yield place, record


def _account_for_the_rest(file: File, document: dict[str, Any], rows: list[Any]) -> None:
    read = set(map(id, rows))
    for key, value in document.items():
        unread = unread_texts(value, read) if isinstance(value, list | dict) else 0
        if unread > len(rows):
            raise file.refusal(
                f"most of its texts stand under {key!r}, in a form that is not known. Save them "
                "as CSV or JSON Lines, with one message in each row."
            )
        for _ in range(unread):
            file.leave_out(repr(key), "text in a part of the document that is not understood")


class _Cursor:
    """Steps through the outer brackets and leaves each whole value to Python's parser."""

    def __init__(self, file: File, text: IO[str]) -> None:
        self._file, self._text = file, text
        self._decode = json.JSONDecoder(strict=False).raw_decode
        self._buffer, self._at = "", 0
        self._line, self._counted = 1, 0

    def place(self) -> str:
        self.peek()
        return f"line {self._line_at(self._at)}"

    def peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._extend():
                return self._buffer[self._at : self._at + 1]

    def take(self, expected: str) -> None:
        if self.peek() != expected:
            found = repr(self.peek()) if self.peek() else "the end of the file"
            problem = f"invalid JSON (expected {expected!r} but found {found})."
            raise self._file.refusal(problem, self.place())
        self._at += 1

    def items(self, closing: str) -> Iterator[int]:
        """Stop before each item of the array or object that opens here."""
        self._at += 1
        count = 0
        while self.peek() != closing:
            if count:
                self.take(",")
            count += 1
            yield count
        self._at += 1

    def elements(self) -> Iterator[Row]:
        for number in self.items("]"):
            yield f"record {number} ({self.place()})", self.value()

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                # Only an open string or a fault at the buffer's very end can be mended by more.
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - 20
                if cut and self._extend():
                    continue
                place = f"line {self._line_at(error.pos)}"
                raise self._file.refusal(f"invalid JSON ({_cause(error)}).", place) from None
            except (ValueError, RecursionError) as error:
                problem = TOO_DEEP if isinstance(error, RecursionError) else error
                raise self._file.refusal(f"{problem}.", self.place()) from None
            if end < len(self._buffer) or not self._extend():
                self._at = end
                return value

    def _extend(self) -> bool:
        held = len(self._buffer) - self._at
        if held >= MAX_RECORD_CHARACTERS:
            raise self._file.refusal(
                f"a record is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters.",
                f"line {self._line_at(self._at)}",
            )
        more = self._text.read(min(max(_BLOCK, held), MAX_RECORD_CHARACTERS - held))
        if more:
            self._line_at(self._at)
            self._buffer, self._at, self._counted = self._buffer[self._at :] + more, 0, 0
        return bool(more)

    def _line_at(self, position: int) -> int:
        self._line += self._buffer.count("\n", self._counted, position)
        self._counted = position
        return self._line
