"""Masks in place of personal data, with every span still on its words."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from ..identity import content_id
from ..records import Span, Turn, value_of
from .numbers import personal_numbers, references

_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%'-]{1,64}[@＠][\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_PERSONAL_ID = re.compile(r"@|\+\d{7}|(?:^|:)\d{10,13}$")
# Outside the Latin, Greek and Cyrillic scripts a value may begin and end at any character.
_WORD = re.compile(r"[0-9A-Za-zÀ-ɏͰ-ӿ]+|\S")
_NO_VALUES = ("", "dontcare", "none")


class _Mask(NamedTuple):
    start: int
    end: int
    text: str


def redact_dialogue(turns: Sequence[Turn], personal_slots: Collection[str] = ()) -> list[Turn]:
    """Mask e-mail addresses, phone and card numbers, and the values of the given slots.

    A value that is marked in one turn is masked in all of them, since agents repeat it.
    """
    finder = _Finder(_personal_values(turns, personal_slots), references([t.text for t in turns]))
    return [_redact(turn, finder, personal_slots) for turn in turns]


def redact_id(dialogue_id: str) -> str:
    """Chat channels use an address or a phone number as the id. Such an id becomes a digest."""
    return f"id-{content_id([dialogue_id])}" if _PERSONAL_ID.search(dialogue_id) else dialogue_id


def redact_synonyms(
    synonyms: Mapping[str, Mapping[str, str]], personal_slots: Collection[str]
) -> dict[str, dict[str, str]]:
    return {
        slot: {
            wording: canonical
            for wording, canonical in pairs.items()
            if not any(_patterns(wording)) and not any(_patterns(canonical))
        }
        for slot, pairs in synonyms.items()
        if slot not in personal_slots
    }


def _mask_of(slot: str) -> str:
    # Not square brackets, which Rasa cannot hold inside an entity.
    return "<" + re.sub(r"\W+", "_", slot).upper() + ">"


def _personal_values(turns: Iterable[Turn], slots: Collection[str]) -> dict[str, str]:
    values = []
    for turn in turns if slots else ():
        for span in turn.spans or ():
            values += [(span.slot, turn.text[span.start : span.end]), (span.slot, span.value or "")]
        values += (turn.state or {}).items()
    return {
        value: _mask_of(slot)
        for slot, value in values
        if slot in slots and value_of(value) not in _NO_VALUES and value != _mask_of(slot)
    }


class _Finder:
    """Finds what is personal in any text of one dialogue."""

    def __init__(self, values: Mapping[str, str], spared: Collection[str]) -> None:
        self._spared = spared
        self._wholes: dict[tuple[str, ...], str] = {}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        self._parts: dict[str, str] = {}
        for value, mask in values.items():
            words = tuple(word.casefold() for word in _WORD.findall(value))
            self._wholes[words] = mask
            self._lengths[words[0]].add(len(words))
            # "Ada Lopez" comes back as "Thanks, Ada". A capital tells that from a plain word.
            self._parts |= {word: mask for word in words if len(word) > 2}

    def _mentions(self, text: str) -> Iterator[_Mask]:
        matches = list(_WORD.finditer(text)) if self._wholes else []
        words = [match[0].casefold() for match in matches]
        for index, (match, word) in enumerate(zip(matches, words, strict=True)):
            for length in self._lengths.get(word, ()):
                run = tuple(words[index : index + length])
                if mask := self._wholes.get(run):
                    yield _Mask(match.start(), matches[index + len(run) - 1].end(), mask)
            if word in self._parts and not match[0][0].islower():
                yield _Mask(*match.span(), self._parts[word])

    def masks(self, text: str, marked: Iterable[_Mask] = ()) -> list[_Mask]:
        """In order, with overlapping finds merged."""
        found = [*marked, *_patterns(text, self._spared), *self._mentions(text)]
        merged: list[_Mask] = []
        for mask in sorted(found, key=lambda mask: (mask.start, -mask.end)):
            if merged and mask.start < merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(mask.end, merged[-1].end))
            else:
                merged.append(mask)
        return merged

    def scrub(self, text: str) -> str:
        return _apply(text, self.masks(text))


def _patterns(text: str, spared: Collection[str] = ()) -> Iterator[_Mask]:
    if "@" in text or "＠" in text:
        for match in _EMAIL.finditer(text):
            if not match[0].rpartition(".")[2].isdigit():  # not a price, as in "2@3.50"
                yield _Mask(*match.span(), "<EMAIL>")
    for start, end, kind in personal_numbers(text, spared):
        yield _Mask(start, end, _mask_of(kind))


def _apply(text: str, masks: Iterable[_Mask]) -> str:
    parts, end = [], 0
    for mask in masks:
        parts += [text[end : mask.start], mask.text]
        end = mask.end
    return "".join(parts) + text[end:]


def _redact(turn: Turn, finder: _Finder, slots: Collection[str]) -> Turn:
    marked = [
        _Mask(span.start, span.end, _mask_of(span.slot))
        for span in turn.spans or ()
        if span.slot in slots
    ]
    masks = finder.masks(turn.text, marked)
    return replace(
        turn,
        dialogue_id=redact_id(turn.dialogue_id),
        text=_apply(turn.text, masks),
        spans=turn.spans and _moved(turn.spans, masks, finder),
        acts=turn.acts and tuple(map(finder.scrub, turn.acts)),
        state=turn.state and {slot: finder.scrub(value) for slot, value in turn.state.items()},
    )


def _moved(spans: Iterable[Span], masks: Sequence[_Mask], finder: _Finder) -> tuple[Span, ...]:
    """A span that touches a mask covers all of it. Spans that were apart stay apart."""
    starts, ends = [mask.start for mask in masks], [mask.end for mask in masks]
    shifts = [0, *accumulate(len(mask.text) - (mask.end - mask.start) for mask in masks)]
    moved = []
    reach = moved_reach = 0
    for span in sorted(spans, key=lambda span: (span.start, span.end)):
        first, after = bisect_right(ends, span.start), bisect_left(starts, span.end)
        start, end, value = span.start, span.end, span.value and finder.scrub(span.value)
        if first < after:
            start, end, value = min(start, starts[first]), max(end, ends[after - 1]), None
        start, end = start + shifts[first], end + shifts[after]
        if span.start >= reach:
            start = max(start, moved_reach)
        if start < end:
            moved.append(span._replace(start=start, end=end, value=value))
        reach, moved_reach = max(reach, span.end), max(moved_reach, end)
    return tuple(moved)
