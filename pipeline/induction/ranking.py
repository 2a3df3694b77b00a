"""Which groups are worth a slot, judged within each cluster of verb-frame pairs."""

import networkx
import numpy as np
from scipy.cluster.hierarchy import fcluster
from scipy.stats import rankdata

from ...taggers.arrays import Floats, unit
from ..vectors import numbered, sums, tally, ward_tree
from .mentions import MentionTable
from .reading import Reading

PAIR_CLUSTERS = 8
SURE_BELIEF, SURE_SCORE, ONE_KIND = 0.7, 0.76, 0.58


def pair_vectors(reading: Reading, mentions: MentionTable, groups: np.ndarray) -> Floats:
    """For each mention, the vector of its verb plus that of its group."""
    states = reading.meaning.states
    verbs = unit(states[mentions.verbs] - states.mean(0)) * (mentions.verbs >= 0)[:, None]
    return verbs + unit(sums(groups, mentions.fillers))[groups]


def cluster_pairs(reading: Reading, mentions: MentionTable, groups: np.ndarray) -> np.ndarray:
    """For each mention, a cluster of like verb-frame pairs: a rough intent."""
    verbs = [reading.folded[verb] if verb >= 0 else "" for verb in mentions.verbs]
    pairs = numbered(list(zip(verbs, groups, strict=True)))
    if pairs.max() < 1:
        return pairs
    vectors = unit(sums(pairs, pair_vectors(reading, mentions, groups)))
    return fcluster(ward_tree(vectors), PAIR_CLUSTERS, "maxclust")[pairs]


def coherence(mentions: MentionTable, groups: np.ndarray) -> np.ndarray:
    """The mean similarity of two fillers of a group."""
    sizes = np.bincount(groups)
    squares = (sums(groups, mentions.fillers) ** 2).sum(1)
    return (squares - sizes) / np.maximum(sizes * (sizes - 1), 1)


def variety(mentions: MentionTable, groups: np.ndarray) -> np.ndarray:
    """The chance that two mentions of a group differ. A word that never varies is a topic."""
    return 1 - tally(groups, numbered(mentions.values)).power(2).sum(1) / np.bincount(groups) ** 2


def relevance(mentions: MentionTable, groups: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """For each group, from 0 to 1, its best mean rank in a cluster where it is frequent."""
    sizes = np.bincount(groups)
    coherent = coherence(mentions, groups)
    best = np.zeros(len(sizes))
    for cluster in np.unique(clusters):
        inside = clusters == cluster
        present, counts = np.unique(groups[inside], return_counts=True)
        # The co-occurrence graph has all mentions of these turns, those of other clusters too.
        near = np.isin(mentions.items, mentions.items[inside])
        turns = tally(groups[near], mentions.items[near])
        together = (turns @ turns.T).toarray()
        np.fill_diagonal(together, 0)
        text_rank = networkx.pagerank(networkx.from_numpy_array(together))
        features = counts, coherent[present], [text_rank[group] for group in present]
        mean_rank = np.mean([rankdata(feature) for feature in features], 0) / len(present)
        frequent = counts >= np.minimum(sizes[present] / PAIR_CLUSTERS, 0.05 * inside.sum())
        best[present] = np.maximum(best[present], mean_rank * frequent)
    return best


def doubt(mentions: MentionTable, score: float) -> str:
    """Why one group may well be no slot, if there is a reason."""
    if is_mixed(mentions):
        return "Its values are of several kinds"
    if mentions.beliefs.mean() < SURE_BELIEF:
        return "Its words are often no values"
    return "It ranks low" if score < SURE_SCORE else ""


def is_mixed(mentions: MentionTable) -> bool:
    """Sure values may differ more, as a shop's products do."""
    return bool(np.linalg.norm(mentions.types.mean(0)) * mentions.beliefs.mean() ** 0.3 < ONE_KIND)
