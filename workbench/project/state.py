"""All that is small about a project, in memory, and the one way from stored turns to labels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlalchemy import Connection

from ...corpus.decisions import Knowledge
from ...corpus.records import Labelling, Span, without_guesses
from ...corpus.schema import OUT_OF_SCOPE, Cluster, Key, Kind, Label, Names, lineage, parts_of
from ...db import log, postings, runs, turns
from ...db.database import Header
from ...db.packing import NOTHING
from ...db.runs import Run
from ...db.turns import StoredTurn
from ...pipeline.labelling.overlay import Overlay, overlay_since
from ...pipeline.labelling.resolve import Resolver
from .assisted import with_assistance
from .caches import RevisionCache, StateCache
from .ledger import Ledger
from .views import TurnView

PendingRun = tuple[Run, Sequence[Cluster]]
StateReader = Callable[[], AbstractContextManager[tuple[Connection, "State"]]]


@dataclass(frozen=True)
class Revision:
    """What no decision changes."""

    runs: list[runs.Run]
    action_runs: list[Run]
    """The dialogue model's trainings. They are not among `runs`."""
    reason_run: Run | None
    """The newest, which has all that is left of the earlier ones."""
    clusters: dict[int, dict[Key, Cluster]]
    """By run. An induction also has those that it kept of earlier ones."""
    counts: dict[int, dict[Key, int]]
    cache: RevisionCache = field(default_factory=RevisionCache)

    @classmethod
    def load(cls, connection: Connection, pending: Sequence[PendingRun] = ()) -> "Revision":
        """`pending` are runs, oldest first, to take as finished although they are not."""
        every = [*(run for run, _ in reversed(pending)), *runs.read_runs(connection)]
        clusters = runs.read_clusters(connection)
        clusters |= {run.id: {one.key: one for one in own} for run, own in pending}
        by_key = {key: cluster for own in clusters.values() for key, cluster in own.items()}
        for run in every:
            kept = {key: by_key[key] for key in run.report.get("kept", ())}
            clusters[run.id] = kept | clusters.get(run.id, {})
        return cls(
            [run for run in every if run.kind in runs.TAGGING],
            [run for run in every if run.kind == "dialogue"],
            next((run for run in every if run.kind == "reasons"), None),
            dict(sorted(clusters.items())),
            postings.read_key_counts(connection),
        )

    @cached_property
    def all_clusters(self) -> dict[Key, Cluster]:
        return {key: c for clusters in self.clusters.values() for key, c in clusters.items()}

    @cached_property
    def run_of(self) -> dict[Key, int]:
        """The newest run that has each cluster."""
        return {key: run for run, clusters in self.clusters.items() for key in clusters}

    @cached_property
    def below(self) -> dict[Key, list[Key]]:
        """Each cluster with all its descendants."""
        found: dict[Key, list[Key]] = {}
        for key in self.all_clusters:
            for ancestor in lineage(key, self.all_clusters):
                found.setdefault(ancestor, []).append(key)
        return found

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
    cache: StateCache = field(default_factory=StateCache)

    @classmethod
    def load(cls, connection: Connection, header: Header) -> "State":
        ledger = Ledger(frozenset(turns.former_texts(connection)))
        empty = cls(header, Revision.load(connection), [], ledger)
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
        """The newest induction, and older ones with decided clusters that it did not keep."""
        decided = {self.revision.run_of[key] for key in self.touched_clusters}
        newest = {self.induction.id} if self.induction else set()
        inductions = {run.id for run in self.revision.runs}
        return tuple(sorted((decided | newest) & inductions, reverse=True))

    @cached_property
    def touched_clusters(self) -> set[Key]:
        return self.decided_knowledge.touched_clusters()

    @cached_property
    def action_layers(self) -> tuple[int, ...]:
        """The newest dialogue run, and older ones on whose groups something was decided."""
        decided = {self.revision.run_of.get(key) for key in self.ledger.knowledge.verdicts}
        ids = [run.id for run in self.revision.action_runs]
        return tuple(run for run in ids if run in decided or run == ids[0])

    @property
    def reason_layers(self) -> tuple[int, ...]:
        return (run.id,) if (run := self.revision.reason_run) else ()

    @cached_property
    def layers(self) -> tuple[int, ...]:
        """The runs to read for `resolve`: the induction if an overlay needs it, and the model's."""
        needed = self.induction if self.overlay else None, self.model_run
        return tuple(run.id for run in needed if run)

    @cached_property
    def overlay(self) -> Overlay | None:
        """What was decided on clusters since the current model was trained."""
        run = self.model_run
        if run is None or not run.report.get("keeps_induction"):
            return None
        assert self.induction is not None
        induction, then = self.induction.id, self.ledger_at(run.last_decision)
        keys = {*self.revision.clusters[induction], *self.revision.counts.get(induction, ())}
        learnt = with_assistance(then, self.revision.all_clusters)
        return overlay_since(learnt, self.knowledge, sorted(keys), run.report["labels"])

    def ledger_at(self, last_decision: int) -> Ledger:
        """As it was when this decision was the newest."""
        ledgers = self.revision.cache.ledgers
        if last_decision == len(self.ledger.log):
            return ledgers.setdefault(last_decision, self.ledger)
        if last_decision not in ledgers:
            ledgers[last_decision] = Ledger().extended(self.ledger.log[:last_decision])
        return ledgers[last_decision]

    @property
    def dialogue_layers(self) -> tuple[int, ...]:
        """The runs to read for whole dialogues, in which the system's turns have acts."""
        return (*self.action_layers, *self.layers)

    @cached_property
    def every_label(self) -> dict[Key, Label]:
        """Merged, removed and undone ones too."""
        labels = {row.key: Label(row.key, row.kind, row.name) for row in self.label_rows}
        labels[OUT_OF_SCOPE] = Label(OUT_OF_SCOPE, "intent", OUT_OF_SCOPE)
        for fact in self.ledger.label_facts:
            changes = {name: new for name, new in fact._asdict().items() if new is not None}
            key = changes.pop("label")
            changes |= {"type": None} if fact.type == "auto" else {}
            labels[key] = replace(labels[key], **changes)
        for key, into in self.ledger.merged.items():
            if into is not None and labels[key].personal:
                labels[into] = replace(labels[into], personal=True)
        return labels

    @cached_property
    def labels(self) -> dict[Key, Label]:
        """A label exists while a file or a standing decision uses it.

        So does `out_of_scope` while an import or a training has given it to a turn.
        """
        used = self.ledger.used.union(row.key for row in self.label_rows if row.imported)
        trained = [run.id for run in self.revision.runs[:1] if run.kind == "train"]
        for run in (postings.IMPORTED, *trained):
            used |= {OUT_OF_SCOPE} & self.revision.counts.get(run, {}).keys()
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
                label = named and self.ledger.current(named)
                stands = named is None or label in self.labels
                if stands and key not in known.split and not known.decided(key):
                    inherited[key] = label
        return replace(known, verdicts=inherited | known.verdicts) if inherited else known

    @cached_property
    def decided_knowledge(self) -> Knowledge:
        """`knowledge` with only the verdicts that were given in so many words."""
        clusters = self.revision.all_clusters
        gone = dict.fromkeys(self.every_label.keys() - self.labels.keys() - {OUT_OF_SCOPE})
        merged = gone | self.ledger.merged
        return replace(with_assistance(self.ledger, clusters), labels=self.labels, merged=merged)

    @cached_property
    def names(self) -> Names:
        """The exported name of each key.

        A cluster with a label's name is a suggestion of that label, and is spelt as it is.
        """
        spelt = {(label.kind, label.name.casefold()): label.name for label in self.labels.values()}
        clusters = {
            key: spelt.get((cluster.kind, cluster.name.casefold()), cluster.name)
            for key, cluster in self.revision.all_clusters.items()
        }
        return Names({key: label.name for key, label in self.every_label.items()} | clusters)

    @cached_property
    def model_knowledge(self) -> Knowledge:
        """For a model's answers. A trained one predicts a label in place of its clusters, so the
        label takes over their source and their moved values."""
        known = self.knowledge
        moved = {
            (label, value): slot
            for (cluster, value), slot in known.exceptions.items()
            if (label := known.verdicts.get(cluster))
        }
        return replace(
            known,
            clusters={k: replace(one, name=self.names[k]) for k, one in known.clusters.items()},
            verdicts=known.verdicts | {label: label for label in known.verdicts.values() if label},
            exceptions=moved | known.exceptions,
        )

    @cached_property
    def decided_turns(self) -> list[int]:
        return sorted(self.knowledge.decided_turns())

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.model_knowledge)

    def resolve(self, turn: StoredTurn, with_decisions: bool = True) -> Labelling:
        """The labels, as keys, of a turn that was read with `layers`.

        Without decisions, those on this very turn are ignored.
        """
        if not turn.is_user:
            return self.ledger.updated(turn.imported)
        suggested, imported = turn.suggested[-1] if turn.suggested else NOTHING, turn.imported
        if self.overlay:
            suggested = self.overlay.apply(suggested, turn.suggested[0])
        if suggested is not NOTHING and imported is not NOTHING:
            imported = without_guesses(imported)
        return self.resolver.resolve(
            turn.text,
            suggested,
            turn=turn.id if with_decisions else None,
            imported=self.ledger.updated(imported),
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

    def membership(self, turn: StoredTurn) -> Labelling:
        """The clusters of a turn that was read with `membership_runs`.

        An older run's decided cluster takes the place of an open one, until an induction keeps it.
        """
        found, *older = turn.suggested or [NOTHING]
        decided, run_of = self.touched_clusters, self.revision.run_of
        for run, said in zip(self.membership_runs[1:], older, strict=True):
            spans = found.spans or ()
            for span in said.spans or ():
                touched = [one for one in spans if one.overlaps(span.start, span.end)]
                own = span.slot in decided and run_of[span.slot] == run
                if own and decided.isdisjoint(one.slot for one in touched):
                    spans = (*(one for one in spans if one not in touched), span)
            own = said.intent in decided and run_of[said.intent or ""] == run
            if own and found.intent not in decided:
                found = said
            found = (
                found._replace(spans=tuple(sorted(spans)))
                if spans
                else found._replace(spans=found.spans and ())
            )
        return found

    def kind_of(self, key: Key) -> Kind | None:
        """Of a label that exists, or of a cluster."""
        found = self.labels.get(key) or self.revision.all_clusters.get(key)
        return found.kind if found else None

    def is_replaced(self, cluster: Key) -> bool:
        """Whether a newer run has taken a cluster's place, so that no page shows it any more."""
        shown = *self.membership_runs, *self.action_layers, *self.reason_layers
        return self.revision.run_of[cluster] not in shown

    def reach(self, cluster: Key) -> int:
        """The members that a verdict on a cluster is about. A part with its own keeps that."""
        below, known = self.revision.below[cluster], self.knowledge
        counts = self.revision.counts.get(self.revision.run_of[cluster], {})
        parts = (key for key in below if key != cluster and key in known.verdicts)
        apart = {key for part in parts for key in self.revision.below[part]}
        return sum(counts.get(key, 0) for key in below if key not in apart)

    def proposing_run(self, kind: Kind) -> Run | None:
        """The newest run that has clusters of this kind."""
        if kind == "act":
            return next(iter(self.revision.action_runs), None)
        return self.revision.reason_run if kind == "reason" else self.induction

    def visible_clusters(self, kind: Kind) -> list[Cluster]:
        """Those of the newest run that a reviewer sees now, largest first."""
        run = self.proposing_run(kind)
        clusters = self.revision.clusters.get(run.id, {}) if run else {}
        split, decided = self.knowledge.split, self.knowledge.verdicts
        visible = [
            cluster
            for key, cluster in clusters.items()
            if cluster.kind == kind
            and key not in split
            and (key in decided or split.issuperset(lineage(key, clusters)[1:]))
            # The queue also asks about parts, so a parent may have no undecided turns left.
            and (key in decided or self.reach(key) or not self.revision.members(key))
        ]
        return sorted(visible, key=lambda cluster: -self.reach(cluster.key))

    @cached_property
    def origins(self) -> Mapping[Key, list[tuple[int, Key]]]:
        """For each label or open cluster, the runs and stored keys that stand for it."""
        found: dict[Key, list[tuple[int, Key]]] = {}
        overlay = self.overlay
        for run in (postings.IMPORTED, *self.action_layers[:1], *self.layers):
            keys: Iterable[Key] = self.revision.counts.get(run, ())
            if overlay and run == self.layers[0] and not overlay.removed:
                keys = [key for key in keys if key in overlay.changed]
            for stored in keys:
                for meaning in parts_of(self.knowledge.meaning(stored) or ""):
                    if meaning and (meaning in self.labels or run in self.layers):
                        found.setdefault(meaning, []).append((run, stored))
        return found
