"""Finding known values in text, as whole words and in any letter case."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from .records import value_of
from .words import NumberedWords, number_words, split_words, word_places


class ValueMatcher:
    """Finds the longest of its values at each place, left to right."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = {value_of(value) for value in values} - {""}
        words = split_words(list(self._values))
        spelt = [words.strings[a:b] for a, b in pairwise(words.bounds.tolist()) if a < b]
        self._lengths: dict[str, list[int]] = {}
        """For each first word, how many words its values have, the most first."""
        for length, first in sorted({(len(own), own[0]) for own in spelt}, reverse=True):
            self._lengths.setdefault(first, []).append(length)
        self._whole = {own[0] for own in spelt if len(own) == 1}
        self._seconds = {own[1] for own in spelt if len(own) > 1}

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Start, end and value of each match."""
        if not self._lengths:
            return []
        places = word_places(text)
        openings = [
            (0, word, len(places), start, lengths)
            for word, (start, end) in enumerate(places)
            if (lengths := self._lengths.get(text[start:end].casefold()))
        ]
        ends = [end for _, end in places]
        return [match[1:] for match in self._matches([text], ends, openings)]

    def find_all(
        self, texts: Sequence[str], words: NumberedWords | None = None
    ) -> list[tuple[int, int, int, str]]:
        """As `find`, with each text's place first. The texts may be split already."""
        words = words or number_words(texts)
        folded = list(map(str.casefold, words.vocabulary))
        first, whole, second = (
            np.fromiter(map(known.__contains__, folded), bool, len(folded))[words.numbers]
            for known in (self._lengths, self._whole, self._seconds)
        )
        places = np.flatnonzero(whole | (first & np.roll(second, -1)))
        owners = np.searchsorted(words.bounds, places, "right") - 1
        columns = owners, places, words.bounds[owners + 1], words.starts[places]
        lengths = [self._lengths[folded[number]] for number in words.numbers[places].tolist()]
        openings = zip(*(column.tolist() for column in columns), lengths, strict=True)
        return self._matches(texts, words.ends.data, openings)

    def _matches(
        self,
        texts: Sequence[str],
        ends: Sequence[int],
        openings: Iterable[tuple[int, int, int, int, list[int]]],
    ) -> list[tuple[int, int, int, str]]:
        """An opening is a text, a word, the word after the text, an offset, and lengths to try."""
        matches, free = [], 0
        for owner, word, stop, start, lengths in openings:
            for length in lengths if word >= free else ():
                if word + length <= stop:
                    end = ends[word + length - 1]
                    if (value := value_of(texts[owner][start:end])) in self._values:
                        matches.append((owner, start, end, value))
                        free = word + length
                        break
        return matches
