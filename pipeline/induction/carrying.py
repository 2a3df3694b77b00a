"""A later induction, reconciled with what the project knows already.

Whatever a decision or a label explains keeps its earlier key, so every name, split and rejection
goes on holding. Only the rest keeps the new clusters' keys.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...corpus.decisions import Knowledge
from ...corpus.records import Labelling, Span, value_of
from ...corpus.schema import OUT_OF_SCOPE, Cluster, Key, lineage, parts_of
from ...taggers.arrays import Floats
from ...taggers.examples import Example
from .naming import unique

SEEN_SHARE = 0.3
"""A cluster is a new topic if it has at most this share of the earlier turns that chance gives."""
FEWEST_EXPECTED = 4
"""Where chance would give fewer earlier turns, their distance decides instead."""
FAR_QUANTILE = 0.1
FEWEST_CHECKED = 3
"""With so many checked turns, people know of a cluster's topic."""
FEWEST_MEMBERS = 3
HEIR_SHARE = 0.3


class EarlierTurn(NamedTuple):
    membership: Labelling
    """Its clusters until now."""
    answer: Labelling
    """Its labels until now, as keys."""
    seen: bool
    """Whether the earlier induction read it, or a person or a file labelled it."""


class Reconciled(NamedTuple):
    clusters: list[Cluster]
    examples: list[Example]
    kept: list[Key]
    """The earlier clusters that go on."""
    new: list[Key]
    """The proposed clusters that no earlier one matches."""


class _Member(NamedTuple):
    """A turn or a mention of a proposed cluster."""

    row: int
    proposed: Key
    explained: Key | None
    """Its earlier key, where a decision or a label gives that a meaning."""
    earlier: Key | None
    """Its earlier cluster."""


def reconcile(
    clusters: Sequence[Cluster],
    examples: Sequence[Example],
    meanings: Floats,
    earlier: Sequence[EarlierTurn],
    knowledge: Knowledge,
) -> Reconciled:
    """`examples`, their unit vectors `meanings` and `earlier` have a row for each turn."""
    decided = knowledge.touched_clusters("slot", "intent")
    known = decided | knowledge.labels.keys()
    by_key = {cluster.key: cluster for cluster in clusters}
    turns = [_turn(row, one, earlier[row], known) for row, one in enumerate(examples)]
    explained = [_explained_spans(one, known) for one in earlier]
    places, mentions = [], []
    for row, example in enumerate(examples):
        for span in example.spans or ():
            value = value_of(example.utterance.text[span.start : span.end])
            if knowledge.rules.get(value, span.slot) is not None:
                before = _slot_at(span, earlier[row].membership.spans or ())
                places.append(span)
                mentions.append(_Member(row, span.slot, _slot_at(span, explained[row]), before))
    novel = _new_topics(turns, by_key, earlier, meanings) | _new_topics(mentions, by_key, earlier)
    intents, slots = _assign(turns, novel, earlier), _assign(mentions, novel, earlier)
    for span, member, key in zip(places, mentions, slots, strict=True):
        if key != member.explained:
            apart = [one for one in explained[member.row] if not one.overlaps(*span[:2])]
            explained[member.row] = [*apart, span._replace(slot=key)]
    examples = [
        example._replace(
            spans=tuple(sorted(spans)),
            intent={intent: 1.0},
            # This induction's doubt must not keep a named cluster's member from the tagger.
            unknown=tuple(at for at in example.unknown if not any(s.overlaps(*at) for s in spans)),
        )
        for example, spans, intent in zip(examples, explained, intents, strict=True)
    ]
    used = {*intents, *(span.slot for spans in explained for span in spans)}
    every = {**knowledge.clusters, **by_key}
    reached = {node for key in used for node in lineage(key, every)}
    kept = sorted(decided | (reached & knowledge.clusters.keys()))
    taken = {every[key].name for key in kept}
    in_use = set(map(knowledge.meaning, used))
    taken |= {label.name for key, label in knowledge.labels.items() if key in in_use}
    proposed = [replace(c, name=unique([c.name], taken)) for c in clusters if c.key in reached]
    unmatched: dict[Key, list[bool]] = defaultdict(list)
    for member, key in zip([*turns, *mentions], [*intents, *slots], strict=True):
        for node in lineage(key, by_key):
            unmatched[node].append(member.proposed in novel or member.earlier is None)
    new = [cluster.key for cluster in proposed if np.mean(unmatched[cluster.key]) > 0.5]
    return Reconciled(proposed, examples, kept, new)


def _turn(row: int, example: Example, earlier: EarlierTurn, known: set[Key]) -> _Member:
    leaf = next(iter(example.intent or ()))
    before = earlier.membership.intent
    # What is out of scope is just what a new cluster might explain.
    keys = (key for key in (before, earlier.answer.intent) if key and key != OUT_OF_SCOPE)
    explained = next((key for key in keys if known.issuperset(parts_of(key))), None)
    return _Member(row, leaf, explained, before)


def _explained_spans(earlier: EarlierTurn, known: set[Key]) -> list[Span]:
    spans: list[Span] = []
    for span in (*(earlier.membership.spans or ()), *(earlier.answer.spans or ())):
        if span.slot in known and _slot_at(span, spans) is None:
            spans.append(Span(*span[:3]))
    return spans


def _slot_at(place: Span, spans: Iterable[Span]) -> Key | None:
    return next((span.slot for span in spans if span.overlaps(place.start, place.end)), None)


def _new_topics(
    members: Sequence[_Member],
    clusters: Mapping[Key, Cluster],
    earlier: Sequence[EarlierTurn],
    meanings: Floats | None = None,
) -> set[Key]:
    """The leaves whose turns are of a kind that only came later.

    The earlier model gives such turns one of its labels too, so its answers cannot tell.
    """
    seen = np.array([one.seen for one in earlier])
    if seen.all() or seen.sum() < 2:
        return set()
    checked = np.array([one.answer.intent_source in ("confirmed", "imported") for one in earlier])
    far = np.zeros(len(seen), bool)
    if meanings is not None:
        cosines = meanings @ meanings[seen].T
        cosines[seen, np.arange(seen.sum())] = -1
        nearest = cosines.max(1)
        far = nearest < np.quantile(nearest[seen], FAR_QUANTILE)
    rows: dict[Key, list[int]] = defaultdict(list)
    for member in members:
        for node in lineage(member.proposed, clusters):
            rows[node].append(member.row)

    def is_new(own: list[int]) -> bool:
        expected = seen.mean() * len(own)
        return bool(
            seen[own].sum() <= SEEN_SHARE * expected
            and checked[own].sum() < FEWEST_CHECKED
            and (expected >= FEWEST_EXPECTED or far[own].mean() > 0.5)
        )

    new = {node for node, own in rows.items() if is_new(own)}
    return {leaf for leaf in rows if not new.isdisjoint(lineage(leaf, clusters))}


def _assign(
    members: Sequence[_Member], novel: set[Key], earlier: Sequence[EarlierTurn]
) -> list[Key]:
    """Each member's key. A proposed cluster that is mostly explained is dissolved."""
    votes: dict[Key, Counter[Key | None]] = defaultdict(Counter)
    for member in members:
        votes[member.proposed][member.explained] += 1
    joins: dict[Key, Key] = {}
    for key, counts in votes.items():
        unexplained = counts.pop(None, 0)
        if counts and key not in novel and unexplained < max(counts.total(), FEWEST_MEMBERS):
            joins[key] = max(filter(None, counts), key=counts.__getitem__)
    # What an open cluster had in a dissolved one follows the rest of that open cluster.
    successors: dict[Key, Counter[Key | None]] = defaultdict(Counter)
    for member in members:
        if member.earlier and not member.explained:
            stays = member.proposed not in joins and member.proposed not in novel
            successors[member.earlier][member.proposed if stays else None] += 1
    heirs = {}
    for key, counts in successors.items():
        total = counts.total()
        dissolved = counts.pop(None, 0)
        if counts and counts.total() >= HEIR_SHARE * total:
            heirs[key] = max(filter(None, counts), key=counts.__getitem__)
        elif dissolved >= FEWEST_MEMBERS:
            heirs[key] = key

    def key_of(member: _Member) -> Key:
        if member.explained and (member.proposed not in novel or earlier[member.row].seen):
            return member.explained
        if member.proposed not in joins:
            return member.proposed
        return heirs.get(member.earlier or "") or joins[member.proposed]

    return list(map(key_of, members))
