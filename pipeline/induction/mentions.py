"""Candidates with the features on which they are merged and ranked."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy import sparse

from ...corpus.records import value_of
from ...taggers.arrays import Floats, unit
from ...taggers.heads import OUTSIDE
from .candidates import Candidate
from .reading import Reading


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
    """Its dependency relation and governor; without a parse, the word before it."""
    verbs: np.ndarray
    """The word of the verb above it, or -1."""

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
    contexts, verbs = zip(*(_governors(reading, *one[:2]) for one in candidates), strict=True)
    return MentionTable(
        firsts,
        stops,
        reading.owners[firsts],
        np.array([candidate.source for candidate in candidates], object),
        np.array([candidate.kind for candidate in candidates], object),
        np.array([value_of(reading.text_of(*one[:2])) for one in candidates], object),
        means @ (1 - reading.tags[:, OUTSIDE]),
        unit(means @ reading.types),
        unit(means @ states - states.mean(0)),
        np.array(contexts, object),
        np.array(verbs),
    )


def _governors(reading: Reading, first: int, stop: int) -> tuple[str, int]:
    item = int(reading.owners[first])
    tokens = reading.syntax[item].tokens
    start, end = reading.stretch(first, stop)
    own = [place for place, token in enumerate(tokens) if start < token.end and token.start < end]
    if not own:
        opens_turn = first == reading.words.bounds[item]
        return "alone" if opens_turn else f"after {reading.folded[first - 1]}", -1
    head = next((place for place in reversed(own) if tokens[place].head not in own), own[-1])
    relation, above = tokens[head].relation, tokens[head].head
    context = "alone" if above in own else f"{relation} of {tokens[above].lemma}"
    while tokens[above].pos != "VERB" and tokens[above].head != above:
        above = tokens[above].head
    if tokens[above].pos != "VERB" or above in own:
        return context, -1
    return context, reading.words.covering(item, tokens[above].start, tokens[above].end)[0]
