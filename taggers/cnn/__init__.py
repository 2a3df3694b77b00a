"""The convolutional tagger, which labels slots and intents and needs no parser."""

from collections.abc import Sequence

from ...corpus.progress import Progress, silent
from .lessons import Lesson, TaggerSettings
from .tagger import Tagger

__all__ = ["Lesson", "Tagger", "TaggerSettings", "train_tagger"]


def train_tagger(
    lessons: Sequence[Lesson], settings: TaggerSettings | None = None, progress: Progress = silent
) -> Tagger:
    """Train a tagger. The same lessons and settings give the same tagger on one machine."""
    from .training import train  # only training needs torch

    return train(lessons, settings or TaggerSettings(), progress)
