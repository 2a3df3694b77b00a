"""Code-switching: English phrases with words of other languages, so that labels carry over.

The dictionary is generated. In the pretrained embeddings a word's nearest neighbours are its
translations.
"""

import re
import unicodedata
from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ...arrays import unit
from ..phrases import Part

Dictionary = dict[str, dict[str, list[str]]]
"""By script and English word."""
SCRIPTS = {
    "LATIN": 10,
    "CYRILLIC": 3,
    "CJK": 3,
    "THAI": 3,
    "ARABIC": 2,
    "HANGUL": 1,
    "DEVANAGARI": 1,
}
"""How many translations are kept in each script, and how often it is drawn."""
_UNSPACED = ("CJK", "THAI")
_NEIGHBOURS, _NEAR_ENOUGH = 60, 0.28


def dictionary_of(words: Sequence[str], tokenizer: Tokenizer, embeddings: NDArray) -> Dictionary:
    """For those of some lower-case English words that are one piece."""
    vectors = embeddings[: tokenizer.get_vocab_size()]
    vectors = unit(vectors - vectors.mean(0))
    english = set(words)
    whole = [(word, at) for word in words if (at := tokenizer.token_to_id(f"▁{word}"))]
    dictionary: Dictionary = {script: {} for script in SCRIPTS}
    for first in range(0, len(whole), 256):
        chunk = whole[first : first + 256]
        likenesses = vectors[[at for _, at in chunk]] @ vectors.T
        for (word, _), likeness in zip(chunk, likenesses, strict=True):
            near = np.flatnonzero(likeness > _NEAR_ENOUGH)
            for neighbour in near[np.argsort(-likeness[near])][:_NEIGHBOURS].tolist():
                piece = tokenizer.id_to_token(neighbour) or ""
                other = piece.removeprefix("▁").lower()
                script = unicodedata.name(other[:1] or " ", "").partition(" ")[0]
                if (
                    script in SCRIPTS
                    and other not in english
                    and (other != piece or script in _UNSPACED)
                ):
                    listed = dictionary[script].setdefault(word, [])
                    if len(listed) < SCRIPTS[script] and other not in listed:
                        listed.append(other)
    return dictionary


def switch(parts: list[Part], dictionary: Dictionary, script: str, rng: Random) -> list[Part]:
    share = rng.uniform(0.5, 1)

    def translate(match: re.Match[str]) -> str:
        others = dictionary[script].get(match[0].lower())
        if not others or rng.random() > share:
            return match[0]
        other = rng.choice(others)
        # Real words of these scripts are often several pieces, with nothing between them.
        while script in _UNSPACED and len(match[0]) > 3 and rng.random() < 0.35:
            other += rng.choice(others)
        return other.capitalize() if match[0].istitle() else other

    if rng.random() < 0.3:
        parts = _reordered(parts, rng)
    parts = [(re.sub("[A-Za-z]+", translate, text), slot) for text, slot in parts]
    if script not in _UNSPACED:
        return parts
    joined = "\0".join(text for text, _ in parts)
    joined = re.sub(r"(?<=[^\0-\x7f])(\0*) +| +(\0*)(?=[^\0-\x7f])", r"\1\2", joined)
    return [(text, slot) for text, (_, slot) in zip(joined.split("\0"), parts, strict=True)]


def _reordered(parts: list[Part], rng: Random) -> list[Part]:
    """Each value moves with the words that lead up to it."""
    chunks: list[list[Part]] = [[]]
    for part in parts:
        chunks[-1].append(part)
        if part[1]:
            chunks.append([])
    rng.shuffle(chunks)
    return [part for chunk in chunks for part in (*chunk, (" ", None))]
