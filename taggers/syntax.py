"""Dependency parses and named entities from spaCy's small English pipeline."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from platformdirs import user_cache_path

from ..corpus.errors import SlotsmithError
from ..corpus.progress import Progress, silent

if TYPE_CHECKING:
    from spacy.language import Language

PIPELINE = "en_core_web_sm"
VERSION = "3.8.0"
CHECKSUM = "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121"
FOLDER_VARIABLE = "SLOTSMITH_SPACY_MODEL"


class Token(NamedTuple):
    start: int
    end: int
    lemma: str
    pos: str
    relation: str
    head: int
    """The position of the governing token; the root's own."""


class Parse(NamedTuple):
    tokens: list[Token]
    entities: list[tuple[int, int, str]]


def parse_syntax(texts: Sequence[str], progress: Progress = silent) -> list[Parse]:
    parses = []
    for doc in english_pipeline(progress).pipe(texts, batch_size=128):
        tokens = [
            Token(one.idx, one.idx + len(one), one.lemma_.lower(), one.pos_, one.dep_, one.head.i)
            for one in doc
        ]
        parses.append(Parse(tokens, [(e.start_char, e.end_char, e.label_) for e in doc.ents]))
        if len(parses) % 128 == 0 or len(parses) == len(texts):
            progress("Parsing sentences", len(parses), len(texts))
    return parses


def english_pipeline(progress: Progress = silent) -> "Language":
    """The one in the named folder, else the installed one, else a copy fetched once."""
    import spacy

    if named := os.environ.get(FOLDER_VARIABLE):
        if not (Path(named) / "config.cfg").is_file():
            raise SlotsmithError(f"{FOLDER_VARIABLE} names {named}, which is no spaCy pipeline.")
        return _load(named)
    if spacy.util.is_package(PIPELINE):
        return _load(PIPELINE)
    folder = user_cache_path("slotsmith") / f"{PIPELINE}-{VERSION}"
    if not folder.exists():
        progress("Downloading spaCy's English pipeline", 0, 1)
        _fetch(folder)
        progress("Downloading spaCy's English pipeline", 1, 1)
    return _load(str(folder))


@cache
def _load(name: str) -> "Language":
    import spacy

    return spacy.load(name)


def _fetch(folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        try:
            asyncio.run(_download(Path(scratch)))
        except Exception as error:  # rattler's errors share no base class
            raise SlotsmithError(
                f"spaCy's English pipeline could not be downloaded ({type(error).__name__}). Run "
                f"'python -m spacy download {PIPELINE}', or set {FOLDER_VARIABLE} to its folder."
            ) from error
        if not folder.exists():
            next(Path(scratch).rglob(folder.name + "/config.cfg")).parent.rename(folder)


async def _download(target: Path) -> None:
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    wanted = f"spacy-model-{PIPELINE} =={VERSION}"
    found = await Gateway().query(["conda-forge"], ["noarch"], [wanted], recursive=False)
    checksum = bytes.fromhex(CHECKSUM)
    (url,) = {record.url for records in found for record in records if record.sha256 == checksum}
    await download_and_extract(Client(), url, target, checksum)
