"""The intent learner: the cluster tree as a prior, corrected by a linear model of checked turns."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...corpus.decisions import Knowledge
from ...corpus.schema import Key
from ...taggers.encoder import Floats, unit
from ..vectors import numbered, sums
from .features import Sheet
from .fitting import minimise
from .priors import ClusterHead, as_matrix, meanings

PENALTY = 0.2
NEAR = 12.0
SEEN = 0.2
"""Of a checked turn, as evidence on its cluster: it was asked about for being untypical."""
ANCHOR = 0.12
FLOOR = 0.002
STEPS = 30


class IntentLesson(NamedTuple):
    """A turn has this intent or, where that is None, none of the excluded ones."""

    row: int
    intent: Key | None
    excluded: Collection[Key] = ()


@dataclass(frozen=True)
class IntentModel:
    head: ClusterHead
    intents: list[Key]
    """The labels, then the open and the rejected clusters."""
    named: int
    mapping: Floats
    weights: Floats

    def chances(self, vectors: Floats, heat: float = 1.0) -> Floats:
        scores = self.prior(vectors)
        if not self.intents:
            return scores
        scores[:, : self.named] += vectors @ self.weights
        return softmax(scores / np.float32(heat), axis=1)

    def prior(self, vectors: Floats) -> Floats:
        floor = np.where(np.arange(len(self.intents)) < self.named, FLOOR, 1e-6)
        return np.log(self.head(vectors) @ self.mapping + floor, dtype=np.float32)


def fit_intents(
    sheet: Sheet,
    lessons: Sequence[IntentLesson],
    head: ClusterHead,
    knowledge: Knowledge,
    hints: Mapping[Key | None, Counter[Key | None]],
) -> IntentModel:
    vectors = sheet.turn_vectors[[lesson.row for lesson in lessons]]
    seen = {key: Counter(hints.get(key, {})) for key in head.keys}
    for lesson, shares in zip(lessons, head(vectors), strict=True):
        for number in np.flatnonzero(shares > 0.2) if lesson.intent else ():
            seen[head.keys[number]][lesson.intent] += SEEN * shares[number]
    chances = meanings(
        head.keys, seen, knowledge, False, _guesses(head, vectors, lessons, knowledge)
    )
    found = {key for row in chances for key in row} | {lesson.intent for lesson in lessons}
    labels = sorted(key for key in found if key and key in knowledge.labels)
    intents = labels + sorted(key for key in found if key and key not in knowledge.labels)
    # No bias term: the queue asks about hard turns, whose labels are no guide to the base rates.
    start = np.zeros((vectors.shape[1], len(labels)), np.float32)
    model = IntentModel(head, intents, len(labels), as_matrix(chances, intents), start)
    if not lessons or not labels:
        return model
    allowed = np.array(
        [
            [key == one.intent if one.intent else key not in one.excluded for key in intents]
            for one in lessons
        ]
    )
    weights = (allowed.sum(1) > 0).astype(np.float32)
    # Typical members of the named clusters hold the prior in place, against hard cases near them.
    anchors = head.anchors[[bool(key and knowledge.decided(key)) for key in head.anchor_keys]]
    prior = model.prior(vectors := np.vstack([vectors, anchors]))
    anchored = softmax(prior[len(lessons) :], axis=1)

    def loss(trial: Floats) -> tuple[float, Floats]:
        scores = prior.copy()
        scores[:, : len(labels)] += vectors @ trial
        free = softmax(scores, axis=1)
        checked, held = free[: len(lessons)], free[len(lessons) :]
        right = (checked * allowed).sum(1, keepdims=True) + 1e-30
        misses = (checked - checked * allowed / right) * weights[:, None]
        errors = np.vstack([misses, ANCHOR * (held - anchored)])[:, : len(labels)]
        value = PENALTY / 2 * (trial**2).sum() - weights @ np.log(right.ravel())
        value -= ANCHOR * (anchored * np.log(held + 1e-30)).sum()
        return value, vectors.T @ errors + PENALTY * trial

    return replace(model, weights=minimise(loss, start, STEPS))


def _guesses(
    head: ClusterHead, vectors: Floats, lessons: Sequence[IntentLesson], knowledge: Knowledge
) -> dict[Key | None, dict[Key | None, float]]:
    """The labels that each cluster may well have, going by what lies near it.

    The rest of its chance is that it is a new intent, which is likely while answers keep bringing
    labels that were not seen before.
    """
    decided = {
        n: node for n, key in enumerate(head.keys) if key and (node := knowledge.decided(key))
    }
    leaves = {n: label for n, node in decided.items() if (label := knowledge.verdicts[node])}
    checked = {n: lesson.intent for n, lesson in enumerate(lessons) if lesson.intent}
    answers = Counter(
        [*(knowledge.verdicts[node] for node in set(decided.values())), *checked.values()]
    )
    if not leaves and not checked:
        return {}
    new = (sum(count == 1 for count in answers.values()) + 1) / (answers.total() + 1)
    known = np.vstack([head.centres[list(leaves)], unit(vectors[list(checked)])])
    names = [*leaves.values(), *checked.values()]
    cosines = head.centres @ known.T
    votes = sums(numbered(names), softmax(NEAR * cosines, axis=1).T).T
    novel = np.minimum(1, 2 * new * (1 - cosines.max(1)))
    labels = list(dict.fromkeys(names))
    return {
        key: {
            label: share
            for label, share in zip(labels, (row * (1 - odds)).tolist(), strict=True)
            if share > 0.01
        }
        for key, row, odds in zip(head.keys, votes, novel, strict=True)
    }
