"""Running the multilingual encoder, tuned or as it was pretrained."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from safetensors.numpy import load_file

from ...corpus.progress import Progress, silent
from ...corpus.records import Utterance
from .. import devices
from ..arrays import Floats
from ..encoder import SHIPPED, Encoder, Encoding, Read, read_meanings, read_on_gpu, read_turns
from ..graphs import run_graph
from ..pieces import Padded
from ..pretrained import MULTILINGUAL, download, layer_weights, piece_embeddings, tokenizer
from .graph import Stored, dequantise, graph_of, quantise
from .rows import depths_of, rows_of, told_apart

FOLDER = SHIPPED / "multilingual"


class Body:
    """The encoder's layers with one set of weights. Safe to share between threads."""

    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self._tables = {
            name: stored[name].astype(np.float32)
            for name in ("positions.weight", "segments.weight", "within", "depths")
        }

    def __reduce__(self) -> tuple:
        return Body, (self.stored,)

    @cached_property
    def read(self) -> Read:
        if device := devices.gpu():
            return read_on_gpu(dequantise(self.stored), MULTILINGUAL, device)
        run, tables = run_graph(graph_of(self.stored)), self._tables

        def read(padded: Padded) -> Floats:
            vectors = piece_embeddings(MULTILINGUAL)[padded.pieces]
            vectors += tables["positions.weight"][: vectors.shape[1]]
            vectors += tables["segments.weight"][padded.segments]
            return run({"vectors": vectors, "mask": padded.mask.astype(np.int32)})

        return read

    def encode(self, utterances: Sequence[Utterance], progress: Progress = silent) -> Encoding:
        download(MULTILINGUAL, progress)
        words, rows = rows_of(utterances, tokenizer(MULTILINGUAL))
        encoding = read_turns(words, rows, self.read, progress)
        return encoding._replace(states=told_apart(encoding.states, depths_of(rows), self._tables))


class MultilingualEncoder(Encoder):
    """Has the English encoder's value, slot, intent and act heads, and no frames."""

    def encode(self, utterances: Sequence[Utterance], progress: Progress = silent) -> Encoding:
        return tuned_body().encode(utterances, progress)

    def meaning(self, texts: Sequence[str], progress: Progress = silent) -> Encoding:
        return encode_meaning(texts, progress)


def encode_meaning(texts: Sequence[str], progress: Progress = silent) -> Encoding:
    download(MULTILINGUAL, progress)
    words, rows = rows_of([Utterance(text) for text in texts], tokenizer(MULTILINGUAL))
    return read_meanings(words, rows, untuned_body().read, progress)


@cache
def tuned_body() -> Body:
    return Body(load_file(FOLDER / "body.safetensors"))


@cache
def untuned_body() -> Body:
    from .tuning import TunableBody  # needs torch

    return Body(quantise(TunableBody(layer_weights(MULTILINGUAL)).arrays()))
