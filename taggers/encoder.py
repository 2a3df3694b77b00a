"""Running the two English encoders: the fine-tuned one, and the untuned one for plain meaning."""

import gzip
import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ..corpus.progress import Progress, silent
from ..corpus.records import Utterance
from ..corpus.text.words import Words
from . import devices
from .arrays import Floats, unit
from .graphs import Run, run_graph, weights_in
from .heads import WIDTH
from .pieces import Padded, Row, batches_by_length, pad, rows_of
from .pretrained import (
    ENGLISH,
    ENGLISH_ONNX,
    download,
    fetch,
    layer_weights,
    piece_embeddings,
    tokenizer,
)

Read = Callable[[Padded], Floats]
"""An encoder's layers, from rows of pieces to their states."""
SHIPPED = Path(__file__).parent / "weights"


class Encoding(NamedTuple):
    words: Words
    states: Floats
    """One row a word."""
    turns: Floats
    """One row a text."""


class Encoder:
    """The fine-tuned encoder. One pass serves frames, roles, values, slot types and acts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        tables = load_file(folder / "heads.safetensors")
        self.tables = {name: table.astype(np.float32) for name, table in tables.items()}

    @cached_property
    def _read(self) -> Read:
        graph = self._folder / "body.onnx"
        if device := devices.gpu():
            return read_on_gpu(weights_in(graph), ENGLISH, device)
        return _given_vectors(run_graph(graph), ENGLISH)

    @cached_property
    def role_finder(self) -> Run:
        graph = self._folder / "roles.onnx"
        if device := devices.gpu():
            from .network import run_role_finder

            return run_role_finder(weights_in(graph), device)
        return run_graph(graph)

    @cached_property
    def inventory(self) -> dict[str, Any]:
        return json.loads(gzip.decompress((self._folder / "inventory.json.gz").read_bytes()))

    def encode(self, utterances: Sequence[Utterance], progress: Progress = silent) -> Encoding:
        download(ENGLISH, progress)
        return read_turns(*rows_of(utterances, tokenizer()), self._read, progress)

    def meaning(self, texts: Sequence[str], progress: Progress = silent) -> Encoding:
        return encode_meaning(texts, progress)

    def head(self, name: str, states: Floats) -> Floats:
        return states @ self.tables[f"{name}.weight"].T + self.tables[f"{name}.bias"]


@cache
def encoder_for(language: str) -> Encoder:
    """The fine-tuned and the untuned encoder of an ISO 639-1 language."""
    if language != "en":
        from .multilingual import encoder as other

        return other.MultilingualEncoder(other.FOLDER)
    return Encoder(SHIPPED)


def encode_meaning(texts: Sequence[str], progress: Progress = silent) -> Encoding:
    """The untuned sentence encoder, which knows more words than any tuning keeps."""
    download(ENGLISH, progress)
    download(ENGLISH_ONNX, progress)
    words, rows = rows_of([Utterance(text) for text in texts], tokenizer())
    return read_meanings(words, rows, _untuned(devices.gpu()), progress)


@cache
def _untuned(device: str | None) -> Read:
    if device:
        return read_on_gpu(layer_weights(ENGLISH), ENGLISH, device)
    run = run_graph(fetch(ENGLISH_ONNX, "onnx/model_quantized.onnx"))
    return lambda padded: run(
        {
            "input_ids": padded.pieces,
            "token_type_ids": padded.segments,
            "attention_mask": padded.mask,
        }
    )


def read_on_gpu(weights: Mapping[str, NDArray], model: str, device: str) -> Read:
    """Our int8 graphs are made for processors, so here torch runs their weights as floats."""
    from .network import run_body

    return _given_vectors(run_body(weights, device), model)


def _given_vectors(run: Run, model: str) -> Read:
    def read(padded: Padded) -> Floats:
        inputs = padded._asdict()
        inputs["vectors"] = piece_embeddings(model)[inputs.pop("pieces")]
        return run(inputs)

    return read


def read_turns(words: Words, rows: Sequence[Row], read: Read, progress: Progress) -> Encoding:
    """A tuned encoder sums up a turn in its opening piece."""
    return _encode(words, rows, read, lambda states, _: states[:, 0], "Reading turns", progress)


def read_meanings(words: Words, rows: Sequence[Row], read: Read, progress: Progress) -> Encoding:
    """A sentence encoder sums it up in the mean of its pieces."""

    def mean(states: Floats, mask: NDArray) -> Floats:
        return unit(np.einsum("rpw,rp->rw", states, mask.astype(np.float32)))

    return _encode(words, rows, read, mean, "Comparing meanings", progress)


def _encode(
    words: Words,
    rows: Sequence[Row],
    read: Read,
    sum_up: Callable[[Floats, NDArray], Floats],
    step: str,
    progress: Progress,
) -> Encoding:
    states = np.empty((len(words.strings), WIDTH), np.float32)
    turns = np.zeros((len(words.bounds) - 1, WIDTH), np.float32)
    done = 0
    for batch in batches_by_length([len(row.pieces) for row in rows], devices.batch_pieces()):
        chosen = [rows[index] for index in batch]
        padded = pad(chosen)
        found = read(padded)
        for row, pieces, whole in zip(chosen, found, sum_up(found, padded.mask), strict=True):
            states[row.first_word : row.first_word + len(row.heads)] = pieces[row.heads]
            turns[row.text] += whole
        done += len(batch)
        progress(step, done, len(rows))
    turns /= np.bincount([row.text for row in rows], minlength=len(turns))[:, None]
    return Encoding(words, states, turns)
