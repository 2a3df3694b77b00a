"""Inducing and training, and using the current model."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from sqlalchemy import Connection

from ...corpus.atomic import staged
from ...corpus.errors import SlotsmithError, check_choice
from ...corpus.progress import Progress, silent
from ...corpus.readers import Origin, ReadOptions, read_turns
from ...corpus.records import Labelling, Utterance, with_context
from ...corpus.schema import Cluster
from ...db import runs, turns
from ...db.database import batches, revise
from ...db.postings import IMPORTED, Labelled
from ...db.runs import Run, RunKind
from . import cases
from .state import State
from .workspace import Workspace

if TYPE_CHECKING:
    from ...pipeline.labelling.labeller import Labeller
    from ...pipeline.labelling.scoring import Scores
    from ...pipeline.learning.pool import Case
    from ...pipeline.review.engine import Engine
    from ...taggers.cnn import Tagger

TurnModel = Literal["cnn", "nlu"]
Suggester = Callable[[Connection, int, int], list[Labelled]]
"""Labels the next turns that a run lacks, after the turn with a given id."""
_MOST_IMPORTED_EXAMPLES = 100_000
TURNS_AT_ONCE = 5000


def induce(
    workspace: Workspace,
    intents: int | None = None,
    frames: Path | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Run:
    """Propose slots and intents. Where some were decided before, a training follows, so that
    the current model goes on knowing them."""
    started = time.monotonic()
    with workspace.reading() as (connection, _):
        items = cases.material(connection)
    progress("Loading models", 0, None)
    from ...pipeline.induction import InductionSettings, induce

    run = begin_run(workspace, "induce")
    settings = InductionSettings(
        run=f"run{run}",
        seed=seed,
        intents=intents,
        frames=frames,
        language=workspace.state().header.language,
    )
    found = induce(items, settings, progress)
    tops = [cluster.kind for cluster in found.clusters if cluster.parent is None]
    report = {"slots": tops.count("slot"), "intents": tops.count("intent"), "seed": seed}
    induced = store_run(workspace, run, found.tagger, found.clusters, report, started, progress)
    state = workspace.state()
    if state.labels.keys() & state.ledger.used and has_examples(state):
        train(workspace, seed, progress)
    return induced


def train(workspace: Workspace, seed: int = 0, progress: Progress = silent) -> Run:
    """Fit the tagger on all that is known so far, and make it the current model."""
    started, state = time.monotonic(), workspace.state()
    if state.induction is None and not has_examples(state):
        raise SlotsmithError(
            "There is nothing to learn from yet. Induce a schema first, or import labels."
        )
    progress("Loading models", 0, None)
    run = begin_run(workspace, "train")
    engine, state = fitted_engine(workspace, seed, progress)
    tagger = engine.distil(progress)
    report = {
        "labels": [key for key in (*tagger.slots, *tagger.intents) if key in state.labels],
        "decisions": state.ledger.cost,
        "seed": seed,
    }
    return store_run(workspace, run, tagger, [], report, started, progress)


def current_labeller(workspace: Workspace, model: TurnModel = "cnn") -> "Labeller":
    """The current model with today's names and rules. It needs the project no more."""
    from ...pipeline.labelling.labeller import Labeller

    check_choice("model", model, get_args(TurnModel))
    if model == "nlu":
        return _nlu_labeller(workspace)
    tagger, state = current_tagger(workspace)
    if "labeller" not in state.cache:
        state.cache["labeller"] = Labeller(tagger, state.portable_knowledge())
    return state.cache["labeller"]


def try_sentence(
    workspace: Workspace, text: str, context: str = "", model: TurnModel = "cnn"
) -> Labelling:
    return current_labeller(workspace, model).label([Utterance(text, context)])[0]


def export_model(workspace: Workspace, folder: str | Path, model: TurnModel = "cnn") -> None:
    """Write a model folder that labels without its project."""
    labeller = current_labeller(workspace, model)
    with staged(Path(folder, "model")) as stand_in:
        labeller.save(stand_in.parent)


def evaluate(
    workspace: Workspace,
    gold: Origin | Sequence[Origin],
    options: ReadOptions | None = None,
    progress: Progress = silent,
    model: TurnModel = "cnn",
) -> "Scores":
    """Score the current model against labelled files."""
    from ...pipeline.labelling.scoring import score

    labeller = current_labeller(workspace, model)
    truths = (
        (Labelling(turn.spans, turn.intent), utterance)
        for turn, utterance in with_context(read_turns(gold, options))
        if utterance and (turn.spans is not None or turn.intent is not None)
    )
    pairs: list[tuple[Labelling, Labelling]] = []
    for batch in batches(truths, TURNS_AT_ONCE):
        predicted = labeller.label([utterance for _, utterance in batch])
        pairs += zip((truth for truth, _ in batch), predicted, strict=True)
        progress("Labelling turns", len(pairs), None)
    if not pairs:
        raise SlotsmithError("No user turn in these files has labels to compare with.")
    return score(pairs)


def audit(workspace: Workspace) -> "Scores | None":
    """How good an export is, judged by the audited random turns. None before any."""
    with workspace.reading() as (connection, state):
        if not state.knowledge.audited:
            return None
        if "audit" not in state.cache:
            from ...pipeline.labelling.scoring import score

            known = state.knowledge
            # An auditor who picks an open cluster's name agrees with that cluster.
            names = state.names | {key: one.name for key, one in known.clusters.items()}
            pairs = [
                (
                    state.named(known.confirmed(turn.id)),
                    state.named(state.resolve(turn, with_decisions=False), names),
                )
                for turn in turns.by_id(connection, sorted(known.audited), state.layers)
            ]
            state.cache["audit"] = score(pairs)
        return state.cache["audit"]


def has_examples(state: State) -> bool:
    known = state.knowledge
    named = any(known.verdicts.values()) or any(known.rules.values())
    imported = state.revision.counts.get(IMPORTED)
    return bool(named or imported or {*state.decided_turns} - known.audited)


def fitted_engine(workspace: Workspace, seed: int, progress: Progress) -> tuple["Engine", State]:
    from ...pipeline.review.engine import Engine

    with workspace.reading() as (connection, state):
        pool = cases.pool_cases(connection, state, seed)
        extra = labelled_cases(connection, state, seed)
    engine = Engine(pool, seed, progress, state.header.language)
    engine.refit(state.knowledge, extra, ask=False)
    return engine, state


def labelled_cases(connection: Connection, state: State, seed: int) -> list["Case"]:
    imported = cases.imported_cases(connection, state, _MOST_IMPORTED_EXAMPLES, seed)
    return cases.with_decided(connection, state, imported)


def _nlu_labeller(workspace: Workspace) -> "Labeller":
    from ...pipeline.labelling.labeller import Labeller
    from ...taggers.loading import load_tagger

    with workspace.reading() as (connection, state):
        tagger = workspace.load_model(connection, "nlu", load_tagger)
    known = state.portable_knowledge()
    # Labels may have been undone, and clusters replaced, since it was trained.
    gone = {*tagger.slots, *tagger.intents}.difference(known.labels, known.clusters)
    known.verdicts = dict.fromkeys(gone) | known.verdicts
    return Labeller(tagger, known)


def current_tagger(workspace: Workspace) -> tuple["Tagger", State]:
    from ...taggers.cnn import Tagger

    with workspace.reading() as (connection, state):
        if state.model_run is None:
            raise SlotsmithError("The project has no model yet. Run `slotsmith induce` first.")
        return workspace.load_model(connection, "cnn", Tagger.load), state


def begin_run(workspace: Workspace, kind: RunKind) -> int:
    with workspace.writing() as (connection, state):
        return runs.begin(connection, kind, state.header.last_decision)


def store_run(
    workspace: Workspace,
    run: int,
    tagger: "Tagger",
    clusters: Sequence[Cluster],
    report: dict[str, Any],
    started: float,
    progress: Progress,
) -> Run:
    total = workspace.state().header.user_turns
    fill_run(workspace, run, partial(_labelled, tagger), "Labelling turns", progress, total)
    report["seconds"] = round(time.monotonic() - started, 1)
    with workspace.database.write() as connection:
        check_live(connection, run)
        workspace.store_model(connection, "cnn", tagger.save)
        runs.finish(connection, run, clusters, report)
        finished = runs.read_runs(connection)[0]
    workspace.database.analyse()
    return finished


def fill_run(
    workspace: Workspace,
    run: int,
    batch_of: Suggester,
    step: str,
    progress: Progress,
    total: int | None = None,
) -> None:
    """Fill a run in short transactions, so that reviewers are not held up."""
    finished, after, done = workspace.state().revision.is_finished(run), 0, 0
    while True:
        progress(step, done, total)
        with workspace.database.read() as connection:
            labelled = batch_of(connection, run, after)
        if not labelled:
            return
        with workspace.writing() as (connection, state):
            if not finished:
                check_live(connection, run)
            elif run in (*state.layers, *state.action_layers):
                revise(connection)
            else:
                return  # A newer run has taken its place.
            runs.add_suggestions(connection, run, labelled)
        after, done = labelled[-1][0], done + len(labelled)


def tag_new_turns(workspace: Workspace, progress: Progress) -> None:
    with workspace.reading() as (connection, state):
        if state.model_run is None or not turns.unsuggested(connection, state.model_run.id, 0, 1):
            return
    tagger, state = current_tagger(workspace)
    assert state.model_run is not None
    fill_run(workspace, state.model_run.id, partial(_labelled, tagger), "Labelling turns", progress)


def _labelled(tagger: "Tagger", connection: Connection, run: int, after: int) -> list[Labelled]:
    items = turns.unsuggested(connection, run, after, TURNS_AT_ONCE)
    distinct = list(dict.fromkeys(item.utterance for item in items))
    said = dict(zip(distinct, tagger.label(distinct), strict=True))
    return [(turn, utterance.text, said[utterance]) for turn, utterance, _ in items]


def check_live(connection: Connection, run: int) -> None:
    if not runs.is_live(connection, run):
        raise SlotsmithError(
            "Another induce, train or forget came in between. Please run it again."
        )
