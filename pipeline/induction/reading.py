"""Everything that the pretrained models say about a sample of the corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from ...corpus.progress import Progress
from ...corpus.records import Item
from ...corpus.words import Words
from ...taggers.encoder import Encoders, Encoding, Floats, encoders_for, unit
from ...taggers.frames import Evoked, parse_frames
from ...taggers.sesame import read_sesame
from ...taggers.syntax import Parse, parse_syntax


@dataclass(frozen=True)
class Reading:
    items: Sequence[Item]
    language: str
    tuned: Encoding
    meaning: Encoding
    frames: Sequence[Sequence[Evoked]]
    syntax: Sequence[Parse]

    @property
    def words(self) -> Words:
        return self.tuned.words

    @property
    def encoders(self) -> Encoders:
        return encoders_for(self.language)

    @cached_property
    def folded(self) -> list[str]:
        return [word.casefold() for word in self.words.strings]

    @cached_property
    def owners(self) -> np.ndarray:
        """For each word, the item that it belongs to."""
        return np.repeat(np.arange(len(self.items)), np.diff(self.words.bounds))

    @cached_property
    def tags(self) -> Floats:
        """For each word, the chances that it lies outside a value, begins one or continues one."""
        return softmax(self.encoders.finder.head("value", self.tuned.states), axis=1)

    @cached_property
    def types(self) -> Floats:
        """For each word, the kind of slot that it would fill."""
        return unit(self.encoders.finder.head("slot", self.tuned.states))

    @cached_property
    def acts(self) -> Floats:
        return expit(self.encoders.finder.head("act", self.tuned.turns))

    def stretch(self, first: int, stop: int) -> tuple[int, int]:
        return int(self.words.starts[first]), int(self.words.ends[stop - 1])

    def text_of(self, first: int, stop: int) -> str:
        return self.items[self.owners[first]].utterance.text[slice(*self.stretch(first, stop))]


def read(items: Sequence[Item], language: str, sesame: Path | None, progress: Progress) -> Reading:
    """FrameNet and spaCy's pipeline are English, so other languages get no frames or parses."""
    finder, meaning = encoders_for(language)
    texts = [item.utterance.text for item in items]
    frames = read_sesame(sesame, texts) if sesame else [[] for _ in items]
    tuned = finder.encode([item.utterance for item in items], progress)
    syntax = [Parse([], [])] * len(items)
    if language == "en":
        syntax = parse_syntax(texts, progress)
        if not sesame:
            progress("Finding frames", 0, None)
            frames = parse_frames(finder, tuned)
    return Reading(items, language, tuned, meaning(texts, progress), frames, syntax)
