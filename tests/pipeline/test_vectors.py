import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from slotsmith.pipeline.vectors import ward_tree


@pytest.mark.parametrize("size", [2, 3, 256, 257, 700])
def test_the_tree_is_scipys(size):
    vectors = np.random.default_rng(size).standard_normal((size, 12), np.float32)
    np.testing.assert_allclose(ward_tree(vectors), linkage(vectors, "ward"), atol=1e-9)


def test_equal_vectors_join_at_no_height():
    vectors = np.repeat(np.random.default_rng(0).standard_normal((2, 160), np.float32), 5, 0)
    assert (ward_tree(vectors)[:, 2] == 0).sum() == 8
