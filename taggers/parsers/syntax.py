"""Dependency parses from spaCy's small English pipeline."""

from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

from ...corpus.progress import Progress, silent
from ..spacy_pipeline import english_pipeline

if TYPE_CHECKING:
    from spacy.tokens import Doc

_BATCH = 128
_ONE_AT_A_TIME = Lock()
"""spaCy does not promise that threads can share a pipeline."""


class Token(NamedTuple):
    start: int
    end: int
    lemma: str
    pos: str
    relation: str
    head: int
    """The position of the governing token; the root's own."""


def parse_syntax(texts: Sequence[str], progress: Progress = silent) -> list[list[Token]]:
    parses: list[list[Token]] = []
    for first in range(0, len(texts), _BATCH):
        with _ONE_AT_A_TIME:
            docs = english_pipeline().pipe(texts[first : first + _BATCH], disable=["ner"])
            parses += map(_tokens_of, docs)
        progress("Parsing sentences", len(parses), len(texts))
    return parses


def _tokens_of(doc: "Doc") -> list[Token]:
    return [
        Token(one.idx, one.idx + len(one), one.lemma_.lower(), one.pos_, one.dep_, one.head.i)
        for one in doc
    ]
