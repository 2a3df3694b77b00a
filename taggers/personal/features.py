"""What the detector's network reads: each word's vector and spelling, in rows of like length."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import groupby
from random import Random
from typing import NamedTuple, get_args

import numpy as np

from ...corpus.redaction.finds import Kind
from ...corpus.text.words import glued, number_words
from ..arrays import Floats, Indices
from ..pretrained import piece_embeddings, tokenizer

TAGS: tuple[str, ...] = ("O", *get_args(Kind))
ORDINARY_WORDS, KNOWN_NAMES = "ordinary.txt.gz", "names.txt.gz"
ENGLISH_WIDTH, MULTILINGUAL_WIDTH = 769, 384
LETTERS, GAPS = 136, 4
_PADDING, _GLUED, _SPACE, _LINE_BREAK = range(GAPS)
_SPELT = 14
"""A longer word is spelt by its two ends."""
_CONTEXT_WORDS, _LAST_WORDS = 32, 7
_LINE_OPENING = re.compile(r"^[ \t>|*•·?:~-]*[>|*•·?:~-][ \t]*", re.MULTILINE)
WINDOW, MARGIN = 128, 16
"""A longer text is read in windows, which overlap by twice the margin."""


class TurnInContext(NamedTuple):
    text: str
    asked: str = ""
    """What the other speaker said last."""
    said: str = ""
    """The speaker's own turn, if that came just before."""


class Window(NamedTuple):
    exchange: int
    first: int
    stop: int

    @property
    def width(self) -> int:
        """The padding depends on nothing else, so a text's answer is the same in any batch."""
        words = self.stop - self.first
        step = 1 if words < 12 else 4 if words < 40 else 16
        return -(-words // step) * step


class WindowBatch(NamedTuple):
    vectors: Floats
    letters: Indices
    """These two have a row for each word that the rest refer to. The first is for padding."""
    rows: Indices
    gaps: Indices
    contexts: Indices
    """By row, the words of `asked`, its last few, and those of `said`."""


class WordTable(NamedTuple):
    """The words of some exchanges, end to end. Arrays by word end with an entry for padding."""

    starts: Indices
    ends: Indices
    entries: Indices
    """Each word's row in `vectors` and `letters`."""
    gaps: Indices
    vectors: Floats
    letters: Indices
    own: Indices
    """By exchange, the range of its text's words."""
    contexts: Indices
    """By exchange, the ranges of its three contexts."""

    def inputs(self, windows: Sequence[Window]) -> tuple[WindowBatch, Indices]:
        """For windows of one width. Also the word at each place, which is -1 for padding."""
        table = np.array(windows)
        places = _places(table[:, 1:], windows[0].width)
        contexts = self.contexts[table[:, 0]]
        before = _places(contexts, max(1, int(np.diff(contexts).max())) + 1)
        wanted = self.entries[np.concatenate([[-1], places.ravel(), before.ravel()])]
        used, numbers = np.unique(wanted, return_inverse=True)
        rows, earlier = np.split(numbers[1:], [places.size])
        return WindowBatch(
            self.vectors[used],
            self.letters[used],
            rows.reshape(places.shape),
            self.gaps[places],
            earlier.reshape(before.shape),
        ), places


def graph_name(english: bool) -> str:
    return "english.onnx" if english else "multilingual.onnx"


def read(exchanges: Sequence[TurnInContext], english: bool, names: Container[str]) -> WordTable:
    """`names` are in lower case. English words are marked if they are among them."""
    numbered: dict[str, int] = {}
    # In a dialogue the contexts are other turns' texts, which are then read only once.
    trios = np.array(
        [[numbered.setdefault(text, len(numbered)) for text in one] for one in exchanges]
    )
    # Quotation marks and bullets down the margin would part the lines of an address.
    texts = [_LINE_OPENING.sub(lambda marks: " " * len(marks[0]), text) for text in numbered]
    words = number_words(texts)
    letters = _letters(words.vocabulary, english)
    if english:
        listed = np.array([8 * (word.lower() in names) for word in words.vocabulary], np.float32)
        vectors = np.column_stack([_piece_vectors(words.vocabulary), listed])
        entries = words.numbers + 1
    else:
        from ..encoder import encoder_for

        entries = np.arange(len(words.numbers)) + 1
        vectors, letters = encoder_for("mul").meaning(texts).states, letters[words.numbers]
    gaps = np.where(glued(words), _GLUED, _SPACE)
    for number, text in enumerate(texts):
        if "\n" in text:
            first, stop = words.bounds[number : number + 2]
            breaks = [at for at, character in enumerate(text) if character == "\n"]
            after = first + np.searchsorted(words.starts[first:stop], breaks)
            gaps[after[after < stop]] = _LINE_BREAK
    ranges = np.stack([words.bounds[trios], words.bounds[trios + 1]], 2)
    contexts = ranges[:, [1, 1, 2]]
    reach = np.array([_CONTEXT_WORDS, _LAST_WORDS, _LAST_WORDS])
    contexts[..., 0] = np.maximum(contexts[..., 0], contexts[..., 1] - reach)
    return WordTable(
        words.starts,
        words.ends,
        np.append(entries, 0),
        np.append(gaps, _PADDING),
        np.pad(vectors, ((1, 0), (0, 0))),
        np.pad(letters, ((1, 0), (0, 0))),
        ranges[:, 0],
        contexts,
    )


def batches(reading: WordTable, words: int, random: Random | None = None) -> Iterator[list[Window]]:
    """Windows of one width, about so many words at a time."""
    windows = [
        Window(exchange, start, min(start + WINDOW, stop))
        for exchange, (first, stop) in enumerate(reading.own.tolist())
        if first < stop
        for start in range(first, max(first + 1, stop - 2 * MARGIN), WINDOW - 2 * MARGIN)
    ]
    if random:
        random.shuffle(windows)
    windows.sort(key=lambda window: window.width)
    for width, group in groupby(windows, lambda window: window.width):
        alike, size = list(group), max(1, words // (width + 4))
        yield from (alike[at : at + size] for at in range(0, len(alike), size))


def _places(ranges: Indices, width: int) -> Indices:
    places = ranges[..., :1] + np.arange(width)
    return np.where(places < ranges[..., 1:], places, -1)


def _piece_vectors(words: Sequence[str]) -> Floats:
    """The pretrained vector of each word's first piece, beside the mean of its other pieces."""
    table = piece_embeddings()
    vectors = np.zeros((len(words), 2, table.shape[1]), np.float32)
    whole = [word[:40].encode(errors="replace").decode() for word in words]
    pieces = [one.ids for one in tokenizer().encode_batch_fast(whole, add_special_tokens=False)]
    counts = np.array([len(ids) for ids in pieces], np.int64)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        found = table[np.array([pieces[word] for word in alike])]
        vectors[alike, 0] = found[:, 0]
        vectors[alike, 1] = found[:, 1:].sum(1) / max(1, count - 1)
    # Scaled so that the entries vary about as much as an encoder's states do.
    return vectors.reshape(len(words), 2 * table.shape[1]) * np.float32(10)


def _letters(words: Sequence[str], english: bool) -> Indices:
    half = _SPELT // 2
    spelt = "".join(
        f"\2{word if len(word) <= _SPELT else word[:half] + word[-half:]}\3".ljust(_SPELT + 2, "\0")
        for word in words
    )
    codes = np.frombuffer(spelt.encode("utf-32-le", "surrogatepass"), np.uint32)
    distinct, places = np.unique(codes, return_inverse=True)
    classes = np.array([_letter(chr(code), english) for code in distinct.tolist()], np.int64)
    return classes[places].reshape(len(words), _SPELT + 2)


@cache
def _letter(character: str, english: bool) -> int:
    """Outside English only a letter's case counts, or every foreign word would be spelt oddly."""
    plain = unicodedata.normalize("NFKD", character)[0]
    if plain.isascii() and (english or not plain.isalpha()):
        return ord(plain)
    kinds = (str.isupper, str.islower, str.isdecimal, str.isalpha)
    return 128 + next((at for at, kind in enumerate(kinds) if kind(character)), len(kinds))
