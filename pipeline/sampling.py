"""Bounding what the encoders have to read."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from ..corpus.records import Item

LONGEST_TEXT = 1200
CONTEXTS_PER_TEXT = 8


def sample_items(items: Sequence[Item], most: int, rng: Random) -> list[Item]:
    """A random sample in which no text, such as "yes", takes more than a few places."""
    seen: Counter[str] = Counter()
    sample: list[Item] = []
    for item in rng.sample(items, len(items)):
        if len(sample) == most:
            break
        seen[item.utterance.text] += 1
        if seen[item.utterance.text] <= CONTEXTS_PER_TEXT:
            sample.append(item)
    return sample


def readable(item: Item) -> Item:
    """The item with a very long text cut to its opening, which keeps its offsets."""
    text = item.utterance.text
    if len(text) <= LONGEST_TEXT:
        return item
    opening = text[:LONGEST_TEXT].rpartition(" ")[0].rstrip() or text[:LONGEST_TEXT]
    return item._replace(utterance=item.utterance._replace(text=opening))
