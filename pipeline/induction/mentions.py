"""Candidates with the features on which they are merged and ranked."""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, HashingVectorizer

from ...corpus.records import value_of
from ...taggers.arrays import Floats, unit
from ...taggers.heads import OUTSIDE
from .candidates import Candidate
from .reading import Reading

ANSWER_WORDS = 8
"""A turn with more words beside the value may be no answer to the question before it."""
_ARTICLES = ("a", "an", "the")
_DIGITS = (5, 8, 12)
_ASKED_WIDTH = 256
_UNTELLING = sorted(
    ENGLISH_STOP_WORDS - {"name", "many", "much", "when", "where", "from", "amount"}
)


@dataclass(frozen=True)
class MentionTable:
    """Columns, one row a mention."""

    firsts: np.ndarray
    stops: np.ndarray
    items: np.ndarray
    sources: np.ndarray
    kinds: np.ndarray
    values: np.ndarray
    beliefs: np.ndarray
    """The value finder's chance that it is a value."""
    types: Floats
    fillers: Floats
    """The untuned encoder's vector of its words."""
    contexts: np.ndarray
    """The word before it, articles aside."""
    verbs: np.ndarray
    """The word of the verb before it, or -1."""
    shapes: np.ndarray
    """For a number or a code, its form, such as "year"."""
    asked: Floats
    """The words of the question that it answers, or zeros."""

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, rows: np.ndarray) -> "MentionTable":
        return MentionTable(*(getattr(self, column.name)[rows] for column in fields(self)))


def describe(reading: Reading, candidates: Sequence[Candidate]) -> MentionTable:
    firsts, stops = np.array([candidate[:2] for candidate in candidates]).T
    lengths = stops - firsts
    words = np.concatenate([np.arange(*candidate[:2]) for candidate in candidates])
    means = sparse.csr_array(
        (np.repeat(1 / lengths, lengths).astype(np.float32), words, np.cumsum([0, *lengths])),
        (len(firsts), len(reading.folded)),
    )
    states = reading.meaning.states
    texts = [reading.text_of(*one[:2]) for one in candidates]
    return MentionTable(
        firsts,
        stops,
        reading.owners[firsts],
        np.array([candidate.source for candidate in candidates], object),
        np.array([candidate.kind for candidate in candidates], object),
        np.array([*map(value_of, texts)], object),
        means @ (1 - reading.tags[:, OUTSIDE]),
        unit(means @ reading.types),
        unit(means @ states - states.mean(0)),
        np.array([_context(reading, first) for first in firsts.tolist()], object),
        reading.verbs[firsts],
        np.array([*map(_shape, texts)], object),
        _asked(reading, firsts, lengths),
    )


def _shape(value: str) -> str:
    digits = re.sub("[ ()+-]", "", value)
    if digits.isdecimal():
        year = re.fullmatch(r"(?:19|20)\d\d", value)
        form = f"{bisect(_DIGITS, len(digits))} {'dashed' if '-' in value else 'digits'}"
        return "year" if year else form if len(digits) > 2 else ""
    if re.fullmatch(r"[A-Za-z][a-z._]{2,}\d{1,6}", value):
        return "handle"
    return "code" if re.fullmatch(r"(?i)(?=.*\d)(?!\d+[a-z]+$)[a-z\d-]{5,}", value) else ""


def answering(reading: Reading, items: np.ndarray, lengths: np.ndarray) -> list[str]:
    """For mentions of so many words, the agent's question that each answers, if any."""
    others = np.diff(reading.words.bounds)[items] - lengths
    contexts = [reading.items[item].utterance.context[-200:] for item in items]
    return [
        _question(text) if n <= ANSWER_WORDS else ""
        for text, n in zip(contexts, others, strict=True)
    ]


def _question(context: str) -> str:
    """The last question of a turn, else its last sentence."""
    context = re.sub(r"\bid\b", "ID", context, flags=re.IGNORECASE)  # spaCy reads "id" as "I'd"
    sentences = [one.strip() for one in re.findall(r"[^.?!]+[.?!]*", context)][::-1]
    return max(sentences, key=lambda one: one.endswith("?"), default="")


def _asked(reading: Reading, firsts: np.ndarray, lengths: np.ndarray) -> Floats:
    hashing = HashingVectorizer(n_features=_ASKED_WIDTH, stop_words=_UNTELLING, dtype=np.float32)
    return hashing.transform(answering(reading, reading.owners[firsts], lengths)).toarray()


def _context(reading: Reading, first: int) -> str:
    opening = reading.words.bounds[reading.owners[first]]
    while first > opening and reading.folded[first - 1] in _ARTICLES:
        first -= 1
    return "at the start" if first == opening else f"after {reading.folded[first - 1]}"
