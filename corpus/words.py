"""The one way in which text is cut into words.

A word is a run of letters and digits, or any other visible character alone. In scripts written
without spaces each character is a word. Combining marks stay with the character before them.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SPACE, LETTER, ALONE, MARK = range(4)
_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # kana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, 0x323AF),
)
_UNSEEN = 255


class Words(NamedTuple):
    """The words of many texts, end to end. Text `i` owns `bounds[i]:bounds[i + 1]`."""

    strings: list[str]
    starts: NDArray[np.int64]
    """Offsets into each word's own text."""
    ends: NDArray[np.int64]
    bounds: NDArray[np.int64]

    def of(self, text: int) -> slice:
        return slice(int(self.bounds[text]), int(self.bounds[text + 1]))

    def covering(self, text: int, start: int, end: int) -> tuple[int, int]:
        """The range of words that a stretch of one text touches."""
        own = self.of(text)
        first = np.searchsorted(self.ends[own], start, "right")
        return own.start + int(first), own.start + int(np.searchsorted(self.starts[own], end))


def split_words(texts: Sequence[str]) -> Words:
    codes = np.frombuffer((" ".join(texts) + " ").encode("utf-32-le", "surrogatepass"), np.uint32)
    classes = _classes_of(codes)
    visible = classes != SPACE
    marks = classes == MARK
    bases = classes
    if marks.any():
        bases = classes[np.maximum.accumulate(np.where(marks, 0, np.arange(len(classes))))]
    continues = np.zeros(len(classes), bool)
    continues[1:] = (marks[1:] & visible[:-1]) | ((classes[1:] == LETTER) & (bases[:-1] == LETTER))
    starts = np.flatnonzero(visible & ~continues)
    ends = np.flatnonzero(visible[:-1] & ~continues[1:]) + 1
    origins = np.cumsum([0, *(len(text) + 1 for text in texts)])
    bounds = np.searchsorted(starts, origins)
    shift = np.repeat(origins[:-1], np.diff(bounds))
    # One split of the text with a space between all words beats a slice for each word.
    spaced = np.insert(np.where(visible, codes, 32), starts[1:][starts[1:] == ends[:-1]], 32)
    strings = spaced.tobytes().decode("utf-32-le", "surrogatepass").split()
    return Words(strings, starts - shift, ends - shift, bounds)


@cache
def _table() -> NDArray[np.uint8]:
    return np.full(0x110000, _UNSEEN, np.uint8)


def _classes_of(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    table = _table()
    for code in np.unique(codes[table[codes] == _UNSEEN]).tolist():
        table[code] = _class_of(code)
    return table[codes]


def _class_of(code: int) -> int:
    character = chr(code)
    category = unicodedata.category(character)
    if category[0] == "M" or character in "\u200c\u200d":
        return MARK
    if category[0] == "Z" or category in ("Cc", "Cf"):
        return SPACE
    unspaced = any(first <= code <= last for first, last in _UNSPACED)
    return LETTER if character.isalnum() and not unspaced else ALONE
