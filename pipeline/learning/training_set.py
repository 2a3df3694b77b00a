"""Decisions and imported labels as what the two learners are fitted on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...corpus.decisions import Knowledge
from ...corpus.records import Item, Utterance
from ...corpus.schema import Key
from ..sampling import readable
from .features import EncodedTurns, join
from .intent_model import IntentExample
from .pool import Case, Pool
from .slot_model import Mark, SlotExample

MOST_CHECKED = 1500
MOST_IMPORTED = 600
"""Bounds that keep a refit quick. `train` teaches the tagger all of both."""
PLACES_PER_VALUE = 4
MENTION_WEIGHT = 0.5
UNTICKED_WEIGHT = 0.2
"""Low, since a mention is also unticked for having the wrong boundaries."""


class TrainingSet(NamedTuple):
    encoded: EncodedTurns
    slots: list[SlotExample]
    intents: list[IntentExample]
    slot_hints: Mapping[Key | None, Counter[Key | None]]


class TrainingSetBuilder:
    """Builds training sets, and encodes each turn outside the pool only once."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._encodings: dict[Item, EncodedTurns] = {}

    def build(self, knowledge: Knowledge, cases: Mapping[int, Case]) -> TrainingSet:
        pool = self._pool
        decided = [*knowledge.mentions, *knowledge.excluded, *knowledge.intents, *knowledge.spans]
        imported = [
            turn
            for turn, case in cases.items()
            if case.imported.spans is not None or case.imported.intent
        ]
        by_value: dict[int, list[tuple[int, int, Key | None]]] = {}
        for first, stop, slot in _value_marks(pool, knowledge):
            turn = pool.encoded.items[pool.encoded.owners[first]].turn
            by_value.setdefault(turn, []).append((*pool.encoded.stretch(first, stop), slot))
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
        encoded = self.encoded([case.item for case in chosen])
        training = TrainingSet(encoded, [], [], pool.slot_hints(knowledge))
        for row, case in enumerate(chosen):
            training.slots.extend(
                _slot_examples(encoded, row, case, knowledge, by_value.get(case.item.turn, ()))
            )
            training.intents.extend(_intent_examples(encoded, row, case, knowledge))
        training.intents.extend(_verdict_examples(pool, knowledge))
        training.intents.extend(self._name_examples(training.intents, knowledge))
        return training

    def _name_examples(
        self, examples: Iterable[IntentExample], knowledge: Knowledge
    ) -> list[IntentExample]:
        """An intent's name and description, read as if users had said them, are examples of it."""
        keys = sorted(knowledge.labels.keys() & {one.intent for one in examples})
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


def _slot_examples(
    encoded: EncodedTurns,
    row: int,
    case: Case,
    knowledge: Knowledge,
    by_value: Iterable[tuple[int, int, Key | None]],
) -> Iterator[SlotExample]:
    turn, own = case.item.turn, encoded.words.of(row)
    checked = [(*place, slot) for place, slot in knowledge.mentions.get(turn, {}).items()]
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
        yield SlotExample(mark[0], min(own.stop, mark[1] + 1), [mark], False, weight)


def _marks(
    encoded: EncodedTurns, row: int, stretches: Iterable[tuple[int, int, Key | None]]
) -> list[Mark]:
    """Of two that share a word, the first."""
    marks: list[Mark] = []
    for start, end, slot in stretches:
        first, stop = encoded.words.covering(row, start, end)
        if first < stop and all(stop <= other[0] or other[1] <= first for other in marks):
            marks.append((first, stop, slot))
    return marks


def _intent_examples(
    encoded: EncodedTurns, row: int, case: Case, knowledge: Knowledge
) -> Iterator[IntentExample]:
    turn = case.item.turn
    excluded = knowledge.excluded.get(turn, set())
    imported = None if case.imported.intent in excluded else case.imported.intent
    if (intent := knowledge.intents.get(turn, imported)) or excluded:
        yield IntentExample("turn", encoded.turn_vectors[row], intent, excluded, row)


def _verdict_examples(pool: Pool, knowledge: Knowledge) -> Iterator[IntentExample]:
    """A rejected cluster is learnt as a class of its own, which no label gets."""
    for key, rows in pool.intent_members(knowledge).items():
        if key in knowledge.verdicts:
            yield IntentExample("cluster", pool.centre(rows), knowledge.verdicts[key] or key)
