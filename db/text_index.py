"""Substring search that works alike in every script and in both databases.

Each block of consecutive turn ids has a bitmap of its hashed character 2-grams and 4-grams. A
search reads only the blocks that have all of its own. That costs 32 bytes a turn, and far less
at import than a full-text index.
"""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, select

from ..corpus.records import value_of
from .database import batches, insert_rows
from .tables import text_blocks, turns

BLOCK = 128
_BITS = 15
_MIX = np.uint32(2654435761)


def _grams(text: str) -> NDArray[np.integer]:
    codes = np.frombuffer(value_of(text).encode("utf-32-le", "surrogatepass"), np.uint32)
    pairs = (codes[:-1] * _MIX + codes[1:]) * _MIX
    fours = ((pairs[:-2] >> 7) + pairs[2:]) * _MIX
    return np.concatenate([pairs, fours]) >> (32 - _BITS)


def reindex(connection: Connection, blocks: Iterable[int]) -> None:
    """Compute these blocks again from the turns that they now have."""
    for _, adjacent in groupby(enumerate(sorted(blocks)), lambda pair: pair[1] - pair[0]):
        for batch in batches((block for _, block in adjacent), 64):
            first, last = batch[0], batch[-1]
            texts: dict[int, list[str]] = {}
            inside = turns.c.id.between(first * BLOCK, (last + 1) * BLOCK - 1)
            query = select(turns.c.id, turns.c.text).where(inside)
            for turn, text in connection.execute(query).all():
                texts.setdefault(turn // BLOCK, []).append(text)
            connection.execute(delete(text_blocks).where(text_blocks.c.id.between(first, last)))
            insert_rows(connection, text_blocks, [(b, _bitmap(own)) for b, own in texts.items()])


def _bitmap(texts: list[str]) -> bytes:
    bits = np.zeros(1 << _BITS, bool)
    bits[_grams(" ".join(texts))] = True
    return np.packbits(bits, bitorder="little").tobytes()


class TextIndex:
    def __init__(self, connection: Connection, last_turn: int) -> None:
        self._bitmaps = np.zeros((last_turn // BLOCK + 1, 1 << (_BITS - 3)), np.uint8)
        for block, grams in connection.execute(select(text_blocks)):
            self._bitmaps[block] = np.frombuffer(grams, np.uint8)

    def blocks_with(self, text: str) -> NDArray[np.bool_]:
        """For each block, whether one of its turns may contain the text."""
        grams = _grams(text)
        bits = self._bitmaps[:, grams >> 3] >> (grams & 7).astype(np.uint8) & 1
        return np.asarray(bits.all(axis=1))
