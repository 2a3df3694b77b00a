"""Running an encoder's layers over texts, without gradients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...corpus.progress import Progress, silent
from ...corpus.records import Utterance
from ...corpus.text.words import Words
from .. import devices
from ..arrays import Floats, unit
from ..graphs import run_graph
from ..heads import WIDTH
from ..pretrained import ENGLISH_ONNX, download, fetch, piece_embeddings
from .families import ENGLISH, Family
from .graph import body_graph
from .pieces import Padded, Row, batches_by_length, pad
from .sentence_pieces import depths_of, separate_words
from .weights import Stored, dequantise, pretrained_weights, quantise

Forward = Callable[[Padded], Floats]
"""From rows of pieces to their states."""


class Encoding(NamedTuple):
    words: Words
    states: Floats
    """One row a word."""
    turns: Floats
    """One row a text."""


@dataclass(frozen=True, eq=False)
class Body:
    """An encoder's layers with one set of weights. Safe to share between threads."""

    family: Family
    stored: Stored

    def __reduce__(self) -> tuple:
        return Body, (self.family, self.stored)

    @cached_property
    def forward(self) -> Forward:
        """The int8 graph is made for processors, so on a GPU torch runs the weights as floats."""
        if device := devices.gpu():
            from .modules import BodyModule, run_module

            run = run_module(BodyModule(self.family, dequantise(self.stored)), device)
        else:
            run = run_graph(body_graph(self.stored, self.family.weight_bits))
        model = self.family.model

        def forward(padded: Padded) -> Floats:
            inputs = padded._asdict()
            inputs["vectors"] = piece_embeddings(model)[inputs.pop("pieces")]
            return run(inputs)

        return forward

    def encode(self, utterances: Sequence[Utterance], progress: Progress = silent) -> Encoding:
        download(self.family.model, progress)
        words, rows = self.family.rows_of(utterances)
        found = _encode(words, rows, self.forward, _first_piece, "Reading turns", progress)
        if not self.family.words_share_pieces:
            return found
        within, depths = (self.stored[name].astype(np.float32) for name in ("within", "depths"))
        return found._replace(states=separate_words(found.states, depths_of(rows), within, depths))


def encode_untuned(family: Family, texts: Sequence[str], progress: Progress) -> Encoding:
    download(family.model, progress)
    if family == ENGLISH:
        download(ENGLISH_ONNX, progress)
    words, rows = family.rows_of([Utterance(text) for text in texts])
    forward = _untuned(family, devices.gpu())
    return _encode(words, rows, forward, _mean_of_pieces, "Comparing meanings", progress)


@cache
def _untuned(family: Family, device: str | None) -> Forward:
    if device:
        return Body(family, pretrained_weights(family)).forward
    if family != ENGLISH:
        return Body(family, quantise(pretrained_weights(family), family.weight_bits)).forward
    # A published int8 copy. Stored NLU and dialogue models were fitted to its exact outputs.
    run = run_graph(fetch(ENGLISH_ONNX, "onnx/model_quantized.onnx"))
    return lambda padded: run(
        {
            "input_ids": padded.pieces,
            "token_type_ids": padded.segments,
            "attention_mask": padded.mask,
        }
    )


def _first_piece(states: Floats, mask: NDArray) -> Floats:
    return states[:, 0]


def _mean_of_pieces(states: Floats, mask: NDArray) -> Floats:
    return unit(np.einsum("rpw,rp->rw", states, mask.astype(np.float32)))


def _encode(
    words: Words,
    rows: Sequence[Row],
    forward: Forward,
    pool: Callable[[Floats, NDArray], Floats],
    step: str,
    progress: Progress,
) -> Encoding:
    states = np.empty((len(words.strings), WIDTH), np.float32)
    turns = np.zeros((len(words.bounds) - 1, WIDTH), np.float32)
    done = 0
    for batch in batches_by_length([len(row.pieces) for row in rows], devices.batch_pieces()):
        chosen = [rows[index] for index in batch]
        padded = pad(chosen)
        found = forward(padded)
        for row, pieces, whole in zip(chosen, found, pool(found, padded.mask), strict=True):
            states[row.first_word : row.first_word + len(row.heads)] = pieces[row.heads]
            turns[row.text] += whole
        done += len(batch)
        progress(step, done, len(rows))
    turns /= np.bincount([row.text for row in rows], minlength=len(turns))[:, None]
    return Encoding(words, states, turns)
