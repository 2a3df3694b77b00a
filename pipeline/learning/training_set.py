"""Decisions and imported labels as what the two learners are fitted on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

from ...corpus.decisions import Knowledge
from ...corpus.records import Item, Utterance
from ...corpus.schema import OUT_OF_SCOPE, Key, parts_of
from ..sampling import readable
from .features import EncodedTurns, join
from .intent_model import IntentExample
from .pool import Case, Pool
from .slot_model import Mark, SlotExample

MOST_CHECKED = 1500
MOST_IMPORTED = 600
"""Bounds on the turns for slots, and on those for intents, that keep a refit quick.

`train` teaches the tagger all of them.
"""
PLACES_PER_VALUE = 4
MENTION_WEIGHT = 0.5
UNTICKED_WEIGHT = 0.2
"""Low, since a mention is also unticked for having the wrong boundaries."""

_TurnLabels = tuple[Sequence[Key | None] | None, Sequence[Key | None] | None]
"""A turn's slots and its intent, each None where it says nothing of them."""


class TrainingSet(NamedTuple):
    encoded: EncodedTurns
    slots: list[SlotExample]
    intents: list[IntentExample]


class TrainingSetBuilder:
    """Builds training sets, and encodes each turn outside the pool only once."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._encodings: dict[Item, EncodedTurns] = {}

    def build(self, knowledge: Knowledge, cases: Mapping[int, Case]) -> TrainingSet:
        pool = self._pool
        for_slots, for_intents = _chosen(
            {
                turn: _checked_labels(turn, knowledge)
                for turn in knowledge.decided_turns() & cases.keys() - knowledge.audited
            },
            MOST_CHECKED,
        )
        imported = {
            turn: (
                None if spans is None else [span.slot for span in spans],
                [intent] if intent else None,
            )
            for turn, (_, (spans, intent, *_), *_) in cases.items()
            if spans is not None or intent
        }
        more_slots, more_intents = _chosen(imported, MOST_IMPORTED)
        for_slots, for_intents = for_slots | more_slots, for_intents | more_intents
        by_value: dict[int, list[tuple[int, int, Key | None]]] = {}
        for first, stop, slot in _value_marks(pool, knowledge):
            turn = pool.encoded.items[pool.encoded.owners[first]].turn
            by_value.setdefault(turn, []).append((*pool.encoded.stretch(first, stop), slot))
        for_slots |= by_value.keys()
        chosen = [cases[turn] for turn in sorted((for_slots | for_intents) - knowledge.audited)]
        encoded = self.encoded([case.item for case in chosen])
        training = TrainingSet(encoded, [], [])
        for row, case in enumerate(chosen):
            if (turn := case.item.turn) in for_slots:
                values = by_value.get(turn, ())
                training.slots.extend(_slot_examples(encoded, row, case, knowledge, values))
            if turn in for_intents:
                training.intents.extend(_intent_examples(encoded, row, case, knowledge))
        training.intents.extend(_verdict_examples(pool, knowledge))
        training.intents.extend(self._name_examples(training.intents, knowledge))
        return training

    def labelled(
        self, knowledge: Knowledge, cases: Mapping[int, Case], most: int
    ) -> list[tuple[Item, Key]]:
        """A sample of the turns whose intent a person confirmed or a file gave, no text twice."""
        distinct = {
            (case.item.utterance.text.casefold(), intent): turn
            for turn, case in cases.items()
            if turn not in knowledge.audited and (intent := _given_intent(case, knowledge))
        }
        intents = {turn: intent for (_, intent), turn in distinct.items()}
        chosen = _stratified({turn: parts_of(intent) for turn, intent in intents.items()}, most)
        return [(cases[turn].item, intents[turn]) for turn in sorted(chosen)]

    def _name_examples(
        self, examples: Iterable[IntentExample], knowledge: Knowledge
    ) -> list[IntentExample]:
        """An intent's name and description, read as if users had said them, are examples of it."""
        keys = sorted(knowledge.labels.keys() & {one.intent for one in examples} - {OUT_OF_SCOPE})
        said = [(key, text) for key in keys for text in knowledge.labels[key].wordings()]
        places = self.encoded([Item(-1, Utterance(text)) for _, text in said]).turn_vectors
        return [
            IntentExample("name", place, key) for (key, _), place in zip(said, places, strict=False)
        ]

    def encoded(self, items: Sequence[Item]) -> EncodedTurns:
        pool = self._pool
        items = [readable(item)._replace(turns=1) for item in items]
        unread = []
        for item in set(items) - self._encodings.keys():
            row = pool.rows.get(item.turn)
            if row is not None and pool.encoded.items[row].utterance == item.utterance:
                self._encodings[item] = pool.encoded.row(row)
            else:
                unread.append(item)
        if unread:
            read = pool.featurizer.read(sorted(unread))
            self._encodings.update({item: read.row(row) for row, item in enumerate(read.items)})
        return join([self._encodings[item] for item in items]) if items else pool.encoded.row(0)


def _checked_labels(turn: int, knowledge: Knowledge) -> _TurnLabels:
    slots: list[Key | None] | None = None
    if turn in knowledge.spans:
        slots = [span.slot for span in knowledge.spans[turn]]
    elif turn in knowledge.mentions:
        slots = list(knowledge.mentions[turn].values())
    judged = turn in knowledge.intents or turn in knowledge.excluded
    return slots, [knowledge.intents.get(turn)] if judged else None


def _chosen(labels: Mapping[int, _TurnLabels], most: int) -> tuple[set[int], set[int]]:
    """The turns for slots and those for intents."""
    slots, intents = (
        _stratified(
            {turn: both[side] or [None] for turn, both in labels.items() if both[side] is not None},
            most,
        )
        for side in (0, 1)
    )
    return slots, intents


def _stratified(labels: Mapping[int, Sequence[Key | None]], most: int) -> set[int]:
    """A sample that keeps the rare labels whole, and does not depend on when a turn was checked.

    A label's share grows with the root of its size, so that common ones stay the commoner.
    """
    sizes = Counter(label for own in labels.values() for label in set(own))
    taken: Counter[Key | None] = Counter()
    ranks = {}
    for turn in sorted(labels, key=lambda turn: crc32(str(turn).encode())):
        rarest = min(labels[turn], key=lambda label: sizes[label])
        ranks[turn] = taken[rarest] / sizes[rarest] ** 0.5
        taken[rarest] += 1
    return set(sorted(ranks, key=ranks.__getitem__)[:most])


def _value_marks(pool: Pool, knowledge: Knowledge) -> Iterator[Mark]:
    for value, places in pool.occurrences(sorted(knowledge.rules)).items():
        for first, stop in places[:PLACES_PER_VALUE]:
            yield first, stop, knowledge.rules[value]
    for cluster in sorted({cluster for cluster, _ in knowledge.exceptions}):
        taken: dict[str, int] = {}
        for first, stop, _ in pool.members.get(cluster, ()):
            value = pool.value(first, stop)
            taken[value] = taken.get(value, 0) + 1
            if (cluster, value) in knowledge.exceptions and taken[value] <= PLACES_PER_VALUE:
                yield first, stop, knowledge.exceptions[cluster, value]


def _slot_examples(
    encoded: EncodedTurns,
    row: int,
    case: Case,
    knowledge: Knowledge,
    by_value: Iterable[tuple[int, int, Key | None]],
) -> Iterator[SlotExample]:
    turn, own = case.item.turn, encoded.words.of(row)
    checked = [(*place, slot) for place, slot in sorted(knowledge.mentions.get(turn, {}).items())]
    spans = knowledge.spans.get(turn, case.imported.spans)
    if spans is not None:
        longest_first = sorted((span[:3] for span in spans), key=lambda span: span[0] - span[1])
        if own.start < own.stop:
            yield SlotExample(
                own.start, own.stop, _marks(encoded, row, [*checked, *longest_first]), True
            )
        return
    for mark in _marks(encoded, row, [*checked, *by_value]):
        weight = UNTICKED_WEIGHT if mark[2] is None and checked else MENTION_WEIGHT
        yield SlotExample(mark[0], min(own.stop, mark[1] + 1), [mark], False, weight, not checked)


def _marks(
    encoded: EncodedTurns, row: int, stretches: Iterable[tuple[int, int, Key | None]]
) -> list[Mark]:
    """Of two spans that overlap, only the first is kept."""
    marks: list[Mark] = []
    for start, end, slot in stretches:
        first, stop = encoded.words.covering(row, start, end)
        if first < stop and all(stop <= other[0] or other[1] <= first for other in marks):
            marks.append((first, stop, slot))
    return marks


def _intent_examples(
    encoded: EncodedTurns, row: int, case: Case, knowledge: Knowledge
) -> Iterator[IntentExample]:
    excluded = knowledge.excluded.get(case.item.turn, set())
    if (intent := _given_intent(case, knowledge)) or excluded:
        yield IntentExample("turn", encoded.turn_vectors[row], intent, excluded, row)


def _given_intent(case: Case, knowledge: Knowledge) -> Key | None:
    turn, imported = case.item.turn, case.imported.intent
    return knowledge.intents.get(turn, None if knowledge.excludes(turn, imported) else imported)


def _verdict_examples(pool: Pool, knowledge: Knowledge) -> Iterator[IntentExample]:
    """A rejected cluster is learnt as a class of its own, which no label gets."""
    for key, rows in sorted(pool.intent_members(knowledge).items()):
        if key in knowledge.verdicts or key in knowledge.merged or key in knowledge.labels:
            yield IntentExample("cluster", pool.centre(rows), knowledge.meaning(key) or key)
