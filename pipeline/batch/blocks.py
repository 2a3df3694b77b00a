"""Input files, cut into blocks of whole dialogues that can be labelled anywhere.

A large file in the native format is cut as bytes and parsed by the workers, since one reader
could not keep up with them. Any other file goes through its format's reader first.
"""

import codecs
import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import IO, NamedTuple

import numpy as np
import orjson

from ...corpus.limits import (
    MAX_DIALOGUE_TURNS,
    MAX_NAME_CHARACTERS,
    MAX_RECORD_CHARACTERS,
    MAX_TURN_CHARACTERS,
)
from ...corpus.readers import Origin, ReadOptions, ReadReport
from ...corpus.readers.fields import id_of
from ...corpus.readers.json_records import read_lines
from ...corpus.readers.messages import turns_of
from ...corpus.readers.reading import read_file
from ...corpus.readers.rows import read_rows
from ...corpus.readers.sources import BadRecordError, File, open_files
from ...corpus.records import Speaker, Turn
from ...corpus.reports import Note, Notes
from ...corpus.writers.native import record_of

BLOCK_BYTES = 1 << 19
BLOCK_TURNS = 4000
_FIELDS = ("dialogue_id", "turn", "speaker", "text")
_row_of = attrgetter(*_FIELDS)
_NATIVE_KEYS = record_of(Turn("", 0, "user", "")).keys()
_NATIVE = ReadOptions(encoding="utf-8", labels=False, skip_bad=True, keep_blank=True)
_ID = re.compile(rb'"dialogue_id": ?("[^"\n]*|[^,}\n]*)')
_OTHER_SPEAKER = re.compile(rb'"speaker":(?! ?"(?:user|system)")')

Row = tuple[str, int, Speaker, str]
"""A turn's dialogue, number, speaker and text."""


class Block(NamedTuple):
    content: bytes
    """Lines of a native file, or a JSON array of rows where `file` is empty."""
    file: str = ""
    keys: tuple[str, ...] = ()
    """Those of the file's first line."""
    lines_before: int = 0
    lines_after: int | None = None
    first: bool = False
    """Whether the output begins with it."""


class Parsed(NamedTuple):
    rows: list[Row]
    left_out: list[Note]
    warnings: list[Note]


def read_blocks(
    sources: Iterable[Origin],
    options: ReadOptions,
    report: ReadReport,
    expect: Callable[[int], None],
) -> Iterator[Block]:
    """At least one. `expect` hears early about how many a file will give."""
    options = replace(options, labels=False, skip_bad=True, keep_blank=True)
    blocks = _blocks(open_files(sources, options, report), expect)
    yield next(blocks, Block(b"[]"))._replace(first=True)
    yield from blocks


def _blocks(files: Iterable[File], expect: Callable[[int], None]) -> Iterator[Block]:
    rows: list[Row] = []
    characters = 0
    for file in files:
        expect(file.size // BLOCK_BYTES)
        if native := _if_native(file):
            if rows:
                yield Block(orjson.dumps(rows))
                rows, characters = [], 0
            yield from native
            continue
        for dialogue in read_file(file):
            # Two files may each end and begin with a dialogue of one id.
            if rows and (
                len(rows) >= BLOCK_TURNS
                or characters >= BLOCK_BYTES
                or (rows[-1][0] == dialogue[0].dialogue_id and rows[-1][1] >= dialogue[0].turn)
            ):
                yield Block(orjson.dumps(rows))
                rows, characters = [], 0
            for turn in dialogue:
                rows.append(_row_of(turn))
                characters += len(turn.text)
    if rows:
        yield Block(orjson.dumps(rows))


def _if_native(file: File) -> Iterator[Block] | None:
    """Its blocks, if it is large, native, and keeps each dialogue's lines together."""
    options = file.options
    overridden = options.columns or options.user_speakers or options.system_speakers
    if file.size < 2 * BLOCK_BYTES or overridden or options.format not in (None, "json"):
        return None
    try:
        head = [
            orjson.loads(line) for line in file.binary().read(BLOCK_BYTES).split(b"\n")[:-1][:100]
        ]
        if not head or not all(set(_FIELDS) <= record.keys() <= _NATIVE_KEYS for record in head):
            return None
    except (orjson.JSONDecodeError, AttributeError):
        return None
    if codecs.lookup(file.encoding).name != "utf-8":
        return None
    sizes, lines, dialogues = [], [0], array("q")
    for content in _cut(file.binary()):
        if len(content) >= MAX_RECORD_CHARACTERS or _OTHER_SPEAKER.search(content):
            return None
        sizes.append(len(content))
        lines.append(lines[-1] + int(np.count_nonzero(np.frombuffer(content, np.uint8) == 10)))
        ids = _ID.findall(content)
        marks = np.fromiter(map(hash, ids), np.int64, len(ids))
        dialogues.frombytes(marks[marks != np.append(-1, marks[:-1])].tobytes())  # no hash is -1
    if not np.diff(np.sort(dialogues)).all():
        return None
    stream = file.binary()
    return (
        Block(stream.read(size), file.name, tuple(head[0]), before, lines[-1] - through)
        for size, (before, through) in zip(sizes, pairwise(lines), strict=True)
    )


def _cut(stream: IO[bytes]) -> Iterator[bytes]:
    """Pieces that end where a dialogue does, unless that is further off than any record's end."""
    read_line = partial(stream.readline, MAX_RECORD_CHARACTERS)
    following = b""
    while piece := following + stream.read(BLOCK_BYTES) + read_line():
        content = bytearray(piece)
        last = _last_id(piece)
        while (following := read_line()) and len(content) < MAX_RECORD_CHARACTERS:
            if (found := _ID.search(following)) and found[1] != last:
                break
            content += following
        yield bytes(content)


def _last_id(content: bytes) -> bytes | None:
    found = _ID.match(content, max(content.rfind(b'"dialogue_id":'), 0))
    return found[1] if found else None


def parse(block: Block) -> Parsed:
    if not block.file:
        return Parsed(orjson.loads(block.content), [], [])
    if (rows := _flawless_rows(block.content)) is not None:
        return Parsed(rows, [], [])
    report = ReadReport(left_out=Notes(limit=None), warnings=Notes(limit=None))
    file = File(block.file, io.BytesIO(block.content), _NATIVE, report)
    dialogues = read_rows(file, block.keys, lambda: read_lines(file, block.lines_before + 1))
    rows = [_row_of(turn) for turns in turns_of(file, dialogues) for turn in turns]
    return Parsed(rows, report.left_out.notes, report.warnings.notes)


def _flawless_rows(content: bytes) -> list[Row] | None:
    """The rows, if the reader would have nothing to mend, reorder or report."""
    try:
        rows = list(map(itemgetter(*_FIELDS), map(orjson.loads, content.splitlines())))
        ids, numbers, _, texts = zip(*rows, strict=True)
        sound = (
            set(map(type, numbers)) == {int}
            and min(numbers) >= 0
            and max(numbers) < MAX_DIALOGUE_TURNS
            and max(map(len, texts)) <= MAX_TURN_CHARACTERS
            and "\0" not in "".join(texts)
            and max(map(len, ids)) <= MAX_NAME_CHARACTERS
            and (joined := "".join(ids)).isprintable()
            and all(ids)
            and tuple(map(id_of if "." in joined or "+" in joined else str.strip, ids)) == ids
        )
    except (ValueError, KeyError, TypeError, BadRecordError):
        return None
    following = zip(ids, ids[1:], numbers, numbers[1:], strict=False)
    return rows if sound and all(a != b or m < n for a, b, m, n in following) else None
