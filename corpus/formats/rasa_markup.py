"""Rasa's names, its tokens, and its notation for entities, which cannot escape itself."""

import json
import re
from collections.abc import Iterable
from typing import Any
from unicodedata import category

from ..records import Span

EDGE_SPACE = "\n\r "
"""What Rasa strips from both ends of an example."""
_AFTER_MENTION = re.compile(
    r"\((?P<slot>[^:)]++)(?::(?P<value>[^)]++))?\)|(?P<one>\{[^}]++\})|\[(?P<many>[^\]\n]*+)\]"
)
# What its WhitespaceTokenizer takes for a gap: punctuation at a word's end, at its start unless a
# digit follows, and between letters unless an address could hold it.
_GAP = re.compile(
    r"[^\w#@&]{1,50}(?!\S)|(?:\s|^)[^\w#@&]{1,50}(?=[^\s0-9])"
    r"|(?<=[^\s0-9])[^\w!#$&()*+,./:;=?@\[\]~-]{1,50}(?=[^\s0-9])"
)


def intent_name(intent: str) -> str:
    return intent.replace("/", "_")  # a slash would make a retrieval intent


def off_tokens(text: str, spans: Iterable[Span]) -> list[Span]:
    """Those that do not begin and end where Rasa's default tokenizer cuts the text."""
    if not text.isascii():  # To Rasa a combining mark is part of a word.
        text = "".join("a" if category(one)[0] == "M" else one for one in text)
    cut = _GAP.sub(lambda gap: " " * len(gap[0]), text)
    tokens = [word.span() for word in re.finditer(r"\S+", cut)] or [(0, len(text))]
    starts, ends = map(set, zip(*tokens, strict=True))
    return [span for span in spans if span.start not in starts or span.end not in ends]


def parse_example(example: str) -> tuple[str, list[dict[str, Any]]]:
    """The text and entities that Rasa sees. Raises `ValueError` where Rasa refuses the file."""
    parts, entities = [], []
    length = copied = position = 0
    last = {pair[0]: example.rfind(pair[1]) for pair in ("()", "{}", "[]")}
    while (opening := example.find("[", position)) >= 0:
        closing = example.find("]", opening)
        if closing < 0:
            break
        position = closing + 1
        # Knowing that a bracket never closes saves searching to the end again and again.
        closes = last.get(example[position : position + 1], -1) > position
        if closes and closing > opening + 1 and (match := _AFTER_MENTION.match(example, position)):
            parts += [example[copied:opening], example[opening + 1 : closing]]
            start = length + len(parts[-2])
            length = start + len(parts[-1])
            entities += [item | {"start": start, "end": length} for item in _attributes(match)]
            copied = position = match.end()
    return "".join(parts) + example[copied:], entities


def mark_up(text: str, spans: Iterable[Span]) -> str:
    """Write spans that do not overlap. Only parsing the result tells whether it holds them."""
    parts, end = [], 0
    for span in spans:
        if span.value is None and re.fullmatch(r"[\w.-]+", span.slot):
            label = f"({span.slot})"
        else:
            attributes = {"entity": span.slot} | ({"value": span.value} if span.value else {})
            label = json.dumps(attributes, ensure_ascii=False)[:-1].replace("}", "\\u007d") + "}"
        parts += [text[end : span.start], f"[{text[span.start : span.end]}]{label}"]
        end = span.end
    return "".join(parts) + text[end:]


def _attributes(match: re.Match[str]) -> list[dict[str, Any]]:
    if match["slot"]:
        return [{"entity": match["slot"], "value": match["value"]}]
    try:
        items = map(json.loads, re.findall(r"\{[^}]++\}", match["one"] or match["many"]))
        return [{"value": None} | item | {"entity": item["entity"]} for item in items]
    except (KeyError, ValueError, RecursionError):
        raise ValueError(f"{match[0][:60]!r} is not a valid entity annotation") from None
