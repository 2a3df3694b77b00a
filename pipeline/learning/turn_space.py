"""Where turns lie for the intent learner: once by their topic, and once by what they do.

Some schemas part intents by topic (a lost card, a late refund) and some by act (informing,
asking). The learner finds out from the answers how to mix the two.
"""

from collections.abc import Mapping

import numpy as np

from ...taggers.arrays import Floats, unit
from ..vectors import nearest_of, principal_axes

SPACES = (
    {"whole": 1.0, "masked": 1.0, "tuned": 0.3, "state": 0.2, "acts": 0.1, "values": 0.15},
    {"whole": 0.5, "masked": 0.4, "tuned": 0.75, "state": 0.75, "acts": 0.45, "values": 0.5},
)
WIDTH = 160
NEIGHBOURS = 12, 6
TURNS_A_NEIGHBOUR = 150
PULL = 2.5
"""Of a turn's neighbours in the pool, which even out its wording."""


class TurnSpace:
    def __init__(self, pool: Mapping[str, Floats]) -> None:
        """`pool` has the views of the pool's turns, each centred and of about unit length."""
        joined = [_joined(pool, weights) for weights in SPACES]
        self._axes = [principal_axes(vectors, WIDTH) for vectors in joined]
        self._pool = self._projected(pool)

    def __call__(self, views: Mapping[str, Floats]) -> Floats:
        """One row a turn: a unit vector in each space, side by side."""
        return np.hstack(list(map(_drawn_in, self._projected(views), self._pool, NEIGHBOURS)))

    def _projected(self, views: Mapping[str, Floats]) -> list[Floats]:
        pairs = zip(self._axes, SPACES, strict=True)
        return [unit(axes.transform(_joined(views, weights))) for axes, weights in pairs]


def mixed(vectors: Floats, act_share: float) -> Floats:
    """Scaled so that a dot product mixes the two spaces' cosines in this share."""
    scales = np.sqrt([1 - act_share, act_share], dtype=np.float32)
    return vectors * np.repeat(scales, vectors.shape[1] // 2)


def leading(vectors: Floats, width: int) -> Floats:
    """The main axes of both spaces."""
    return np.hstack([half[:, :width] for half in np.hsplit(vectors, 2)])


def _joined(views: Mapping[str, Floats], weights: Mapping[str, float]) -> Floats:
    return np.hstack([weight * views[name] for name, weight in weights.items()])


def _drawn_in(vectors: Floats, pool: Floats, most: int) -> Floats:
    count = min(most, len(pool) // TURNS_A_NEIGHBOUR + 1)
    neighbours = pool[nearest_of(vectors, pool, count)]
    cosines = np.einsum("tw,tnw->tn", vectors, neighbours).clip(0)
    return unit(
        vectors + PULL / max(count, min(NEIGHBOURS)) * np.einsum("tn,tnw->tw", cosines, neighbours)
    )
