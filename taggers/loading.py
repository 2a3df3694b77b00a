"""Opening a saved tagger of either kind."""

import json
from pathlib import Path

from ..corpus.errors import SlotsmithError
from .cnn.tagger import Tagger
from .predictor import Predictor


def load_tagger(folder: Path) -> Predictor:
    try:
        model = json.loads((folder / "tagger.json").read_bytes()).get("model")
    except (OSError, ValueError, AttributeError) as error:
        raise SlotsmithError(f"{folder} holds no whole model: {error}") from error
    if model != "nlu":
        return Tagger.load(folder)
    from .nlu.tagger import NluTagger  # needs torch

    return NluTagger.load(folder)
