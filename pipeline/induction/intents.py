"""A tree of intents from what the turns mean once their values are masked."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.extmath import randomized_svd

from ...taggers.arrays import Floats, unit
from ...taggers.heads import ACTS, OUTSIDE
from ..vectors import neighbour_graph, numbered, principal_axes, sums, tally, ward_tree
from .consensus import consensus
from .ranking import pair_vectors
from .reading import Reading, Statistics
from .settings import MOST_INTENTS
from .slots import Slots
from .span_repair import STEM

BLENDS = (
    {"masked": 1.0, "whole": 0.8, "tuned": 0.4, "stems": 0.4, "acts": 0.2, "pairs": 0.1},
    {"masked": 1.0, "tuned": 0.6, "stems": 0.3},
    {"masked": 0.4, "whole": 1.0, "tuned": 0.4, "stems": 0.6},
)
"""Weights of the views. Each blend is clustered, and the first also makes the trees."""
COMMON = 0.2
"""A word in this share of the turns counts half."""
WIDTH = 160
NEIGHBOURS = 7
SHRINKAGE = 0.3
KMEANS_STEPS = 10
RESOLUTION = 2.5
"""Above 1, modularity favours small clusters: merging two is easier than splitting one."""
MANY = 28
"""Beyond so many intents, modularity joins small ones and a single clustering is unsteady."""
SAME_INTENT = 0.08
"""Clusters whose tuned vectors lie within this cosine distance differ in wording or values only."""
LEAVES_PER_INTENT, MOST_LEAVES = 3, 2 * MOST_INTENTS
"""Rare intents share a cluster, and are told apart only in its leaves."""
LEAF_TURNS = 6
BARE_ANSWER = "give_value"
SOCIAL = ("goodbye", "thank", "greet", "deny", "affirm")
"""A turn that does several of these is filed under the first."""
AS_SURELY = 0.1
"""The finder hears some thanks in "hi" and "no", so thanks must come so near the surest act."""
LEAST_SOCIAL_SHARE = 0.03
FEWEST_BRIEF, BRIEF_WORDS = 25, 3
"""So many brief turns of a kind will do too: "hi" is rare only among distinct turns."""


class Node(NamedTuple):
    members: np.ndarray
    """Items, the most typical first."""
    parent: int | None
    act: str
    """Set in the trees of greetings, thanks and bare answers."""


def turn_views(reading: Reading, corpus: Statistics) -> dict[str, Floats]:
    """The masked view leaves out values, and gives frequent words a lower weight."""
    rarity = COMMON / (COMMON + np.array([corpus.per_turn.get(word, 0) for word in reading.folded]))
    weights = (rarity * reading.tags[:, OUTSIDE] + 1e-3).astype(np.float32)
    weighed = (reading.meaning.states - corpus.centre) * weights[:, None]
    return {
        "masked": unit(sums(reading.owners, weighed, len(reading.items))),
        "whole": reading.meaning.turns,
        "tuned": unit(reading.encoder.head("intent", reading.tuned.turns)),
        "acts": reading.acts,
    }


def _blends(views: dict[str, Floats], reading: Reading, slots: Slots | None) -> list[Floats]:
    views = views | {"stems": _stems(reading)}
    if slots:
        pairs = pair_vectors(reading, slots.mentions, slots.groups)
        views["pairs"] = unit(sums(slots.mentions.items, pairs, len(reading.items)))
    blends = []
    for weights in BLENDS:
        weighed = [weight * views[name] for name, weight in weights.items() if name in views]
        joined = np.hstack(weighed, dtype=np.float32)
        blends.append(unit(principal_axes(joined, WIDTH).transform(joined)))
    return blends


def _stems(reading: Reading) -> Floats:
    """An LSA of the turns' own words, by which "pending" and "declined" are far apart."""
    outside = reading.tags[:, OUTSIDE] > 0.1
    stems = numbered(word[:STEM] for word in reading.folded)
    kept = outside & [word.isalpha() for word in reading.folded]
    counts = tally(reading.owners[kept], stems[kept], (len(reading.items), stems.max() + 1))
    bags = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    axes, weights, _ = randomized_svd(bags, min(WIDTH, *bags.shape), n_iter=3, random_state=0)
    return unit(axes * weights)


def induce_intents(reading: Reading, slots: Slots | None, count: int | None) -> list[Node]:
    """Nodes come after their parents. Small talk and bare answers get one tree a kind."""
    views = turn_views(reading, reading.statistics)
    blends, acts = _blends(views, reading, slots), small_talk(reading)
    vectors = blends[0]
    brief = Counter(acts[np.diff(reading.words.bounds) <= BRIEF_WORDS].tolist())
    apart = [
        act
        for act in (*SOCIAL, BARE_ANSWER)
        if (acts == act).mean() >= LEAST_SOCIAL_SHARE or brief[act] >= FEWEST_BRIEF
    ]
    tasks = np.flatnonzero(~np.isin(acts, apart))
    if count is not None and not 0 < count - len(apart) <= len(tasks):
        apart, tasks = [], np.arange(len(acts))
    parts = [tasks] if len(tasks) else []
    if len(tasks) > 1:
        found = partition(vectors[tasks], count and count - len(apart))
        if found.max() >= MANY:
            found = consensus([blend[tasks] for blend in blends], found)
        parts = [tasks[found == part] for part in np.unique(found)]
    families = np.arange(len(parts))
    if count is None and len(parts) > 1:
        aims = linkage([views["tuned"][part].mean(0) for part in parts], "average", "cosine")
        families = fcluster(aims, SAME_INTENT, "distance")
    forest = Forest(vectors, min(LEAVES_PER_INTENT, MOST_LEAVES / (len(parts) + len(apart))))
    for family in np.unique(families):
        kin = [parts[part] for part in np.flatnonzero(families == family)]
        parent = forest.add(np.concatenate(kin), None, "") if len(kin) > 1 else None
        for part in kin:
            forest.grow(part, parent, "")
    for act in apart:
        forest.grow(np.flatnonzero(acts == act), None, act)
    return forest.nodes


def idle_turns(reading: Reading) -> np.ndarray:
    """Those that ask for nothing."""
    asking = [ACTS.index(act) for act in ("task", "ask", "alternative")]
    return reading.acts[:, asking].max(1) <= 0.5


def small_talk(reading: Reading) -> np.ndarray:
    """For each turn its kind of small talk, or an empty name."""
    size = len(reading.items)
    does = dict(zip(ACTS, (reading.acts > 0.5).T, strict=True))
    does["thank"] &= reading.acts[:, ACTS.index("thank")] > reading.acts.max(1) - AS_SURELY
    spoken = np.array([word.isalnum() for word in reading.folded]) & ~reading.boilerplate
    lengths = np.bincount(reading.owners, spoken, size)
    other_words = np.bincount(reading.owners, spoken * reading.tags[:, OUTSIDE], size)
    idle = idle_turns(reading)
    bare = idle & (lengths - other_words > 0.5) & (other_words < 2.5)
    social = [idle & ~does["inform"] & (lengths - other_words < 0.5) & does[act] for act in SOCIAL]
    return np.select([*social, bare], [*SOCIAL, BARE_ANSWER], "")


class Forest:
    def __init__(self, vectors: Floats, leaves_each: float) -> None:
        self.nodes: list[Node] = []
        self._vectors, self._leaves = vectors, int(leaves_each)

    def add(self, members: np.ndarray, parent: int | None, act: str) -> int:
        own = self._vectors[members]
        self.nodes.append(Node(members[np.argsort(-own @ own.mean(0), kind="stable")], parent, act))
        return len(self.nodes) - 1

    def grow(self, members: np.ndarray, parent: int | None, act: str) -> None:
        """Add a node, and below it the parts into which a reviewer may split it."""
        node = self.add(members, parent, act)
        if (leaves := min(self._leaves, len(members) // LEAF_TURNS)) < 2:
            return
        found = fcluster(ward_tree(_smoothed(self._vectors[members])), leaves, "maxclust")
        if found.max() > 1:
            for part in np.unique(found):
                self.add(members[found == part], node, act)


def _smoothed(vectors: Floats) -> Floats:
    """Each turn averaged with its neighbours, which evens out its wording."""
    return unit(neighbour_graph(vectors, min(NEIGHBOURS, len(vectors) // 20)) @ vectors)


def partition(vectors: Floats, count: int | None, resolution: float | None = None) -> np.ndarray:
    """Ward's clusters, `count` or as many as suit the turns, refined by k-means steps."""
    once = _smoothed(vectors)
    links = ward_tree(_smoothed(once))
    if not count:
        graph = neighbour_graph(vectors, 2 * NEIGHBOURS)
        count = _best_count(links, graph, resolution or RESOLUTION)
        if resolution is None and count > MANY:
            count = _best_count(links, graph, RESOLUTION * count / MANY)
    links[:, 2] = np.arange(len(links))  # equal heights would make some counts unreachable
    parts = fcluster(links, count, "maxclust") - 1
    # Directions in which turns vary within an intent say little about which intent it is.
    blend = unit(vectors + once)
    within = blend - (sums(parts, blend) / np.bincount(parts)[:, None])[parts]
    spreads, axes = np.linalg.eigh(within.T @ within / len(within))
    blend = unit(blend @ (axes / np.sqrt(spreads.clip(0) + SHRINKAGE * spreads.mean() + 1e-9)))
    for _ in range(KMEANS_STEPS):
        reassigned = (blend @ unit(sums(parts, blend)).T).argmax(1)
        if len(np.unique(reassigned)) < count:
            break
        parts = reassigned
    return parts


def _best_count(links: np.ndarray, graph: sparse.csr_array, resolution: float) -> int:
    """The cut of the tree that best keeps neighbours together, by modularity."""
    size = graph.shape[0]
    graph = graph + graph.T

    def modularity(count: int) -> float:
        members = tally(np.arange(size), fcluster(links, count, "maxclust"))
        between = (members.T @ graph @ members).toarray() / graph.sum()
        return between.trace() - resolution * (between.sum(0) ** 2).sum()

    most = min(max(size // LEAF_TURNS, 1), MOST_INTENTS // 2)
    return max(np.unique(np.geomspace(1, most, 50).round().astype(int)).tolist(), key=modularity)
