from itertools import pairwise, product

import numpy as np
import pytest
from slotsmith.taggers.decoding import IntentDecoder, candidates, decode_tags


def tags_of(mentions, count):
    tags = [0] * count
    for first, last, slot, _ in zip(*mentions, strict=True):
        tags[first : last + 1] = [2 * slot + 1] + [2 * slot + 2] * (last - first)
    return tags


def best_valid_path(chances):
    paths = [
        path
        for path in product(range(5), repeat=len(chances))
        if all(b in (0, 1, 3) or a in (b - 1, b) for a, b in pairwise((0, *path)))
    ]
    return max(paths, key=lambda path: chances[range(len(path)), path].prod())


@pytest.mark.parametrize("seed", range(5))
def test_decoding_finds_the_best_valid_tags_of_every_run(seed):
    rng = np.random.default_rng(seed)
    runs = [rng.dirichlet([0.5] * 5, size).astype(np.float32) for size in rng.integers(1, 5, 20)]
    opens = np.array([index == 0 for run in runs for index in range(len(run))])
    found = decode_tags(np.concatenate(runs), opens, None)
    assert tags_of(found, len(opens)) == [tag for run in runs for tag in best_valid_path(run)]


@pytest.mark.parametrize(
    ("threshold", "tags"), [(None, [0, 0]), (0.35, [0, 0]), (0.25, [1, 0]), (0.02, [1, 3])]
)
def test_the_second_best_tag_replaces_o_above_the_threshold(threshold, tags):
    chances = np.array([[0.6, 0.3, 0, 0.1, 0], [0.97, 0, 0, 0.03, 0]], np.float32)
    rows = candidates(chances, threshold)
    found = decode_tags(chances[rows], rows == 0, threshold)
    assert tags_of(found, 2) == tags
    assert found.confidences.tolist() == pytest.approx([0.3, 0.03][: np.count_nonzero(tags)])


def test_a_mention_that_may_go_on_is_less_sure():
    chances = np.array([[0, 1, 0], [0.6, 0, 0.4]], np.float32)
    assert decode_tags(chances, np.array([True, False]), None).confidences == pytest.approx([0.6])


def test_the_best_leaf_of_the_likeliest_group_wins():
    decoder = IntentDecoder(["a1", "b", "a2"], {"a1": "a", "a2": "a"})
    best, confidence = decoder.decode(np.array([[0.25, 0.4, 0.35], [0.1, 0.8, 0.1]], np.float32))
    assert best.tolist() == [2, 1]
    assert confidence == pytest.approx([0.6, 0.8])
