"""Small sums over vectors and counts that induction and review share."""

from collections.abc import Hashable, Iterable

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import euclidean_distances

from ..taggers.arrays import Floats

_BLOCK = 1024
_ROUNDING = 1e-6


def numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Equal keys get equal numbers, from 0 in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def tally(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int] | None = None
) -> sparse.csr_array:
    """How often each row number meets each column number."""
    return sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def sums(groups: np.ndarray, vectors: np.ndarray, count: int | None = None) -> np.ndarray:
    """The sum of each group's vectors."""
    shape = None if count is None else (count, len(groups))
    return tally(groups, np.arange(len(groups)), shape) @ vectors


def principal_axes(vectors: Floats, most: int) -> PCA:
    with np.errstate(invalid="ignore", divide="ignore"):  # identical vectors have no variance
        return PCA(min(most, *vectors.shape), svd_solver="covariance_eigh").fit(vectors)


def ward_tree(vectors: Floats) -> np.ndarray:
    """As scipy's `linkage`, which takes ten times as long to measure the distances one by one."""
    exact = vectors.astype(np.float64)
    distances, at = np.empty(len(exact) * (len(exact) - 1) // 2), 0
    for first in range(0, len(exact), _BLOCK // 4):
        block = euclidean_distances(exact[first : first + _BLOCK // 4], exact[first:])
        block[block < _ROUNDING] = 0
        for place, row in enumerate(block, 1):
            distances[at : at + len(row) - place] = row[place:]
            at += len(row) - place
    return linkage(distances, "ward")


def nearest_of(vectors: Floats, among: Floats, count: int) -> np.ndarray:
    """For each unit vector, the rows of its `count` nearest, in no order."""
    blocks = np.split(vectors, range(_BLOCK, len(vectors), _BLOCK))
    return np.vstack(
        [np.argpartition(-block @ among.T, count - 1)[:, :count].copy() for block in blocks]
    )


def neighbour_graph(vectors: Floats, count: int) -> sparse.csr_array:
    """A row for each unit vector, which averages itself and its `count` nearest."""
    size = len(vectors)
    count = min(count + 1, size)
    nearest = nearest_of(vectors, vectors, count).ravel()
    return tally(np.repeat(np.arange(size), count), nearest, (size, size)) / np.float32(count)
