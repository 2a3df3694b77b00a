"""Bare answers to a plain question for a name or a secret, whatever the answer looks like.

The detector weighs a word's looks too, and so can miss a name that it takes for jargon, or a pet
that is called Biscuit.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from ..records import Turn
from .finds import Find

_FOR_A_NAME = re.compile(
    r"\b(?:your|ur|full|first|last|family) name\b(?! of)|\bsurname\b", re.IGNORECASE
)
_FOR_A_SECRET = re.compile(
    r"\b(?:what|which|name of|answer)\b[^.?!]{0,60}\b(?:maiden name|nickname|memorable|"
    r"(?:first|childhood) (?:pet|dog|cat|car|school|teacher|friend)|(?:security|secret) question)",
    re.IGNORECASE,
)
_OF_A_SECRET = re.compile(r"\b(?:pin|pass(?:word|code)|cv[vc]|security code)\b", re.IGNORECASE)
_OF_A_CARD = re.compile(r"\b(?:card|last|ending|ends)\b", re.IGNORECASE)
_LONGEST_PIN = 8
_BARE = re.compile(r"\s*([^\W\d_]{2,30}(?:[ '’-][^\W\d_]{1,30}){0,3})[.!]?\s*")
_CODE = re.compile(r"\s*((?=\w*\d)(?=(?:\d*[A-Z]){3})[0-9A-Z]{8,20})\.?\s*")
_FOR_A_CODE = re.compile(
    r"number|code|\bid\b|order|ref|promo|model|serial|track|book|#", re.IGNORECASE
)
_STOCK_REPLY = re.compile(
    r"(?:y|ye[aps]h?|yup|no+|nope|nah|ok\w{0,2}|k+|sure|thanks?|sorry|please|hi+|hello|hey|h?m+|u[hm]+"
    r"|i|one|just|hold|hang|wait|let|not|why|what|which|of|never|none|forgot\w*|alright)\b",
    re.IGNORECASE,
)


def questions(turns: Sequence[Turn]) -> Iterator[str]:
    """What each turn may answer: the other speaker's last turns, or else the turn before."""
    heard = ""
    for _, run in groupby(turns, lambda turn: turn.speaker):
        texts = [turn.text[-400:] for turn in run]
        yield from (heard or before for before in ["", *texts[:-1]])
        heard = " ".join(texts[-2:])


def as_asked(find: Find, earlier: Sequence[Turn]) -> Find:
    """A PIN looks like the last digits of a card: only the turns before tell them apart."""
    if find.kind != "card" or find.end - find.start > _LONGEST_PIN:
        return find
    said = " ".join(turn.text[-400:] for turn in earlier)
    is_secret = _OF_A_SECRET.search(said) and not _OF_A_CARD.search(said)
    return find._replace(kind="secret") if is_secret else find


def bare_answer(text: str, question: str, is_ordinary: Callable[[str], bool]) -> Find | None:
    # Nobody can say what a code is that was not asked for, and in doubt it goes.
    if (code := _CODE.fullmatch(text)) and not _FOR_A_CODE.search(question):
        return Find(*code.span(1), "account")
    if not (answer := _BARE.fullmatch(text)) or _STOCK_REPLY.match(answer[1]):
        return None
    if _FOR_A_SECRET.search(question):
        return Find(*answer.span(1), "secret")
    if _FOR_A_NAME.search(question) and not any(map(is_ordinary, answer[1].lower().split())):
        return Find(*answer.span(1), "name")
    return None
