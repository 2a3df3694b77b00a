"""The convolutional tagger, which labels slots and intents and needs no parser."""

from collections.abc import Sequence

from ...corpus.progress import Progress, silent
from ..examples import Example
from .settings import TaggerSettings
from .tagger import Tagger

__all__ = ["Tagger", "TaggerSettings", "train_tagger"]


def train_tagger(
    examples: Sequence[Example],
    settings: TaggerSettings | None = None,
    progress: Progress = silent,
    start: Tagger | None = None,
    gentle: bool = False,
) -> Tagger:
    """Train a tagger. The same examples and settings give the same tagger on one machine.

    `start` is a tagger with a checkpoint to go on from. Where an example says nothing, the new
    tagger is then held to its output. `gentle` lowers the learning rate and turns dropout off.
    """
    from .training import train  # only training needs torch

    return train(examples, settings or TaggerSettings(), progress, start, gentle)
