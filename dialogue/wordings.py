"""The canonical form of each way in which a slot's value is worded."""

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
_TYPO_LIKENESS = 0.9


class Forms:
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
        close = get_close_matches(wording, rivals, 1, _TYPO_LIKENESS)
        return self._wordings[close[0]][slot] if close else None

    def _core(self, wording: str, slot: Key) -> str:
        optional = self._optional.get(slot, ())
        return " ".join(w for w in wording.split(" ") if w.isdigit() or w not in optional)


def learn_wordings(
    dialogues: Sequence[Sequence[Text]], common: Collection[str], personal: Collection[Key]
) -> Wordings:
    """A wording's form is its synonym or what imported states mostly make of it, else itself."""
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
        # Where no mention is its own value, as "wifi" stands for "yes", values are no wordings.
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
    known = Forms(settled, common)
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
