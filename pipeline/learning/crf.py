"""Forward-backward over BIO tags, where the only rule is that a slot goes on only if begun.

Scores have one row a word, and their columns are the tags as `taggers.targets` numbers them.
"""

from itertools import pairwise

import numpy as np

from ...taggers.arrays import Floats

BEGINS, INSIDES = slice(1, None, 2), slice(2, None, 2)


def bio_columns(outside: Floats, begins: Floats, insides: Floats) -> Floats:
    """One matrix of all tags, from a column for O and a matrix each for B and I."""
    return np.hstack(
        [outside, np.stack([begins, insides], 2).reshape(len(outside), 2 * begins.shape[1])]
    )


class LinearChains:
    """Runs of words, laid out by position so that one step serves all runs."""

    def __init__(self, bounds: np.ndarray) -> None:
        lengths = np.diff(bounds)
        self.owners = np.repeat(np.arange(len(lengths)), lengths)
        self._count = len(lengths)
        positions = np.arange(bounds[-1]) - bounds[self.owners]
        self._order = np.lexsort((self.owners, -lengths[self.owners], positions))
        edges = np.cumsum([0, *np.bincount(positions)]).tolist()
        self._steps = [slice(*pair) for pair in pairwise(edges)]

    def marginals(self, potentials: Floats) -> tuple[Floats, np.ndarray]:
        """Each word's tag chances and each run's log total, given exponentiated scores."""
        given = potentials[self._order]
        forward, totals = given.copy(), np.empty(len(given), np.float32)
        before = None
        for step in self._steps:
            now = forward[step]
            if before is None:
                now[:, INSIDES] = 0
            else:
                now[:, INSIDES] *= before[: len(now), BEGINS] + before[: len(now), INSIDES]
            totals[step] = now.sum(1) + 1e-30
            now /= totals[step, None]
            before = now
        after = None
        for step in reversed(self._steps):
            weighed = given[step] / totals[step, None]
            if after is not None:
                backward = np.repeat(
                    after[:, :1] + after[:, BEGINS].sum(1, keepdims=True), after.shape[1], 1
                )
                backward[:, BEGINS] += after[:, INSIDES]
                backward[:, INSIDES] += after[:, INSIDES]
                np.minimum(backward, 1e15, out=backward)
                forward[step][: len(after)] *= backward
                weighed[: len(after)] *= backward
            after = np.minimum(weighed, 1e15)
        chances = np.empty_like(forward)
        chances[self._order] = forward
        return chances, np.bincount(self.owners[self._order], np.log(totals), self._count)


def spans_of(chances: Floats, owners: np.ndarray) -> tuple[np.ndarray, ...]:
    """First word, stop, slot and confidence of each span, whose words vote on the slot."""
    begins, insides = chances[:, BEGINS], chances[:, INSIDES]
    inside = chances[:, 0] < 0.5
    continues = inside & np.roll(inside, 1) & (insides.sum(1) > begins.sum(1))
    continues &= np.diff(owners, prepend=-1) == 0
    opens = inside & ~continues
    firsts, stops = np.flatnonzero(opens), np.flatnonzero(inside & ~np.roll(continues, -1)) + 1
    if not len(firsts):
        return firsts, stops, firsts, np.zeros(0, np.float32)
    own = np.where(opens[:, None], begins, insides)[inside]
    starts = np.flatnonzero(opens[inside])
    chosen = np.add.reduceat(own, starts).argmax(1)
    per_word = own[np.arange(len(own)), np.repeat(chosen, stops - firsts)]
    ends_there = 1 - np.append(insides.sum(1), 0)[stops]
    return firsts, stops, chosen, np.minimum(np.minimum.reduceat(per_word, starts), ends_there)
