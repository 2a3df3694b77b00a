"""Which language a corpus is in."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from ..errors import SlotsmithError

ENGLISH, MIXED = "en", "mul"
_FOREIGN_SHARE = 0.03
"""The English models misread half of the foreign turns, so a small share of them matters."""
_FEWEST_BYTES, _LEAST_CONFIDENCE = 20, 0.5
"""Below these the detector's answer is a guess."""


def detect_language(texts: Sequence[str]) -> str:
    """The ISO 639 code of most texts. English must be nearly all, or the corpus is mixed."""
    votes = _votes(texts) or _votes([" ".join(texts)])
    language = max(votes, key=votes.__getitem__, default=ENGLISH)
    foreign = votes.total() - votes[ENGLISH]
    return (
        MIXED
        if language == ENGLISH and foreign > max(2, _FOREIGN_SHARE * votes.total())
        else language
    )


def _votes(texts: Iterable[str]) -> Counter[str]:
    guesses = (_detector().classify(text) for text in texts if len(text.encode()) >= _FEWEST_BYTES)
    # The longer codes are of dialects and creoles, for which it takes much plain English.
    return Counter(code for code, sure in guesses if sure >= _LEAST_CONFIDENCE and len(code) == 2)


@cache
def _detector() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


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
