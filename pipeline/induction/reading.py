"""Everything that the pretrained models say about a sample of the corpus."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...corpus.progress import Progress, alongside
from ...corpus.records import Item, Utterance
from ...corpus.text.words import Words
from ...taggers.arrays import Floats, unit
from ...taggers.encoder import Encoder, Encoding, encoder_for
from ...taggers.parsers.frames import Evoked, parse_frames
from ...taggers.parsers.sesame import read_sesame
from ...taggers.parsers.syntax import Token, parse_syntax
from ...taggers.spacy_pipeline import download_pipeline

HANDLE = re.compile(r"(?<![\w@])(?<!\bis )(?<!: )@\w+")
"""One that addresses someone."""
_MARKUP = re.compile(rf"{HANDLE.pattern}|(?<!\w)#[^\W\d]+\b|&\w+;")
REPEATED_SHARE = 0.7
_FEWEST_REPEATS = 8
PARSED_TURNS = 1000
_SHORT_TURN = 10


class Statistics(NamedTuple):
    """A corpus's word frequencies and mean vector, to weight later turns in the same way."""

    per_turn: dict[str, float]
    centre: Floats


@dataclass(frozen=True)
class Reading:
    items: Sequence[Item]
    language: str
    tuned: Encoding
    meaning: Encoding
    frames: Mapping[int, Sequence[Evoked]] = field(default_factory=dict)
    parses: dict[int, list[Token]] = field(default_factory=dict)
    """Both by item. Parsers are slow, so they read only some."""
    notes: Sequence[str] = ()
    """For the user: how much of open-sesame's output was matched."""

    @property
    def words(self) -> Words:
        return self.tuned.words

    @property
    def encoder(self) -> Encoder:
        return encoder_for(self.language)

    @cached_property
    def folded(self) -> list[str]:
        return [word.casefold() for word in self.words.strings]

    @cached_property
    def owners(self) -> np.ndarray:
        """For each word, the item that it belongs to."""
        return np.repeat(np.arange(len(self.items)), np.diff(self.words.bounds))

    @cached_property
    def tags(self) -> Floats:
        return value_tags(self.encoder, self.tuned)

    @cached_property
    def types(self) -> Floats:
        """For each word, the kind of slot that it would fill."""
        return unit(self.encoder.head("slot", self.tuned.states))

    @cached_property
    def acts(self) -> Floats:
        """A short turn is read again without its handles, which pass for values given."""
        states, plain = self.tuned.turns.copy(), {}
        for row in np.flatnonzero(np.diff(self.words.bounds) <= _SHORT_TURN).tolist():
            if "@" in self.words.strings[self.words.of(row)]:
                plain[row] = _without_handles(self.items[row].utterance)
        if plain:
            states[list(plain)] = self.encoder.encode(list(plain.values())).turns
        return expit(self.encoder.head("act", states))

    @cached_property
    def boilerplate(self) -> np.ndarray:
        """Which words are no values: what nearly every turn repeats, and the markup of a tweet."""
        pairs = zip(self.owners.tolist(), self.folded, strict=True)
        turns = Counter(
            word for _, word in set(pairs) if word.isalpha() and word not in ENGLISH_STOP_WORDS
        )
        most = max(_FEWEST_REPEATS, REPEATED_SHARE * len(self.items))
        found = np.array([turns[word] >= most for word in self.folded], bool)
        for index, item in enumerate(self.items):
            text = item.utterance.text
            # A handle that is the whole turn answers a question.
            for match in _MARKUP.finditer(text) if " " in text.strip() else ():
                found[slice(*self.words.covering(index, *match.span()))] = True
        return found

    @cached_property
    def verbs(self) -> np.ndarray:
        """For each word, the last verb before it in its turn, or -1.

        A word counts as a verb everywhere if it mostly was one in the turns with frames.
        """
        votes: Counter[str] = Counter()
        for item in self.frames:
            text = self.items[item].utterance.text
            for token in self.parses.get(item, ()):
                votes[text[token.start : token.end].casefold()] += 1 if token.pos == "VERB" else -1
        is_verb = np.array([False, *(votes[word] > 0 for word in self.folded[:-1])])
        last = np.maximum.accumulate(np.where(is_verb, np.arange(len(is_verb)), 0)) - 1
        return np.where(last >= self.words.bounds[self.owners], last, -1)

    @cached_property
    def statistics(self) -> Statistics:
        per_turn = {word: count / len(self.items) for word, count in Counter(self.folded).items()}
        return Statistics(per_turn, self.meaning.states.mean(0))

    def parse(self, items: Iterable[int]) -> None:
        """Add these to `parses`. spaCy's pipeline is English, so other languages get no tokens."""
        new = sorted(set(items) - self.parses.keys())
        texts = [self.items[item].utterance.text for item in new]
        found = parse_syntax(texts) if self.language == "en" else [[] for _ in new]
        self.parses.update(zip(new, found, strict=True))

    def stretch(self, first: int, stop: int) -> tuple[int, int]:
        return int(self.words.starts[first]), int(self.words.ends[stop - 1])

    def text_of(self, first: int, stop: int) -> str:
        return self.items[self.owners[first]].utterance.text[slice(*self.stretch(first, stop))]


def _without_handles(utterance: Utterance) -> Utterance:
    """Blanked, since the finder takes the word after one for the rest of an address."""
    rest = HANDLE.sub(lambda handle: " " * len(handle[0]), utterance.text)
    return utterance._replace(text=rest) if any(map(str.isalnum, rest)) else utterance


def value_tags(finder: Encoder, encoding: Encoding) -> Floats:
    """For each word, the chances that it lies outside a value, begins one or continues one."""
    return softmax(finder.head("value", encoding.states), axis=1)


def encode(items: Sequence[Item], language: str, progress: Progress) -> Reading:
    """A reading by the two encoders alone, without frames or parses."""
    encoder = encoder_for(language)
    tuned = encoder.encode([item.utterance for item in items], progress)
    plain = encoder.meaning([item.utterance.text for item in items], progress)
    return Reading(items, language, tuned, plain)


def read(
    items: Sequence[Item],
    language: str,
    sesame: Path | None,
    progress: Progress,
    parsed: int = PARSED_TURNS,
) -> Reading:
    """With frames and parses for the first `parsed` items, if they are English.

    `sesame` has the frames of all items.
    """
    texts = [item.utterance.text for item in items]
    plain = [item._replace(utterance=_without_handles(item.utterance)) for item in items]
    notes: list[str] = []
    frames = read_sesame(sesame, texts, notes.append) if sesame else []
    if language != "en":
        reading = replace(encode(plain, language, progress), items=items)
        return replace(reading, frames=dict(enumerate(frames)), notes=notes)
    download_pipeline(progress)
    texts = texts if frames else texts[:parsed]
    with alongside(partial(parse_syntax, texts), progress) as parses:
        reading = replace(encode(plain, language, progress), items=items)
        progress("Finding frames", 0, None)
        evoked = dict(enumerate(frames or parse_frames(texts)))
        return replace(reading, frames=evoked, parses=dict(enumerate(parses())), notes=notes)
