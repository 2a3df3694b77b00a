"""The transformer encoders: one for English, and one for every other language."""

import gzip
import json
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from ...corpus.progress import Progress, silent
from ...corpus.records import Utterance
from .. import devices
from ..arrays import Floats
from ..graphs import Run, run_graph
from .body import Body, Encoding, encode_untuned
from .families import family_of
from .graph import role_finder_graph
from .weights import dequantise

__all__ = ["Encoder", "Encoding", "encoder_for"]


class Encoder:
    """A tuned body with its heads: those for values, slot types and acts, or for frames."""

    def __init__(self, language: str, folder: Path | None = None) -> None:
        """`folder` holds weights to use in place of the shipped ones."""
        self.family = family_of(language)
        self._folder = folder or self.family.folder
        tables = load_file(self._folder / "heads.safetensors")
        self.tables = {name: table.astype(np.float32) for name, table in tables.items()}

    @cached_property
    def body(self) -> Body:
        return Body(self.family, load_file(self._folder / "body.safetensors"))

    @cached_property
    def role_finder(self) -> Run:
        stored = load_file(self._folder / "roles.safetensors")
        if device := devices.gpu():
            from .modules import RoleFinder, run_module

            return run_module(RoleFinder.of(dequantise(stored)), device)
        return run_graph(role_finder_graph(stored, self.family.weight_bits))

    @cached_property
    def inventory(self) -> dict[str, Any]:
        return json.loads(gzip.decompress((self._folder / "inventory.json.gz").read_bytes()))

    def encode(self, utterances: Sequence[Utterance], progress: Progress = silent) -> Encoding:
        """The states of the fine-tuned encoder, which the heads read."""
        return self.body.encode(utterances, progress)

    def meaning(self, texts: Sequence[str], progress: Progress = silent) -> Encoding:
        """Sentence embeddings from the untuned encoder, since fine-tuning forgets rare words."""
        return encode_untuned(self.family, texts, progress)

    def head(self, name: str, states: Floats) -> Floats:
        return states @ self.tables[f"{name}.weight"].T + self.tables[f"{name}.bias"]


def encoder_for(language: str) -> Encoder:
    """The encoder of an ISO 639-1 language, loaded once for all languages that share it."""
    return _shared(family_of(language).language)


_shared = cache(Encoder)
