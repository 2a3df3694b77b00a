"""All that is small about a project, in memory, and the one way from stored turns to labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from ...corpus.decisions import Knowledge
from ...corpus.records import Labelling, Span
from ...corpus.schema import Cluster, Key, Kind, Label, lineage
from ...db import log, postings, runs, turns
from ...db.database import Header
from ...db.importing import without_guesses
from ...db.packing import NOTHING
from ...db.runs import Run
from ...db.turns import StoredTurn
from ...pipeline.labelling.resolve import Resolver
from .ledger import Ledger
from .views import TurnView


@dataclass(frozen=True)
class Revision:
    """What no decision changes."""

    runs: list[runs.Run]
    action_runs: list[Run]
    """The dialogue model's trainings. They are not among `runs`."""
    clusters: dict[int, dict[Key, Cluster]]
    """By run."""
    counts: dict[int, dict[Key, int]]
    cache: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def all_clusters(self) -> dict[Key, Cluster]:
        return {key: c for clusters in self.clusters.values() for key, c in clusters.items()}

    @cached_property
    def run_of(self) -> dict[Key, int]:
        return {key: run for run, clusters in self.clusters.items() for key in clusters}

    @cached_property
    def below(self) -> dict[Key, list[Key]]:
        """Each cluster with all its descendants."""
        found: dict[Key, list[Key]] = {}
        for key in self.all_clusters:
            for ancestor in lineage(key, self.all_clusters):
                found.setdefault(ancestor, []).append(key)
        return found

    def is_finished(self, run: int) -> bool:
        return any(one.id == run for one in (*self.runs, *self.action_runs))

    def members(self, cluster: Key) -> int:
        counts = self.counts.get(self.run_of[cluster], {})
        return sum(counts.get(key, 0) for key in self.below[cluster])


@dataclass(frozen=True)
class State:
    """A project at one moment. Threads share it, and a new decision makes a new one."""

    header: Header
    revision: Revision
    label_rows: list[log.LabelRow]
    ledger: Ledger
    cache: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, connection: Connection, header: Header) -> "State":
        counts = postings.read_key_counts(connection)
        every = runs.read_runs(connection)
        tagging = [run for run in every if run.kind != "dialogue"]
        grouping = [run for run in every if run.kind == "dialogue"]
        revision = Revision(tagging, grouping, runs.read_clusters(connection), counts)
        empty = cls(header, revision, [], Ledger(frozenset(turns.former_texts(connection))))
        return empty.caught_up(connection, header)

    def caught_up(self, connection: Connection, header: Header) -> "State":
        ledger = self.ledger.extended(log.read_decisions(connection, len(self.ledger.log)))
        return State(header, self.revision, log.read_labels(connection), ledger)

    @property
    def model_run(self) -> runs.Run | None:
        return next(iter(self.revision.runs), None)

    @property
    def induction(self) -> runs.Run | None:
        return next((run for run in self.revision.runs if run.kind == "induce"), None)

    @cached_property
    def membership_runs(self) -> tuple[int, ...]:
        """The newest induction, and older ones on whose clusters something was decided."""
        knowledge, run_of = self.ledger.knowledge, self.revision.run_of
        keys = [*knowledge.verdicts, *(cluster for cluster, _ in knowledge.exceptions)]
        decided = {run_of[key] for key in keys if key in run_of}
        newest = {self.induction.id} if self.induction else set()
        return tuple(sorted((decided | newest) - {*self.action_layers}, reverse=True))

    @cached_property
    def action_layers(self) -> tuple[int, ...]:
        """The newest dialogue run, and older ones on whose groups something was decided."""
        decided = {self.revision.run_of.get(key) for key in self.ledger.knowledge.verdicts}
        ids = [run.id for run in self.revision.action_runs]
        return tuple(run for run in ids if run in decided or run == ids[0])

    @cached_property
    def layers(self) -> tuple[int, ...]:
        """The runs to read for `resolve`: memberships, then the current model's."""
        if self.model_run is None:
            return ()
        return (*(r for r in self.membership_runs if r != self.model_run.id), self.model_run.id)

    @property
    def dialogue_layers(self) -> tuple[int, ...]:
        """The runs to read for whole dialogues, in which the system's turns have acts."""
        return (*self.action_layers, *self.layers)

    @cached_property
    def every_label(self) -> dict[Key, Label]:
        """Merged, removed and undone ones too."""
        labels = {row.key: Label(row.key, row.kind, row.name) for row in self.label_rows}
        for fact in self.ledger.label_facts:
            changes = {name: new for name, new in fact._asdict().items() if new is not None}
            key = changes.pop("label")
            labels[key] = replace(labels[key], **changes)
        for key, into in self.ledger.merged.items():
            if into is not None and labels[key].personal:
                labels[into] = replace(labels[into], personal=True)
        return labels

    @cached_property
    def labels(self) -> dict[Key, Label]:
        """A label exists while a file, a standing decision or the current model uses it."""
        learnt = self.model_run.report.get("labels", ()) if self.model_run else ()
        used = self.ledger.used.union(learnt, (r.key for r in self.label_rows if r.imported))
        used -= self.ledger.merged.keys()
        return {key: label for key, label in self.every_label.items() if key in used}

    @cached_property
    def keys(self) -> dict[tuple[Kind, str], Key]:
        return {(label.kind, label.name): key for key, label in self.labels.items()}

    @cached_property
    def knowledge(self) -> Knowledge:
        """Where nobody decided otherwise, groups of system turns keep the names that the turns
        had before the newest dialogue run."""
        known, inherited = self.decided_knowledge, {}
        for run in self.revision.action_runs[:1]:
            for key, named in run.report["inherited"].items():
                label = self.ledger.current(named)
                if label in self.labels and key not in known.split and not known.decided(key):
                    inherited[key] = label
        return replace(known, verdicts=inherited | known.verdicts) if inherited else known

    @cached_property
    def decided_knowledge(self) -> Knowledge:
        """`knowledge` with only the verdicts that people gave."""
        clusters = self.revision.all_clusters
        return replace(self.ledger.knowledge, labels=self.labels, clusters=clusters)

    @cached_property
    def names(self) -> dict[Key, str]:
        """The name under which each key goes out.

        A cluster with a label's name is a suggestion of that label, and is spelt as it is.
        """
        spelt = {(label.kind, label.name.casefold()): label.name for label in self.labels.values()}
        return {key: label.name for key, label in self.every_label.items()} | {
            key: spelt.get((cluster.kind, cluster.name.casefold()), cluster.name)
            for key, cluster in self.revision.all_clusters.items()
        }

    def portable_knowledge(self) -> Knowledge:
        """For a labeller, which sees no stored turn and learnt its keys before later merges."""
        known = self.knowledge
        return Knowledge(
            labels=known.labels,
            clusters={
                key: Cluster(key, cluster.kind, self.names[key], cluster.parent)
                for key, cluster in known.clusters.items()
            },
            verdicts=known.verdicts | self.ledger.merged,
            split=known.split,
            rules=known.rules,
            exceptions=known.exceptions,
            synonyms=known.synonyms,
        )

    @cached_property
    def decided_turns(self) -> list[int]:
        known = self.knowledge
        return sorted({*known.spans, *known.intents, *known.mentions, *known.excluded})

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self.knowledge)

    def resolve(
        self, turn: StoredTurn, with_decisions: bool = True, fresh: Labelling | None = None
    ) -> Labelling:
        """The labels, as keys, of a turn that was read with `layers`.

        Without decisions, those on this very turn are ignored: that is what an audit checks.
        A `fresh` suggestion stands in for the current model's.
        """
        if not turn.is_user:
            return self.ledger.updated(turn.imported)
        *memberships, suggested = turn.suggested or [NOTHING]
        if fresh is not None:
            memberships, suggested = [*turn.suggested[: len(self.membership_runs)]], fresh
        imported = turn.imported
        if suggested is not NOTHING and imported is not NOTHING:
            imported = without_guesses(imported)
        return self._resolver.resolve(
            turn.text,
            self.ledger.updated(suggested),
            turn=turn.id if with_decisions else None,
            imported=self.ledger.updated(imported),
            memberships=memberships,
        )

    def named(self, labelling: Labelling, names: Mapping[Key, str] | None = None) -> Labelling:
        spans, intent, confidence, source = labelling
        names = names or self.names
        spans = spans and tuple([Span(s[0], s[1], names[s[2]], *s[3:]) for s in spans])
        return Labelling(spans, intent and names[intent], confidence, source)

    def view(self, turn: StoredTurn, labelling: Labelling | None = None) -> TurnView:
        named = self.named(self.resolve(turn) if labelling is None else labelling)
        place = turn.id, turn.dialogue_id, turn.position
        return TurnView(
            *place, "user" if turn.is_user else "system", turn.text, turn.context, named
        )

    def reach(self, cluster: Key) -> int:
        """The members that a verdict on a cluster is about. A part with its own keeps that."""
        below, known = self.revision.below[cluster], self.knowledge
        counts = self.revision.counts.get(self.revision.run_of[cluster], {})
        parts = (key for key in below if key != cluster and key in known.verdicts)
        apart = {key for part in parts for key in self.revision.below[part]}
        return sum(counts.get(key, 0) for key in below if key not in apart)

    def visible_clusters(self, kind: Kind) -> list[Cluster]:
        """Those of the newest run that a reviewer sees now, largest first."""
        run = next(iter(self.revision.action_runs), None) if kind == "act" else self.induction
        clusters = self.revision.clusters.get(run.id, {}) if run else {}
        split, decided = self.knowledge.split, self.knowledge.verdicts
        visible = [
            cluster
            for key, cluster in clusters.items()
            if cluster.kind == kind
            and key not in split
            and (key in decided or split.issuperset(lineage(key, clusters)[1:]))
            # The queue also asks about parts, and may so leave nothing of their whole.
            and (key in decided or self.reach(key) or not self.revision.members(key))
        ]
        return sorted(visible, key=lambda cluster: -self.reach(cluster.key))

    @cached_property
    def origins(self) -> Mapping[Key, list[tuple[int, Key]]]:
        """For each label or open cluster, the runs and stored keys that stand for it."""
        found: dict[Key, list[tuple[int, Key]]] = {}
        for run in (postings.IMPORTED, *self.action_layers[:1], *self.layers):
            for stored in self.revision.counts.get(run, ()):
                key = self.ledger.current(stored)
                meaning = key and self.knowledge.meaning(key)
                if meaning in self.labels or (meaning and run in self.layers[-1:]):
                    found.setdefault(meaning or "", []).append((run, stored))
        return found
