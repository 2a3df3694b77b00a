"""Features as hash buckets, so that the tracker's weights hold no words."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_BITS = 22
BUCKETS = 2**_BITS
MOST_WORDS = 60

Bag = NDArray[np.uint32]
_ALONE: Bag = np.ones(1, np.uint32)


class Features(NamedTuple):
    plain: list[tuple[str, float]]
    crossed: Sequence[tuple[str, float, Bag]] = ()
    """Each stands for one feature with every member of its bag."""


@lru_cache(100_000)
def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def grams(words: Sequence[str]) -> list[str]:
    words = words[:MOST_WORDS]
    return list(dict.fromkeys([*words, *map(" ".join, pairwise(words))]))


def bag(texts: Iterable[str]) -> Bag:
    return np.fromiter(map(_hash, dict.fromkeys(texts)), np.uint32)


def hashed(rows: Iterable[Features]) -> csr_array:
    names, values, bags, ends = [], [], [_ALONE[:0]], [0]
    for plain, crossed in rows:
        for name, value in plain:
            if value:
                names.append(name)
                values.append(value)
                bags.append(_ALONE)
        for name, value, members in crossed:
            names.append(name)
            values.append(value)
            bags.append(members)
        ends.append(len(names))
    sizes = np.fromiter(map(len, bags), np.int32)
    own = np.fromiter(map(_hash, names), np.uint32).repeat(sizes[1:])
    # Multiply and shift: the top bits of the product depend on every bit of both hashes.
    buckets = ((np.concatenate(bags) ^ own) * (own | 1) + own) >> (32 - _BITS)
    weights = np.array(values, np.float32).repeat(sizes[1:])
    parts = weights, buckets.astype(np.int32), sizes.cumsum(dtype=np.int32)[ends]
    return csr_array(parts, shape=(len(ends) - 1, BUCKETS))
