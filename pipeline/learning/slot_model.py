"""The slot learner: the clusters as a prior, corrected by a small CRF of what was checked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

from ...corpus.decisions import Knowledge
from ...corpus.schema import Key
from ...taggers.arrays import Floats
from ...taggers.heads import BEGIN, INSIDE
from .crf import BEGINS, INSIDES, LinearChains, bio_columns
from .features import EncodedTurns
from .optimiser import minimise
from .priors import ClusterHead, as_matrix, meanings

if TYPE_CHECKING:
    from ...taggers.teacher import Teacher

PENALTY = 0.1
PRIOR = 0.4
"""Below 1, so that a few answers can overrule the clusters."""
FLOOR = 0.003
CLUSTER_WEIGHT = 0.7
SHARED = 0.7
STEPS = 40
OWN_WEIGHT, TEACHER_WEIGHT = 0.7, 0.45

Mark = tuple[int, int, Key | None]
"""A range of encoded words with its slot."""


class SlotExample(NamedTuple):
    """A run of encoded words. With `whole`, the words outside its marks have no slot."""

    first: int
    stop: int
    marks: Sequence[Mark]
    whole: bool
    weight: float = 1.0
    by_value: bool = False
    """Whether it comes from a decision on a value, so that nobody saw this turn."""


@dataclass(frozen=True)
class SlotModel:
    head: ClusterHead
    slots: list[Key]
    """The labels, which are learnt, then the open clusters, which only the prior speaks for."""
    named: int
    mapping: Floats
    weights: Floats
    """Columns: one for each label, then three that are shared: any slot, open, and continuing."""

    def chances(
        self,
        encoded: EncodedTurns,
        clusters: Floats | None = None,
        temperature: float = 1.0,
        teacher: "Teacher | None" = None,
    ) -> Floats:
        inputs, prior = self.inputs(encoded, slice(None), clusters)
        scores = self.scores(inputs, prior, self.weights)
        if teacher:
            self._consult(teacher, encoded, scores)
        return LinearChains(encoded.words.bounds).marginals(
            _potentials(scores / np.float32(temperature))
        )[0]

    def _consult(self, teacher: "Teacher", encoded: EncodedTurns, scores: Floats) -> None:
        """Redistribute the probability among the tags that the teacher knows."""
        begins = np.array([2 * self.slots.index(slot) + 1 for slot in teacher.slots])
        known = np.hstack([0, np.column_stack([begins, begins + 1]).ravel()])
        opinion = teacher.read([item.utterance for item in encoded.items])
        mixed = log_softmax(OWN_WEIGHT * scores[:, known] + TEACHER_WEIGHT * opinion, 1)
        scores[:, known] = mixed + logsumexp(scores[:, known], 1, keepdims=True)

    def inputs(
        self, encoded: EncodedTurns, words: np.ndarray | slice, clusters: Floats | None = None
    ) -> tuple[Floats, Floats]:
        vectors, tags = encoded.word_vectors[words], encoded.tags[words]
        clusters = self.head(vectors) if clusters is None else clusters
        belief = 1 - tags[:, :1]
        expected = clusters @ self.mapping
        # Any label may apply where no cluster speaks for it, the more so to a likely value.
        floor = FLOOR * (0.05 + belief) * (np.arange(len(self.slots)) < self.named) + 1e-9
        odds = np.log(expected[:, 1:] + floor, dtype=np.float32)
        odds -= np.log(expected[:, :1] + FLOOR * (1.05 - belief))
        goes_on = (tags[:, [INSIDE]] + 0.01) / (tags[:, [BEGIN]] + tags[:, [INSIDE]] + 0.03)
        prior = bio_columns(0 * belief, odds + np.log(1 - goes_on), odds + np.log(goes_on))
        inputs = np.hstack([vectors, CLUSTER_WEIGHT * clusters, tags, np.ones_like(belief)])
        return inputs, (PRIOR * prior).astype(np.float32, copy=False)

    def scores(self, inputs: Floats, prior: Floats, weights: Floats) -> Floats:
        learnt, scores = inputs @ weights, prior.copy()
        for part in (scores[:, BEGINS], scores[:, INSIDES]):
            part += SHARED * learnt[:, [-3]]
            part[:, : self.named] += learnt[:, :-3]
            part[:, self.named :] += learnt[:, [-2]]
        scores[:, BEGINS] -= SHARED * learnt[:, [-1]]
        scores[:, INSIDES] += SHARED * learnt[:, [-1]]
        return scores

    def gradient(self, inputs: Floats, errors: Floats) -> Floats:
        begins, insides = errors[:, BEGINS], errors[:, INSIDES]
        either = begins + insides
        shared = [
            SHARED * either.sum(1),
            either[:, self.named :].sum(1),
            SHARED * (insides - begins).sum(1),
        ]
        return inputs.T @ np.column_stack([either[:, : self.named], *shared])


def fit_slots(
    encoded: EncodedTurns,
    examples: Sequence[SlotExample],
    head: ClusterHead,
    knowledge: Knowledge,
) -> SlotModel:
    words = np.array([word for one in examples for word in range(one.first, one.stop)], int)
    bounds = np.cumsum([0, *(one.stop - one.first for one in examples)])
    clusters = head(encoded.word_vectors[words])
    marks = [
        (first - one.first + start, stop - one.first + start, slot)
        for one, start in zip(examples, bounds.tolist(), strict=False)
        for first, stop, slot in one.marks
    ]
    whole = np.repeat(np.array([one.whole for one in examples], bool), np.diff(bounds))
    weights = np.array([one.weight for one in examples], np.float32)
    seen = _seen(head, clusters, marks, whole)
    chances = meanings(head.keys, seen, knowledge)
    found = {key for row in chances for key in row} | {slot for _, _, slot in marks}
    labels = sorted(key for key in found if key and key in knowledge.labels)
    slots = labels + sorted(key for key in found if key and key not in knowledge.labels)
    mapping = as_matrix(chances, [None, *slots])
    width = encoded.word_vectors.shape[1] + len(head.keys) + 4
    model = SlotModel(
        head, slots, len(labels), mapping, np.zeros((width, len(labels) + 3), np.float32)
    )
    if not len(words) or not slots:
        return model
    inputs, prior = model.inputs(encoded, words, clusters)
    allowed, chains = _allowed(slots, marks, whole), LinearChains(bounds)

    # A labelled mention is no evidence against open clusters, or the first labels would take
    # over the values of every slot that nobody has met yet.
    unnamed = np.arange(2 * len(slots) + 1) > 2 * len(labels)
    for first, stop, slot in marks:
        if slot:
            prior[first:stop, unnamed] = -np.inf

    def loss(trial: Floats) -> tuple[float, Floats]:
        potentials = _potentials(model.scores(inputs, prior, trial))
        free, total = chains.marginals(potentials)
        bound, part = chains.marginals(potentials * allowed)
        errors = (free - bound) * weights[chains.owners, None]
        value = weights @ (total - part) + PENALTY / 2 * (trial**2).sum()
        return value, model.gradient(inputs, errors) + PENALTY * trial

    return SlotModel(head, slots, len(labels), mapping, minimise(loss, model.weights, STEPS))


def _potentials(scores: Floats) -> Floats:
    return np.exp(np.maximum(scores - scores.max(1, keepdims=True), -25))


def _seen(
    head: ClusterHead,
    clusters: Floats,
    marks: Sequence[Mark],
    whole: np.ndarray,
) -> dict[Key | None, Counter[Key | None]]:
    """For each cluster, the labels of its checked members."""
    seen: dict[Key | None, Counter[Key | None]] = {key: Counter() for key in head.keys}
    unmarked = whole.copy()
    for first, stop, slot in marks:
        unmarked[first:stop] = False
        shares = clusters[first:stop].mean(0)
        for number in np.flatnonzero(shares > 0.3):
            seen[head.keys[number]][slot] += shares[number]
    outside = clusters[unmarked]
    for key, share in zip(head.keys, (outside * (outside > 0.5)).sum(0), strict=True):
        seen[key][None] += share / 2  # words, where the others count mentions
    return seen


def _allowed(slots: list[Key], marks: Sequence[Mark], whole: np.ndarray) -> Floats:
    """Which tags each word may take. A word that nobody checked may take any."""
    allowed = np.ones((len(whole) + 1, 2 * len(slots) + 1), np.float32)
    allowed[:-1][whole, 1:] = 0
    for _, stop, _ in marks:
        allowed[stop, INSIDES] = 0
    for first, stop, slot in marks:
        allowed[first:stop] = 0
        if slot is None:
            allowed[first:stop, 0] = 1
        else:
            number = slots.index(slot)
            allowed[first, 2 * number + 1] = allowed[first + 1 : stop, 2 * number + 2] = 1
    return allowed[:-1]
