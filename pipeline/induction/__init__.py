"""Induction: from unlabelled turns to slot and intent clusters, and a first tagger."""

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from ...corpus.decisions import Knowledge
from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from ...corpus.records import Item, Span
from ...corpus.schema import Cluster, Key, lineage
from ...taggers.cnn import Tagger, TaggerSettings, train_tagger
from ...taggers.examples import Example
from ..sampling import readable
from .carrying import EarlierTurn, reconcile
from .clusters import intent_clusters, kinds_of, slot_clusters
from .coverage import covering_sample
from .intents import Node, induce_intents
from .reading import PARSED_TURNS, Reading, read
from .settings import InductionSettings
from .slots import Slots, induce_slots

__all__ = ["History", "Induction", "InductionSettings", "fit", "induce", "propose", "read_sample"]

FEWEST_TURNS = 10
MOST_TURNS = 8000
RECALL_THRESHOLD = 0.35


class Induction(NamedTuple):
    clusters: list[Cluster]
    tagger: Tagger
    kept: Sequence[Key] = ()
    new: Sequence[Key] = ()
    """As in `Reconciled`."""
    notes: Sequence[str] = ()


class History(NamedTuple):
    """What a project knew before this induction."""

    knowledge: Knowledge
    turns: Callable[[Sequence[int]], list[EarlierTurn]]
    """For stored turns' ids."""


class Proposal(NamedTuple):
    """The clusters, and the noisy labels that they give the sample."""

    clusters: list[Cluster]
    examples: list[Example]


def induce(
    items: Sequence[Item],
    settings: InductionSettings,
    progress: Progress = silent,
    history: History | None = None,
) -> Induction:
    """Propose clusters from a bounded sample of the items, and fit a tagger to them.

    The proposal never sees `history`, which only says afterwards what of it is known already.
    """
    reading = read_sample(items, settings, progress)
    proposal = propose(reading, settings, progress)
    if history is None:
        return fit(proposal, settings, progress)._replace(notes=reading.notes)
    knowledge, earlier = history.knowledge, history.turns([item.turn for item in reading.items])
    clusters, examples, kept, new = reconcile(*proposal, reading.meaning.turns, earlier, knowledge)
    every = [*(knowledge.clusters[key] for key in kept), *clusters]
    return Induction(
        clusters,
        fit(Proposal(every, examples), settings, progress).tagger,
        kept,
        new,
        reading.notes,
    )


def read_sample(
    items: Sequence[Item], settings: InductionSettings, progress: Progress = silent
) -> Reading:
    worded = [item for item in items if any(map(str.isalnum, item.utterance.text))]
    found = len({item.utterance.text for item in worded})
    if found < (needed := max(FEWEST_TURNS, settings.intents or 0)):
        raise SlotsmithError(
            f"Induction needs at least {needed} different user turns with words in them, "
            f"and there are {found}. Import more dialogues."
        )
    sample = covering_sample(worded, MOST_TURNS, settings.language, Random(settings.seed), progress)
    parsed = PARSED_TURNS if "values" in settings.sources else len(sample)
    return read([*map(readable, sample)], settings.language, settings.frames, progress, parsed)


def propose(reading: Reading, settings: InductionSettings, progress: Progress = silent) -> Proposal:
    progress("Inducing slots", 0, None)
    slots = induce_slots(reading, settings)
    progress("Inducing intents", 0, None)
    nodes = induce_intents(reading, slots, settings.intents)
    named_slots = slot_clusters(reading, slots, settings.run) if slots else []
    kinds = kinds_of(slots, named_slots) if slots else {}
    named_intents = intent_clusters(reading, nodes, settings.run, kinds)
    examples = _examples(reading, slots, named_slots, nodes, named_intents)
    return Proposal(named_slots + named_intents, examples)


def fit(proposal: Proposal, settings: InductionSettings, progress: Progress = silent) -> Induction:
    by_key = {cluster.key: cluster for cluster in proposal.clusters}
    leaves = {key for example in proposal.examples for key in example.intent or ()}
    tagging = TaggerSettings(
        seed=settings.seed,
        recall_threshold=RECALL_THRESHOLD,
        groups={leaf: lineage(leaf, by_key)[-1] for leaf in sorted(leaves)},
    )
    return Induction(proposal.clusters, train_tagger(proposal.examples, tagging, progress))


def _examples(
    reading: Reading,
    slots: Slots | None,
    named_slots: list[Cluster],
    nodes: list[Node],
    named_intents: list[Cluster],
) -> list[Example]:
    spans: list[list[Span]] = [[] for _ in reading.items]
    unknown: list[list[tuple[int, int]]] = [[] for _ in reading.items]
    if slots:
        kept, doubtful = slots.mentions, slots.doubtful
        for item, first, stop, group in zip(
            kept.items, kept.firsts, kept.stops, slots.groups, strict=True
        ):
            spans[item].append(Span(*reading.stretch(first, stop), named_slots[group].key))
        # Teaching these as "no slot" would make the tagger copy its teachers' misses.
        for item, first, stop in zip(doubtful.items, doubtful.firsts, doubtful.stops, strict=True):
            unknown[item].append(reading.stretch(first, stop))
    leaves: dict[int, Key] = {}
    for node, cluster in zip(nodes, named_intents, strict=True):
        leaves.update(dict.fromkeys(node.members.tolist(), cluster.key))
    return [
        Example(item.utterance, tuple(spans[index]), {leaves[index]: 1.0}, tuple(unknown[index]))
        for index, item in enumerate(reading.items)
    ]
