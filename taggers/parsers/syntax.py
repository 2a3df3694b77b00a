"""Dependency parses and named entities from spaCy's small English pipeline."""

from collections.abc import Sequence
from typing import NamedTuple

from ...corpus.progress import Progress, silent
from ..spacy_pipeline import english_pipeline


class Token(NamedTuple):
    start: int
    end: int
    lemma: str
    pos: str
    relation: str
    head: int
    """The position of the governing token; the root's own."""


class SyntaxParse(NamedTuple):
    tokens: list[Token]
    entities: list[tuple[int, int, str]]


def parse_syntax(texts: Sequence[str], progress: Progress = silent) -> list[SyntaxParse]:
    parses = []
    for doc in english_pipeline(progress).pipe(texts, batch_size=128):
        tokens = [
            Token(one.idx, one.idx + len(one), one.lemma_.lower(), one.pos_, one.dep_, one.head.i)
            for one in doc
        ]
        parses.append(SyntaxParse(tokens, [(e.start_char, e.end_char, e.label_) for e in doc.ents]))
        if len(parses) % 128 == 0 or len(parses) == len(texts):
            progress("Parsing sentences", len(parses), len(texts))
    return parses
