"""Decisions and imported labels as what the two learners are fitted on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...corpus.decisions import Knowledge
from ...corpus.records import Item, Utterance
from ...corpus.schema import Key
from ..sampling import readable
from .features import Sheet, join
from .intent_model import IntentLesson
from .pool import Case, Pool
from .slot_model import Mark, SlotLesson

MOST_CHECKED = 1500
MOST_IMPORTED = 600
"""Bounds that keep a refit quick. `train` teaches the tagger all of both."""
PLACES_PER_VALUE = 4
MENTION_WEIGHT = 0.5
UNTICKED_WEIGHT = 0.2
"""Low, since a mention is also unticked for having the wrong boundaries."""


class Course(NamedTuple):
    sheet: Sheet
    slots: list[SlotLesson]
    intents: list[IntentLesson]
    slot_hints: Mapping[Key | None, Counter[Key | None]]


class Courses:
    """Builds courses, and encodes each turn outside the pool only once."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._sheets: dict[Item, Sheet] = {}

    def build(self, knowledge: Knowledge, cases: Mapping[int, Case]) -> Course:
        pool = self._pool
        decided = [*knowledge.mentions, *knowledge.excluded, *knowledge.intents, *knowledge.spans]
        imported = [
            turn
            for turn, case in cases.items()
            if case.imported.spans is not None or case.imported.intent
        ]
        by_value: dict[int, list[tuple[int, int, Key | None]]] = {}
        for first, stop, slot in _value_marks(pool, knowledge):
            turn = pool.sheet.items[pool.sheet.owners[first]].turn
            by_value.setdefault(turn, []).append((*pool.sheet.stretch(first, stop), slot))
        turns = [
            *list(dict.fromkeys(decided))[-MOST_CHECKED:],
            *imported[:: len(imported) // MOST_IMPORTED + 1],
            *by_value,
        ]
        chosen = [
            cases[turn]
            for turn in dict.fromkeys(turns)
            if turn in cases and turn not in knowledge.audited
        ]
        sheet = self.sheet([case.item for case in chosen])
        course = Course(sheet, [], [], pool.slot_hints(knowledge))
        for row, case in enumerate(chosen):
            course.slots.extend(
                _slot_lessons(sheet, row, case, knowledge, by_value.get(case.item.turn, ()))
            )
            course.intents.extend(_intent_lessons(sheet, row, case, knowledge))
        course.intents.extend(_verdict_lessons(pool, knowledge))
        course.intents.extend(self._name_lessons(course.intents, knowledge))
        return course

    def _name_lessons(
        self, lessons: Iterable[IntentLesson], knowledge: Knowledge
    ) -> list[IntentLesson]:
        """An intent's name and description, read as if users had said them, are examples of it."""
        keys = sorted(knowledge.labels.keys() & {one.intent for one in lessons})
        said = [(key, text) for key in keys for text in knowledge.labels[key].wordings()]
        places = self.sheet([Item(-1, Utterance(text)) for _, text in said]).turn_vectors
        return [
            IntentLesson("name", place, key) for (key, _), place in zip(said, places, strict=False)
        ]

    def sheet(self, items: Sequence[Item]) -> Sheet:
        pool = self._pool
        items = [readable(item)._replace(turns=1) for item in items]
        unread = []
        for item in set(items) - self._sheets.keys():
            row = pool.rows.get(item.turn)
            if row is not None and pool.sheet.items[row].utterance == item.utterance:
                self._sheets[item] = pool.sheet.row(row)
            else:
                unread.append(item)
        if unread:
            read = pool.featurizer.read(sorted(unread))
            self._sheets.update({item: read.row(row) for row, item in enumerate(read.items)})
        return join([self._sheets[item] for item in items]) if items else pool.sheet.row(0)


def _value_marks(pool: Pool, knowledge: Knowledge) -> Iterator[Mark]:
    for value, places in pool.occurrences(list(knowledge.rules)).items():
        for first, stop in places[:PLACES_PER_VALUE]:
            yield first, stop, knowledge.rules[value]
    for cluster in sorted({cluster for cluster, _ in knowledge.exceptions}):
        taken: dict[str, int] = {}
        for first, stop, _ in pool.members.get(cluster, ()):
            value = pool.value(first, stop)
            taken[value] = taken.get(value, 0) + 1
            if (cluster, value) in knowledge.exceptions and taken[value] <= PLACES_PER_VALUE:
                yield first, stop, knowledge.exceptions[cluster, value]


def _slot_lessons(
    sheet: Sheet,
    row: int,
    case: Case,
    knowledge: Knowledge,
    by_value: Iterable[tuple[int, int, Key | None]],
) -> Iterator[SlotLesson]:
    turn, own = case.item.turn, sheet.words.of(row)
    checked = [(*place, slot) for place, slot in knowledge.mentions.get(turn, {}).items()]
    spans = knowledge.spans.get(turn, case.imported.spans)
    if spans is not None:
        longest_first = sorted((span[:3] for span in spans), key=lambda span: span[0] - span[1])
        if own.start < own.stop:
            yield SlotLesson(
                own.start, own.stop, _marks(sheet, row, [*checked, *longest_first]), True
            )
        return
    for mark in _marks(sheet, row, [*checked, *by_value]):
        weight = UNTICKED_WEIGHT if mark[2] is None and checked else MENTION_WEIGHT
        yield SlotLesson(mark[0], min(own.stop, mark[1] + 1), [mark], False, weight)


def _marks(sheet: Sheet, row: int, stretches: Iterable[tuple[int, int, Key | None]]) -> list[Mark]:
    """Of two that share a word, the first."""
    marks: list[Mark] = []
    for start, end, slot in stretches:
        first, stop = sheet.words.covering(row, start, end)
        if first < stop and all(stop <= other[0] or other[1] <= first for other in marks):
            marks.append((first, stop, slot))
    return marks


def _intent_lessons(
    sheet: Sheet, row: int, case: Case, knowledge: Knowledge
) -> Iterator[IntentLesson]:
    turn = case.item.turn
    excluded = knowledge.excluded.get(turn, set())
    imported = None if case.imported.intent in excluded else case.imported.intent
    if (intent := knowledge.intents.get(turn, imported)) or excluded:
        yield IntentLesson("turn", sheet.turn_vectors[row], intent, excluded, row)


def _verdict_lessons(pool: Pool, knowledge: Knowledge) -> Iterator[IntentLesson]:
    """A rejected cluster is learnt as a class of its own, which no label gets."""
    for key, rows in pool.intent_members(knowledge).items():
        if key in knowledge.verdicts:
            yield IntentLesson("cluster", pool.centre(rows), knowledge.verdicts[key] or key)
