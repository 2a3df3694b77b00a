"""Phone and card numbers in text, told from dates, amounts and the numbers of orders."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Literal

_GAP = r"[ \t\u00a0\u202f.\u2010-\u2015/()-]"
_DAY_AND_MONTH = r"[0-3]?\d[-/.][0-3]?\d"
_DATE_OR_TIME = (
    rf"(?:(?:19|20)\d\d[-/.]{_DAY_AND_MONTH}|{_DAY_AND_MONTH}[-/.](?:19|20)\d\d|[0-2]?\d:[0-5]\d)"
    r"(?![-/.]?\d\d\d|[/.]?\d|-\d\d(?!:))"
)
# Matched so that their digits are not taken for a number to call.
_HARMLESS = (
    _DATE_OR_TIME,
    rf"{_DAY_AND_MONTH}[-/.]\d\d(?![-/.]?\d)",  # a date with a short year
    r"[0-2]?\d\.[0-5]\d ?[-–] ?[0-2]?\d\.[0-5]\d(?![-.]?\d)",  # opening hours
    r"[$€£¥₹] ?\d{1,9}(?:[,.]\d{3}){0,4}(?:[,.]\d\d)?(?!\d)",  # an amount
)
_NUMBERS = re.compile(
    rf"(?=[\d(+＋$€£¥₹])(?:{'|'.join(_HARMLESS)}"
    rf"|(?P<digits>\(?[+＋]?\d+(?:(?! {_DATE_OR_TIME}){_GAP}{{1,3}}\d+)*))"
)
_PHONE_DIGITS, _CARD_DIGITS, _MOST_CARD_DIGITS = 7, 13, 19

# Digits, dashes and capitals in one piece, with enough digits to be taken for a phone number.
_CODE = re.compile(
    r"(?<![0-9A-Za-z+＋-])(?<!\d[ ./)])(?=(?:[A-Z-]{0,9}\d){7})[0-9A-Z-]{7,40}+(?![ ./]?\d\d)"
)
_THING = (
    r"(?:\b(?:order|ord|invoice|inv|tracking|shipment|parcel|package|booking|reservation|"
    r"confirmation|ticket|case|claim|reference|ref|transaction|receipt|serial|item|sku|rma|"
    r"bestell\w{0,9}|rechnung\w{0,9}|pedido|factura|commande|facture|zamówieni\w)|订单|注文)"
)
_NUMBER_WORD = r"(?:(?:number|num|no|nr|id|code|ref|reference)\b|[#号番])"
_INTRODUCTION = re.compile(
    rf"{_THING}(?:[ .:#_：-]|{_NUMBER_WORD}|\b(?:is|was|ist|es|est)\b|是){{0,9}}$", re.IGNORECASE
)
_TOPIC = re.compile(rf"{_THING}s?\b", re.IGNORECASE)
_QUESTION = re.compile(rf"{_THING} ?{_NUMBER_WORD}", re.IGNORECASE)
_PERSONAL = re.compile(
    r"phone|\b(?:mobile|cell|tel|call|text|sms|fax|whatsapp|reach|contact|card|visa|amex|account|"
    r"iban|passport|licen[cs]e|social|ssn|identity|national)|telef|telé|手机|电话|電話",
    re.IGNORECASE,
)
_DIALLED = re.compile(r"(\d-)?(\d{3}-)?\d{3}-\d{4}|00[1-9][\d-]{8,}")


def references(texts: Sequence[str]) -> set[str]:
    """The numbers of orders, invoices and the like, in the texts of one dialogue.

    Seven digits alone could be dialled, so a number must be called an order's, or answer a
    question for one, or fit no phone and no card in a dialogue that is about an order. In doubt
    it is none.
    """
    found: set[str] = set()
    if not any(map(_CODE.search, texts)):
        return found
    of_orders = any(map(_TOPIC.search, texts)) and not any(map(_PERSONAL.search, texts))
    for before, text in pairwise(["", *texts]):
        codes = list(_CODE.finditer(text))
        answers = len(codes) == 1 and _answers(text, before)
        for code in codes:
            digits, prefix = _digits(code[0]), code[0].rstrip("0123456789-")
            if _is_card(digits) or _DIALLED.fullmatch(code[0]):
                continue
            lead = text[max(0, code.start() - 40) : code.start()]
            called = _INTRODUCTION.search(lead) or _INTRODUCTION.fullmatch(prefix)
            if called or answers or (of_orders and not prefix and _fits_neither(digits)):
                found.add(code[0])
    return found


def _answers(text: str, before: str) -> bool:
    asked = _QUESTION.search(before) and not _CODE.search(before)
    return bool(asked) and not _PERSONAL.search(f"{before} {text}")


def personal_numbers(
    text: str, spared: Collection[str] = ()
) -> Iterator[tuple[int, int, Literal["phone", "card"]]]:
    """The start, end and kind of each number that is not among the `spared` references."""
    if spared:
        text = _CODE.sub(lambda code: "_" * len(code[0]) if code[0] in spared else code[0], text)
    for match in _NUMBERS.finditer(text):
        number = match["digits"] or ""
        if (digits := len(_digits(number))) >= _PHONE_DIGITS:
            card = digits >= _CARD_DIGITS and not number.lstrip("(").startswith(("+", "＋", "00"))
            unclosed = number[0] == "(" and ")" not in number
            yield match.start() + unclosed, match.end(), "card" if card else "phone"


def _digits(number: str) -> str:
    return "".join(filter(str.isdecimal, number))


def _is_card(digits: str) -> bool:
    """By the issuer's first digit and Luhn's check digit (ISO/IEC 7812)."""
    if not (_CARD_DIGITS <= len(digits) <= _MOST_CARD_DIGITS and digits[0] in "23456"):
        return False
    values = [int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits))]
    return sum(value // 10 + value % 10 for value in values) % 10 == 0


def _fits_neither(digits: str) -> bool:
    """Too long to dial, and no card with a slip of the finger or its expiry date either."""
    mistyped = len(digits) in (15, 16) and digits[0] in "23456"
    return len(digits) > _CARD_DIGITS and not mistyped and not _is_card(digits[:16])
