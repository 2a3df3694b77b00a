"""All that differs between the English encoder and the multilingual one."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...corpus.records import Utterance
from ...corpus.text.words import Words
from .. import pretrained
from . import pieces, sentence_pieces
from .pieces import Row

_SHIPPED = Path(__file__).parents[1] / "weights"


class Family(NamedTuple):
    language: str
    model: str
    """The pretrained model that it starts from, and whose word pieces it reads."""
    folder: Path
    """Of the shipped weights."""
    tokenise: Callable[..., tuple[Words, list[Row]]]
    """Of utterances and a `tokenizer`."""
    words_share_pieces: bool
    weight_bits: int
    """7 or 8. It also decides how activations are quantised: see `graph.py`."""

    def rows_of(self, utterances: Sequence[Utterance]) -> tuple[Words, list[Row]]:
        return self.tokenise(utterances, pretrained.tokenizer(self.model))


ENGLISH = Family(
    "en", pretrained.ENGLISH, _SHIPPED, pieces.rows_of, words_share_pieces=False, weight_bits=7
)
MULTILINGUAL = Family(
    "mul",
    pretrained.MULTILINGUAL,
    _SHIPPED / "multilingual",
    sentence_pieces.rows_of,
    words_share_pieces=True,
    weight_bits=8,
)


def family_of(language: str) -> Family:
    return ENGLISH if language == "en" else MULTILINGUAL
