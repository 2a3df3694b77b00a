"""Lines of the native format as columns, where the reader would have nothing to repair."""

import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, lru_cache
from itertools import compress, groupby
from operator import attrgetter, eq, ge
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import orjson

from ...corpus.errors import SlotsmithError
from ...corpus.limits import MAX_DIALOGUE_TURNS, MAX_NAME_CHARACTERS, MAX_TURN_CHARACTERS
from ...corpus.meta import Meta
from ...corpus.readers import ReadOptions, ReadReport
from ...corpus.readers.fields import ids_of
from ...corpus.readers.labels import LABEL_KEYS
from ...corpus.readers.message_rules import rules_for
from ...corpus.readers.meta_limits import is_sound
from ...corpus.readers.other_fields import other_fields
from ...corpus.readers.rows import Table
from ...corpus.readers.shapes import read_records
from ...corpus.readers.sources import BadRecordError, File
from ...corpus.records import Speaker, Turn

NATIVE = ReadOptions(encoding="utf-8", labels=False, skip_bad=True, keep_blank=True)


class Rows(NamedTuple):
    """Unlabelled turns, by column."""

    dialogue_id: Sequence[str] = ()
    turn: Sequence[int] = ()
    speaker: Sequence[Speaker] = ()
    text: Sequence[str] = ()
    time: Sequence[str | None] = ()
    meta: Sequence[Meta | None] = ()

    @classmethod
    def of(cls, turns: Sequence[Any]) -> "Rows":
        return cls._make(list(map(attrgetter(name), turns)) for name in cls._fields)

    def turns(self) -> Iterator[Turn]:
        for dialogue_id, turn, speaker, text, time, meta in zip(*self, strict=True):
            yield Turn(dialogue_id, turn, speaker, text, time=time, meta=meta)


class _Line(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    """A line with a key that was not expected is left to the reader."""

    dialogue_id: Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME_CHARACTERS)]
    turn: Annotated[int, msgspec.Meta(ge=0, lt=MAX_DIALOGUE_TURNS)]
    speaker: Speaker
    text: Annotated[str, msgspec.Meta(max_length=MAX_TURN_CHARACTERS)]
    time: str | None = None
    meta: dict[str, Any] | None = None


def fields_of(head: Sequence[dict[str, Any]]) -> tuple[str, ...] | None:
    """The other keys of a file's first records, if these are native and those are only meta."""
    if not head or not all(record.keys() >= set(Rows._fields[:4]) for record in head):
        return None
    header = list(dict.fromkeys(key for record in head for key in record))
    if not (fields := tuple(key for key in header if key not in (*Rows._fields, *LABEL_KEYS))):
        return ()
    trial, sample = _empty_file(), [("", record) for record in head].__iter__
    try:
        list(read_records(trial, sample))
        if trial.summary.format != "native" or rules_for(fields).hides:
            return None
        return fields if Table(trial, header, sample).used.isdisjoint(fields) else None
    except (SlotsmithError, BadRecordError):
        return None


def valid_rows(content: bytes, fields: tuple[str, ...]) -> Rows | None:
    """The rows, if the reader would have nothing to repair, reorder or report."""
    try:
        lines = _decoder(fields).decode_lines(content)
        rows = ids, numbers, *_ = Rows.of(lines)
        sound = (
            len(ids) == line_count(content)
            and b"\\u0000" not in content
            and all(map(_is_as_written, filter(None, rows.time)))
            and all(_is_plain(meta) for meta, _ in groupby(filter(None, rows.meta)))
            and ids_of(ids) == ids
            and not any(compress(map(ge, numbers, numbers[1:]), map(eq, ids, ids[1:])))
        )
        if not sound or not fields:
            return rows if sound else None
        return None if any(rows.meta) else _with_fields(rows, lines, fields)
    except (ValueError, RecursionError, BadRecordError):
        return None


def line_count(content: bytes) -> int:
    line_feeds = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))
    return int(line_feeds) + (not content.endswith(b"\n"))


@cache
def _decoder(fields: tuple[str, ...]) -> msgspec.json.Decoder:
    """Labels and fields stay unparsed. A field's key may be no Python name, so it gets a number."""
    keys = {f"field{number}": key for number, key in enumerate(fields)}
    unparsed = [(name, msgspec.Raw, msgspec.Raw(b"null")) for name in (*LABEL_KEYS, *keys)]
    return msgspec.json.Decoder(msgspec.defstruct("Line", unparsed, bases=(_Line,), rename=keys))


def _with_fields(rows: Rows, lines: Sequence[_Line], fields: tuple[str, ...]) -> Rows | None:
    """Most fields are the same throughout a dialogue, so each set is made into meta once."""
    file = _empty_file()

    @lru_cache(1024)
    def meta_of(values: tuple[bytes, ...], text: str = "\0") -> Meta | None:
        record = dict(zip(fields, map(orjson.loads, values), strict=True))
        return other_fields(file, record, frozenset(), text)

    columns = (map(bytes, map(attrgetter(f"field{n}"), lines)) for n in range(len(fields)))
    metas = []
    for values, text in zip(zip(*columns, strict=True), rows.text, strict=True):
        meta = meta_of(values)
        # A field that only repeats the text is left out.
        repeats = meta and (text in meta.values() or text.strip() in meta.values())
        metas.append(meta_of(values, text) if repeats else meta)
    return None if file.report.warnings.counts else rows._replace(meta=metas)


def _empty_file() -> File:
    file = File("", io.BytesIO(), NATIVE, ReadReport())
    file.summary.format = "json"
    return file


def _is_plain(meta: Meta) -> bool:
    """Whether the reader would leave it as it is, and keep its turn."""
    return is_sound(meta) and not rules_for((*meta,)).reason_to_hide(meta, False)


def _is_as_written(time: str) -> bool:
    """Whether the reader would leave it as it is."""
    return datetime.fromisoformat(time).isoformat() == time
