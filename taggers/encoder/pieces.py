"""The padded rows of word pieces that an encoder reads, and how English words become them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ...corpus.records import Utterance
from ...corpus.text.words import Words, split_words

UNKNOWN, OPEN, CLOSE = 100, 101, 102
CASES = 3
MAX_WORD_PIECES = 6
MAX_ROW_PIECES = 250
CONTEXT_WORDS = 14
CONTEXT_MATTERS_UP_TO = 12
"""A turn of more words than this explains itself, and is read without the question before it."""
CONTEXT_CHARACTERS = 200


class Row(NamedTuple):
    """One text, or one window of a long text."""

    pieces: list[int]
    cases: list[int]
    own: int
    """How many pieces come before those of the context."""
    heads: list[int]
    """The position of each word's first piece."""
    text: int
    first_word: int


class Padded(NamedTuple):
    pieces: NDArray[np.int64]
    cases: NDArray[np.int64]
    segments: NDArray[np.int64]
    mask: NDArray[np.int64]


def rows_of(utterances: Sequence[Utterance], tokenizer: Tokenizer) -> tuple[Words, list[Row]]:
    """Every utterance gets at least one row, in order."""
    words = split_words([utterance.text for utterance in utterances])
    contexts = split_words([utterance.context[-CONTEXT_CHARACTERS:] for utterance in utterances])
    distinct = list({*words.strings, *contexts.strings})
    encodings = tokenizer.encode_batch_fast(tokenizable(distinct), add_special_tokens=False)
    known = {
        word: (encoding.ids[:MAX_WORD_PIECES] or [UNKNOWN], _case(word))
        for word, encoding in zip(distinct, encodings, strict=True)
    }
    rows = []
    for text in range(len(utterances)):
        own = words.of(text)
        short = own.stop - own.start <= CONTEXT_MATTERS_UP_TO
        asked = contexts.strings[contexts.of(text)][-CONTEXT_WORDS:] if short else []
        context = [piece for word in asked for piece in known[word][0]]
        first_word = own.start
        for pieces, cases, heads in _windows([known[word] for word in words.strings[own]]):
            tail = [CLOSE, *context, CLOSE] if context else [CLOSE]
            row = Row(
                pieces + tail, cases + [0] * len(tail), len(pieces) + 1, heads, text, first_word
            )
            rows.append(row)
            first_word += len(heads)
    return words, rows


def tokenizable(texts: Iterable[str]) -> list[str]:
    """The tokenizers refuse half a surrogate pair. A question mark keeps its place."""
    return [text.encode(errors="replace").decode() for text in texts]


def _case(word: str) -> int:
    return 0 if not word[0].isupper() else 2 if word.isupper() and len(word) > 1 else 1


def _windows(words: list[tuple[list[int], int]]) -> Iterator[tuple[list[int], ...]]:
    pieces, cases = [OPEN], [0]
    heads: list[int] = []
    for ids, case in words:
        if len(pieces) + len(ids) > MAX_ROW_PIECES:
            yield pieces, cases, heads
            pieces, cases, heads = [OPEN], [0], []
        heads.append(len(pieces))
        pieces += ids
        cases += [case] * len(ids)
    yield pieces, cases, heads


def pad(rows: Sequence[Row]) -> Padded:
    padded = Padded(*np.zeros((4, len(rows), max(len(row.pieces) for row in rows)), np.int64))
    for index, row in enumerate(rows):
        length = len(row.pieces)
        padded.pieces[index, :length] = row.pieces
        padded.cases[index, :length] = row.cases
        padded.segments[index, row.own : length] = 1
        padded.mask[index, :length] = 1
    return padded


def batches_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices in groups of like length, each at most `budget` once padded."""
    batch: list[int] = []
    for index in np.argsort(lengths, kind="stable").tolist():
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
