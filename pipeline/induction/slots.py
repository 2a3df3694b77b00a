"""The loop that turns candidates into slots: merge, cluster, rank, drop, until nothing changes."""

from typing import NamedTuple

import numpy as np

from .candidates import gather
from .mentions import MentionTable, describe
from .merging import merge, seed_groups
from .ranking import cluster_pairs, doubt, relevance, variety
from .reading import Reading
from .settings import InductionSettings

MOST_SLOTS, MOST_DOUBTFUL = 50, 10
MOST_GROUPS = 400
LEAST_SHARE = 0.002
"""The share of the turns that a slot must occur in."""
LEAST_SCORE = 0.52
RARE_MARGIN = 1.2
"""A group of n mentions must score this / n more, since a few words can look alike by chance."""
LEAST_BELIEF = 0.1
RELEVANCE, BELIEF, VARIETY = 0.3, 0.5, 0.2


class Slots(NamedTuple):
    mentions: MentionTable
    groups: np.ndarray
    """Each mention's slot, numbered from the largest."""
    scores: np.ndarray
    doubtful: MentionTable
    """Likely values that ended in no slot."""


def induce_slots(reading: Reading, settings: InductionSettings) -> Slots | None:
    if not (candidates := gather(reading, settings.sources)):
        return None
    everything = describe(reading, candidates)
    groups = seed_groups(everything, settings.seed)
    # Without the value finder as a source, only the paper's three rankings choose the slots.
    # That is still not the paper's method: groups are merged by the finder's slot types.
    believed = "values" in settings.sources
    sizes = np.bincount(groups)
    keep = _best(sizes, MOST_GROUPS)
    if believed:
        keep &= np.bincount(groups, everything.beliefs) / sizes > LEAST_BELIEF
    rows = np.flatnonzero(keep[groups])
    groups = groups[rows]
    while len(rows):
        mentions = everything[rows]
        groups = merge(mentions, groups)
        clusters = cluster_pairs(reading, mentions, groups) if settings.clustering else groups * 0
        sizes, scores = np.bincount(groups), relevance(mentions, groups, clusters)
        if believed:
            belief = np.bincount(groups, mentions.beliefs) / sizes
            scores = RELEVANCE * scores + BELIEF * belief + VARIETY * variety(mentions, groups)
        keep = sizes >= max(2, LEAST_SHARE * len(reading.items))
        keep &= scores >= LEAST_SCORE + RARE_MARGIN / sizes
        keep &= _best(keep * scores * np.log1p(sizes), MOST_SLOTS)
        if keep.all():
            dropped = np.setdiff1d(np.flatnonzero(everything.beliefs > 0.5), rows)
            return _proposed(mentions, groups, scores, everything[dropped], believed)
        rows, groups = rows[keep[groups]], groups[keep[groups]]
    return None


def _proposed(
    mentions: MentionTable,
    groups: np.ndarray,
    scores: np.ndarray,
    dropped: MentionTable,
    believed: bool,
) -> Slots:
    """With few doubtful slots. Free text, such as complaints, gives dozens, and they are junk."""
    sizes = np.bincount(groups)
    doubted = np.array(
        [believed and bool(doubt(mentions[groups == n], score)) for n, score in enumerate(scores)]
    )
    keep = ~doubted | _best(doubted * scores * np.log1p(sizes), MOST_DOUBTFUL)
    order = np.argsort(-sizes * keep, kind="stable")
    rows = keep[groups]
    return Slots(
        mentions[rows], np.argsort(order)[groups[rows]], scores[order[: keep.sum()]], dropped
    )


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(np.argsort(-scores, kind="stable")) < count
