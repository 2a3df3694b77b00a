"""Pretrained files from Hugging Face, downloaded once into the user's cache."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from ..corpus.errors import SlotsmithError
from ..corpus.progress import Progress

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH_ONNX = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WHOLE = "tokenizer.json model.safetensors"
_PINNED = {
    ENGLISH: ("1110a243fdf4706b3f48f1d95db1a4f5529b4d41", _WHOLE),
    ENGLISH_ONNX: ("751bff37182d3f1213fa05d7196b954e230abad9", "onnx/model_quantized.onnx"),
    MULTILINGUAL: ("e8f8c211226b894fcb81acc59f3b34ba3efd5f42", _WHOLE),
}
"""Each model's commit and files. Our own weights fit only the word pieces they were tuned on."""
_PIECES = "embeddings.word_embeddings.weight"


def download(model: str, progress: Progress) -> None:
    """Fetch what is missing of a model, and report the download as a step."""
    for file in _PINNED[model][1].split():
        if not _cached(model, file):
            progress(f"Downloading {model.rpartition('/')[2]}, once", 0, None)
            fetch(model, file)


def fetch(model: str, file: str) -> Path:
    """The cached file. The hub is asked only when there is none."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError

    if cached := _cached(model, file):
        return cached
    revision, _ = _PINNED[model]
    try:
        # Without a network this fails at once, where the download would try again for minutes.
        with suppress(HfHubHTTPError):
            hub.get_hf_file_metadata(hub.hf_hub_url(model, file, revision=revision))
        return Path(hub.hf_hub_download(model, file, revision=revision))
    except Exception as error:  # the hub's HTTP client raises its own errors too
        raise SlotsmithError(
            f"{file} of {model} is not cached and could not be downloaded "
            f"({type(error).__name__}). With a connection, run: {' && '.join(_commands(model))}"
        ) from error


def _cached(model: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model, file, revision=_PINNED[model][0])
    return Path(found) if isinstance(found, str) else None


def _commands(wanted: str) -> Iterator[str]:
    """Download commands for a model and for all else that English needs and the cache lacks."""
    from . import spacy_pipeline

    for model, (revision, files) in _PINNED.items():
        lacking = [file for file in files.split() if not _cached(model, file)]
        if lacking and (model == wanted or model != MULTILINGUAL):
            yield f"hf download {model} {' '.join(lacking)} --revision {revision}"
    if spacy_pipeline.pipeline_at_hand() is None:
        yield spacy_pipeline.DOWNLOAD


@cache
def tokenizer(model: str = ENGLISH) -> Tokenizer:
    """A model's word-piece tokenizer, without padding or truncation."""
    return read_tokenizer(fetch(model, "tokenizer.json"))


def read_tokenizer(path: Path) -> Tokenizer:
    loaded = Tokenizer.from_file(str(path))
    loaded.no_padding()
    loaded.no_truncation()
    return loaded


@cache
def piece_embeddings(model: str = ENGLISH) -> NDArray[np.float32]:
    """The input vector of each word piece."""
    # Through torch the file is mapped, not copied, so that workers share the large table.
    framework = "pt" if model == MULTILINGUAL else "numpy"
    with safe_open(fetch(model, "model.safetensors"), framework) as weights:
        return np.asarray(weights.get_tensor(_PIECES))


def layer_weights(model: str) -> dict[str, NDArray]:
    """All of a model's weights but its word pieces' vectors."""
    with safe_open(fetch(model, "model.safetensors"), "numpy") as weights:
        return {name: weights.get_tensor(name) for name in {*weights.keys()} - {_PIECES}}
