"""The network's shape, and the index arrays that let it read turns packed end to end.

Row 0 of every array of words is the edge, which is all that a word sees beyond its own turn.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...corpus.words import Words, split_words

Indices = NDArray[np.int64]

WIDTH = 96
TURN_WIDTH = 192
BEFORE_POOLING = ((-1, 0, 1), (-3, 0, 3))
"""For each convolution that precedes the turn's vector, the neighbours that it reads."""
AFTER_POOLING = ((-2, -1, 0, 1),)
WINDOWS = BEFORE_POOLING + AFTER_POOLING
WORD_LIMIT = 4.0
ACTIVATION_LIMIT = 8.0
"""Training clips to these, so that eight bits with a fixed scale hold every value."""
CONTEXT_CHARACTERS = 80
"""Of a system turn only the end is read, because that is where its question is."""


def split_contexts(contexts: Sequence[str]) -> Words:
    return split_words([context.rstrip()[-CONTEXT_CHARACTERS:] for context in contexts])


def glued(words: Words) -> NDArray[np.bool_]:
    """Which words follow another with no space between."""
    found = np.zeros(len(words.starts), bool)
    found[1:] = words.starts[1:] == words.ends[:-1]
    found[words.bounds[words.bounds < len(found)]] = False
    return found


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """The ranges from each start, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def windows(lengths: Indices) -> list[Indices]:
    """For each convolution, the rows that each row reads."""
    before = ranges(np.zeros_like(lengths), lengths)
    after = np.repeat(lengths, lengths) - before - 1
    rows = np.arange(1, len(before) + 1)
    found = []
    for offsets in WINDOWS:
        window = np.zeros((len(rows) + 1, len(offsets)), np.int64)
        for column, offset in enumerate(offsets):
            room = before if offset < 0 else after
            window[1:, column] = (rows + offset) * (room >= abs(offset))
        found.append(window)
    return found


def padded(values: Indices, lengths: Indices, fill: Indices | int = 0) -> Indices:
    """Runs of values as the rows of a matrix that is at least one wide."""
    matrix = np.empty((len(lengths), lengths.max(initial=1)), np.int64)
    matrix.T[:] = fill
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = values
    return matrix
