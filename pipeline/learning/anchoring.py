"""Where the learners may overrule the clusters.

A model that is fitted on a few answers is worse than the clusters nearly everywhere. So a turn
keeps what induction found, under today's names, unless there is evidence for the change: answers
much like it, or so many answers in all that the learners have become the better guess.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import compress
from typing import NamedTuple

import numpy as np

from ...corpus.decisions import Knowledge
from ...corpus.records import Labelling, value_of
from ...corpus.schema import OUT_OF_SCOPE, Key
from ...taggers.arrays import Floats, unit
from ...taggers.heads import BEGIN, INSIDE
from .features import EncodedTurns
from .pool import Case, Pool
from .training_set import TrainingSet

SLOT_TURNS, INTENT_ANSWERS = (15, 50), (5, 30)
"""The numbers of checked turns between which trust in a learner rises from none to full."""
PICKED, MENTION = 0.5, 0.25
"""What a turn that a person picked, and a single mention, count for among those for slots."""
MANY_ANSWERS = 60
"""An intent that only picked turns have stays near them until there are so many answers."""
ALIKE_WORDS, ALIKE_TURNS = 0.75, 0.95
"""The cosines at which one checked word or turn speaks for another."""
TO_RESHAPE, TO_REMOVE = 2, 3
"""The like words that it takes to widen or narrow a cluster's member, and to drop it."""
SURE = 0.6
"""The chance that it takes to give a label to a turn of an open cluster without any answer."""
NAMED_SHARE = 0.75
LEAST_MEAN_COSINE = 0.65
FEWEST_TO_COMPARE = 3


class WordSpan(NamedTuple):
    """A range of encoded words."""

    first: int
    stop: int
    slot: Key
    confidence: float


def _trust(count: float, bounds: tuple[int, int]) -> float:
    return float(np.interp(count, bounds, (0, 1)))


class Anchor:
    def __init__(
        self, pool: Pool, training: TrainingSet, knowledge: Knowledge, cases: Mapping[int, Case]
    ) -> None:
        self._pool, self._knowledge, self._cases = pool, knowledge, cases
        self._read_slot_examples(training)
        self._read_intent_examples(training)

    @property
    def trusts_slots(self) -> bool:
        """Whether the slot learner may overrule a cluster far from any answer."""
        return self.slot_trust >= 0.5 or not self._pool.members

    @property
    def trusts_intents(self) -> bool:
        return self.intent_trust >= 0.5

    @property
    def schema_is_named(self) -> bool:
        """Whether enough turns lie in named clusters to say what is several intents, or none."""
        known, pool = self._knowledge, self._pool
        named = [known.is_label(self._cluster_of(case.membership.intent)) for case in pool.cases]
        return bool(pool.volumes @ named >= NAMED_SHARE)

    def including(self, more: Iterable[Case]) -> "Anchor":
        """A copy that also knows the clusters of these turns."""
        anchor = copy(self)
        anchor._cases = {**self._cases, **{case.item.turn: case for case in more}}
        return anchor

    def _membership(self, turn: int) -> Labelling:
        return self._cases[turn].membership if turn in self._cases else Labelling()

    def _is_picked(self, turn: int) -> bool:
        known = self._knowledge
        return turn not in known.asked and (
            turn in known.intents or turn in known.spans or turn in known.mentions
        )

    def _read_slot_examples(self, training: TrainingSet) -> None:
        encoded, count = training.encoded, 0.0
        # A moved value says which slot that value has, and nothing of the values beside it.
        self._general_slots = {*self._knowledge.verdicts.values(), *self._pool.slot_head.keys}
        self._cluster_slots: set[tuple[Key, Key | None]] = set()
        self._words: dict[Key | None, list[int]] = {}
        for one in training.slots:
            slots = dict.fromkeys(range(one.first, one.stop) if one.whole else ())
            slots |= {w: slot for first, stop, slot in one.marks for w in range(first, stop)}
            for word, slot in slots.items():
                self._words.setdefault(slot, []).append(word)
            if one.by_value:
                continue
            turn = encoded.items[encoded.owners[one.first]].turn
            count += (1 if one.whole else MENTION) * (PICKED if self._is_picked(turn) else 1)
            self._general_slots.update(slot for *_, slot in one.marks)
            if one.whole and not self._is_picked(turn):
                self._cluster_slots.update(
                    (member.slot, slot)
                    for member in self._membership(turn).spans or ()
                    for first, stop, slot in one.marks
                    if member.overlaps(*encoded.stretch(first, stop))
                )
        self.slot_trust = _trust(count, SLOT_TURNS)
        self._word_vectors, self._unit = encoded.word_vectors, dict[Key | None, Floats]()

    def _read_intent_examples(self, training: TrainingSet) -> None:
        known, pool = self._knowledge, self._pool
        places: dict[Key, list[Floats]] = {}
        picked: list[Key | None] = []
        general = {one.intent for one in training.intents if one.subject == "cluster"}
        self._answered: set[Key | None] = set(known.verdicts)
        self._named = set(known.verdicts.values())
        self._cluster_intents: set[tuple[Key | None, Key]] = set()
        for one in training.intents:
            if one.row is None or not one.intent:
                continue
            turn = training.encoded.items[one.row].turn
            places.setdefault(one.intent, []).append(one.place)
            cluster = self._cluster_of(self._membership(turn).intent)
            self._answered.add(cluster)
            if self._is_picked(turn):
                picked.append(cluster)
            # A card of examples was made for its intent, and so is no sample of their clusters.
            elif turn in known.spans or turn not in known.asked:
                general.add(one.intent)
                self._cluster_intents.add((cluster, one.intent))
        self._examples = {key: unit(np.array(own)) for key, own in places.items()}
        # Picked turns speak for the corpus only as far as they are spread over its clusters.
        met = set(picked)
        spread = pool.volumes @ [
            self._cluster_of(case.membership.intent) in met for case in pool.cases
        ]
        count = sum(map(len, places.values())) - len(picked) * (1 - float(spread) ** 2)
        asked = known.asked & known.verdicts.keys()
        count += sum(known.clusters[str(key)].kind == "intent" for key in asked)
        self._narrow = places.keys() - general if count < MANY_ANSWERS else set()
        self.intent_trust = _trust(count, INTENT_ANSWERS)

    def _cluster_of(self, leaf: Key | None) -> Key | None:
        """What a turn's intent cluster stands for. A rejected one is a class that no label gets."""
        known = self._knowledge
        if leaf == OUT_OF_SCOPE:
            return None
        return leaf and (known.meaning(leaf) or known.decided(leaf) or leaf)

    def spans(
        self, encoded: EncodedTurns, learnt: Sequence[WordSpan], outside: Floats
    ) -> list[WordSpan]:
        """The learner's spans or the clusters', place by place. `outside` is its chance of O."""
        if not self._pool.members:
            return list(learnt)
        chosen: list[WordSpan] = []
        for own, members in _overlapping(learnt, self._member_spans(encoded)):
            if self._is_backed(own, members, encoded, outside):
                chosen += own
                continue
            for member in members:
                value = value_of(encoded.text_of(member.first, member.stop))
                known = self._knowledge
                slot = known.exceptions.get((member.slot, value), known.meaning(member.slot))
                # The cluster's boundaries, under the label that a sample of its members has.
                if len(own) == 1 and (member.slot, own[0].slot) in self._cluster_slots:
                    slot = own[0].slot
                chosen += [member._replace(slot=slot)] if slot else []
        return chosen

    def _is_backed(
        self, own: list[WordSpan], members: list[WordSpan], encoded: EncodedTurns, outside: Floats
    ) -> bool:
        """Whether there is evidence for the learner's spans in place of these members."""
        slots: list[Key | None] = [span.slot for span in own] or [None] * len(members)
        if own:
            confidence = min(span.confidence for span in own)
        else:
            confidence = float(outside[members[0].first : members[0].stop].mean())
        if self._general_slots.issuperset(slots) and self.slot_trust * (1 + confidence) >= 1:
            return True
        # One odd answer must not take a value out of its cluster everywhere.
        same = _words_in(own) == _words_in(members)
        needed = 1 if same or not members else TO_RESHAPE if own else TO_REMOVE
        # To cut a member in two, it is enough to know one of its parts.
        return (any if same else all)(
            self._was_checked(slot, encoded.word_vectors[span.first : span.stop], needed)
            for slot, span in zip(slots, own or members, strict=True)
        )

    def _was_checked(self, slot: Key | None, words: Floats, times: int) -> bool:
        """Whether these words are much like so many others that were given this slot, or none."""
        if len(self._words.get(slot, ())) < times:
            return False
        if slot not in self._unit:
            self._unit[slot] = unit(self._word_vectors[self._words[slot]])
        cosines = unit(words) @ self._unit[slot].T
        return bool(np.partition(cosines, -times)[:, -times].mean() >= ALIKE_WORDS)

    def _member_spans(self, encoded: EncodedTurns) -> Iterator[WordSpan]:
        for row, item in enumerate(encoded.items):
            if (members := self._membership(item.turn).spans) is None:
                yield from self._guessed_members(encoded, row)
            for start, end, key, confidence, *_ in members or ():
                first, stop = encoded.words.covering(row, start, end)
                if first < stop:
                    yield WordSpan(first, stop, key, confidence or 1.0)

    def _guessed_members(self, encoded: EncodedTurns, row: int) -> list[WordSpan]:
        """For a text that induction has not labelled."""
        own, head = encoded.words.of(row), self._pool.slot_head
        spans: list[WordSpan] = []
        for word, chances in enumerate(head(encoded.word_vectors[own]), own.start):
            if key := head.keys[chances.argmax()]:
                goes_on = encoded.tags[word, INSIDE] > encoded.tags[word, BEGIN]
                if goes_on and spans and spans[-1][1:3] == (word, key):
                    spans[-1] = spans[-1]._replace(stop=word + 1)
                else:
                    spans.append(WordSpan(word, word + 1, key, float(chances.max())))
        return spans

    def intents(
        self, encoded: EncodedTurns, learnt: Sequence[dict[Key, float]]
    ) -> list[dict[Key, float]]:
        """For each turn, the learner's distribution over intents, or its cluster's intent."""
        head, found = self._pool.intent_head, list(learnt)
        leaves = [self._membership(item.turn).intent for item in encoded.items]
        guesses = head(encoded.turn_vectors).argmax(1)
        clusters = [
            self._cluster_of(one or head.keys[n]) for one, n in zip(leaves, guesses, strict=True)
        ]
        doubted: dict[Key | None, list[int]] = {}
        for row, (shares, cluster) in enumerate(zip(learnt, clusters, strict=True)):
            best = max(shares, key=shares.__getitem__, default=None)
            if cluster and not (best and self._is_trusted(best, shares[best], cluster)):
                doubted.setdefault(best, []).append(row)
        for best, rows in doubted.items():
            if best in self._examples:
                alike = _resemble(unit(encoded.turn_vectors[rows]), self._examples[best])
                rows = list(compress(rows, ~alike))
            for row in rows:
                found[row] = {clusters[row] or "": 1.0}
        return found

    def _is_trusted(self, intent: Key, chance: float, cluster: Key) -> bool:
        """Whether the learner may give this intent to a turn of the cluster, wherever it lies."""
        if (cluster, intent) in self._cluster_intents:
            return True
        if intent == OUT_OF_SCOPE and (cluster not in self._answered or cluster in self._named):
            return False
        # An open cluster that no answer has touched may well be an intent that nobody has named.
        if cluster in self._knowledge.clusters and cluster not in self._answered and chance < SURE:
            return False
        return intent not in self._narrow and self.intent_trust * (1 + chance) >= 1


def _words_in(spans: Sequence[WordSpan]) -> list[int]:
    return [word for span in spans for word in range(span.first, span.stop)]


def _resemble(turns: Floats, examples: Floats) -> np.ndarray:
    """Which turns are almost one of the examples, or as much like them all as a typical one is."""
    cosines = turns @ examples.T
    near = cosines.max(1) >= ALIKE_TURNS
    if len(examples) < FEWEST_TO_COMPARE:
        return near
    return near | (cosines.mean(1) >= max(np.median(mutual_cosines(examples)), LEAST_MEAN_COSINE))


def mutual_cosines(vectors: Floats) -> Floats:
    """For each of two or more unit vectors, its mean cosine with the others."""
    return (vectors @ vectors.sum(0) - 1) / (len(vectors) - 1)


def _overlapping(
    first: Sequence[WordSpan], second: Iterable[WordSpan]
) -> Iterator[tuple[list[WordSpan], list[WordSpan]]]:
    """The spans of both lists, in groups that share words."""
    group: tuple[list[WordSpan], list[WordSpan]] = [], []
    stop = 0
    for span, side in sorted([*((one, 0) for one in first), *((one, 1) for one in second)]):
        if span.first >= stop and any(group):
            yield group
            group = [], []
        group[side].append(span)
        stop = max(stop, span.stop)
    if any(group):
        yield group
