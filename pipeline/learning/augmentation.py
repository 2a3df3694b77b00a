"""Reworded turns for the learner to label, since a small corpus shows the CNN too few words."""

from collections.abc import Iterable, Sequence
from random import Random

from ...corpus.records import Utterance
from ...corpus.text.words import split_words
from ...taggers.arrays import unit
from ...taggers.pretrained import piece_embeddings, tokenizer
from ..vectors import nearest_of

CROP, SHORTEST_CROP, LONGEST_CROP = 0.5, 4, 14
REPLACE, NEIGHBOURS = 0.25, 10
_COMMONEST_PIECES = 20_000


def reworded(utterances: Sequence[Utterance], count: int, rng: Random) -> list[Utterance]:
    """Random turns, some cut to a few words, with some English words replaced by related ones."""
    words = split_words([utterance.text for utterance in utterances])
    related = _related(word.lower() for word in words.strings)
    made: set[Utterance] = set()
    for row in rng.choices(range(len(utterances)), k=count):
        text, context = utterances[row]
        own = range(words.bounds[row], words.bounds[row + 1])
        if len(own) > SHORTEST_CROP and rng.random() < CROP:
            length = rng.randint(SHORTEST_CROP, min(LONGEST_CROP, len(own)))
            own = own[rng.randint(0, len(own) - length) :][:length]
        parts: list[str] = []
        for word in own:
            choices = related.get(words.strings[word].lower())
            gap = text[words.ends[word - 1] : words.starts[word]] if parts else ""
            replaced = choices and rng.random() < REPLACE
            parts += [gap, rng.choice(choices) if choices and replaced else words.strings[word]]
        if parts:
            made.add(Utterance("".join(parts), context))
    return sorted(made - set(utterances))


def _related(words: Iterable[str]) -> dict[str, list[str]]:
    """By the encoder's input vectors, for the words that are pieces of its vocabulary."""
    pieces = {
        piece: number
        for piece, number in sorted(tokenizer().get_vocab().items())
        if number < _COMMONEST_PIECES and piece.isascii() and piece.isalpha() and len(piece) > 2
    }
    table, vocabulary = piece_embeddings(), list(pieces)
    own = sorted(pieces.keys() & set(words))
    among, vectors = (
        unit(table[[pieces[word] for word in some]] - table.mean(0)) for some in (vocabulary, own)
    )
    nearest = nearest_of(vectors, among, NEIGHBOURS)
    return {word: [vocabulary[n] for n in row] for word, row in zip(own, nearest, strict=True)}
