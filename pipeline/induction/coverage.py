"""A bounded sample of a large corpus, in which rare intents still have enough turns to cluster."""

from collections.abc import Sequence
from random import Random

import numpy as np

from ...corpus.progress import Progress, silent
from ...corpus.records import Item, Utterance
from ...corpus.text.words import split_words
from ...taggers.arrays import Floats
from ...taggers.encoder import encoder_for
from ..sampling import sample_items
from ..vectors import numbered
from .reading import value_tags

UNUSUAL_SHARE = 0.25
MOST_CONSIDERED = 200_000
RARE_PAIR = 1 / 2000
"""Of the turns. A commoner pair of words is in a random sample anyway."""
FEWEST_USES = 5
"""A rarer word is a typo or a name."""
_TURNS_FOR_VALUES = 3000
_OPENING = 200


def covering_sample(
    items: Sequence[Item], most: int, language: str, rng: Random, progress: Progress = silent
) -> list[Item]:
    """Random turns and, where they are under half of the corpus, the most unusually worded."""
    shuffled = sample_items(items, MOST_CONSIDERED, rng)
    if len(shuffled) <= 2 * most:
        return shuffled[:most]
    progress("Looking for rare kinds of turn", 0, None)
    usual = round((1 - UNUSUAL_SHARE) * most)
    scores = _unusualness([item.utterance.text[:_OPENING] for item in shuffled], language)
    unusual = usual + np.argsort(-scores[usual:], kind="stable")[: most - usual]
    return shuffled[:usual] + [shuffled[index] for index in unusual]


def _unusualness(texts: Sequence[str], language: str) -> Floats:
    """The share of each text that is rare pairs of words.

    Most rare pairs hold a name or an address, so a pair is weighted by its chance to be no value.
    """
    words = split_words(texts)
    lengths = np.diff(words.bounds)
    owners = np.repeat(np.arange(len(texts)), lengths)
    ids = numbered(word.casefold() for word in words.strings)
    uses = np.bincount(ids)

    finder = encoder_for(language)
    read = finder.encode([Utterance(text) for text in texts[:_TURNS_FOR_VALUES]])
    outside, seen = value_tags(finder, read)[:, 0], ids[: len(read.words.strings)]
    plain = (np.bincount(seen, outside, len(uses)) + 0.15) / (
        np.bincount(seen, None, len(uses)) + 0.3
    )
    plain *= uses >= FEWEST_USES

    joined = np.flatnonzero(owners[1:] == owners[:-1])
    first, second = ids[joined], ids[joined + 1]
    _, pairs, counts = np.unique(
        first * len(uses) + second, return_inverse=True, return_counts=True
    )
    rare = plain[first] * plain[second] * (counts[pairs] < RARE_PAIR * len(texts))
    return np.bincount(owners[joined], rare, len(texts)) / (lengths + 3)
