"""Finding known values in text, as whole words and in any letter case."""

from collections.abc import Iterable, Iterator

from .records import value_of
from .words import Words, split_words


class ValueMatcher:
    """Finds the longest of its values at each place, left to right."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values = {value_of(value) for value in values} - {""}
        words = split_words(list(self._values))
        self._lengths: dict[str, set[int]] = {}
        for first, end in zip(words.bounds[:-1].tolist(), words.bounds[1:].tolist(), strict=True):
            if end > first:
                self._lengths.setdefault(words.strings[first], set()).add(end - first)

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """Start, end and value of each match."""
        folded = text.casefold()
        if not any(first in folded for first in self._lengths):
            return []
        return list(self.find_in(text, split_words([text]), 0))

    def find_in(self, text: str, words: Words, index: int) -> Iterator[tuple[int, int, str]]:
        """As `find`, for the text at `index` of a batch that is already split."""
        own = words.of(index)
        position = own.start
        while position < own.stop:
            step = 1
            lengths = self._lengths.get(words.strings[position].casefold(), ())
            for length in sorted(lengths, reverse=True):
                if position + length <= own.stop:
                    start, end = int(words.starts[position]), int(words.ends[position + length - 1])
                    if (value := value_of(text[start:end])) in self._values:
                        yield start, end, value
                        step = length
                        break
            position += step
