"""Sentences from outside a project, from which a tagger learns what is out of scope."""

from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from ..corpus.records import Utterance
from ..corpus.schema import OUT_OF_SCOPE
from .arrays import Floats
from .encoder import encoder_for
from .examples import Example
from .training import phrases

SHARE, FEWEST, MOST = 0.15, 100, 800
"""How many are tried, by the number of the project's turns."""
LONELIEST, NEAREST = 0.03, 0.5
"""A sentence is outside if it is farther from all turns than all but this share of them are from
any other, and if its cosine with each is below the second figure."""
_FOLDER = Path(phrases.__file__).parent
_COMPARED = 1000


def unrelated_texts(count: int, language: str, rng: Random) -> list[str]:
    """Requests to all kinds of business, as written for the value finder, and small talk."""
    written, remarks = _written(language), phrases.plain_remarks()
    texts = rng.sample(remarks, min(count // 4, len(remarks)))
    for domain, parts, *_ in rng.choices(written.phrases[phrases.WRITTEN], k=count - len(texts)):
        values = written.values[domain]
        chosen = (rng.choice(values.get(slot) or ["@"]) if slot else text for text, slot in parts)
        # Pools of names and dates need a library that only training has.
        texts.append("".join(str(rng.randint(1, 30)) if t[:1] == "@" else t for t in chosen))
    return texts


def unrelated_examples(meanings: Floats, language: str, seed: int) -> list[Example]:
    """Sentences that are far from all of a project's turns, whose embeddings these are."""
    count = round(np.clip(SHARE * len(meanings), FEWEST, MOST))
    texts = unrelated_texts(count, language, Random(seed))
    nearest = (encoder_for(language).meaning(texts).turns @ meanings.T).max(1)
    far = nearest < min(np.quantile(_nearest_others(meanings), LONELIEST), NEAREST)
    return [Example(Utterance(texts[n]), None, {OUT_OF_SCOPE: 1.0}) for n in np.flatnonzero(far)]


def _nearest_others(meanings: Floats) -> Floats:
    cosines = meanings[:: len(meanings) // _COMPARED + 1] @ meanings.T
    return np.partition(cosines, -2)[:, -2]


@cache
def _written(language: str) -> phrases.PhraseSet:
    """In the language itself too, where there are any."""
    written = phrases.PhraseSet({}, {}, {})
    own = _FOLDER.glob(f"multilingual/languages/{language}_*.txt")
    for path in (*sorted(_FOLDER.glob("domains/*.txt")), *sorted(own) * 20):
        phrases.add_domain(path, {}, written)
    return written
