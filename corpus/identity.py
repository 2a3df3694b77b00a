"""Which dialogue is which, across files and imports, and which turns are language."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from hashlib import blake2b
from itertools import islice
from unicodedata import normalize

from .records import Turn, value_of

_OPENING_TURNS = 50
_COMPARED_WORDS = 200
_PAYLOAD = re.compile(r"/[\w.+/-]+(@[\d.]+)?(\{.*\})?", re.DOTALL)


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


def same_dialogue(stored: Mapping[int, str], dialogue: Sequence[Turn]) -> bool:
    """Whether a dialogue is a version of the stored texts (by turn number) that share its id.

    Unrelated exports reuse ids such as `1`. They also share the agent's stock phrases, so the
    user's turns decide: half of those that both have must be alike.
    """
    shared = [turn for turn in dialogue if turn.turn in stored]
    shared = [turn for turn in shared if turn.speaker == "user"] or shared
    return 2 * sum(_alike(stored[turn.turn], turn.text) for turn in shared) >= len(shared)


def distinct_id(dialogue: Sequence[Turn]) -> str:
    """The id for a dialogue whose own id belongs to another. It is the same on every import."""
    first = next((turn for turn in dialogue if turn.speaker == "user"), dialogue[0])
    return f"{first.dialogue_id}~{content_id([first.text])[:8]}"


def _alike(first: str, second: str) -> bool:
    if first == second:
        return True
    left, right = (value_of(text).split()[:_COMPARED_WORDS] for text in (first, second))
    return SequenceMatcher(None, left, right, autojunk=False).ratio() >= 0.6
