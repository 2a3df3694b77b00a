"""The phrases of a turn that could name what it is about, such as a verb with its object."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...taggers.heads import OUTSIDE
from ...taggers.parsers.syntax import Token
from .reading import Reading

Form = Literal["action", "event", "thing", "verb", "other"]
"""As in "cancel order", "card declined", "exchange rate" and "cancel", or unparsed."""
_LIGHT_VERBS = frozenset(
    "be have want need like know do tell give help say think see try go let wonder hope look "  # noqa: SIM905
    "seem guess mean come thank appreciate understand ask happen would will can keep".split()
)
_EMPTY_NOUNS = frozenset(
    "thing way lot bit one kind sort pair guy "  # noqa: SIM905
    "today tomorrow yesterday thank hello something".split()
)
_VAGUE = frozenset("other same few many much more own last several such".split())  # noqa: SIM905


class Phrase(NamedTuple):
    form: Form
    words: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.words)


def phrases_of(reading: Reading, item: int, kinds: Mapping[int, str]) -> set[Phrase]:
    """Without a parse, they are its words outside values, alone and in pairs.

    `kinds` has the slot of some words. "Return my printer" is then also "return item".
    """
    tokens, own = reading.parses[item], reading.words.of(item)
    text = reading.items[item].utterance.text
    if tokens:
        values = set(reading.words.starts[own][reading.tags[own, OUTSIDE] < 0.3].tolist())
        # Names, days and brands say whose request it is, and not what it is for.
        named = [one.start in values and one.pos in ("PROPN", "NUM") for one in tokens]
        plain = [
            one._replace(lemma="") if out else one for one, out in zip(tokens, named, strict=True)
        ]
        found = set(Sentence(text, plain).phrases())
        slots = {
            int(reading.words.starts[w]): kinds[w] for w in range(own.start, own.stop) if w in kinds
        }
        if slots:
            general = [
                one._replace(lemma=slots[one.start])
                if one.start in slots and one.pos == "NOUN"
                else one
                for one in plain
            ]
            clauses = Sentence(text, general).phrases()
            found |= {one for one in clauses if one.form in ("action", "event")}
        return found
    outside = zip(reading.folded[own], reading.tags[own, OUTSIDE], strict=True)
    words = [word if chance > 0.5 and word.isalpha() else "" for word, chance in outside]
    runs = [tuple(run) for plain, run in groupby(words, bool) if plain]
    pairs = {run[at : at + 2] for run in runs for at in range(len(run) - 1)}
    return {Phrase("other", one) for one in pairs | {(word,) for word in words if len(word) > 3}}


class Sentence:
    def __init__(self, text: str, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self._written = [text[token.start : token.end].casefold() for token in tokens]
        self._below: list[list[int]] = [[] for _ in tokens]
        for place, token in enumerate(tokens):
            if token.head != place and token.lemma.isalpha():
                self._below[token.head].append(place)

    def phrases(self) -> Iterator[Phrase]:
        for place, token in enumerate(self._tokens):
            if nouns := self.nouns(place):
                yield from (Phrase("thing", words) for words in nouns)
                for link in self._children(place, "prep"):
                    for other in self._objects(link, "pobj"):
                        if self._written[link] in ("of", "for", "on"):
                            yield Phrase("thing", (*other, *nouns[0]))
            elif token.pos in ("VERB", "ADJ") and token.lemma.isalpha():
                yield from self._clauses(place)

    def _clauses(self, place: int) -> Iterator[Phrase]:
        token, tokens = self._tokens[place], self._tokens
        particle = tuple(self._written[one] for one in self._children(place, "prt"))
        # In "the fee is wrong" the subject and the negation hang on the copula.
        clause = token.head if token.relation == "acomp" else place
        negated = ("not",) * bool(self._children(clause, "neg"))
        if token.lemma in _LIGHT_VERBS or (token.pos == "ADJ" and not _telling(token)):
            return
        said = (*negated, self._written[place], *particle)
        for subject in self._objects(clause, "nsubj", "nsubjpass"):
            yield Phrase("event", (*subject, *said))
        if token.pos != "VERB":
            return
        verb = (*negated, token.lemma, *particle)
        if _telling(token) or particle:
            yield Phrase("verb", verb)
        # "It should be cancelled" asks for an action, but "it was cracked" does not.
        wished = "be" in (self._written[one] for one in self._children(place, "auxpass"))
        direct = self._objects(place, "dobj", *["nsubjpass"] * wished)
        if token.relation in ("relcl", "acl") and not direct:
            direct = self.nouns(token.head)
        for noun in direct:
            yield Phrase("action", (*verb, *noun))
            if negated and self._written[place] != token.lemma:
                yield Phrase("event", (*noun, *said))
        for link in self._children(place, "prep"):
            for other in self._objects(link, "pobj"):
                between = (*(direct[0] if direct else ()), tokens[link].lemma)
                yield Phrase("action", (*verb, *between, *other))
                if direct and tokens[link].lemma in ("for", "on"):
                    yield Phrase("action", (*verb, *other, *direct[0]))

    def _children(self, place: int, *relations: str) -> list[int]:
        return [one for one in self._below[place] if self._tokens[one].relation in relations]

    def _objects(self, place: int, *relations: str) -> list[tuple[str, ...]]:
        return [words for one in self._children(place, *relations) for words in self.nouns(one)]

    def nouns(self, place: int) -> list[tuple[str, ...]]:
        """The noun alone, and with one and two of the words that qualify it."""
        token = self._tokens[place]
        if token.pos not in ("NOUN", "PROPN") or not _telling(token):
            return []
        found: list[tuple[str, ...]] = [(token.lemma,)]
        for before in range(place - 1, max(place - 4, -1), -1):
            other = self._tokens[before]
            if other.lemma == "-":
                continue
            qualifies = other.relation in ("compound", "amod", "nmod") and other.head <= place
            qualifies |= other.pos == "NOUN" and token.lemma == "id"
            if not (qualifies and other.lemma.isalpha() and other.lemma not in _VAGUE):
                break
            found.append((self._written[before], *found[-1]))
            if number := self._number_of(before, place):
                # "Two factor" and "24 hour" qualify only as a whole, and a name has no digits.
                whole = (number, *found.pop())
                return [*found, whole] if number.isalpha() else found
        return found

    def _number_of(self, qualifier: int, noun: int) -> str:
        """The number just before a qualifier, unless it counts the noun, as in "two red hats"."""
        place = qualifier - 1 - (qualifier > 1 and self._written[qualifier - 1] == "-")
        if place < 0 or self._tokens[place].pos != "NUM":
            return ""
        singular = self._written[noun] == self._tokens[noun].lemma
        counts = self._tokens[place].head != qualifier and (
            not singular or self._written[place] in ("one", "1")
        )
        return "" if counts else self._written[place]


def _telling(token: Token) -> bool:
    plain = token.lemma not in ENGLISH_STOP_WORDS or token.pos in ("NOUN", "PROPN")
    return (
        plain and token.lemma.isalpha() and len(token.lemma) > 1 and token.lemma not in _EMPTY_NOUNS
    )
