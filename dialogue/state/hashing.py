"""Features as hash buckets, so that the tracker's weights hold no words."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

_BITS = 22
BUCKETS = 2**_BITS
MOST_WORDS = 60

Bag = NDArray[np.uint32]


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
    given: list[tuple] = []
    ends = [0]
    for plain, crossed in rows:
        given += plain
        given += crossed
        ends.append(len(given))
    # Most features are plain, and joining an array for each would be most of the work.
    places = [place for place, feature in enumerate(given) if len(feature) > 2]
    bags = [given[place][2] for place in places]
    values = np.fromiter(map(itemgetter(1), given), np.float32, len(given))
    sizes, is_crossed = (values != 0).astype(np.int32), np.zeros(len(given), bool)
    sizes[places], is_crossed[places] = list(map(len, bags)), True
    members = np.ones(sizes.sum(), np.uint32)
    members[is_crossed.repeat(sizes)] = np.concatenate([members[:0], *bags])
    own = np.fromiter(map(_hash, map(itemgetter(0), given)), np.uint32, len(given)).repeat(sizes)
    # Multiply and shift: the top bits of the product depend on every bit of both hashes.
    buckets = ((members ^ own) * (own | 1) + own) >> (32 - _BITS)
    bounds = np.append(0, sizes.cumsum()).astype(np.int32)[ends]
    parts = values.repeat(sizes), buckets.astype(np.int32), bounds
    return csr_array(parts, shape=(len(ends) - 1, BUCKETS))
