"""What the clusters say about any turn, and what each cluster has turned out to mean.

Cluster labels are only ever a prior. As training data, each value that they missed would teach
"no slot", and drown the few turns that a person checked.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import softmax

from ...corpus.decisions import Knowledge
from ...corpus.schema import Key
from ...taggers.arrays import Floats
from .optimiser import minimise

VERDICT = 3.0
"""A verdict on a cluster weighs as much as this many checked members."""
OPEN = 0.6
_PENALTY = 0.15


class ClusterHead:
    """Imitates the memberships, softly, from vectors that any turn has."""

    def __init__(self, vectors: Floats, members: Sequence[Key | None]) -> None:
        self.keys: list[Key | None] = [None, *sorted({key for key in members if key})]
        numbers = {key: number for number, key in enumerate(self.keys)}
        wanted = np.array([numbers[key] for key in members], int)
        rows = np.arange(len(wanted))
        self.width = vectors.shape[1]
        self._bias = np.log(np.bincount(wanted, minlength=len(self.keys)) + 1e-3, dtype=np.float32)

        def loss(weights: Floats) -> tuple[float, Floats]:
            errors = softmax(vectors @ weights + self._bias, axis=1)
            total = -np.log(errors[rows, wanted] + 1e-30).sum(dtype=float)
            errors[rows, wanted] -= 1
            return total + _PENALTY / 2 * (
                weights**2
            ).sum(), vectors.T @ errors + _PENALTY * weights

        self._weights = minimise(loss, np.zeros((vectors.shape[1], len(self.keys)), np.float32), 25)

    def __call__(self, vectors: Floats) -> Floats:
        return softmax(vectors @ self._weights + self._bias, axis=1)


def meanings(
    keys: Sequence[Key | None], seen: Mapping[Key | None, Counter[Key | None]], knowledge: Knowledge
) -> list[Counter[Key | None]]:
    """For each slot cluster, the chances that a member has each label.

    `seen` counts the labels of its checked members. An open cluster stands for itself until
    something is known.
    """
    chances: list[Counter[Key | None]] = []
    for key in keys:
        counts: Counter[Key | None] = Counter(seen[key] if key else {})
        meaning = key and knowledge.meaning(key)
        counts.update(
            {meaning: OPEN if meaning == key and key not in knowledge.labels else VERDICT}
        )
        chances.append(Counter({label: count / counts.total() for label, count in counts.items()}))
    return chances


def as_matrix(
    chances: Sequence[Mapping[Key | None, float]], classes: Sequence[Key | None]
) -> Floats:
    return np.array([[row.get(key, 0) for key in classes] for row in chances], np.float32)
