"""Slots and intent trees as the cluster records that a reviewer sees."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...corpus.questions import MAX_EXAMPLES
from ...corpus.schema import CONVERSATIONAL, DESCRIPTION, DOUBT, Cluster, Kind
from ...taggers.arrays import unit
from .intents import BARE_ANSWER, Node, idle_turns, small_talk
from .naming import name_turns, unique, without_number
from .ranking import doubt
from .reading import Reading
from .slot_naming import name_slots
from .slots import Slots

_FOUND_BY = {"values": "value finder", "shapes": "shape", "frames": "frame"}
_IDLE_SHARE = 2 / 3
_SMALL_TALK = {
    "goodbye": ("say_goodbye", "The customer ends the conversation."),
    "thank": ("say_thanks", "The customer thanks the agent."),
    "greet": ("say_hello", "A greeting, with no request yet."),
    "deny": ("say_no", "The customer declines or disagrees."),
    "affirm": ("say_yes", "The customer agrees or confirms."),
    BARE_ANSWER: ("give_value", "A bare answer, such as a name, a number or a date."),
}


def slot_clusters(reading: Reading, slots: Slots, run: str) -> list[Cluster]:
    clusters = []
    taken: set[str] = set()
    tables = [slots.mentions[slots.groups == group] for group in range(len(slots.scores))]
    for group, (mentions, naming) in enumerate(
        zip(tables, name_slots(reading, tables), strict=True)
    ):
        sources = zip(mentions.sources, mentions.kinds, strict=True)
        parsed = mentions[np.isin(mentions.items, list(reading.frames))]
        frames = (
            evoked.frame
            for item, first in zip(parsed.items, parsed.firsts, strict=True)
            for evoked in reading.frames[item]
            if evoked.start <= reading.words.starts[first] < evoked.end
        )
        evidence = {
            DESCRIPTION: naming.description,
            DOUBT: doubt(mentions, slots.scores[group]),
            "Found by": _shares(
                (f"{_FOUND_BY[by]} {kind}".strip() for by, kind in sources), len(mentions)
            ),
            "Frames": _shares(frames, len(parsed)),
            "Place in the sentence": _shares(mentions.contexts, len(mentions)),
            "Rank": f"{slots.scores[group]:.2f} of 1",
        }
        order = np.argsort(-mentions.types @ unit(mentions.types.sum(0)), kind="stable")
        _, distinct = np.unique(mentions.values[order], return_index=True)
        typical = mentions.items[np.concatenate([order[np.sort(distinct)], order])]
        name = unique(naming.names, taken)
        clusters.append(_cluster(reading, f"{run}.s{group}", "slot", name, None, evidence, typical))
    return clusters


def kinds_of(slots: Slots, clusters: Sequence[Cluster]) -> dict[int, str]:
    """For the last word of each mention its slot's name, if that is one word and not in doubt."""
    stems = [(without_number(one.name), DOUBT not in one.evidence) for one in clusters]
    names = [stem * (stem.isalpha() and sure) for stem, sure in stems]
    ends = zip(slots.mentions.stops.tolist(), slots.groups.tolist(), strict=True)
    return {stop - 1: names[group] for stop, group in ends if names[group]}


def intent_clusters(
    reading: Reading, nodes: Sequence[Node], run: str, kinds: Mapping[int, str]
) -> list[Cluster]:
    """One for each node, in the same order. `kinds` is from `kinds_of`."""
    namings = name_turns(reading, [node.members for node in nodes], kinds)
    names: dict[int, str] = {}
    taken: set[str] = set()
    by_size = sorted(
        range(len(nodes)), key=lambda n: (nodes[n].parent is not None, -len(nodes[n].members))
    )
    acts = small_talk(reading)
    for index in by_size:
        ((usual, turns),) = Counter(acts[nodes[index].members].tolist()).most_common(1)
        if act := nodes[index].act or usual * (2 * turns > len(nodes[index].members)):
            name, description = _SMALL_TALK[act]
            parts = [f"{name}_{word}" for word in namings[index].telling]
            namings[index] = namings[index]._replace(names=[name, *parts], description=description)
        names[index] = unique(namings[index].names, taken)
    clusters, idle = [], idle_turns(reading)
    for index, (members, parent, _) in enumerate(nodes):
        evoked = [reading.frames[item] for item in members.tolist() if item in reading.frames]
        frames = (frame for own in evoked for frame in sorted({one.frame for one in own}))
        evidence = {
            DESCRIPTION: namings[index].description,
            "Telling words": ", ".join(namings[index].telling),
            "Frames": _shares(frames, len(evoked)),
        }
        if (share := idle[members].mean()) >= _IDLE_SHARE:
            evidence[CONVERSATIONAL] = f"{share:.0%} of its turns ask for nothing"
        # Examples are spread over the more typical half, as the most typical are near-duplicates.
        wordings = {_letters(reading.items[item].utterance.text): item for item in members[::-1]}
        distinct = members[np.isin(members, list(wordings.values()))]
        typical = distinct[:: max(1, len(distinct) // (2 * MAX_EXAMPLES))]
        above = None if parent is None else f"{run}.i{parent}"
        clusters.append(
            _cluster(reading, f"{run}.i{index}", "intent", names[index], above, evidence, typical)
        )
    return clusters


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _cluster(
    reading: Reading,
    key: str,
    kind: Kind,
    name: str,
    parent: str | None,
    evidence: dict[str, str],
    typical: np.ndarray,
) -> Cluster:
    turns = tuple(dict.fromkeys(reading.items[item].turn for item in typical))[:MAX_EXAMPLES]
    shown = {caption: text for caption, text in evidence.items() if text}
    return Cluster(key, kind, name, parent, shown, turns)


def _shares(found: Iterable[str], total: int) -> str:
    common = Counter(found).most_common(3)
    return ", ".join(
        f"{name} {min(1, count / total):.0%}"
        for name, count in common
        if count > max(1, total / 20)
    )
