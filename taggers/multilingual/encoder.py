"""Running the multilingual encoder, tuned or as it was pretrained."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import onnxruntime
from safetensors import safe_open
from safetensors.numpy import load_file

from ...corpus.progress import Progress, silent
from ...corpus.records import Utterance
from ..encoder import SHIPPED, Encoder, Encoding, Floats, encode_rows, open_session, unit
from ..pieces import Padded
from ..pretrained import MULTILINGUAL, fetch, piece_embeddings, tokenizer
from .graph import Stored, graph_of, quantise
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
    def _session(self) -> onnxruntime.InferenceSession:
        return open_session(graph_of(self.stored))

    def encode(self, utterances: Sequence[Utterance], progress: Progress = silent) -> Encoding:
        def run(padded: Padded) -> tuple[Floats, Floats]:
            states = self._run(padded)
            return states, states[:, 0]

        words, rows = rows_of(utterances, tokenizer(MULTILINGUAL))
        encoding = encode_rows(words, rows, run, "Reading turns", progress)
        return encoding._replace(states=told_apart(encoding.states, depths_of(rows), self._tables))

    def encode_meaning(self, texts: Sequence[str], progress: Progress = silent) -> Encoding:
        def run(padded: Padded) -> tuple[Floats, Floats]:
            states = self._run(padded)
            return states, unit((states * padded.mask[..., None].astype(np.float32)).sum(1))

        words, rows = rows_of([Utterance(text) for text in texts], tokenizer(MULTILINGUAL))
        return encode_rows(words, rows, run, "Comparing meanings", progress)

    def _run(self, padded: Padded) -> Floats:
        vectors = piece_embeddings(MULTILINGUAL)[padded.pieces]
        vectors += self._tables["positions.weight"][: vectors.shape[1]]
        vectors += self._tables["segments.weight"][padded.segments]
        return self._session.run(None, {"vectors": vectors, "mask": padded.mask.astype(np.int32)})[
            0
        ]


class MultilingualEncoder(Encoder):
    """Has the English encoder's value, slot, intent and act heads, and no frames."""

    def encode(self, utterances: Sequence[Utterance], progress: Progress = silent) -> Encoding:
        return tuned_body().encode(utterances, progress)


@cache
def tuned_body() -> Body:
    return Body(load_file(FOLDER / "body.safetensors"))


@cache
def untuned_body() -> Body:
    from .tuning import TunableBody  # needs torch

    with safe_open(fetch(MULTILINGUAL, "model.safetensors"), "numpy") as saved:
        names = [name for name in saved.keys() if "word_embeddings" not in name]  # noqa: SIM118
        weights = {name: saved.get_tensor(name) for name in names}
    return Body(quantise(TunableBody(weights).arrays()))
