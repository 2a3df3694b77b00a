"""Rows for the multilingual encoder, whose SentencePiece tokenizer reads whole texts.

Words cannot be tokenised one by one here: a word of Thai or Chinese is one character, and a piece
spans several. Those words share their piece's state, plus a term for their depth in it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ...corpus.records import Utterance
from ...corpus.text.words import Words, split_words
from .pieces import CONTEXT_CHARACTERS, Row, tokenizable

OPEN, CLOSE, UNKNOWN, BARE_SPACE = 0, 2, 3, 6
WINDOW_PIECES = 126
"""The longest text that the encoder was pretrained on."""
CONTEXT_PIECES = 18
CONTEXT_MATTERS_UP_TO = 16
DEPTHS = 8


def rows_of(utterances: Sequence[Utterance], tokenizer: Tokenizer) -> tuple[Words, list[Row]]:
    """Every utterance gets at least one row, and the rows' heads are the words, in order."""
    texts = [utterance.text for utterance in utterances]
    words = split_words(texts)
    encodings = tokenizer.encode_batch(tokenizable(texts), add_special_tokens=False)
    contexts = tokenizer.encode_batch_fast(
        tokenizable(utterance.context[-CONTEXT_CHARACTERS:] for utterance in utterances),
        add_special_tokens=False,
    )
    rows = []
    for text, (encoding, context) in enumerate(zip(encodings, contexts, strict=True)):
        pieces, own = encoding.ids or [UNKNOWN], words.of(text)
        # A bare space claims the first character of the piece after it.
        ends = [
            start if piece == BARE_SPACE else end
            for piece, (start, end) in zip(pieces, encoding.offsets, strict=False)
        ]
        heads = np.searchsorted(ends, words.starts[own], "right").clip(max=len(pieces) - 1)
        asked = context.ids[-CONTEXT_PIECES:] if len(pieces) <= CONTEXT_MATTERS_UP_TO else []
        tail = [CLOSE, *asked, CLOSE] if asked else [CLOSE]
        for left in range(0, len(pieces), WINDOW_PIECES):
            first, stop = np.searchsorted(heads, [left, left + WINDOW_PIECES]).tolist()
            window = [OPEN, *pieces[left : left + WINDOW_PIECES]]
            places = (heads[first:stop] - left + 1).tolist()
            cases = [0] * (len(window) + len(tail))  # the vocabulary itself is cased
            rows.append(Row(window + tail, cases, len(window) + 1, places, text, own.start + first))
    return words, rows


def depths_of(rows: Sequence[Row]) -> NDArray[np.int64]:
    """For each word, how many words come before it in its piece."""
    pieces = np.array(
        [
            number * 2 * WINDOW_PIECES + head
            for number, row in enumerate(rows)
            for head in row.heads
        ],
        np.int64,
    )
    return np.minimum(np.arange(len(pieces)) - np.searchsorted(pieces, pieces), DEPTHS - 1)


def separate_words(states: Any, depths: Any, within: Any, by_depth: Any) -> Any:
    """Give each word after the first of a piece a state of its own, in numpy or torch."""
    return states + (depths > 0)[:, None] * (states @ within + by_depth[depths])
