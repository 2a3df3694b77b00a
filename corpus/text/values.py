"""Finding known values in text, as whole words and in any letter case."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..records import value_of
from .words import NumberedWords, glued, number_words, split_words, word_places


class Matches(NamedTuple):
    """By column, in the order of the texts."""

    texts: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    values: NDArray[np.int64]
    """Places in `ValueMatcher.values`."""


class ValueMatcher:
    """Finds the longest of its values at each place, left to right.

    The values form a tree, in which each step is a word and whether a space comes before it.
    """

    def __init__(self, values: Iterable[str]) -> None:
        self.values = sorted({value_of(value) for value in values} - {""})
        words = split_words(self.values)
        self._codes = {word: code for code, word in enumerate(dict.fromkeys(words.strings), 1)}
        self._steps: dict[int, int] = {}
        self._ending: dict[int, int] = {}
        spelt = list(zip(words.strings, glued(words).tolist(), strict=True))
        for number, (first, stop) in enumerate(pairwise(words.bounds.tolist())):
            node = 0
            for word, is_glued in spelt[first:stop]:
                step = self._step(node, self._codes[word], is_glued)
                node = self._steps.setdefault(step, len(self._steps) + 1)
            self._ending.setdefault(node, number)
        # The same as arrays, with a last step that is beyond all others.
        steps = [*sorted(self._steps.items()), (np.iinfo(np.int64).max, 0)]
        self._sorted_steps, self._targets = np.array(steps).T.copy()
        self._value_at = np.array([self._ending.get(node, -1) for node in range(len(steps))])

    def _step(self, node: Any, code: Any, is_glued: Any) -> Any:
        """One number for the three, or an array for arrays."""
        return (node * (len(self._codes) + 1) + code) * 2 + is_glued

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Start, end and value of each match."""
        places = word_places(text) if self._steps else []
        codes = [self._codes.get(text[start:end].casefold(), 0) for start, end in places]
        matches, free = [], 0
        for first in (word for word, code in enumerate(codes) if code and word >= free):
            node, longest = 0, None
            for word in range(first, len(codes)):
                is_glued = word > first and places[word][0] == places[word - 1][1]
                if not (node := self._steps.get(self._step(node, codes[word], is_glued), 0)):
                    break
                if node in self._ending:
                    longest, free = self.values[self._ending[node]], word + 1
            if longest:
                matches.append((places[first][0], places[free - 1][1], longest))
        return matches

    def find_all(self, texts: Sequence[str]) -> list[tuple[int, int, int, str]]:
        """As `find`, with each text's place first."""
        found = zip(*(column.tolist() for column in self.match(number_words(texts))), strict=True)
        return [(text, start, end, self.values[value]) for text, start, end, value in found]

    def match(self, words: NumberedWords, overlapping: bool = False) -> Matches:
        """As `find`, for a batch. With `overlapping`, a match may begin within another."""
        known = map(self._codes.get, map(str.casefold, words.vocabulary), repeat(0))
        codes = np.fromiter(known, np.int64, len(words.vocabulary))[words.numbers]
        firsts, is_glued = np.flatnonzero(codes), glued(words)
        texts = np.searchsorted(words.bounds, firsts, "right") - 1
        stops, values = np.zeros_like(firsts), np.full_like(firsts, -1)
        # All walks advance together, until each has left the tree or its text.
        walks, at = np.arange(len(firsts)), firsts
        steps = self._step(0, codes[at], 0)
        while len(walks):
            found = np.searchsorted(self._sorted_steps, steps)
            valid = self._sorted_steps[found] == steps
            walks, at, nodes = walks[valid], at[valid] + 1, self._targets[found[valid]]
            whole = self._value_at[nodes] >= 0
            stops[walks[whole]], values[walks[whole]] = at[whole], self._value_at[nodes[whole]]
            inside = at < words.bounds[texts[walks] + 1]
            walks, at = walks[inside], at[inside]
            steps = self._step(nodes[inside], codes[at], is_glued[at])
        kept = np.flatnonzero(stops)
        if not overlapping:
            kept = kept[_left_to_right(firsts[kept], stops[kept])]
        starts, ends = words.starts[firsts[kept]], words.ends[stops[kept] - 1]
        return Matches(texts[kept], starts, ends, values[kept])


def _left_to_right(firsts: NDArray[np.int64], stops: NDArray[np.int64]) -> list[int]:
    kept, free = [], 0
    for place, (first, stop) in enumerate(zip(firsts.tolist(), stops.tolist(), strict=True)):
        if first >= free:
            kept.append(place)
            free = stop
    return kept
