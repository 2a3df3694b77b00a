from itertools import pairwise, product

import numpy as np
import pytest
from slotsmith.pipeline.learning.crf import LinearChains, spans_of

SLOTS = 2


def allowed(path):
    return all(
        tag % 2 or not tag or before in (tag, tag - 1) for before, tag in pairwise((0, *path))
    )


@pytest.mark.parametrize("seed", range(5))
def test_marginals_equal_the_sum_over_all_valid_paths(seed):
    rng = np.random.default_rng(seed)
    bounds = np.cumsum([0, *rng.integers(0, 5, 6)])
    potentials = rng.random((bounds[-1], 2 * SLOTS + 1), np.float32)
    chances, totals = LinearChains(bounds).marginals(potentials)
    for run, (first, stop) in enumerate(pairwise(bounds)):
        expected, words, total = np.zeros((stop - first, 2 * SLOTS + 1)), np.arange(stop - first), 0
        for path in filter(allowed, product(range(2 * SLOTS + 1), repeat=stop - first)):
            weight = potentials[first + words, list(path)].prod()
            expected[words, list(path)] += weight
            total += weight
        assert chances[first:stop] == pytest.approx(expected / total, abs=1e-5)
        assert totals[run] == pytest.approx(np.log(total), abs=1e-4)


def test_spans_stop_at_a_new_beginning_and_at_the_end_of_a_turn():
    chances = np.eye(5, dtype=np.float32)[[0, 1, 2, 1, 3, 4, 3]]
    firsts, stops, slots, _ = spans_of(chances, np.array([0, 0, 0, 0, 0, 0, 1]))
    assert list(zip(firsts, stops, slots, strict=True)) == [
        (1, 3, 0),
        (3, 4, 0),
        (4, 6, 1),
        (6, 7, 1),
    ]
