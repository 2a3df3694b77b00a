"""CoNLL: a word and its tag on each line, under optional `# key = value` comments."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

import orjson

from .gathering import Row
from .messages import Dialogue
from .rows import read_examples
from .sources import BadRecordError, File

_COMMENT = re.compile(r"# (\w[\w-]*) ?[=:] ?(.*)", re.DOTALL)
_TAG = re.compile(r"O|([BIESLU])-(\S+)")


def read(file: File) -> Iterator[Dialogue]:
    return read_examples(file, lambda: _rows(file))


def _rows(file: File) -> Iterator[Row]:
    for blank, group in groupby(enumerate(file.lines(), 1), lambda item: item[1].isspace()):
        block = [] if blank else [item for item in group if not item[1].startswith("-DOCSTART-")]
        try:
            if block and (row := _example(block)):
                yield f"line {block[0][0]}", row
        except BadRecordError as error:
            yield f"line {block[0][0]}", error


def _example(block: list[tuple[int, str]]) -> dict[str, Any] | None:
    notes: dict[str, str] = {}
    words: list[str] = []
    tags = []
    for number, line in block:
        cells = line.strip().split("\t") if "\t" in line else line.split()
        tag = _TAG.fullmatch(cells[-1].strip()) if len(cells) > 1 else None
        if comment := _COMMENT.match(line):
            notes[comment[1]] = _unquoted(comment[2].strip())
        elif tag:
            # A leading column of positions, as in CoNLL-U, is not the word.
            counted = len(cells) > 2 and cells[0] == str(len(words) + 1) and "text" in notes
            words.append(cells[counted].strip())
            tags.append(tag)
        elif not line.startswith("#"):
            raise BadRecordError(f"line {number} is not a word followed by a BIO tag")
    if not words and "text" not in notes:
        return None
    text = notes.get("text", " ".join(words))
    row = {key: notes.get(key) for key in ("dialogue_id", "turn", "intent")}
    return row | {"text": text, "spans": _spans(text, words, tags)}


def _unquoted(value: str) -> str:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(value) if value.startswith('"') else value
    return value


def _spans(text: str, words: list[str], tags: list[re.Match[str]]) -> list[list[Any]]:
    spans: list[list[Any]] = []
    end, open_slot = 0, None
    for word, tag in zip(words, tags, strict=True):
        start = text.find(word, end)
        if start < 0:
            raise BadRecordError(f"the word {word[:40]!r} is not in the example's text")
        end, (prefix, slot) = start + len(word), tag.groups()
        if slot and slot == open_slot and prefix in "IEL":
            spans[-1][1] = end
        elif slot:
            spans.append([start, end, slot])
        open_slot = slot if prefix in ("B", "I") else None
    return spans
