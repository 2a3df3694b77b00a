"""Reading the frames that open-sesame predicted, from its CoNLL-2009 output."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from ...corpus.errors import SlotsmithError
from .frames import Evoked, Role

_COLUMNS = 15
_FORM, _UNIT, _FRAME, _ROLE = 1, 12, 13, 14
_UNKNOWN = "unk"
"""open-sesame writes this in place of a word that it never saw in training."""
_MOST_UNKNOWN = 4


def read_sesame(path: Path, texts: Sequence[str]) -> list[list[Evoked]]:
    """The frames of each text. The file has one block a frame, matched to texts by its words."""
    letters = [_letters(text) for text in texts]
    by_letters: dict[str, list[int]] = {}
    for index, (spelling, _) in enumerate(letters):
        by_letters.setdefault(spelling, []).append(index)
    spellings = "\n".join(by_letters)
    frames: list[list[Evoked]] = [[] for _ in texts]
    for forms, blocks in groupby(_blocks(path), lambda rows: [row[_FORM].lower() for row in rows]):
        words = [_letters(form)[0] for form in forms]
        grouped = (r"(.*?)" if word == _UNKNOWN else f"({re.escape(word)})" for word in words)
        pattern = re.compile(f"^{''.join(grouped)}$", re.MULTILINE)
        rows = list(blocks)
        for spelling in _spelt_like(words, pattern, by_letters, spellings):
            match = pattern.match(spelling)
            assert match
            for index in by_letters[spelling]:
                places = [letters[index][1][slice(*match.span(n + 1))] for n in range(len(words))]
                found = (_evoked(block, places) for block in rows)
                frames[index] += [one for one in found if one and one not in frames[index]]
    if not any(frames):
        raise SlotsmithError(f"{path}: none of its frames belongs to a user turn of this project.")
    return frames


def _letters(text: str) -> tuple[str, list[int]]:
    """Letters and digits alone, with their offsets: tokenisers respell quotes and brackets."""
    places = [place for place, character in enumerate(text) if character.isalnum()]
    return "".join(text[place].lower()[0] for place in places), places


def _spelt_like(
    words: list[str], pattern: re.Pattern[str], known: dict[str, list[int]], spellings: str
) -> list[str]:
    """The one text that the words spell, if only one does."""
    if _UNKNOWN not in words:
        return [spelling for spelling in ["".join(words)] if spelling in known]
    if words.count(_UNKNOWN) > _MOST_UNKNOWN:
        return []
    matches = [match[0] for match in pattern.finditer(spellings)]
    return matches if len(matches) == 1 else []


def _blocks(path: Path) -> Iterator[list[list[str]]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise SlotsmithError(f"{path} cannot be read: {error}") from error
    for filled, numbered in groupby(enumerate(lines, 1), lambda line: bool(line[1].strip())):
        if not filled:
            continue
        rows = {number: line.strip().split("\t") for number, line in numbered}
        for number, row in rows.items():
            if len(row) != _COLUMNS:
                raise SlotsmithError(
                    f"{path}, line {number}: {len(row)} tab-separated columns, where "
                    f"open-sesame's predicted-args.conll has {_COLUMNS}."
                )
        yield list(rows.values())


def _evoked(rows: list[list[str]], places: list[list[int]]) -> Evoked | None:
    placed = [(row, at[0], at[-1] + 1) for row, at in zip(rows, places, strict=True) if at]
    target = [word for word in placed if word[0][_UNIT] != "_" and word[0][_FRAME] != "_"]
    if not target:
        return None
    roles: list[Role] = []
    for row, start, end in placed:
        mark, _, name = row[_ROLE].partition("-")
        if mark == "I" and roles and roles[-1].name == name:
            roles[-1] = roles[-1]._replace(end=end)
        elif name:
            roles.append(Role(name, start, end))
    return Evoked(target[0][0][_FRAME], target[0][1], target[-1][2], tuple(roles))
