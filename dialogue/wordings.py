"""The system's own wordings, in which a reply is said. Decoded words are too often garbled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..corpus.records import value_of
from ..corpus.schema import Key
from .actions import Code
from .glossary import Glossary
from .records import MIN_DIALOGUES
from .templates import Template, is_placeholder, render, sayable, slot_of
from .vrnn.exchanges import is_shareable

_MOST_WORDINGS = 3000


class SystemWording(NamedTuple):
    """A system turn, with `[key]` only where it repeats a value of the state."""

    dialogue_id: str
    template: Template
    state: Mapping[Key, str]


class Wording(NamedTuple):
    template: Template
    code: Code
    dialogues: int


class Phrasebook(NamedTuple):
    wordings: Sequence[Wording]
    """Commonest first."""
    leads: Mapping[str, Collection[str]]
    """For the known values, the words after which the system has said them. So "on the 8th" does
    not become "on the Monday"."""

    def options(self, names: Mapping[Key, str], state: Mapping[Key, str]) -> dict[Wording, str]:
        """The wordings that fit a state, each filled from it."""
        known = sayable(state)
        gaps = {f"<{name}>" for slot in known for name in (slot, names.get(slot))}
        fitting = (one for one in self.wordings if self._fits(one.template, known, gaps))
        texts = {one: render(one.template, names, known) for one in fitting}
        return {one: text for one, text in texts.items() if not stutters(text)}

    def _fits(self, template: Template, known: Mapping[Key, str], gaps: Collection[str]) -> bool:
        """The state has each value that it repeats, and it has no gap for a value of the state."""
        if any(t.lstrip(" ") in gaps or slot_of(t) not in (None, *known) for t in template):
            return False
        return all(lead in self.leads.get(value, [lead]) for lead, value in _leads(template, known))


def _leads(template: Template, state: Mapping[Key, str]) -> Iterator[tuple[str, str]]:
    for before, token in pairwise(("", *template)):
        if slot := slot_of(token):
            yield before.lstrip(" "), value_of(state[slot])


def stutters(text: str) -> bool:
    """Whether up to four words come twice running, as in "your yoga class class"."""
    words = [word.strip(".,!?") for word in text.casefold().split()]
    return any(
        words[at : at + size] == words[at + size : at + 2 * size]
        for size in range(1, 5)
        for at in range(len(words) - 2 * size + 1)
    )


def learn_phrasebook(
    replies: Sequence[SystemWording], codes: Sequence[Code], glossary: Glossary
) -> Phrasebook:
    """It keeps the replies whose every pair of neighbouring words is in several dialogues."""
    dialogues: dict[Template, set[str]] = defaultdict(set)
    usual: dict[Template, Counter[Code]] = defaultdict(Counter)
    pairs: dict[tuple[str, str], set[str]] = defaultdict(set)
    leads: dict[str, set[str]] = defaultdict(set)
    values = {value_of(value) for slots in glossary.values.values() for value in slots.values()}

    def shareable(token: str) -> bool:
        return is_placeholder(token) or is_shareable(token.lstrip(" "), glossary.common)

    for (dialogue, template, state), code in zip(replies, codes, strict=True):
        dialogues[template].add(dialogue)
        usual[template][code] += 1
        for pair in pairwise(template):
            pairs[pair].add(dialogue)
        for lead, value in _leads(template, state):
            if value in values and (not lead or shareable(lead)):
                leads[value].add(lead)
    wordings = [
        Wording(template, usual[template].most_common(1)[0][0], len(own))
        for template, own in dialogues.items()
        if template
        and all(map(shareable, template))
        and all(len(pairs[pair]) >= MIN_DIALOGUES for pair in pairwise(template))
    ]
    wordings.sort(key=lambda wording: -wording.dialogues)
    return Phrasebook(wordings[:_MOST_WORDINGS], dict(leads))
