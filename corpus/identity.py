"""Which dialogue is which, across files and imports, and which turns are language."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import islice
from unicodedata import normalize

from .records import Turn

_OPENING_TURNS = 50
_ADDED = re.compile(r"~[0-9a-f]{8}\Z")
_PAYLOAD = re.compile(r"/[\w.+-]+(@[\d.]+)?\s*(\{.*\})?", re.DOTALL)


def is_material(text: str) -> bool:
    """Whether a person worded this turn. A button's payload, such as `/affirm`, is not language."""
    text = text.strip()
    return bool(text) and not _PAYLOAD.fullmatch(text)


def content_id(texts: Iterable[str]) -> str:
    """An id for a dialogue that has none, whatever its file is called and however it was saved.

    Only the opening counts, so that a long log keeps its id as it grows.
    """
    opening = "\n".join(" ".join(text.split()) for text in islice(texts, _OPENING_TURNS))
    opening = normalize("NFC", opening)
    return blake2b(opening.encode(errors="replace"), digest_size=8).hexdigest()


def other_ids(dialogue: Sequence[Turn]) -> list[str]:
    """The ids to try in turn for a dialogue whose own id belongs to another. Each is more
    particular than the one before, and all are the same on every import."""
    opening = next((turn for turn in dialogue if turn.speaker == "user"), dialogue[0])
    first = part_id(opening)
    texts = [turn.text for turn in dialogue]
    everything = "".join([dialogue[0].time or dialogue[0].ambiguous_time or "", *texts])
    return [first, *(f"{first}~{content_id(own)[:8]}" for own in (texts, [everything]))]


def part_id(opening: Turn) -> str:
    """The first of `other_ids`, given the customer's first turn."""
    return f"{opening.dialogue_id}~{content_id([opening.text])[:8]}"


def source_ids(stored_id: str) -> Iterator[str]:
    """The ids that the file may have given to a dialogue which is stored under another."""
    while _ADDED.search(stored_id):
        stored_id = stored_id.rpartition("~")[0]
        yield stored_id
