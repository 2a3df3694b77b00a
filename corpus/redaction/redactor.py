"""Redaction: what the detector, the patterns and the personal slots find, masked in every turn."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, NamedTuple

from ..identity import content_id
from ..meta import Meta
from ..records import Span, Turn, value_of
from .answers import as_asked, bare_answer, questions
from .fields import CATEGORY, REFERENCE, TEXT, kind_of, map_values
from .finds import Detector, Find
from .masks import PLACEHOLDER, Mask, masked, moved, placeholder
from .mentions import KnownValues
from .numbers import ends_in_a_time, personal_numbers, references
from .patterns import certain_finds

Guess = Callable[[Sequence[Turn]], Sequence[Sequence[Span]]]
"""For each turn, mentions of slots that it does not carry itself."""
Field = tuple[str, str | int | float]
"""The name of a field of the meta, and one of its values."""

_BLOCK_TURNS, _BLOCK_CHARACTERS = 4_000, 400_000
_PERSONAL_ID = re.compile(
    r"[@＠]|%40|\+[\d ().-]{7}|(?:^|:)\d{10,13}$|^\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}$"
    # Ids that a machine made have digits and no spaces, so others may be names.
    r"|^(?![a-f-]{16}|id-[a-f]{16})(?=\D*$).*?[^\W_]{3}|^[^\x00-\x7f]{2}$|[^\W\d_]{2},? [^\W\d_]{2}"
)
_PART_OF_ID = re.compile(r"(.*?)((?:~[0-9a-f]{8})*)", re.DOTALL)
_OF_NAMES = re.compile(r"name|person|people", re.IGNORECASE)
_NOBODY = frozenset(
    "dontcare none i me my mine myself you your yours he him his she her hers it its we us our "  # noqa: SIM905
    "they them their this that someone somebody anyone everyone the a an".split()
)
_NUMBERED = ("account", "id_number", "phone", "card", "postcode")
_TELLING_ID = 5
_DIGIT = re.compile(r"\d")
# Of finds that overlap, the lowest rank names the mask.
_MARKED, _CERTAIN, _DETECTED, _INFERRED, _LONG_NUMBER = range(5)


class Plan(NamedTuple):
    """How one dialogue is masked."""

    masks: list[list[Mask]]
    """By turn, in order and apart."""
    scrub: Callable[[str], str]
    """Masks a label's value as the texts are masked."""
    scrub_meta: Callable[[Meta], Meta]

    def apply(self, turn: Turn, masks: Sequence[Mask]) -> Turn:
        scrub = self.scrub
        return replace(
            turn,
            dialogue_id=redact_id(turn.dialogue_id),
            text=masked(turn.text, masks),
            spans=turn.spans and moved(turn.spans, masks, scrub),
            acts=turn.acts and tuple(map(scrub, turn.acts)),
            state=turn.state and {slot: scrub(value) for slot, value in turn.state.items()},
            meta=turn.meta and self.scrub_meta(turn.meta),
        )


class Redactor:
    """Masks dialogues a block at a time, and counts the masks by kind."""

    def __init__(
        self, detector: Detector, personal_slots: Collection[str] = (), guess: Guess | None = None
    ) -> None:
        self._detector, self._slots, self._guess = detector, frozenset(personal_slots), guess
        self.counts: Counter[str] = Counter()

    def redact(self, dialogues: Iterable[Sequence[Turn]]) -> Iterator[list[Turn]]:
        for block in blocks(dialogues):
            for turns, plan in zip(block, self.plans(block), strict=True):
                self.count(chain.from_iterable(plan.masks))
                yield list(map(plan.apply, turns, plan.masks))

    def redact_turns(self, turns: Iterable[Turn]) -> Iterator[Turn]:
        dialogues = (list(own) for _, own in groupby(turns, lambda turn: turn.dialogue_id))
        return chain.from_iterable(self.redact(dialogues))

    def redact_synonyms(
        self, synonyms: Mapping[str, Mapping[str, str]]
    ) -> dict[str, dict[str, str]]:
        """Without the pairs of which either wording is personal."""
        shared = {slot: pairs for slot, pairs in synonyms.items() if slot not in self._slots}
        words = sorted({word for pairs in shared.values() for word in chain(*pairs.items())})
        plans = self.plans([[Turn("", 0, "user", word)] for word in words])
        safe = {word for word, plan in zip(words, plans, strict=True) if not plan.masks[0]}
        return {
            slot: {one: other for one, other in pairs.items() if {one, other} <= safe}
            for slot, pairs in shared.items()
        }

    def count(self, masks: Iterable[Mask]) -> None:
        self.counts.update(re.sub(r"_\d+$", "", mask.text[1:-1]).lower() for mask in masks)

    def plans(self, dialogues: Sequence[Sequence[Turn]]) -> list[Plan]:
        """For one of `blocks`."""
        finds = self._detector.find(dialogues)
        turns = list(chain.from_iterable(dialogues))
        guessed = self._guess(turns) if self._guess and self._slots else [()] * len(turns)
        marked = [
            [span for span in chain(turn.spans or (), more) if span.slot in self._slots]
            for turn, more in zip(turns, guessed, strict=True)
        ]
        of_names = self._slots_of_names(marked, chain.from_iterable(finds))
        spans, plans = iter(marked), []
        fields = list(map(_fields_of, dialogues))
        in_fields = self._find_in(chain.from_iterable(fields))
        for own, found, given in zip(dialogues, finds, fields, strict=True):
            dialogue = _Dialogue(own, found, self._detector.is_ordinary, of_names, in_fields)
            plans.append(dialogue.plan([next(spans) for _ in own], self._slots, given))
            self.count(mask for field in given for mask in dialogue.field_masks(*field))
        return plans

    def _find_in(self, fields: Iterable[Field]) -> dict[str, Sequence[Find]]:
        """By the value of each field whose name leaves it open, such as a subject line."""
        texts = {v: None for name, v in fields if type(v) is str and kind_of(name) == TEXT}
        found = (
            self._detector.find([[Turn("", 0, "user", text)] for text in texts]) if texts else []
        )
        return {text: own for text, (own,) in zip(texts, found, strict=True)}

    def _slots_of_names(
        self, marked: Iterable[list[Span]], finds: Iterable[list[Find]]
    ) -> set[str]:
        """By what a slot is called, or because most of its mentions are names to the detector."""
        votes: Counter[str] = Counter()
        for spans, found in zip(marked, finds, strict=True):
            for span in spans:
                votes[span.slot] += 1 if _is_found(span, found, "name") else -1
        return {slot for slot in self._slots if votes[slot] > 0 or _OF_NAMES.search(slot)}


def blocks(dialogues: Iterable[Sequence[Turn]]) -> Iterator[list[Sequence[Turn]]]:
    """Enough for the detector to be quick, and few enough for memory to stay flat."""
    block: list[Sequence[Turn]] = []
    turns = characters = 0
    for dialogue in dialogues:
        block.append(dialogue)
        turns += len(dialogue)
        characters += sum(len(turn.text) for turn in dialogue)
        if turns >= _BLOCK_TURNS or characters >= _BLOCK_CHARACTERS:
            yield block
            block, turns, characters = [], 0, 0
    if block:
        yield block


def redact_id(dialogue_id: str) -> str:
    """An id that may be a name, an address or a phone number, as in chats, becomes a digest.

    What an import added to tell two dialogues with one id apart stays.
    """
    own, added = _PART_OF_ID.fullmatch(dialogue_id).groups()  # type: ignore[union-attr]
    return f"id-{content_id([own])}{added}" if _PERSONAL_ID.search(own) else dialogue_id


def _fields_of(turns: Sequence[Turn]) -> list[Field]:
    found: dict[Field, None] = {}
    for meta, _ in groupby(turn.meta for turn in turns if turn.meta):
        map_values(meta, lambda name, value: found.setdefault((name, value)))
    return list(found)


class _Dialogue:
    def __init__(
        self,
        turns: Sequence[Turn],
        finds: Sequence[Sequence[Find]],
        is_ordinary: Callable[[str], bool],
        of_names: Collection[str],
        in_fields: Mapping[str, Sequence[Find]],
    ) -> None:
        self._in_fields = in_fields
        self._field_masks: dict[Field, list[Mask]] = {}
        texts = [turn.text for turn in turns]
        self._turns, self._finds, self._is_ordinary = turns, finds, is_ordinary
        self._of_names = {"name", *of_names}
        self._spared = references(turns, finds)
        self._mentions = KnownValues(is_ordinary, PLACEHOLDER.findall("\n".join(texts)))

    def plan(
        self, marked: Sequence[Sequence[Span]], slots: Collection[str], fields: Sequence[Field]
    ) -> Plan:
        ranked, values = [], []
        asked = questions(self._turns)
        rows = zip(self._turns, self._finds, marked, asked, strict=True)
        for index, (turn, found, spans, question) in enumerate(rows):
            text, recent = turn.text, self._turns[max(index - 3, 0) : index + 1]
            spans = [span for span in spans if self._is_personal(span, text, found)]
            own = [(_MARKED, Find(span.start, span.end, span.slot)) for span in spans]
            own += [(_DETECTED, as_asked(f, recent)) for f in found if self._stands(f, text)]
            if answer := bare_answer(text, question, self._is_ordinary):
                own.append((_INFERRED, answer))
            ranked.append(_merged(text, [*own, *self._by_form(text)]))
            values += [(text[find.start : find.end], find.kind) for _, find in ranked[-1]]
            values += [(span.value, span.slot) for span in spans if span.value]
            # A state may hold a masked date or number in its canonical form.
            values += [
                (span.value, find.kind)
                for span in turn.spans or ()
                for _, find in (ranked[-1] if span.value else ())
                if span.value and span.overlaps(find.start, find.end) and find.kind != "name"
            ]
            stated = (turn.state or {}).items() if slots else ()
            values += [(value, slot) for slot, value in stated if slot in slots]
        values += [found for field in fields for found in self._told_by(*field)]
        self._learn([(value, kind) for value, kind in values if _is_somebody(value)], slots)
        masks = [
            self._masks(turn.text, own, found)
            for turn, own, found in zip(self._turns, ranked, self._finds, strict=True)
        ]
        return Plan(masks, self._scrub, lambda meta: map_values(meta, self._scrub_field))

    def _told_by(self, name: str, value: str | float) -> list[tuple[str, str]]:
        """What a field says of a person, to be masked in the texts too. An agent called
        "Support" and a customer with the number 12 would take everyday words with them."""
        text, kind = str(value), kind_of(name)
        if kind in (CATEGORY, REFERENCE, TEXT):
            return [(text[find.start : find.end], find.kind) for find in self._detected(text)]
        is_plain = all(map(self._is_ordinary, text.lower().split()))
        is_short = len(text) < _TELLING_ID and not text.isalpha()
        if is_plain or is_short or (kind == "name" and (_DIGIT.search(text) or "@" in text)):
            return []
        return [(text, kind)]

    def _detected(self, text: str) -> list[Find]:
        """Out of any sentence, an everyday word such as "Gold" passes for a name too easily."""
        return [
            find
            for find in self._in_fields.get(text, ())
            if self._stands(find, text)
            and not self._is_ordinary(text[find.start : find.end].lower())
        ]

    def field_masks(self, name: str, value: str | float) -> list[Mask]:
        if (name, value) not in self._field_masks:
            self._field_masks[name, value] = self._masks_in_field(kind_of(name), value)
        return self._field_masks[name, value]

    def _masks_in_field(self, kind: str, value: str | float) -> list[Mask]:
        text = str(value)
        if not _is_somebody(text):
            return []
        if kind == REFERENCE:
            certain = [(_CERTAIN, find) for find in certain_finds(text, self._is_ordinary)]
            return self._masks(text, _merged(text, certain), ())
        if kind in (CATEGORY, TEXT):
            if type(value) is float:
                return []
            own = [(_DETECTED, find) for find in self._detected(text)] * (kind == TEXT)
            doubts = self._in_fields.get(text, ())
            return self._masks(text, _merged(text, own + self._by_form(text)), doubts)
        if kind == "name" and (_DIGIT.search(text) or "@" in text):
            kind = "email" if "@" in text[1:] else "phone" if text[0] == "+" else "account"
        return [Mask(0, len(text), self._mask_for(text, kind))]

    def _scrub_field(self, name: str, value: Any) -> Any:
        masks = self.field_masks(name, value)
        return masked(str(value), masks) if masks else value

    def _is_personal(self, span: Span, text: str, found: Sequence[Find]) -> bool:
        """A model that tags names also tags pronouns, and goods that end in an everyday word."""
        mention = text[span.start : span.end]
        if not _is_somebody(mention):
            return False
        if span.slot not in self._of_names or span.source not in ("model", "cluster"):
            return True
        return _is_found(span, found) or not self._is_ordinary(value_of(mention).split()[-1])

    def _stands(self, find: Find, text: str) -> bool:
        value = text[find.start : find.end]
        spared = find.kind == "reference" or value.lstrip("#") in self._spared
        # A number's form can mislead the detector, but none runs on into a time of day.
        spared |= find.kind in _NUMBERED and ends_in_a_time(value)
        spared |= find.kind == "name" and self._is_a_thing(find, text)
        return find.sure and not spared and _is_somebody(value)

    def _is_a_thing(self, find: Find, text: str) -> bool:
        """A person's name follows "the" only before a noun, as in "the Ada Brown account"."""
        article = text[max(find.start - 5, 0) : find.start].lower().split()[-1:] == ["the"]
        closes = text[find.end : find.end + 1] in ("", ".", "?", "!")
        return (
            article
            and closes
            and self._is_ordinary(text[find.start : find.end].split()[-1].lower())
        )

    def _by_form(self, text: str) -> list[tuple[int, Find]]:
        found = [(_CERTAIN, find) for find in certain_finds(text, self._is_ordinary)]
        if _DIGIT.search(text):
            found += [(_LONG_NUMBER, find) for find in personal_numbers(text, self._spared)]
        return found

    def _scrub(self, text: str) -> str:
        """A label's value is no sentence, so any word of it may be a name."""
        doubt = Find(0, len(text), "name", sure=False)
        return masked(text, self._masks(text, _merged(text, self._by_form(text)), [doubt]))

    def _learn(self, values: Sequence[tuple[str, str]], slots: Collection[str]) -> None:
        self._mentions.add_names(one for one in values if one[1] in self._of_names)
        for value, kind in values:
            if kind in self._of_names:
                continue
            # A house's number, or a little word that was taken for a secret, would go all over.
            short = len(value) < 3 or (len(value) == 3 and self._is_ordinary(value.lower()))
            if kind in slots or not short:
                self._mentions.add_value(value, kind, in_parts=kind == "address" or kind in slots)
            if kind == "username" and not short:
                self._mentions.add_value(value.lstrip("@＠"), kind)

    def _masks(self, text: str, own: list[tuple[int, Find]], found: Sequence[Find]) -> list[Mask]:
        repeated = [(_INFERRED, find) for find in self._mentions.in_text(text, found)]
        return [
            Mask(start, end, self._mask_for(text[start:end], kind))
            for _, (start, end, kind, _) in (_merged(text, own + repeated) if repeated else own)
        ]

    def _mask_for(self, value: str, kind: str) -> str:
        return self._mentions.mask_for(value) if kind in self._of_names else placeholder(kind)


def _is_somebody(value: str) -> bool:
    words = re.findall(r"[^\W_]+", PLACEHOLDER.sub("", value).casefold())
    return not _NOBODY.issuperset(words)


def _is_found(span: Span, finds: Iterable[Find], kind: str | None = None) -> bool:
    return any(f.sure and kind in (None, f.kind) and span.overlaps(f.start, f.end) for f in finds)


def _merged(text: str, ranked: Iterable[tuple[int, Find]]) -> list[tuple[int, Find]]:
    """In order and apart, and clear of the placeholders that the text has already."""
    merged: list[tuple[int, Find]] = []
    for rank, find in sorted(ranked, key=lambda one: (one[1].start, -one[1].end)):
        if merged and _joins(text, merged[-1][1], find):
            best, last = merged.pop()
            kind = find.kind if rank < best else last.kind
            rank, find = min(rank, best), Find(last.start, max(last.end, find.end), kind)
        merged.append((rank, find))
    if "<" not in text:
        return merged
    hidden = PLACEHOLDER.sub(lambda match: "\0" * len(match[0]), text)
    kept = []
    for rank, find in merged:
        if "\0" not in hidden[find.start : find.end]:
            kept.append((rank, find))
            continue
        for rest in re.compile(r"\w(?:[^\0]*\w)?").finditer(hidden, find.start, find.end):
            kept.append((rank, Find(*rest.span(), find.kind)))
    return kept


def _joins(text: str, first: Find, second: Find) -> bool:
    """They overlap, or are the parts of one name."""
    names = first.kind == second.kind == "name"
    return second.start < first.end or (names and text[first.end : second.start] in (" ", "-"))
