"""Sources of candidate mentions. A source is a function from a reading to candidates."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .reading import Reading
from .span_repair import repaired_values


class Candidate(NamedTuple):
    """A range of the reading's words, end exclusive."""

    first: int
    stop: int
    kind: str = ""
    """The source's own class for it, such as a frame."""
    source: str = ""


Source = Callable[[Reading], Iterable[Candidate]]

_SHAPES = re.compile(
    r"(?<![\w.+-])(?:(?P<email>[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})"
    r"|(?P<link>https?://\S{1,2000}[\w/])"
    r"|(?P<amount>[$€£¥₹] ?\d{1,9}(?:[,.]\d{1,3}){0,4}[kKmM]?)"
    r"|(?P<phone>(?:\+\d{1,3}[ -]?|\(\d{2,5}\) ?|0\d{2,4}[ -]|\d{3}[-.])"
    r"\d{2,6}(?:[ .-]?\d{2,4}){1,3})"
    r"|(?P<code>[A-Za-z]{1,5}[-_/]?\d{3,12}(?:-?[A-Za-z\d]{1,8}){0,3}))(?!\w)"
)
_FILLERS = {"NOUN", "PROPN", "ADJ", "NUM"}
_LEADING = {"ADP", "DET", "PART", "SCONJ"}
_LONGEST_ROLE = 3


def shapes(reading: Reading) -> Iterator[Candidate]:
    for index, item in enumerate(reading.items):
        for match in _SHAPES.finditer(item.utterance.text):
            first, stop = reading.words.covering(index, *match.span())
            yield Candidate(first, stop, match.lastgroup or "")


def values(reading: Reading) -> Iterator[Candidate]:
    return (Candidate(first, stop) for first, stop in repaired_values(reading))


def frames(reading: Reading) -> list[Candidate]:
    """What evokes a frame or fills a short role. So does the same word in an unparsed turn."""
    found = list(_framed(reading))
    lone = Counter(
        (reading.folded[one.first], one.kind) for one in found if one.stop - one.first == 1
    )
    kinds = {word: kind for (word, kind), _ in reversed(lone.most_common())}
    unparsed = np.flatnonzero(~np.isin(reading.owners, list(reading.frames))).tolist()
    alike = ((word, kinds.get(reading.folded[word])) for word in unparsed)
    return found + [Candidate(word, word + 1, kind) for word, kind in alike if kind]


def _framed(reading: Reading) -> Iterator[Candidate]:
    for index, evoked in reading.frames.items():
        for frame, start, end, _ in evoked:
            yield from _content(reading, index, start, end, frame)
        for role, start, end in (role for one in evoked for role in one.roles):
            for candidate in _content(reading, index, start, end, role):
                if candidate.stop - candidate.first <= _LONGEST_ROLE:
                    yield candidate


def _content(reading: Reading, index: int, start: int, end: int, kind: str) -> list[Candidate]:
    """The range without its leading function words, if it could fill a slot."""
    tokens = [
        token for token in reading.parses.get(index, ()) if start < token.end and token.start < end
    ]
    if tokens:
        start = next((token.start for token in tokens if token.pos not in _LEADING), end)
        if tokens[-1].pos not in _FILLERS:
            return []
    first, stop = reading.words.covering(index, start, end)
    return [Candidate(first, stop, kind)] if first < stop else []


SOURCES: Mapping[str, Source] = {
    "shapes": shapes,
    "values": values,
    "frames": frames,
}
"""Where candidates overlap, the one from the earlier source is kept."""


def gather(reading: Reading, sources: Sequence[str]) -> list[Candidate]:
    """Candidates that do not overlap, in the order of the text."""
    taken = reading.boilerplate.copy()
    gathered = []
    for source in sources:
        for candidate in SOURCES[source](reading):
            worded = any(map(str.isalnum, reading.folded[candidate.first : candidate.stop]))
            if worded and not taken[candidate.first : candidate.stop].any():
                taken[candidate.first : candidate.stop] = True
                gathered.append(candidate._replace(source=source))
    return sorted(gathered)
