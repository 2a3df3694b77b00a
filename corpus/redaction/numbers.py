"""Phone and card numbers in text, told from dates, amounts and the numbers of orders."""

import re
from collections.abc import Collection, Iterator, Sequence

from ..records import Turn
from .answers import questions
from .finds import Find

_GAP = r"[ \t\u00a0\u202f.\u2010-\u2015/()-]"
_DAY_AND_MONTH = r"[0-3]?\d[-/.][0-3]?\d"
_BARE_TIME = r"(?:1[0-2]|[1-9])(?:[0-5]\d)?(?i:[ap]m?\b| [ap]\.?m\b(?! (?:i|me|us)\b))"
_DATE_OR_TIME = (
    rf"(?:(?:19|20)\d\d[-/.]{_DAY_AND_MONTH}|{_DAY_AND_MONTH}[-/.](?:19|20)\d\d|[0-2]?\d:[0-5]\d"
    rf"|{_BARE_TIME})"
    r"(?![-/.]?\d\d\d|[/.]?\d|-\d\d(?!:))"
)
# Matched so that their digits are not taken for a number to call.
_HARMLESS = (
    _DATE_OR_TIME,
    rf"{_DAY_AND_MONTH}[-/.]\d\d(?![-/.]?\d)",  # a date with a short year
    r"[0-2]?\d\.[0-5]\d ?[-–] ?[0-2]?\d\.[0-5]\d(?![-.]?\d)",  # opening hours
    r"[$€£¥₹] ?\d{1,9}(?:[,.]\d{3}){0,4}(?:[,.]\d\d)?(?!\d)",  # an amount
    r"[1-9]\d{0,8}(?:[,.]\d\d)? ?(?i:[€£]|(?:dollars|euros?|pounds|usd|eur|gbp|miles|points)\b)",
)
_NUMBERS = re.compile(
    rf"(?=[\d(+＋$€£¥₹])(?:{'|'.join(_HARMLESS)}"
    rf"|(?P<digits>\(?[+＋]?\d+(?:(?! {_DATE_OR_TIME}){_GAP}{{1,3}}\d+"
    r"|(?<=\d{3}) ?\r?\n ?\d{3,})*))"
)
# Commas part lists too, so they count only between a card's own groups.
_GROUPED_CARD = re.compile(
    r"(?<!\d)\d{4}(?:(?:[\s,;_|*]{1,4}\d{4}){2}[\s,;_|*]{1,4}\d{1,7}"
    r"|[\s,;_|*]{1,4}\d{6}[\s,;_|*]{1,4}\d{4,5})(?!\d)"
)
_LAST_TIME = re.compile(rf" {_BARE_TIME}$")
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
_NUMBER_WORD = r"(?:(?:number|num|no|nr|id|code|ref|reference)s?\b|[#号番])"
_INTRODUCTION = re.compile(
    rf"{_THING}(?:[ .:#_：-]|{_NUMBER_WORD}|\b(?:is|was|are|ist|es|est)\b|是){{0,9}}$",
    re.IGNORECASE,
)
_TOPIC = re.compile(rf"{_THING}s?\b", re.IGNORECASE)
_QUESTION = re.compile(rf"{_THING} ?{_NUMBER_WORD}", re.IGNORECASE)
_PERSONAL = re.compile(
    r"phone|\b(?:mobile|cell|tel|call|text|sms|fax|whatsapp|reach|contact|card|visa|amex|account|"
    r"iban|passport|licen[cs]e|social|ssn|identity|national|acct|member|policy|customer (?:n|id)|"
    r"pin\b|birth)|telef|telé|手机|电话|電話",
    re.IGNORECASE,
)
_DIALLED = re.compile(r"(\d-)?(\d{3}-)?\d{3}-\d{4}|00[1-9][\d-]{8,}")
_NATIONAL = re.compile(r"0[1-9]\d{8,9}")
_ANSWER_WORDS = 3


def references(turns: Sequence[Turn], finds: Sequence[Sequence[Find]]) -> set[str]:
    """The numbers of orders, invoices and the like, in the texts of one dialogue.

    Seven digits alone could be dialled, so a number must be called an order's. Or else
    nothing personal is spoken of, and it is a reference to the detector, or the bare answer to a
    question for one, or fits no phone and no card in a dialogue about an order. In doubt it is
    none.
    """
    found: set[str] = set()
    texts = [turn.text for turn in turns]
    if not any(map(_CODE.search, texts)):
        return found
    of_orders = any(map(_TOPIC.search, texts)) and not any(map(_PERSONAL.search, texts))
    for text, before, own in zip(texts, questions(turns), finds, strict=True):
        if not (codes := list(_CODE.finditer(text))):
            continue
        unmixed = not _PERSONAL.search(f"{before} {text}")
        asked = unmixed and _QUESTION.search(before) and not _CODE.search(before)
        answers = asked and len(codes) == 1 and len(text.split()) <= _ANSWER_WORDS + 1
        kinds = {at: find.kind for find in own if find.sure for at in range(find.start, find.end)}
        for code in codes:
            digits, prefix = _digits(code[0]), code[0].rstrip("0123456789-")
            if _is_card(digits) or _DIALLED.fullmatch(code[0]):
                continue
            lead = text[max(0, code.start() - 40) : code.start()]
            if _INTRODUCTION.search(lead) or _INTRODUCTION.fullmatch(prefix):
                found.add(code[0])
            elif not _NATIONAL.fullmatch(code[0]):
                kind = kinds.get(code.end() - 1)
                unfit = of_orders and not prefix and _fits_neither(digits)
                plain = unmixed and (len(digits) < _CARD_DIGITS or unfit)
                if unfit or (answers and kind != "phone") or (kind == "reference" and plain):
                    found.add(code[0])
    return found


def ends_in_a_time(text: str) -> bool:
    return bool(_LAST_TIME.search(text))


def personal_numbers(text: str, spared: Collection[str] = ()) -> Iterator[Find]:
    """Each number that is not among the `spared` references, as a phone's or a card's."""
    if spared:
        text = _CODE.sub(lambda code: "_" * len(code[0]) if code[0] in spared else code[0], text)
    for match in _GROUPED_CARD.finditer(text):
        digits = _digits(match[0])
        if _is_card(digits) or (digits[0] in "3456" and len(digits) in (15, 16)):
            yield Find(*match.span(), "card")
    for match in _NUMBERS.finditer(text):
        number = match["digits"] or ""
        if (count := len(_digits(number))) >= _PHONE_DIGITS:
            card = count >= _CARD_DIGITS and not number.lstrip("(").startswith(("+", "＋", "00"))
            unclosed = number[0] == "(" and ")" not in number
            yield Find(match.start() + unclosed, match.end(), "card" if card else "phone")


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
