"""Input files, cut into blocks of whole dialogues that can be labelled anywhere.

A large file in the native format is cut as bytes and parsed by the workers, since one reader
could not keep up with them. A large, regular table is read by column. Any other file goes through
its format's reader first.
"""

import codecs
import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np
import orjson

from ...corpus.limits import MAX_RECORD_CHARACTERS
from ...corpus.readers import Origin, ReadOptions, ReadReport
from ...corpus.readers.json_records import read_lines
from ...corpus.readers.messages import turns_of
from ...corpus.readers.reading import read_file
from ...corpus.readers.regular_tables import IrregularError, read_columns
from ...corpus.readers.rows import read_rows
from ...corpus.readers.sources import File, open_files
from ...corpus.records import Turn
from ...corpus.reports import Note, Notes
from .native_lines import NATIVE, Rows, fields_of, line_count, valid_rows

BLOCK_BYTES = 1 << 19
BLOCK_TURNS = 4000
_ID = re.compile(rb'"dialogue_id": ?("[^"\n]*|[^,}\n]*)')
_OTHER_SPEAKER = re.compile(rb'"speaker":(?! ?"(?:user|system)")')


class Block(NamedTuple):
    content: bytes
    """Lines of a native file, or `Rows` as JSON where `file` is empty."""
    file: str = ""
    keys: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    """The native keys of the file's first line, and the keys that become meta."""
    lines_before: int = 0
    lines_after: int | None = None
    first: bool = False
    """Whether the output begins with it."""
    timed: bool = False
    """Whether the first block has times. A table then has their column from the start."""


class Parsed(NamedTuple):
    rows: Rows
    left_out: list[Note]
    warnings: list[Note]


def read_blocks(
    sources: Iterable[Origin],
    options: ReadOptions,
    report: ReadReport,
    expect: Callable[[int], None],
) -> Iterator[Block]:
    """Yields at least one block. Before each file, `expect` is told about how many it has."""
    options = replace(options, labels=False, skip_bad=True, keep_blank=True)
    blocks = _blocks(open_files(sources, options, report), expect)
    first = next(blocks, _block_of([]))._replace(first=True)
    timed = (not first.file or b'"time"' in first.content) and any(parse(first).rows.time)
    for block in chain([first], blocks):
        yield block._replace(timed=timed)


def _blocks(files: Iterable[File], expect: Callable[[int], None]) -> Iterator[Block]:
    rows: list[Turn] = []
    characters = 0
    for file in files:
        expect(file.size // BLOCK_BYTES)
        if blocks := _if_native(file) or _if_regular(file):
            if rows:
                yield _block_of(rows)
                rows, characters = [], 0
            yield from blocks
            continue
        for dialogue in read_file(file):
            # Two files may each end and begin with a dialogue of one id.
            first = dialogue[0]
            if rows and (
                len(rows) >= BLOCK_TURNS
                or characters >= BLOCK_BYTES
                or (rows[-1].dialogue_id == first.dialogue_id and rows[-1].turn >= first.turn)
            ):
                yield _block_of(rows)
                rows, characters = [], 0
            rows += dialogue
            for turn in dialogue:
                characters += len(turn.text)
    if rows:
        yield _block_of(rows)


def _block_of(turns: list[Turn]) -> Block:
    return Block(orjson.dumps([*Rows.of(turns)]))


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
        if (fields := fields_of(head)) is None:
            return None
    except (orjson.JSONDecodeError, AttributeError):
        return None
    if codecs.lookup(file.encoding).name != "utf-8":
        return None
    sizes, lines, dialogues = [], [0], array("q")
    for content in _cut(file.binary()):
        if len(content) >= MAX_RECORD_CHARACTERS or _OTHER_SPEAKER.search(content):
            return None
        try:
            content.decode()
        except UnicodeError:
            return None  # The reader can name the line.
        sizes.append(len(content))
        lines.append(lines[-1] + line_count(content))
        ids = _ID.findall(content)
        marks = np.fromiter(map(hash, ids), np.int64, len(ids))
        dialogues.frombytes(marks[marks != np.append(-1, marks[:-1])].tobytes())  # no hash is -1
    if not np.diff(np.sort(dialogues)).all():
        return None
    stream, keys = file.binary(), tuple(key for key in head[0] if key not in fields)
    return (
        Block(stream.read(size), file.name, keys, fields, before, lines[-1] - through)
        for size, (before, through) in zip(sizes, pairwise(lines), strict=True)
    )


def _if_regular(file: File) -> Iterator[Block] | None:
    """Its blocks, if it is a large and regular table. That is known only at its end, so they wait
    in a temporary file."""
    if file.size < BLOCK_BYTES:
        return None
    with ExitStack() as stack:
        waiting = stack.enter_context(TemporaryFile())
        try:
            portions = read_columns(file, BLOCK_TURNS, BLOCK_BYTES)
            sizes = [waiting.write(orjson.dumps(columns)) for columns in portions]
        except IrregularError:
            return None
        stack.pop_all()

    def blocks() -> Iterator[Block]:
        with waiting:
            waiting.seek(0)
            yield from (Block(waiting.read(size)) for size in sizes)

    return blocks()


def _cut(stream: IO[bytes]) -> Iterator[bytes]:
    """Pieces that end between dialogues. A piece stops growing at the size limit of a record."""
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
        return Parsed(Rows(*orjson.loads(block.content)), [], [])
    if (rows := valid_rows(block.content, block.fields)) is not None:
        return Parsed(rows, [], [])
    report = ReadReport(left_out=Notes(limit=None), warnings=Notes(limit=None))
    file = File(block.file, io.BytesIO(block.content), NATIVE, report)
    file.summary.format = "json"
    dialogues = read_rows(file, block.keys, lambda: read_lines(file, block.lines_before + 1))
    rows = Rows.of([turn for turns in turns_of(file, dialogues) for turn in turns])
    return Parsed(rows, report.left_out.notes, report.warnings.notes)
