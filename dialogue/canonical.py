"""Canonical values: which wordings of a slot stand for the same value.

`canonical_forms` proposes them to a reviewer, from counts alone. `learn_wordings` collects those
that reviewers and imported states confirm, and `CanonicalLookup` extends these to new wordings.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches

from ..corpus.records import value_of
from ..corpus.schema import Key
from ..corpus.text.words import split_words
from .records import DONTCARE, MIN_DIALOGUES, Text

Wordings = dict[str, dict[Key, str]]
"""For each wording, its words joined by spaces, its canonical form in each slot."""
_Place = tuple[str, Key]
MOST_VALUES = 60
_ENDINGS = ("ly", "s", "es", "ern", "er", "est", "ed")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_PROPOSED_TYPO, _SURE_TYPO = 0.82, 0.9
"""How similar two spellings must be to ask a reviewer, and to be merged without asking."""


def canonical_forms(counts: Counter[str]) -> dict[str, str]:
    """Maps inflections, spacings, misspellings and numbers in words to the value they stand for."""
    values = [value for value, _ in counts.most_common(MOST_VALUES)]
    squeezed = {value: "".join(filter(str.isalnum, value)) for value in values}
    forms: dict[str, str] = {}
    for place, value in enumerate(values):
        letters = squeezed[value]
        if value in _NUMBERS and any(other.isdigit() for other in values):
            forms[value] = str(_NUMBERS.index(value))
        elif letters.isalpha():
            stems = {letters.removesuffix(end) for end in _ENDINGS if len(letters) - len(end) > 2}
            inflected = (other for other in values if squeezed[other] in stems - {letters})
            respelt = (
                other
                for other in values[:place]
                if squeezed[other] == letters or _misspells(value, other, counts)
            )
            if other := next(inflected, None) or next(respelt, None):
                forms[value] = other
    for value, form in forms.items():
        passed = {value}
        while form in forms and form not in passed:
            passed.add(form)
            form = forms[form]
        forms[value] = form
    return {value: form for value, form in forms.items() if value != form}


def _misspells(value: str, other: str, counts: Counter[str]) -> bool:
    """Its letters are transposed, or it is a much rarer near miss."""
    if len(value) < 5 or value[0] != other[0] or value.count(" ") != other.count(" "):
        return False
    rare = counts[value] * 4 <= counts[other]
    return sorted(value) == sorted(other) or (
        rare and _closest(value, [other], _PROPOSED_TYPO) is not None
    )


def _closest(value: str, known: Sequence[str], similarity: float) -> str | None:
    return next(iter(get_close_matches(value, known, 1, similarity)), None)


class CanonicalLookup:
    """Finds canonical forms, also for wordings that differ only a little from known ones."""

    def __init__(self, wordings: Wordings, common: Collection[str]) -> None:
        self._wordings, self._common = wordings, common
        entries = [(w, slot, form) for w, slots in wordings.items() for slot, form in slots.items()]
        self._forms = {(slot, form) for _, slot, form in entries}
        # If "4 stars" stands for "4", the slot's values can do without "stars".
        self._optional: dict[Key, set[str]] = defaultdict(set)
        spelt = _as_wordings([form for _, _, form in entries])
        for (wording, slot, _), form in zip(entries, spelt, strict=True):
            if _holds(wording, form) or _holds(form, wording):
                self._optional[slot] |= {*wording.split(" ")} ^ {*form.split(" ")}
        self._by_core: dict[_Place, set[str]] = defaultdict(set)
        self._by_initial: dict[_Place, list[str]] = defaultdict(list)
        for wording, slot, form in entries:
            self._by_core[self._core(wording, slot), slot].add(form)
            self._by_initial[wording[0], slot].append(wording)

    def of(self, wording: str, slot: Key) -> str | None:
        if form := self._wordings.get(wording, {}).get(slot):
            return form
        core = self._core(wording, slot)
        # "Two" may have been seen only as another slot's "2".
        elsewhere = {f for f in self._wordings.get(core, {}).values() if (slot, f) in self._forms}
        if core and len(forms := self._by_core.get((core, slot), elsewhere)) == 1:
            return next(iter(forms))
        # Numbers and codes that look alike are different things, and so are common words.
        if any(map(str.isdigit, wording)) or wording in self._common:
            return None
        rivals = self._by_initial.get((wording[0], slot), ())
        close = _closest(wording, rivals, _SURE_TYPO)
        return self._wordings[close][slot] if close else None

    def _core(self, wording: str, slot: Key) -> str:
        optional = self._optional.get(slot, ())
        return " ".join(w for w in wording.split(" ") if w.isdigit() or w not in optional)


def learn_wordings(
    dialogues: Sequence[Sequence[Text]], common: Collection[str], personal: Collection[Key]
) -> Wordings:
    """A wording's form is its synonym, else its usual value in imported states, else itself."""
    given: dict[_Place, Counter[str]] = defaultdict(Counter)
    typed: dict[_Place, Counter[str]] = defaultdict(Counter)
    stated: Counter[tuple[Key, str]] = Counter()
    spread: Counter[tuple[Key, str]] = Counter()
    said_by_users: set[_Place] = set()
    for dialogue in dialogues:
        forms: dict[_Place, str] = {}
        spellings: dict[_Place, str] = {}
        values: set[tuple[Key, str]] = set()
        for text in dialogue:
            state = {s: v for s, v in (text.turn.state or {}).items() if v != DONTCARE}
            values.update(state.items())
            for span, first, end in text.placed():
                place = " ".join(text.words[first:end]), span.slot
                spellings.setdefault(place, text.typed(span))
                if form := span.value or state.get(span.slot):
                    forms[place] = form
                if text.turn.speaker == "user":
                    said_by_users.add(place)
        for votes, own in ((given, forms), (typed, spellings)):
            for place, form in own.items():
                votes[place][form] += 1
        stated.update(values)
        values.update((slot, form) for (_, slot), form in (spellings | forms).items())
        spread.update({(slot, value_of(form)) for slot, form in values})
    literal = Counter(
        slot
        for (wording, slot), tally in (typed | given).items()
        if wording in map(value_of, tally)
    )
    spelt = _as_wordings([value for _, value in stated])
    for wording, ((slot, value), count) in zip(spelt, stated.items(), strict=True):
        # If "wifi" is how users say "yes" for a slot, "yes" itself must not be looked for.
        if (wording, slot) in typed or literal[slot] > 2:
            given[wording, slot][value] += count

    found: Wordings = defaultdict(dict)

    def keep(wording: str, slot: Key, form: str) -> None:
        if wording and slot not in personal and spread[slot, value_of(form)] >= MIN_DIALOGUES:
            found[wording][slot] = form

    for (wording, slot), tally in given.items():
        ((form, count),) = tally.most_common(1)
        # "The same day" stands for another value in every dialogue.
        if 2 * count > tally.total():
            keep(wording, slot, form)
    settled = {wording: dict(slots) for wording, slots in found.items()}
    known = CanonicalLookup(settled, common)
    for wording, slot in (place for place in typed if place not in given):
        form = known.of(wording, slot) if settled else None
        if not form and (wording, slot) not in said_by_users:
            # No state follows a system's turn, so none shows that "the east side" is "east".
            inner = {
                settled[part][slot] for part in _parts(wording) if slot in settled.get(part, ())
            }
            form = inner.pop() if len(inner) == 1 else None
        keep(wording, slot, form or typed[wording, slot].most_common(1)[0][0])
    return dict(found)


def _as_wordings(values: Sequence[str]) -> list[str]:
    words = split_words([value_of(value) for value in values])
    return [" ".join(words.strings[words.of(index)]) for index in range(len(values))]


def _holds(longer: str, shorter: str) -> bool:
    return f" {shorter} " in f" {longer} "


def _parts(wording: str) -> Iterator[str]:
    words = wording.split(" ")[:12]
    for end in range(1, len(words) + 1):
        yield from (" ".join(words[first:end]) for first in range(end))
