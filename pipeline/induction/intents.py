"""A tree of intents from what the turns mean once their values are masked."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import ClusterNode, fcluster, linkage, to_tree

from ...taggers.encoder import Floats, unit
from ...taggers.heads import ACTS, OUTSIDE
from ..vectors import neighbour_graph, principal_axes, sums, tally
from .ranking import pair_vectors
from .reading import Reading, Statistics
from .settings import MOST_INTENTS
from .slots import Slots

WEIGHTS = {"masked": 1.0, "whole": 0.8, "tuned": 0.4, "acts": 0.4, "pairs": 0.15}
COMMON = 0.2
"""A word in this share of the turns counts half."""
WIDTH = 96
NEIGHBOURS = 12
RESOLUTION = 2.5
"""Above 1, modularity favours small clusters: merging two costs a reviewer less than mending one."""
SAME_AIM = 0.08
"""Clusters whose tuned vectors lie within this cosine distance differ in wording or values only."""
LEAVES_PER_INTENT = 3
LEAF_TURNS = 6
BARE_ANSWER = "give_value"
SOCIAL = ("goodbye", "thank", "greet", "deny", "affirm")
"""A turn that does several of these is filed under the first."""
LEAST_SOCIAL_SHARE = 0.01


class Node(NamedTuple):
    members: np.ndarray
    """Items, the most typical first."""
    parent: int | None
    act: str
    """Set in the trees of greetings, thanks and bare answers."""


def turn_views(reading: Reading, corpus: Statistics) -> dict[str, Floats]:
    """The masked view leaves out values, and makes less of words that most turns have."""
    rarity = COMMON / (COMMON + np.array([corpus.per_turn.get(word, 0) for word in reading.folded]))
    weights = (rarity * reading.tags[:, OUTSIDE] + 1e-3).astype(np.float32)
    weighed = (reading.meaning.states - corpus.centre) * weights[:, None]
    return {
        "masked": unit(sums(reading.owners, weighed, len(reading.items))),
        "whole": reading.meaning.turns,
        "tuned": unit(reading.encoders.finder.head("intent", reading.tuned.turns)),
        "acts": reading.acts,
    }


def _joined(views: dict[str, Floats], reading: Reading, slots: Slots | None) -> Floats:
    if slots:
        pairs = pair_vectors(reading, slots.mentions, slots.groups)
        views = views | {"pairs": unit(sums(slots.mentions.items, pairs, len(reading.items)))}
    joined = np.hstack([WEIGHTS[name] * view for name, view in views.items()], dtype=np.float32)
    return unit(principal_axes(joined, WIDTH).transform(joined))


def induce_intents(reading: Reading, slots: Slots | None, count: int | None) -> list[Node]:
    """Nodes come after their parents. Small talk and bare answers get one tree a kind."""
    views = turn_views(reading, reading.statistics)
    vectors, aims, acts = _joined(views, reading, slots), views["tuned"], _small_talk(reading)
    apart = [act for act in (*SOCIAL, BARE_ANSWER) if (acts == act).mean() >= LEAST_SOCIAL_SHARE]
    tasks = np.flatnonzero(~np.isin(acts, apart))
    if count is not None and not 0 < count - len(apart) <= len(tasks):
        apart, tasks = [], np.arange(len(acts))
    nodes: list[Node] = []
    if len(tasks):
        _grow(nodes, vectors, aims, tasks, None if count is None else count - len(apart), "")
    for act in apart:
        _grow(nodes, vectors, aims, np.flatnonzero(acts == act), 1, act)
    return nodes


def _small_talk(reading: Reading) -> np.ndarray:
    size = len(reading.items)
    does = dict(zip(ACTS, (reading.acts > 0.5).T, strict=True))
    spoken = np.array([word.isalnum() for word in reading.folded])
    lengths = np.bincount(reading.owners, spoken, size)
    other_words = np.bincount(reading.owners, spoken * reading.tags[:, OUTSIDE], size)
    idle = ~(does["task"] | does["ask"] | does["alternative"])
    bare = idle & (lengths - other_words > 0.5) & (other_words < 2.5)
    social = [idle & ~does["inform"] & (lengths - other_words < 0.5) & does[act] for act in SOCIAL]
    return np.select([*social, bare], [*SOCIAL, BARE_ANSWER], "")


def _grow(
    nodes: list[Node], vectors: Floats, aims: Floats, items: np.ndarray, tops: int | None, act: str
) -> None:
    """Add `tops` trees over the items, or as many as suit them."""
    if len(items) == 1:
        nodes.append(Node(items, None, act))
        return
    own = smooth = vectors[items]
    neighbours = min(NEIGHBOURS, len(items) // 20)
    for _ in range(2):
        smooth = unit(neighbour_graph(smooth, neighbours) @ smooth)
    links = linkage(smooth, "ward")
    cut = min(tops or _best_count(links, neighbour_graph(own, max(neighbours, 2))), len(items))
    leaves = max(cut, min(LEAVES_PER_INTENT * cut, len(items) // LEAF_TURNS, MOST_INTENTS))

    def add(branches: list[ClusterNode], parent: int | None) -> int:
        members = np.concatenate([branch.pre_order() for branch in branches])
        typical = np.argsort(-own[members] @ own[members].mean(0), kind="stable")
        nodes.append(Node(items[members[typical]], parent, act))
        return len(nodes) - 1

    branches = [to_tree(links)]
    while len(branches) < cut:
        _open_last(branches)
    families = np.arange(cut)
    if tops is None and cut > 1:
        centres = [aims[items[branch.pre_order()]].mean(0) for branch in branches]
        families = fcluster(linkage(centres, "average", "cosine"), SAME_AIM, "distance")
    places = {}
    for family in dict.fromkeys(families):
        kin = [branch for branch, one in zip(branches, families, strict=True) if one == family]
        parent = add(kin, None) if len(kin) > 1 else None
        places |= {branch.id: add([branch], parent) for branch in kin}
    while len(branches) < leaves:
        opened = _open_last(branches)
        places |= {child.id: add([child], places[opened.id]) for child in branches[-2:]}


def _open_last(branches: list[ClusterNode]) -> ClusterNode:
    """Undo the latest merge, which has the highest id."""
    last = branches.pop(int(np.argmax([branch.id for branch in branches])))
    branches += [last.left, last.right]
    return last


def _best_count(links: np.ndarray, graph: sparse.csr_array) -> int:
    """The cut of the tree that best keeps neighbours together, by modularity."""
    size = graph.shape[0]
    graph = graph + graph.T

    def modularity(count: int) -> float:
        members = tally(np.arange(size), fcluster(links, count, "maxclust"))
        between = (members.T @ graph @ members).toarray() / graph.sum()
        return between.trace() - RESOLUTION * (between.sum(0) ** 2).sum()

    most = min(max(size // LEAF_TURNS, 1), MOST_INTENTS // 2)
    return max(np.unique(np.geomspace(1, most, 50).round().astype(int)).tolist(), key=modularity)
