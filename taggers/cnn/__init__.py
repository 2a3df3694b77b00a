"""The convolutional tagger, which labels slots and intents and needs no parser."""

from collections.abc import Sequence

from ...corpus.progress import Progress, silent
from ..examples import Example
from .settings import TaggerSettings
from .tagger import Tagger

__all__ = ["Tagger", "TaggerSettings", "train_tagger"]


def train_tagger(
    examples: Sequence[Example], settings: TaggerSettings | None = None, progress: Progress = silent
) -> Tagger:
    """Train a tagger. The same examples and settings give the same tagger on one machine."""
    from .training import train  # only training needs torch

    return train(examples, settings or TaggerSettings(), progress)
