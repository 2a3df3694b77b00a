"""The intent learner: the cluster tree as a prior, corrected by a linear model of checked turns."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ...corpus.decisions import Knowledge
from ...corpus.schema import Key
from ...taggers.encoder import Floats
from .features import Sheet
from .fitting import minimise
from .priors import ClusterHead, as_matrix, meanings

PENALTY = 0.1
PRIOR = 0.6
FLOOR = 0.01
STEPS = 30


class IntentLesson(NamedTuple):
    """A turn has this intent or, where that is None, none of the excluded ones."""

    row: int
    intent: Key | None
    excluded: Collection[Key] = ()
    weight: float = 1.0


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
        scores[:, : self.named] += vectors @ self.weights[:-1] + self.weights[-1]
        return softmax(scores / np.float32(heat), axis=1)

    def prior(self, vectors: Floats) -> Floats:
        floor = np.where(np.arange(len(self.intents)) < self.named, FLOOR, 1e-6)
        return PRIOR * np.log(self.head(vectors) @ self.mapping + floor, dtype=np.float32)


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
            seen[head.keys[number]][lesson.intent] += shares[number] * lesson.weight
    chances = meanings(head.keys, seen, knowledge, rejected_is_none=False)
    found = {key for row in chances for key in row} | {lesson.intent for lesson in lessons}
    labels = sorted(key for key in found if key and key in knowledge.labels)
    intents = labels + sorted(key for key in found if key and key not in knowledge.labels)
    start = np.zeros((vectors.shape[1] + 1, len(labels)), np.float32)
    model = IntentModel(head, intents, len(labels), as_matrix(chances, intents), start)
    if not lessons or not labels:
        return model
    allowed = np.array(
        [
            [key == one.intent if one.intent else key not in one.excluded for key in intents]
            for one in lessons
        ]
    )
    weights = np.array([lesson.weight for lesson in lessons], np.float32) * allowed.any(1)
    inputs, prior = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1), model.prior(vectors)

    def loss(trial: Floats) -> tuple[float, Floats]:
        scores = prior.copy()
        scores[:, : len(labels)] += inputs @ trial
        free = softmax(scores, axis=1)
        bound = free * allowed
        right = bound.sum(1, keepdims=True) + 1e-30
        errors = (free - bound / right)[:, : len(labels)] * weights[:, None]
        value = PENALTY / 2 * (trial**2).sum() - weights @ np.log(right[:, 0])
        return value, inputs.T @ errors + PENALTY * trial

    return replace(model, weights=minimise(loss, start, STEPS))
