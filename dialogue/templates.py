"""Turns as templates: values are replaced by placeholders, and filled in from the state.

A token is a word in lower case, `[key]` for a slot's value or `<kind>` for something that only a
back end knows. It starts with a space where the text had one.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..corpus.records import value_of
from ..corpus.schema import Key
from ..corpus.text.values import ValueMatcher
from .glossary import Glossary, question_in
from .records import DONTCARE, Text

Template = tuple[str, ...]
_Stretch = tuple[int, int, str]

_CAPITALISED = r"[A-ZÀ-Þ][a-zß-ÿ][\w'’&-]{0,30}"
_SHAPES = re.compile(
    r"(?P<link>\b(?:https?://|www\.)\S{1,500}[^\s.,;:!?)])"
    r"|(?P<email>\b[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64}){1,4})"
    r"|(?P<price>[$£€¥] ?\d[\d,.]{0,15}(?<=\d))"
    r"|(?P<time>\b\d{1,2}(?:[:.]\d\d)? ?[ap]\.?m\b|\b\d{1,2}:\d\d\b)"
    rf"|(?P<address>\b\d{{1,5}}[A-Za-z]?(?: ?- ?\d{{1,5}})?,?(?: {_CAPITALISED}){{2,8}})"
    r"|(?P<number>\+?\b\d(?:[\d,./-]| (?=\d)){0,30}(?<=\d)\b)"
    r"|(?P<code>\b(?=[^\W\d]{0,30}\d)\w{1,40}(?:-\w{1,20}){0,4}|\b[A-Z]{1,5}-\d{1,20})"
    rf"|(?P<name>(?<=[\w,] ){_CAPITALISED}(?: {_CAPITALISED}){{0,6}}"
    rf"|\b(?!(?:The|Hi|Hello|Hey|Dear|Thanks)\b){_CAPITALISED}(?: {_CAPITALISED}){{1,6}})"
)
_TRUTH_VALUES = ("yes", "no", "true", "false")
_SENTENCE_START = re.compile(r"(^|[.!?] )([^\W\d])")
_LONE_I = re.compile(r"\bi\b")


@dataclass(frozen=True)
class Delexicaliser:
    glossary: Glossary
    names: list[str]
    """Names from the system's own records, such as venues. They are matched in any case."""

    @cached_property
    def _names(self) -> ValueMatcher:
        return ValueMatcher(self.names)

    def template(self, text: Text) -> Template:
        return self.by_spans(text) if text.turn.speaker == "user" else self._of_system(text)

    def by_spans(self, text: Text) -> Template:
        mentions = self.glossary.tagged(text)
        return _template(text, [(m.first, m.end, f"[{m.slot}]") for m in mentions])

    def _of_system(self, text: Text) -> Template:
        return _template(text, self._stretches(text))

    def wording(self, text: Text, state: Mapping[Key, str]) -> Template:
        """A system turn with `[key]` only for the state's values, and `<key>` for other values.

        What a question names of its own accord, as in "Which city?", stays as it is.
        """
        repeated = [
            (*text.covering(start, end), f"[{slot}]")
            for slot, value in sayable(state).items()
            for start, end, _ in ValueMatcher([value_of(value)]).find(text.turn.text)
        ]
        mentions = [*self.glossary.tagged(text), *self.glossary.unambiguous(text.words)]
        repeated += [
            (one.first, one.end, f"[{one.slot}]")
            for one in mentions
            if sayable(state).get(one.slot) == one.value
        ]
        question = question_in(text.words)
        others = [(one.first, one.end, f"<{one.slot}>") for one in self.glossary.tagged(text)] + [
            (first, end, f"<{token[1:-1]}>")
            for first, end, token in self._stretches(text)
            if not (slot_of(token) and first in question)
        ]
        return _template(text, sorted(repeated + others, key=lambda at: at[0] - at[1]))

    def _stretches(self, text: Text) -> list[_Stretch]:
        turn, glossary = text.turn, self.glossary
        values = [
            (mention.first, mention.end, f"[{mention.slot}]")
            for mention in glossary.unambiguous(text.words)
            if mention.value.casefold() not in _TRUTH_VALUES
            and (mention.slot not in glossary.system_only or mention.end - mention.first > 1)
        ]
        found = [(*match.span(), f"<{match.lastgroup}>") for match in _SHAPES.finditer(turn.text)]
        found += [(start, end, "<name>") for start, end, _ in self._names.find(turn.text)]
        shaped = [(*text.covering(start, end), token) for start, end, token in found]
        # "North" is a value, unless it is part of "12 North Street".
        return sorted(values + shaped, key=lambda at: at[0] - at[1])


def _template(text: Text, stretches: Iterable[_Stretch]) -> Template:
    """Of stretches that overlap, the first is kept."""
    taken: dict[int, tuple[int, str]] = {}
    covered: set[int] = set()
    for first, end, token in stretches:
        if first < end and covered.isdisjoint(range(first, end)):
            taken[first] = end, token
            covered.update(range(first, end))
    tokens, place, last = [], 0, ""
    while place < len(text.words):
        glued = place and text.starts[place] == text.ends[place - 1]
        place, token = taken.get(place) or (place + 1, text.words[place])
        if token != "<name>" or last not in ("<name>", "<address>"):
            tokens.append(token if glued else f" {token}")
            last = token
    return tuple(tokens)


def capitalised_in(text: str) -> list[str]:
    return [match["name"] for match in _SHAPES.finditer(text) if match["name"]]


def slot_of(token: str) -> Key | None:
    token = token.lstrip(" ")
    return token[1:-1] if len(token) > 2 and token[0] == "[" else None


def is_placeholder(token: str) -> bool:
    token = token.lstrip(" ")
    return len(token) > 2 and token[0] in "[<"


def sayable(state: Mapping[Key, str]) -> dict[Key, str]:
    """The values that can stand in a sentence."""
    return {
        slot: value
        for slot, value in state.items()
        if value != DONTCARE and value.casefold() not in _TRUTH_VALUES
    }


def render(template: Template, names: Mapping[Key, str], state: Mapping[Key, str]) -> str:
    """Text with the state's values copied in. All else that is not known stays in brackets."""
    fillers, parts, known = [], [], sayable(state)
    for token in template:
        if is_placeholder(token):
            slot, inside = slot_of(token), token.lstrip(" ")[1:-1]
            fillers.append(known.get(slot or "") or f"[{names.get(inside, inside)}]")
            token = " \0" if token[0] == " " else "\0"
        parts.append(token)
    text = _LONE_I.sub("I", "".join(parts).strip(" "))
    text = _SENTENCE_START.sub(lambda match: match[1] + match[2].upper(), text)
    return "".join(a + b for a, b in zip(text.split("\0"), [*fillers, ""], strict=True))
