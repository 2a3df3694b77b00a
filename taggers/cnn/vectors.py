"""Word vectors for labelling, each computed once and then looked up."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ..arrays import Indices
from .features import BUCKETS, hashed_features, mean_of_pieces, sum_of_rows, word_pieces
from .layout import WORD_LIMIT

WORD_SCALE = WORD_LIMIT / 127
WORD_ZERO = 128
MOST_CACHED = 200_000


class WordTables(NamedTuple):
    """A word's vector is the mean of its pieces plus the sum of its spelling features."""

    tokenizer: Tokenizer
    pieces: NDArray[np.float16]
    buckets: NDArray[np.int32]
    """The hash bucket of each row of `spelling`. Row 0 is zero, and stands for all the others."""
    spelling: NDArray[np.float16]
    glue: NDArray[np.float16]
    """Added where no space precedes the word."""


class _Ids(dict[str, int]):
    """Gives each new word the next two rows, after two for the edge."""

    def __init__(self) -> None:
        self.new: list[str] = []

    def __missing__(self, word: str) -> int:
        self.new.append(word)
        self[word] = row = 2 * len(self) + 2
        return row


class WordCache:
    """Bounded, and safe to share between threads."""

    def __init__(self, tables: WordTables) -> None:
        self._tokenizer = tables.tokenizer
        self._pieces = tables.pieces.astype(np.float32)
        self._spelling = tables.spelling.astype(np.float32)
        self._glue = np.stack([np.zeros_like(tables.glue), tables.glue]).astype(np.float32)
        self._rows = np.zeros(BUCKETS, np.int32)
        self._rows[tables.buckets] = np.arange(len(tables.buckets))
        self._lock = threading.Lock()
        self._clear()

    def _clear(self) -> None:
        self._ids = _Ids()
        self._vectors = np.full((2, self._glue.shape[1]), WORD_ZERO, np.uint8)

    def look_up(self, words: Sequence[str]) -> tuple[NDArray[np.uint8], Indices]:
        """A table of vectors, and each word's row in it. The next row is the word when glued."""
        with self._lock:
            if len(self._ids) > MOST_CACHED:
                self._clear()
            ids = np.fromiter(map(self._ids.__getitem__, words), np.int64, len(words))
            if new := self._ids.new:
                end = 2 * len(self._ids) + 2
                if end > len(self._vectors):
                    self._vectors = np.pad(self._vectors, ((0, end), (0, 0)))
                for first in range(0, len(new), 512):
                    vectors = self._embed(new[first : first + 512])
                    row = self._ids[new[first]]
                    self._vectors[row : row + len(vectors)] = vectors
                new.clear()
            return self._vectors, ids

    def _embed(self, words: list[str]) -> NDArray[np.uint8]:
        vectors = mean_of_pieces(word_pieces(words, self._tokenizer), self._pieces)
        vectors += sum_of_rows(self._rows[hashed_features(words)], self._spelling)
        both = (vectors[:, None] + self._glue).reshape(-1, vectors.shape[1])
        return (np.rint(both.clip(-WORD_LIMIT, WORD_LIMIT) / WORD_SCALE) + WORD_ZERO).astype(
            np.uint8
        )
