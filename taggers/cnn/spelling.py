"""The table of spelling features in training. It is large, so a step touches only the rows used."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..arrays import Indices
from .features import SHAPE_FEATURES, hashed_features
from .layout import WIDTH

MOST_ROWS = 60_000
WORD_RATE = 0.15
SHARED_RATE = 0.045
"""Lower, because a word has many shared features and they all move together."""


class Embedded(NamedTuple):
    """Some words' vectors, and for each feature in them its row, word and learning rate."""

    vectors: Tensor
    rows: Tensor
    owners: Tensor
    rates: Tensor


class Spelling:
    """Rows start at zero, so that a feature which was never seen adds nothing."""

    def __init__(
        self,
        vocabulary: Sequence[str],
        counts: Indices,
        device: torch.device,
        kept: Sequence[int] | NDArray = (0,),
    ) -> None:
        """`kept` are buckets that get a row whether or not the vocabulary uses them."""
        hashes = hashed_features(vocabulary)
        uses = np.bincount(hashes.ravel(), np.repeat(counts + 1, hashes.shape[1]))
        used = np.flatnonzero(uses)
        self.buckets = np.union1d(used[np.argsort(-uses[used], kind="stable")[:MOST_ROWS]], kept)
        rows = np.zeros(max(len(uses), self.buckets[-1] + 1), np.int64)
        rows[self.buckets] = np.arange(len(self.buckets))
        self._features = rows[hashes]
        self.table = torch.zeros(len(self.buckets), WIDTH, device=device)
        self.squares = torch.full((len(self.buckets),), 1e-8, device=device)

    def embed(self, words: Indices, spelt: NDArray[np.bool_], real: NDArray[np.bool_]) -> Embedded:
        """A word keeps only its shape where `spelt` is false, and is padding where `real` is."""
        features = self._features[words] * real[:, None]
        features[~spelt, SHAPE_FEATURES:] = 0
        owners, columns = np.nonzero(features)
        rates = np.where(columns == SHAPE_FEATURES, WORD_RATE, SHARED_RATE).astype(np.float32)
        starts = np.searchsorted(owners, np.arange(len(words)))
        rows, offsets, *rest = (
            torch.from_numpy(array).to(self.table.device)
            for array in (features[owners, columns], starts, owners, rates)
        )
        vectors = functional.embedding_bag(rows, self.table, offsets, mode="sum")
        return Embedded(vectors.requires_grad_(), rows, *rest)

    def step(self, embedded: Embedded, gradient: Tensor, rate: float) -> None:
        """Adagrad, with one accumulator a row."""
        _, rows, owners, rates = embedded
        self.squares.index_add_(0, rows, gradient.square().mean(1)[owners])
        steps = gradient.index_select(0, owners)
        steps *= (self.squares[rows].rsqrt() * rates * -rate)[:, None]
        self.table.index_add_(0, rows, steps)
