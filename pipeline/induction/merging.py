"""Grouping mentions, and merging groups that fill the same slot."""

from collections import Counter

import numpy as np
from sklearn.cluster import KMeans

from ..vectors import numbered, sums, tally
from .mentions import MentionTable

MOST_SEEDS = 120
MENTIONS_PER_SEED = 12
SEED_FILLER = 0.4
OWN_CONTEXT = 10
WEIGHTS = {"types": 0.55, "fillers": 0.15, "contexts": 0.2, "values": 0.1}
TOGETHER = 0.3
"""The cost of merging groups that share turns: a slot seldom has two values in one turn."""
FEW, FEW_MENTIONS = 0.2, 10
"""A bonus for small groups, whose noisy profiles make their similarities too low."""
THRESHOLD = 0.59


def seed_groups(mentions: MentionTable, seed: int) -> np.ndarray:
    """Small, pure groups: by the source's own class, or by slot type where it has none."""
    keys: list[tuple[object, ...]] = list(zip(mentions.sources, mentions.kinds, strict=True))
    plain = np.flatnonzero(mentions.kinds == "")
    if len(plain):
        vectors = np.hstack([mentions.types, SEED_FILLER * mentions.fillers])[plain]
        count = min(MOST_SEEDS, len(plain) // MENTIONS_PER_SEED + 4, len(np.unique(vectors[:, 0])))
        found = KMeans(count, n_init=1, max_iter=30, random_state=seed).fit_predict(vectors)
        placed = list(zip(found.tolist(), mentions.contexts[plain], strict=True))
        sizes = Counter(placed)
        # A frequent context gets its own group, which keeps "from Leeds" and "to Leeds" apart.
        for row, key in zip(plain, placed, strict=True):
            keys[row] = key if sizes[key] >= OWN_CONTEXT else key[:1]
    return numbered(keys)


def merge(mentions: MentionTable, groups: np.ndarray) -> np.ndarray:
    """Join the most similar pair of groups, again and again, until none is similar enough."""
    groups = numbered(groups)
    profiles = {
        "types": sums(groups, mentions.types),
        "fillers": sums(groups, mentions.fillers),
        "contexts": tally(groups, numbered(mentions.contexts)),
        "values": tally(groups, numbered(mentions.values)),
        "turns": tally(groups, mentions.items),
    }
    # Dot products add up when groups join, so the profiles are never needed again.
    products = {name: _dense(profile @ profile.T) for name, profile in profiles.items()}
    sizes = np.bincount(groups).astype(float)
    alive = np.ones(len(sizes), bool)
    while alive.sum() > 1:
        similarity = sum(weight * _cosines(products[name]) for name, weight in WEIGHTS.items())
        smaller = np.minimum.outer(sizes, sizes)
        similarity -= TOGETHER * np.minimum(1, 2 * products["turns"] / smaller)
        similarity += FEW * FEW_MENTIONS / (FEW_MENTIONS + smaller)
        similarity = np.triu(similarity * np.outer(alive, alive), 1)
        kept, gone = np.unravel_index(similarity.argmax(), similarity.shape)
        if similarity[kept, gone] < THRESHOLD:
            break
        for product in products.values():
            product[kept] += product[gone]
            product[:, kept] += product[:, gone]
        sizes[kept] += sizes[gone]
        alive[gone] = False
        groups[groups == gone] = kept
    return numbered(groups)


def _dense(product: np.ndarray) -> np.ndarray:
    return product.toarray() if hasattr(product, "toarray") else product


def _cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(products.diagonal()) + 1e-9
    return products / np.outer(lengths, lengths)
