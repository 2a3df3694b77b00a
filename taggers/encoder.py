"""Running the two English encoders: the fine-tuned one, and the untuned one for plain meaning."""

import gzip
import json
import os
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ..corpus.progress import Progress, silent
from ..corpus.records import Utterance
from ..corpus.words import Words
from .pieces import Padded, Row, batches_by_length, pad, rows_of
from .pretrained import ENGLISH_ONNX, fetch, piece_embeddings, tokenizer

Floats = NDArray[np.float32]
SHIPPED = Path(__file__).parent / "weights"
WIDTH = 384
BATCH_PIECES = 768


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
    def body(self) -> onnxruntime.InferenceSession:
        return open_session(self._folder / "body.onnx")

    @cached_property
    def role_finder(self) -> onnxruntime.InferenceSession:
        return open_session(self._folder / "roles.onnx")

    @cached_property
    def inventory(self) -> dict[str, Any]:
        return json.loads(gzip.decompress((self._folder / "inventory.json.gz").read_bytes()))

    def encode(self, utterances: Sequence[Utterance], progress: Progress = silent) -> Encoding:
        def run(padded: Padded) -> tuple[Floats, Floats]:
            pieces, *others = padded
            inputs = dict(zip(("cases", "segments", "mask"), others, strict=True))
            (states,) = self.body.run(None, inputs | {"vectors": piece_embeddings()[pieces]})
            return states, states[:, 0]

        return encode_rows(*rows_of(utterances, tokenizer()), run, "Reading turns", progress)

    def head(self, name: str, states: Floats) -> Floats:
        return states @ self.tables[f"{name}.weight"].T + self.tables[f"{name}.bias"]


class Encoders(NamedTuple):
    finder: Encoder
    meaning: Callable[[Sequence[str], Progress], Encoding]


@cache
def encoders_for(language: str) -> Encoders:
    """The fine-tuned and the untuned encoder of an ISO 639-1 language."""
    if language != "en":
        from .multilingual.encoder import FOLDER, MultilingualEncoder, untuned_body

        return Encoders(MultilingualEncoder(FOLDER), untuned_body().encode_meaning)
    return Encoders(Encoder(SHIPPED), encode_meaning)


def encode_meaning(texts: Sequence[str], progress: Progress = silent) -> Encoding:
    """The untuned sentence encoder, which knows more words than any tuning keeps."""

    def run(padded: Padded) -> tuple[Floats, Floats]:
        inputs = {
            "input_ids": padded.pieces,
            "token_type_ids": padded.segments,
            "attention_mask": padded.mask,
        }
        states = _untuned().run(None, inputs)[0]
        return states, unit(np.einsum("rpw,rp->rw", states, padded.mask.astype(np.float32)))

    words, rows = rows_of([Utterance(text) for text in texts], tokenizer())
    return encode_rows(words, rows, run, "Comparing meanings", progress)


def unit(vectors: NDArray) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-9)).astype(np.float32, copy=False)


def encode_rows(
    words: Words,
    rows: Sequence[Row],
    run: Callable[[Padded], tuple[Floats, Floats]],
    step: str,
    progress: Progress,
) -> Encoding:
    states = np.empty((len(words.strings), WIDTH), np.float32)
    turns = np.zeros((len(words.bounds) - 1, WIDTH), np.float32)
    done = 0
    for batch in batches_by_length([len(row.pieces) for row in rows], BATCH_PIECES):
        chosen = [rows[index] for index in batch]
        for row, pieces, whole in zip(chosen, *run(pad(chosen)), strict=True):
            states[row.first_word : row.first_word + len(row.heads)] = pieces[row.heads]
            turns[row.text] += whole
        done += len(batch)
        progress(step, done, len(rows))
    turns /= np.bincount([row.text for row in rows], minlength=len(turns))[:, None]
    return Encoding(words, states, turns)


@cache
def _untuned() -> onnxruntime.InferenceSession:
    return open_session(fetch(ENGLISH_ONNX, "onnx/model_quantized.onnx"))


def open_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    # Idle threads that spin would starve numpy and torch, which run between the batches.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
