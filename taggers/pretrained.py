"""Pretrained files from Hugging Face, downloaded once into the user's cache."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from ..corpus.errors import SlotsmithError

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
ENGLISH_ONNX = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def fetch(model: str, file: str) -> Path:
    """The cached file. The hub is asked only when there is none."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(model, file), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(model, file))
    except Exception as error:  # the hub's HTTP client raises its own errors too
        raise SlotsmithError(
            f"{file} of {model} is not cached and could not be downloaded "
            f"({type(error).__name__}). With a connection, run: hf download {model} {file}"
        ) from error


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
        return np.asarray(weights.get_tensor("embeddings.word_embeddings.weight"))
