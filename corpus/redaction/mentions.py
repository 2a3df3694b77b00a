"""Every mention, in one dialogue, of what was found once, and one placeholder for each person."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import count

from ..text.words import word_places
from .finds import Find
from .masks import placeholder

_PARTICLES = frozenset(
    "al bin da de del della den der di do dos du el la le van von mc mr mrs ms dr jr sr".split()  # noqa: SIM905
)
_SHORTEST_PART, _MOST_WORDS, _MOST_COMPARED = 4, 200, 50


@dataclass(eq=False)
class Person:
    words: frozenset[str]
    kind: str
    mask: str = ""


class KnownValues:
    """What one dialogue is known to hold. Tell it every value before asking where they are."""

    def __init__(self, is_ordinary: Callable[[str], bool], taken: Iterable[str]) -> None:
        self._is_ordinary = is_ordinary
        self._taken = set(taken)
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._wholes: dict[tuple[str, ...], str] = {}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        self._parts: dict[str, str] = {}
        self._people: dict[str, list[Person]] = defaultdict(list)

    def add_value(self, value: str, kind: str, in_parts: bool = False) -> None:
        """With `in_parts`, a word that sets the value apart also counts on its own."""
        words = _words(value)[:_MOST_WORDS]
        if words:
            self._wholes.setdefault(words, kind)
            self._lengths[words[0]].add(len(words))
        for word in words if in_parts else ():
            if len(word) >= _SHORTEST_PART and not self._is_ordinary(word):
                self._parts.setdefault(word, kind)

    def add_names(self, names: Iterable[tuple[str, str]]) -> None:
        """Names with their kinds. The fuller come first, so "Ada" joins "Ada Lopez"."""
        for name, kind in sorted(dict.fromkeys(names), key=lambda one: -len(_telling(one[0]))):
            words = _telling(name)
            if (person := self._person(words) or self._namesake(words)) is None:
                person = Person(words, kind)
            for word in words:
                if person not in self._people[word][-1:]:
                    self._people[word].append(person)
            if kind != "name":
                person.kind = kind
            if len(_words(name)) > 1 and any(map(str.isalpha, name)):
                self.add_value(name, "name")

    def in_text(self, text: str, doubts: Sequence[Find] = ()) -> Iterator[Find]:
        """A name that is also an everyday word needs a doubt of the detector's, or a capital in
        the middle of a sentence."""
        if not (self._wholes or self._people or self._parts):
            return
        places = word_places(text)
        words = [_folded(text[start:end]) for start, end in places]
        doubted = {at for find in doubts for at in range(find.start, find.end)}
        for index, ((start, end), word) in enumerate(zip(places, words, strict=True)):
            for length in self._lengths.get(word, ()):
                if kind := self._wholes.get(run := tuple(words[index : index + length])):
                    yield Find(start, places[index + len(run) - 1][1], kind)
            if word in self._people and sum(map(str.isalpha, word)) > 1:
                clipped = text[end : end + 2] in ("'t", "’t")  # as in "don't"
                before = text[places[index - 1][1] - 1] if index else "."
                capital = text[start:end].istitle() and (before.isalnum() or before == ",")
                if start in doubted or not (clipped or (self._is_ordinary(word) and not capital)):
                    yield Find(start, end, "name")
            elif word in self._parts:
                yield Find(start, end, self._parts[word])
            elif word[-1:].isdigit() and self._made_from_a_name(word.rstrip("0123456789")):
                yield Find(start, end, "username")

    def mask_for(self, name: str) -> str:
        """People are numbered as they are asked for: `<NAME>`, `<NAME_2>` and so on."""
        words = _telling(name)
        known = [self._people[word][0] for word in sorted(words) if word in self._people]
        person = self._person(words) or next(iter(known), None) or Person(words, "name")
        while not person.mask:
            number = next(self._numbers[person.kind])
            mask = placeholder(f"{person.kind} {number}" if number > 1 else person.kind)
            person.mask = "" if mask in self._taken else mask
        return person.mask

    def _person(self, words: frozenset[str]) -> Person | None:
        candidates = min((self._people.get(word, []) for word in words), key=len, default=[])
        return next((person for person in candidates if words <= person.words), None)

    def _namesake(self, words: frozenset[str]) -> Person | None:
        """Whom a single word names, cut short ("Chris") or with a slip inside it."""
        if len(words) != 1 or len(self._people) > _MOST_COMPARED:
            return None
        (word,) = words
        for other, people in self._people.items():
            shortened = len(other) - 2 > len(word) > 2 and other.startswith(word)
            same_ends = len(word) > 5 and (word[0], word[-1]) == (other[0], other[-1])
            if shortened or (same_ends and SequenceMatcher(None, word, other).ratio() > 0.85):
                return people[0]
        return None

    def _made_from_a_name(self, stem: str) -> bool:
        """As `alopez`, `adal` and `adalopez` are."""
        parts = {stem, stem[1:], stem[:-1]}
        parts |= {stem[cut:] for cut in range(2, min(len(stem), 20)) if stem[:cut] in self._people}
        return any(len(part) >= _SHORTEST_PART and part in self._people for part in parts)


def _words(text: str) -> tuple[str, ...]:
    return tuple(_folded(text[start:end]) for start, end in word_places(text))


def _telling(name: str) -> frozenset[str]:
    """The words that tell one person from another."""
    words = {word for word in _words(name) if word[:1].isalnum()}
    whole = {word for word in words if len(word) > 1 or not word.isascii()}
    return frozenset(whole - _PARTICLES or whole or words)


@lru_cache(maxsize=1 << 14)
def _folded(word: str) -> str:
    """Without case and Latin accents, which agents often drop."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", word)).casefold()
