"""Names for groups of dialogues, from the turns that state their reasons."""

from collections.abc import Sequence

import numpy as np

from ...corpus.progress import Progress
from ...corpus.records import Item, Utterance
from ..induction.naming import Naming, name_turns
from ..induction.reading import encode

_MOST_MEMBERS = 25
_FEWEST_TEXTS = 150
"""A name tells a group from the rest, so others are read too where the groups are few."""
_LONGEST = 300


def name_dialogues(
    texts: Sequence[str], groups: Sequence[np.ndarray], language: str, progress: Progress
) -> list[Naming]:
    """For each group of rows of `texts`, whose typical members come first."""
    if not groups:
        return []
    groups = [members[:_MOST_MEMBERS] for members in groups]
    rows = np.unique(np.concatenate(groups))
    if len(rows) < _FEWEST_TEXTS:
        rows = np.union1d(rows, range(0, len(texts), max(len(texts) // _FEWEST_TEXTS, 1)))
    items = [Item(0, Utterance(texts[row][:_LONGEST])) for row in rows]
    reading = encode(items, language, progress)
    reading.parse(range(len(items)))
    return name_turns(reading, [np.searchsorted(rows, members) for members in groups])
