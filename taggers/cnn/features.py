"""A word's features: pretrained word pieces, and hashes of its spelling.

Saved models depend on every detail here. A change needs a new model format version.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

BUCKETS = 1 << 20
"""Few enough that countless spellings share each one, so no word can be read back."""
SHAPE_FEATURES = 2
"""The leading columns, which tell nothing of a word but its kinds of character."""
_TRIGRAMS = 10
FEATURES = SHAPE_FEATURES + 6 + _TRIGRAMS
PIECES = 6
_LONGEST = 32

_DIGIT = re.compile(r"\d")
_NUMBER = re.compile(r"\d{3,}")
_REPEAT = re.compile(r"(.)\1+")


class _Shapes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character.isdigit():
            shape = "0"
        elif character.isalpha():
            shape = "A" if character.isupper() else "a" if character.islower() else "x"
        else:
            shape = "."
        self[code] = shape
        return shape


_SHAPES = _Shapes()


def hashed_features(words: Sequence[str]) -> NDArray[np.int64]:
    """The buckets of each word's shape, spelling and character n-grams. 0 pads a row."""
    features: list[str] = []
    counts = []
    for word in map(_clean, words):
        marked = f"<{word.lower()}>"
        grams = _grams(len(word))(marked) if len(word) > 2 else ()
        features += *_shape_features(word.translate(_SHAPES)), f"w {marked}", *grams
        counts.append(SHAPE_FEATURES + 1 + len(grams))
    hashes = np.fromiter(map(crc32, map(str.encode, features)), np.int64, len(features))
    rows = np.zeros((len(words), FEATURES), np.int64)
    rows[np.arange(FEATURES) < np.array(counts)[:, None]] = hashes % (BUCKETS - 1) + 1
    return rows


@lru_cache(4096)
def _shape_features(shape: str) -> tuple[str, str]:
    return f"s {shape[:12]}", "r " + _REPEAT.sub(r"\1", shape)


@cache
def _grams(length: int) -> Callable[[str], tuple[str, ...]]:
    """Cuts the affixes and trigrams from a marked word of this length."""
    affixes = slice(3), slice(5), slice(-3, None), slice(-4, None), slice(-5, None)
    trigrams = (slice(at, at + 3) for at in range(1, min(length - 1, _TRIGRAMS + 1)))
    return itemgetter(*affixes, *trigrams)


def word_pieces(words: Sequence[str], tokenizer: Tokenizer) -> NDArray[np.int64]:
    """The ids of each word's first pieces. 0, which no word has, pads a row."""
    cleaned = [_clean(word) for word in words]
    pieces = np.zeros((len(words), PIECES), np.int64)
    # Most words are a piece themselves, and looking that up is far quicker.
    pieces[:, 0] = [
        (word.isascii() and tokenizer.token_to_id(word.lower())) or 0 for word in cleaned
    ]
    others = np.flatnonzero(pieces[:, 0] == 0)
    encoded = tokenizer.encode(
        [cleaned[row] for row in others.tolist()], is_pretokenized=True, add_special_tokens=False
    )
    owners = np.array(encoded.word_ids, np.int64)
    places = np.arange(len(owners)) - np.searchsorted(owners, owners)
    kept = places < PIECES
    pieces[others[owners[kept]], places[kept]] = np.array(encoded.ids, np.int64)[kept]
    return pieces


def mean_of_pieces(pieces: NDArray[np.int64], vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """`vectors[0]` must be zero."""
    counts = np.maximum((pieces > 0).sum(1, keepdims=True), 1)
    return sum_of_rows(pieces, vectors) / counts.astype(np.float32)


def sum_of_rows(rows: NDArray[np.integer], vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """`vectors[rows].sum(1)`, without an array too large for the cache in between."""
    total = vectors.take(rows[:, 0], 0)
    for column in rows.T[1:]:
        total += vectors.take(column, 0)
    return total


def _clean(word: str) -> str:
    """Without lone surrogates, and with the digits of codes and long numbers all alike."""
    word = word[:_LONGEST]
    if word.isalpha():
        return word
    word = word.encode(errors="replace").decode()
    return _DIGIT.sub("0", word) if len(word) > 4 or _NUMBER.search(word) else word
