"""Personal data that its form alone gives away, in any language."""

import re
from collections.abc import Callable, Iterator
from ipaddress import ip_address

from .finds import Find

_AT = r"(?:[@＠]|%(?:25)?40|&#0?64;| ?[\[({]at[\])}] ?)"
_DOT = r"(?:\.|%2[eE]| ?[\[({]dot[\])}] ?)"
_EMAIL = re.compile(
    rf"(?<![\w.+%-])[\w.+%'-]{{1,64}}{_AT}[\w-]{{1,63}}(?:{_DOT}[\w-]{{1,63}}){{1,8}}"
)
_HAS_AT = re.compile(_AT)
_HANDLE = re.compile(r"(?<![0-9A-Za-z_])[@＠](\w{2,40}(?:\.\w{1,30}){0,3})")
_OF_A_FIRM = re.compile(r"(?:help|helps|support|cares?|services?|assist|team)$", re.IGNORECASE)
_NO_HANDLE = re.compile(r"\d{1,4}(?:\.\d+)?(?:[ap]m?|h|hrs|k)?", re.IGNORECASE)
_PROFILE = re.compile(
    r"\b(?:facebook|instagram|twitter|x|tiktok|linkedin|github|t|paypal|venmo)\.(?:com|me)/"
    r"(?:in/|u/)?([\w.-]{2,60})",
    re.IGNORECASE,
)
_IBAN = re.compile(r"\b[A-Za-z]{2}\d\d(?: ?[0-9A-Za-z]{4}){2,7}(?: ?[0-9A-Za-z]{1,3})?\b")
_IP = re.compile(
    r"(?<![\w.:])(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{4}(?::[0-9a-f]{0,4}){2,7})(?![\w:]|\.\d)"
)
_SHORTEST_IBAN = 15


def certain_finds(text: str, is_ordinary: Callable[[str], bool]) -> Iterator[Find]:
    """E-mail addresses, handles, IBANs and IP addresses."""
    if _HAS_AT.search(text):
        for match in _EMAIL.finditer(text):
            if not match[0].rpartition(".")[2].isdigit():  # not a price, as in "2@3.50"
                yield Find(*match.span(), "email")
        for match in _HANDLE.finditer(text):
            name = match[1]
            if not (_NO_HANDLE.fullmatch(name) or _OF_A_FIRM.search(name) or is_ordinary(name)):
                yield Find(*match.span(), "username")
    if "/" in text:
        for match in _PROFILE.finditer(text):
            if not is_ordinary(match[1]):
                yield Find(*match.span(1), "username")
    for match in _IBAN.finditer(text):
        if length := _iban_length(match[0]):
            yield Find(match.start(), match.start() + length, "account")
    for match in _IP.finditer(text):
        if _is_public(match[0]):
            yield Find(*match.span(), "ip_address")


def _iban_length(text: str) -> int:
    """By the check digits (ISO 13616). Short words that follow look like further groups."""
    while len(compact := text.replace(" ", "")) >= _SHORTEST_IBAN:
        if int("".join(str(int(one, 36)) for one in compact[4:] + compact[:4])) % 97 == 1:
            return len(text)
        text = text.rpartition(" ")[0]
    return 0


def _is_public(text: str) -> bool:
    try:
        return ip_address(text).is_global
    except ValueError:
        return False
