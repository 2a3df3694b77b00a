"""The network's shape, and the index arrays that let it read turns packed end to end.

Row 0 of every array of words is the edge: the padding that a word sees beyond its own turn.
"""

from collections.abc import Iterable

import numpy as np

from ..arrays import Indices

WIDTH = 96
TURN_WIDTH = 192
BEFORE_POOLING = ((-1, 0, 1), (-3, 0, 3))
"""For each convolution that precedes the turn's vector, the neighbours that it reads."""
AFTER_POOLING = ((-2, -1, 0, 1),)
WINDOWS = BEFORE_POOLING + AFTER_POOLING
_REACH = max(abs(offset) for offsets in WINDOWS for offset in offsets)
WORD_LIMIT = 4.0
ACTIVATION_LIMIT = 8.0
"""Training clips to these, so that eight bits with a fixed scale hold every value."""
CONTEXT_CHARACTERS = 80
"""Of a system turn only the end is read, because that is where its question is."""


def context_ends(contexts: Iterable[str]) -> list[str]:
    return [context.rstrip()[-CONTEXT_CHARACTERS:] for context in contexts]


def windows(lengths: Indices, summaries: bool = False) -> list[Indices]:
    """For each convolution, the rows that each row reads.

    With `summaries`, a row for each turn follows the words, and is read last after the pooling.
    """
    turns = np.append(0, np.repeat(np.arange(len(lengths)), lengths))
    rows = np.arange(len(turns))
    # On a line with a gap of edges around each turn, a neighbour is always so many places away.
    places = rows + _REACH * (turns + 1)
    places[0] = 0
    line = np.zeros(places[-1] + 2 * _REACH + 1, np.int64)
    line[places + _REACH] = rows
    read = {offset: line[_REACH + offset :].take(places) for offset in set().union(*WINDOWS)}
    columns = [[read[offset] for offset in offsets] for offsets in WINDOWS]
    if summaries:
        columns[len(BEFORE_POOLING)].append(len(rows) + turns)
    return [np.stack(own, 1) for own in columns]


def padded(values: Indices, lengths: Indices, fill: Indices | int = 0) -> Indices:
    """Runs of values as the rows of a matrix that is at least one wide."""
    matrix = np.empty((len(lengths), lengths.max(initial=1)), np.int64)
    matrix.T[:] = fill
    matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = values
    return matrix
