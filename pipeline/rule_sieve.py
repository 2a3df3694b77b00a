"""Which turns of a batch value rules may change beyond the mentions that a model found."""

from collections.abc import Iterable
from itertools import pairwise, repeat

import numpy as np

from ..corpus.words import Words, split_words
from ..taggers.cnn.layout import ranges
from ..taggers.cnn.tagger import Predictions


class RuleSieve:
    """Spares the resolver most turns. It may pass a turn in vain, but never misses one."""

    def __init__(self, values: Iterable[str]) -> None:
        words = split_words(list(values))
        self._values = {
            tuple(words.strings[a:b]) for a, b in pairwise(words.bounds.tolist()) if a < b
        }
        self._lengths: dict[str, set[int]] = {}
        for value in self._values:
            self._lengths.setdefault(value[0], set()).add(len(value))
        self._longest = {first: max(lengths) for first, lengths in self._lengths.items()}

    def turns(self, words: Words, found: Predictions) -> set[int]:
        """Those with a ruled value that lies within no mention."""
        folded = list(map(str.casefold, words.strings))
        longest = np.fromiter(map(self._longest.get, folded, repeat(0)), int, len(folded))
        turn_of = np.repeat(np.arange(len(words.bounds) - 1), np.diff(words.bounds))
        # With the turn in the high bits, offsets rise through the whole batch.
        offsets = (turn_of << 32) + words.starts
        origins = np.repeat(np.arange(len(found.bounds) - 1), np.diff(found.bounds)) << 32
        firsts, ends = (np.searchsorted(offsets, origins + at) for at in (found.starts, found.ends))
        inside = ranges(firsts, ends - firsts)
        left_in_mention = np.zeros(len(folded), int)
        left_in_mention[inside] = np.repeat(ends, ends - firsts) - inside
        places = np.flatnonzero(longest > left_in_mention)
        matches = [
            place
            for place, left in zip(places.tolist(), left_in_mention[places].tolist(), strict=True)
            for length in self._lengths[folded[place]]
            if length > left and tuple(folded[place : place + length]) in self._values
        ]
        return set(turn_of[matches].tolist())
