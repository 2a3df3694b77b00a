"""Which language a corpus is in."""

import re
from collections import Counter
from collections.abc import Iterable

from .errors import SlotsmithError

ENGLISH, MIXED = "en", "mul"
_ENGLISH_SHARE = 0.85
_FEWEST_BYTES = 60
"""Of shorter passages the detector's answer is a guess."""


def detect_language(passages: Iterable[str]) -> str:
    """The ISO 639 code of most passages. English must be nearly all, or the corpus is mixed."""
    from py3langid import classify

    votes = Counter(classify(text)[0] for text in passages if len(text.encode()) >= _FEWEST_BYTES)
    language = max(votes, key=votes.__getitem__, default=ENGLISH)
    mixed = language == ENGLISH and votes[ENGLISH] < _ENGLISH_SHARE * votes.total()
    return MIXED if mixed else language


def language_code(typed: str) -> str:
    """From a code in lower case, with or without a region: es, pt-br or en_us."""
    if not (match := re.fullmatch(rf"([a-z]{{2}}|{MIXED})([-_]\w+)*", typed)):
        raise SlotsmithError(
            f"{typed!r} is no language code. Give two letters, such as en or es, {MIXED} for "
            "several languages, or auto."
        )
    return match[1]


def language_line(language: str, chosen: bool) -> str:
    models = "the English models" if language == ENGLISH else "the multilingual models, no frames"
    name = "several" if language == MIXED else language
    return f"Language: {name}, {'as chosen' if chosen else 'detected'} ({models})."
