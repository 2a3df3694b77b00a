"""What people decided: the facts in a decision, and what a log of them adds up to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from .records import Labelling, Source, Span
from .schema import Cluster, Key, Kind, Label, joined, lineage, parts_of


class ClusterFact(NamedTuple):
    """A cluster's members have this label. None rejects it; two with one label are merged."""

    cluster: Key
    label: Key | None


class SplitFact(NamedTuple):
    """An intent cluster gives way to its children, and loses its own verdict."""

    cluster: Key


class ValueFact(NamedTuple):
    """Mentions of a value have this slot, or none.

    Without `cluster` it is a rule for all text, later imports included. With one it is an
    exception to that cluster's membership.
    """

    value: str
    label: Key | None
    cluster: Key | None = None


class SynonymFact(NamedTuple):
    """In this slot a value stands for `canonical`. Equal strings say that it is no synonym."""

    label: Key
    value: str
    canonical: str


class MentionFact(NamedTuple):
    """One stretch of one turn has this slot, or none. It says nothing of the other words."""

    turn: int
    start: int
    end: int
    label: Key | None


class SpansFact(NamedTuple):
    """These are all the mentions in a turn."""

    turn: int
    spans: tuple[Span, ...]


class IntentFact(NamedTuple):
    """A turn has this intent or, where `holds` is false, does not. None is 'no intent fits'."""

    turn: int
    label: Key | None
    holds: bool = True


StateAct = Literal["dontcare", "request"]
STATE_ACTS: tuple[StateAct, ...] = get_args(StateAct)
StateChecks = Mapping[tuple[StateAct, Key], bool]


class StateFact(NamedTuple):
    """In a turn the user says that any value of a slot will do, or asks for its value."""

    turn: int
    label: Key
    act: StateAct
    holds: bool = True


class ReasonFact(NamedTuple):
    """The dialogue of this turn has a reason or, where `holds` is false, does not.

    None is 'no reason fits'. The source is `cluster` where a group was named as a whole.
    """

    turn: int
    label: Key | None
    holds: bool = True
    source: Source = "confirmed"


TurnFact = MentionFact | SpansFact | IntentFact | StateFact | ReasonFact
Fact = ClusterFact | SplitFact | ValueFact | SynonymFact | TurnFact


def after_merges(key: Key, merged: Mapping[Key, Key | None]) -> Key | None:
    """A key as it is now. A combination of intents loses those that were removed."""
    if "+" not in key:
        return merged.get(key, key)
    return joined(merged.get(part, part) for part in parts_of(key)) or None


@dataclass(slots=True)
class Knowledge:
    """The standing decisions of a project. Of two facts on one subject, the later holds."""

    labels: Mapping[Key, Label] = field(default_factory=dict)
    clusters: Mapping[Key, Cluster] = field(default_factory=dict)
    """Those of every run, decided or not."""
    verdicts: dict[Key, Key | None] = field(default_factory=dict)
    split: set[Key] = field(default_factory=set)
    rules: dict[str, Key | None] = field(default_factory=dict)
    exceptions: dict[tuple[Key, str], Key | None] = field(default_factory=dict)
    synonyms: dict[tuple[Key, str], str] = field(default_factory=dict)
    mentions: dict[int, dict[tuple[int, int], Key | None]] = field(default_factory=dict)
    """By turn, for turns that are not in `spans`."""
    spans: dict[int, tuple[Span, ...]] = field(default_factory=dict)
    intents: dict[int, Key | None] = field(default_factory=dict)
    excluded: dict[int, set[Key]] = field(default_factory=dict)
    """By turn, the intents (labels or clusters) that it does not have."""
    states: dict[int, StateChecks] = field(default_factory=dict)
    """By turn, the checked dontcares and requests."""
    reasons: dict[int, ReasonFact] = field(default_factory=dict)
    """By turn, oldest first."""
    audited: set[int] = field(default_factory=set)
    """Turns of the random audit sample. No model may learn from them."""
    asked: set[int | Key] = field(default_factory=set)
    """The turns and clusters that the review queue chose. Others were picked by a person, most
    often for being wrong or special, so they say less about the rest of the corpus."""
    merged: Mapping[Key, Key | None] = field(default_factory=dict)
    """Labels that a model may still predict, with those that replaced them, if any."""

    def decided_turns(self) -> set[int]:
        """Those with a decision on their spans or their intent."""
        return {*self.spans, *self.intents, *self.mentions, *self.excluded}

    def learn(self, facts: Iterable[Fact]) -> None:
        """Add facts, oldest first."""
        for fact in facts:
            match fact:
                case ClusterFact(cluster, label):
                    self.verdicts[cluster] = label
                case SplitFact(cluster):
                    self.split.add(cluster)
                    self.verdicts.pop(cluster, None)
                case ValueFact(value, label, cluster):
                    if cluster is None:
                        self.rules[value] = label
                    else:
                        self.exceptions[cluster, value] = label
                case SynonymFact(label, value, canonical):
                    self.synonyms[label, value] = canonical
                case MentionFact():
                    self._learn_mention(fact)
                case SpansFact(turn, spans):
                    self.spans[turn] = tuple(sorted(Span(*span[:3]) for span in spans))
                    self.mentions.pop(turn, None)
                case StateFact(turn, label, act, holds):
                    self.states[turn] = {**self.states.get(turn, {}), (act, label): holds}
                case ReasonFact(turn):
                    self.reasons.pop(turn, None)
                    self.reasons[turn] = fact
                case IntentFact(turn, label, True):
                    self.intents[turn] = label
                case IntentFact(turn, label, False) if label is not None:
                    self.excluded.setdefault(turn, set()).add(label)
                    if self.intents.get(turn) == label:
                        del self.intents[turn]

    def note_asked(self, facts: Iterable[Fact]) -> None:
        """Take note that these facts answer a question of the queue."""
        for fact in facts:
            if isinstance(fact, ClusterFact | TurnFact) and not isinstance(fact, ReasonFact):
                self.asked.add(fact[0])

    def _learn_mention(self, fact: MentionFact) -> None:
        turn, start, end, label = fact
        if turn in self.spans:
            kept = [span for span in self.spans[turn] if not span.overlaps(start, end)]
            self.spans[turn] = tuple(sorted(kept + ([Span(start, end, label)] if label else [])))
            return
        earlier = self.mentions.get(turn, {}).items()
        apart = {place: slot for place, slot in earlier if place[1] <= start or end <= place[0]}
        self.mentions[turn] = apart | {(start, end): label}

    def current(self, key: Key) -> Key | None:
        return after_merges(key, self.merged)

    def is_label(self, key: Key | None) -> bool:
        """Whether it is a label, or a combination of labels."""
        return key is not None and all(part in self.labels for part in parts_of(key))

    def excludes(self, turn: int | None, key: Key | None) -> bool:
        """Whether a turn is known not to have this intent, or a part of it."""
        if key is None or turn not in self.excluded:
            return False
        return not self.excluded[turn].isdisjoint([key, *parts_of(key)])

    def decided(self, key: Key) -> Key | None:
        """The nearest cluster at or above `key` that has a verdict."""
        return next((node for node in lineage(key, self.clusters) if node in self.verdicts), None)

    def meaning(self, key: Key) -> Key | None:
        """What a suggested key stands for now: a label, an open cluster, or nothing."""
        if key in self.merged:
            return self.merged[key]
        if len(parts := parts_of(key)) > 1:
            meanings = (self.meaning(part) or "" for part in parts)
            return joined(part for one in meanings for part in parts_of(one)) or None
        if (decided := self.decided(key)) is not None:
            return self.verdicts[decided]
        keys = lineage(key, self.clusters)
        return next((node for node in reversed(keys) if node not in self.split), key)

    def touched_clusters(self, *kinds: Kind) -> set[Key]:
        """Every cluster, of these kinds or any, in a tree of which any part has a decision."""
        named = {*self.verdicts, *self.split, *(key for key, _ in self.exceptions)}
        named.update(*self.excluded.values())
        roots = {lineage(key, self.clusters)[-1] for key in named}
        return {
            key
            for key, cluster in self.clusters.items()
            if (not kinds or cluster.kind in kinds) and lineage(key, self.clusters)[-1] in roots
        }

    def confirmed(self, turn: int) -> Labelling:
        """The labels of a turn that were checked whole."""
        return Labelling(self.spans.get(turn), self.intents.get(turn))
