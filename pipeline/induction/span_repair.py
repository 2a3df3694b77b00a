"""The value finder's spans, repaired with its predictions for the same words across the corpus."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...taggers.arrays import unit
from ...taggers.heads import BEGIN, INSIDE, OUTSIDE
from .reading import Reading

Range = tuple[int, int]
THRESHOLD = 0.45
CORPUS_SHARE = 0.6
"""The weight of a word's mean probability in the corpus, against its probability in one turn."""
SPREAD = 0.4
FIXED_PHRASE = 0.75
ALIKE = 0.5
APART = 0.15
SAME = 0.7
STEM = 5
COULD_CONTINUE = 0.1
UNLIKE, BETWEEN = 0.3, 0.15
"""Words less alike in type than this are two values, and a function word between counts too."""
_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TENS = "(?:twen|thir|fou?r|fif|six|seven|eigh|nine)"
_SPOKEN_NUMBER = rf"{_ONES}|ten|eleven|twelve|{_TENS}(?:teen|ty(?:[ -](?:{_ONES}))?)"
_TIME_UNIT = r"(?:second|minute|min|hour|hr|day|week|month|year)s?"
_LITERAL = re.compile(
    rf"(?<!\w)(?:(?:\d+(?:[.,-]\d+)?\+?|{_SPOKEN_NUMBER})[ -]{_TIME_UNIT}\b(?![ -]old)"
    r"|(?:[$€£¥₹] ?)?\d+(?:[.,:/-]\d+)*(?: ?(?:[ap]\.m\.|(?:[ap]m|st|nd|rd|th)\b)|%)?"
    r"|(?:half )?an? (?:minute|hour|fortnight)\b"
    r"|(?:next|last|this) (?:week|weekend|month|year)\b)",
    re.IGNORECASE,
)
_FUNCTION_WORDS = frozenset("a an the of in on at to from for by with and or".split())  # noqa: SIM905


def repaired_values(reading: Reading) -> list[Range]:
    whole = _within_literals(reading)
    found = _join_fixed_phrases(reading, _decode(reading, whole))
    found = [part for span in found for part in _parted(reading, whole, *span)]
    trimmed = [span for first, stop in found if (span := _trim(reading, whole, first, stop))]
    bare = _drop_carrier_words(reading, whole, _drop_carrier_words(reading, whole, trimmed))
    return _propagate(reading, bare)


def _within_literals(reading: Reading) -> np.ndarray:
    """Which words continue a date, time, amount or length of time, and so start no value."""
    within = np.zeros(len(reading.folded) + 1, bool)
    for index, item in enumerate(reading.items):
        for match in _LITERAL.finditer(item.utterance.text):
            first, stop = reading.words.covering(index, *match.span())
            within[first + 1 : stop] = True
    return within


def _pooled(chances: np.ndarray, keys: np.ndarray) -> np.ndarray:
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.bincount(groups, chances) / sizes
    return CORPUS_SHARE * means[groups] + (1 - CORPUS_SHARE) * chances


def _decode(reading: Reading, whole: np.ndarray) -> list[Range]:
    tags, owners = reading.tags, reading.owners
    vocabulary, ids = np.unique(np.array(reading.folded, object), return_inverse=True)
    opens_turn = np.diff(owners, prepend=-1) != 0
    pairs = ids * (len(vocabulary) + 1) + np.where(opens_turn, 0, np.roll(ids, 1) + 1)
    # Function words and punctuation are averaged by bigram, since they depend on the word before.
    plain = np.array([word.isalpha() and word not in ENGLISH_STOP_WORDS for word in vocabulary])
    chances = 1 - tags[:, OUTSIDE]
    inside = np.where(plain[ids], _pooled(chances, ids), _pooled(chances, pairs)) > THRESHOLD
    continues = _pooled(tags[:, INSIDE] / (tags[:, BEGIN] + tags[:, INSIDE] + 1e-9), pairs) > 0.5
    literals = np.cumsum(~whole[:-1])
    # A handle that joined the value after it would take that value with it.
    inside = (np.bincount(literals, inside)[literals] > 0) & ~reading.boilerplate
    continues |= whole[:-1]
    continues &= inside & np.roll(inside, 1) & ~opens_turn
    firsts = np.flatnonzero(inside & ~continues)
    stops = np.flatnonzero(inside & ~np.roll(continues, -1)) + 1
    return list(zip(firsts.tolist(), stops.tolist(), strict=True))


def _join_fixed_phrases(reading: Reading, found: list[Range]) -> list[Range]:
    """Join neighbours of one type that could be a compound, or that hardly occur apart."""
    folded = reading.folded

    def touching(left: Range, right: Range) -> bool:
        return left[1] == right[0] and reading.owners[left[0]] == reading.owners[right[0]]

    words = Counter(folded)
    bigrams = Counter(
        (folded[right[0] - 1], folded[right[0]])
        for left, right in pairwise(found)
        if touching(left, right) and reading.types[right[0] - 1] @ reading.types[right[0]] > ALIKE
    )
    joined: list[Range] = []
    for span in found:
        bigram = folded[span[0] - 1], folded[span[0]]
        fixed = bigrams[bigram] >= max(2, FIXED_PHRASE * min(words[bigram[0]], words[bigram[1]]))
        compound = (
            reading.types[span[0] - 1] @ reading.types[span[0]] > SAME
            and reading.tags[span[0], INSIDE] > COULD_CONTINUE
        )
        if joined and (fixed or compound) and touching(joined[-1], span):
            joined[-1] = joined[-1][0], span[1]
        else:
            joined.append(span)
    return joined


def _parted(reading: Reading, whole: np.ndarray, first: int, stop: int) -> list[Range]:
    """Cut a span that runs over several values where the slot type changes most."""
    filled = [word for word in range(first, stop) if reading.folded[word] not in _FUNCTION_WORDS]
    types = reading.types[filled]
    cuts = [
        (
            unit(types[:place].sum(0)) @ unit(types[place:].sum(0)) - BETWEEN * (right - left > 1),
            right,
        )
        for place, (left, right) in enumerate(pairwise(filled), 1)
        if not whole[right]
    ]
    if not cuts or min(cuts)[0] >= UNLIKE:
        return [(first, stop)]
    cut = min(cuts)[1]
    return _parted(reading, whole, first, cut) + _parted(reading, whole, cut, stop)


def _trim(reading: Reading, whole: np.ndarray, first: int, stop: int) -> Range | None:
    written, folded = reading.words.strings, reading.folded

    def dangles(word: int) -> bool:
        loose = folded[word] in _FUNCTION_WORDS or folded[word] in tuple(",.;:-/?#@")
        return loose and not whole[word]

    while first < stop and dangles(stop - 1) and not written[stop - 1].isupper():
        stop -= 1
    while first < stop and dangles(first) and folded[first] not in ("a", "an", "the"):
        first += 1
    return (first, stop) if first < stop else None


def _drop_carrier_words(reading: Reading, whole: np.ndarray, found: list[Range]) -> list[Range]:
    """Drop an edge word that is joined to several values, and is often left outside them too.

    Such a word ("free" wifi, the north "side") is a carrier phrase, and no part of the value.
    """
    folded, owners = reading.folded, reading.owners
    known = Counter(tuple(folded[first:stop]) for first, stop in found)

    def cuts(first: int, stop: int) -> Iterator[tuple[tuple[str, str], Range]]:
        for edge, rest in (
            (("after", folded[stop - 1][:STEM]), (first, stop - 1)),
            (("before", folded[first][:STEM]), (first + 1, stop)),
        ):
            if known[tuple(folded[slice(*rest)])] >= 2 and not whole[list(rest)].any():
                yield edge, rest

    joined: dict[tuple[str, str], Counter[tuple[str, ...]]] = {}
    for span in found:
        for edge, rest in cuts(*span):
            joined.setdefault(edge, Counter())[tuple(folded[slice(*rest)])] += 1
    apart: Counter[tuple[str, str]] = Counter()
    for first, stop in found:
        for side, word in (("before", first - 1), ("after", stop)):
            if 0 <= word < len(folded) and owners[word] == owners[first]:
                apart[side, folded[word][:STEM]] += 1
    carriers = {
        edge
        for edge, rests in joined.items()
        if len(rests) > 1 and apart[edge] >= max(2, APART * rests.total())
    }
    return [next((rest for edge, rest in cuts(*span) if edge in carriers), span) for span in found]


def _propagate(reading: Reading, found: list[Range]) -> list[Range]:
    """A phrase that is marked as one value in many of its occurrences is marked in the rest."""
    folded, owners = reading.folded, reading.owners
    counts = Counter(tuple(folded[first:stop]) for first, stop in found if stop - first > 1)
    lengths: dict[str, set[int]] = {}
    for phrase in counts:
        lengths.setdefault(phrase[0], set()).add(len(phrase))
    places: dict[tuple[str, ...], list[Range]] = {}
    for first, word in enumerate(folded):
        for length in lengths.get(word, ()):
            phrase = tuple(folded[first : first + length])
            if (
                phrase in counts
                and len(phrase) == length
                and owners[first] == owners[first + length - 1]
            ):
                places.setdefault(phrase, []).append((first, first + length))
    covered = np.zeros(len(folded) + 1, bool)
    for first, stop in found:
        covered[first + 1 : stop] = True
    spread = [
        place
        for phrase in sorted(places, key=lambda phrase: (-len(phrase), phrase))
        if counts[phrase] >= max(2, SPREAD * len(places[phrase]))
        for place in places[phrase]
        if not covered[place[0]] and not covered[place[1]]
    ]
    taken = np.zeros(len(folded), bool)
    kept = []
    for first, stop in spread + found:
        if not taken[first:stop].any():
            taken[first:stop] = True
            kept.append((first, stop))
    return sorted(kept)
