"""The one way in which text is cut into words.

A word is a run of letters and digits, or any other visible character alone. In scripts written
without spaces each character is a word. Combining marks stay with the character before them.
"""

import re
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
_WORD = re.compile(f"{LETTER}[{LETTER}{MARK}]*|[{ALONE}{MARK}]{MARK}*")
"""Over the classes of a text's characters. `_cut` says the same of arrays."""
_CODES = 0x110000
_Places = NDArray[np.int64]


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


class NumberedWords(NamedTuple):
    """As `Words`, but word `i` is `vocabulary[numbers[i]]`, so that few strings need be made."""

    vocabulary: list[str]
    """A word may be listed twice, if it is long or not in Latin-1."""
    numbers: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    bounds: NDArray[np.int64]


def split_words(texts: Sequence[str]) -> Words:
    codes, visible, starts, ends = _cut(" ".join(texts))
    # One split of the text with a space between all words beats a slice for each word.
    spaced = np.insert(np.where(visible, codes, 32), starts[1:][starts[1:] == ends[:-1]], 32)
    strings = spaced.tobytes().decode("utf-32-le", "surrogatepass").split()
    return Words(strings, *_by_text(texts, starts, ends))


def number_words(texts: Sequence[str]) -> NumberedWords:
    joined = " ".join(texts)
    codes, visible, starts, ends = _cut(joined)
    keys, numbers = np.unique(_keys(codes, visible, starts, ends), return_inverse=True)
    examples = np.empty(len(keys), np.int64)
    examples[numbers] = np.arange(len(numbers))
    places = zip(starts[examples].tolist(), ends[examples].tolist(), strict=True)
    vocabulary = [joined[start:end] for start, end in places]
    return NumberedWords(vocabulary, numbers, *_by_text(texts, starts, ends))


def glued(words: Words | NumberedWords) -> NDArray[np.bool_]:
    """Which words follow another with no space between."""
    found = np.zeros(len(words.starts), bool)
    found[1:] = words.starts[1:] == words.ends[:-1]
    found[words.bounds[words.bounds < len(found)]] = False
    return found


def word_places(text: str) -> list[tuple[int, int]]:
    """Each word's start and end. For one text this is quicker than arrays are."""
    return [word.span() for word in _WORD.finditer(text.translate(_DIGITS_OF_CLASSES))]


def _cut(text: str) -> tuple[NDArray[np.uint32], NDArray[np.bool_], _Places, _Places]:
    """The code points with eight spaces more, which are visible, and where words start and end."""
    codes = np.frombuffer((text + " " * 8).encode("utf-32-le", "surrogatepass"), np.uint32)
    classes = _classes_of(codes)
    visible = classes != SPACE
    marks = classes == MARK
    bases = classes
    if marks.any():
        bases = classes[np.maximum.accumulate(np.where(marks, 0, np.arange(len(classes))))]
    continues = np.zeros(len(classes), bool)
    continues[1:] = (marks[1:] & visible[:-1]) | ((classes[1:] == LETTER) & (bases[:-1] == LETTER))
    starts = np.flatnonzero(visible & ~continues)
    return codes, visible, starts, np.flatnonzero(visible[:-1] & ~continues[1:]) + 1


def _by_text(
    texts: Sequence[str], starts: _Places, ends: _Places
) -> tuple[_Places, _Places, _Places]:
    origins = np.cumsum([0, *map(len, texts)]) + np.arange(len(texts) + 1)
    bounds = np.searchsorted(starts, origins)
    shift = np.repeat(origins[:-1], np.diff(bounds))
    return starts - shift, ends - shift, bounds


def _keys(
    codes: NDArray[np.uint32], visible: NDArray[np.bool_], starts: _Places, ends: _Places
) -> NDArray[np.int64]:
    """A number for each word that no different word has.

    That is its code point, or its up to eight Latin-1 characters as the number's highest bytes, or
    else its own place.
    """
    lengths = ends - starts
    eights = np.ndarray((len(codes) - 7,), "<i8", codes.astype(np.uint8), strides=(1,))
    keys = eights[starts] << 8 * np.maximum(8 - lengths, 0)
    own = lengths > 8
    own[np.searchsorted(ends, np.flatnonzero(visible & (codes > 255)), "right")] = True
    keys[own] = _CODES + np.flatnonzero(own)
    return np.where(lengths == 1, codes[starts], keys)


class _DigitsOfClasses(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = digit = str(_class_of(code))
        return digit


_DIGITS_OF_CLASSES = _DigitsOfClasses()


@cache
def _table() -> NDArray[np.uint8]:
    return np.full(_CODES, _UNSEEN, np.uint8)


def _classes_of(codes: NDArray[np.uint32]) -> NDArray[np.uint8]:
    table = _table()
    classes = table.take(codes)
    if classes.max() < _UNSEEN:
        return classes
    for code in set(codes[classes == _UNSEEN].tolist()):
        table[code] = _class_of(code)
    return table.take(codes)


def _class_of(code: int) -> int:
    character = chr(code)
    category = unicodedata.category(character)
    if category[0] == "M" or character in "\u200c\u200d":
        return MARK
    if category[0] == "Z" or category in ("Cc", "Cf"):
        return SPACE
    unspaced = any(first <= code <= last for first, last in _UNSPACED)
    return LETTER if character.isalnum() and not unspaced else ALONE
