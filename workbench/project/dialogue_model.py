"""The dialogue model in a project: training it, and the states, acts and flow that it gives."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from ...corpus.atomic import staged
from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from ...corpus.readers import Origin, ReadOptions, read_dialogues
from ...corpus.records import SOURCES, Source, Turn
from ...corpus.schema import Key
from ...db import models, turns
from ...db.runs import Run
from ...dialogue.flow import Flow, map_flow
from ...dialogue.records import Belief, no_system_turns, with_beliefs
from .browsing import list_labels
from .freshness import unlearnt
from .labelling import current_labeller
from .pending import PendingRuns
from .reason_runs import add_learnt_reasons
from .reasons import has_reasons, with_reasons
from .slot_types import value_reader
from .state import State
from .suggestions import DIALOGUE, TURNS_AT_ONCE, catch_up, grouped_by, load_dialogue_model
from .training import add_training, check_trainable, has_examples
from .walks import stored_walks
from .whole_dialogues import (
    acts_of,
    checks_by_place,
    grouped,
    learning_sample,
    with_acts,
)
from .workspace import Workspace

if TYPE_CHECKING:
    from ...dialogue.actions import Rule
    from ...dialogue.model import DialogueModel
    from ...dialogue.scoring import DialogueScores
    from ...pipeline.dialogue_labeller import DialogueLabeller

_MOST_EFFORT = 100
_MOST_TURNS = 40_000


def train_dialogue(
    workspace: Workspace, seed: int = 0, progress: Progress = silent, effort: float = 1.0
) -> Run:
    """Train the state tracker and the VRNN, and the tagger first if it is behind."""
    if not 0 < effort <= _MOST_EFFORT:
        raise SlotsmithError(
            f"The effort must be above 0 and at most {_MOST_EFFORT}, not {effort}."
        )
    state = _with_system_turns(workspace, "The dialogue model")
    check_trainable(state)
    progress("Loading models", 0, None)
    from ...dialogue.training import Material, train_dialogue_model
    from ...dialogue.vrnn.training import VrnnSettings

    catch_up(workspace, progress)
    pending, newest = (
        PendingRuns(workspace, ["train", "dialogue", "reasons"], progress),
        state.model_run,
    )
    if newest is None or (has_examples(state) and (newest.kind == "induce" or unlearnt(state))):
        add_learnt_reasons(pending, seed)
        add_training(workspace, pending, seed)
    with pending.reading() as (connection, state):
        dialogues, checks = learning_sample(connection, state, _MOST_TURNS, seed)
    slots = [label for label in state.labels.values() if label.kind == "slot"]
    names = {c.key: state.names[c.key] for c in state.visible_clusters("slot")}
    names = {key: name for key, name in names.items() if ("slot", name) not in state.keys}
    material = Material(
        dialogues,
        names | {label.key: label.name for label in slots},
        checks,
        {label.key for label in slots if label.personal},
        state.header.language,
    )
    run = f"run{pending.ids['dialogue']}"

    def named_acts() -> dict[int, Key | None]:
        with pending.reading() as (connection, now):
            return _named_acts(connection, now, dialogues)

    trained = train_dialogue_model(material, VrnnSettings(seed, effort), run, progress, named_acts)
    model, codes = trained.model, [turn.code for turn in trained.coded]
    report = {
        "seed": seed,
        "decisions": state.ledger.cost,
        "dialogues": len(dialogues),
        "codes": model.codes,
        "values_in_use": [len(set(values)) for values in zip(*codes, strict=True)],
        "codes_in_use": len(set(codes)),
        "imported_acts": trained.imported_acts,
        "inherited": trained.inherited,
        "imported_states": any(turn.state for own in dialogues for turn in own),
    }
    pending.add("dialogue", state, report, grouped_by(model), model.save, trained.clusters)
    return pending.commit()["dialogue"]


def dialogue_run(workspace: Workspace) -> Run | None:
    """The training that made the current dialogue model, if there is one."""
    with workspace.reading() as (connection, state):
        return state.revision.action_runs[0] if models.version(connection, DIALOGUE) else None


def current_dialogue_labeller(workspace: Workspace) -> "DialogueLabeller":
    """The dialogue model with today's tagger and names. It needs the project no more."""
    from ...pipeline.dialogue_labeller import DialogueLabeller

    _with_system_turns(workspace, "The dialogue model")
    with workspace.reading() as (connection, state):
        model = load_dialogue_model(workspace, connection)
    found = {key: acts_of(state, key) for key in map(model.groups.key, model.groups.sizes)}
    acts = {key: own for key, (own, _) in found.items()}
    decided = sorted(key for key, (_, source) in found.items() if source == "cluster")
    slots = _slot_names(state, model)
    return DialogueLabeller(
        current_labeller(workspace), model, slots, acts, decided, _types_states(state)
    )


def export_dialogue_model(workspace: Workspace, folder: str | Path) -> None:
    """Write a model folder that has the tagger and the dialogue model."""
    labeller, labels = current_dialogue_labeller(workspace), list_labels(workspace, "slot")
    kept = {slot for slots in labeller.model.tracker.glossary.values.values() for slot in slots}
    for name in {label.name for label in labels if label.personal}:
        if name in map(labeller.slots.get, kept):
            raise SlotsmithError(
                f"The slot {name!r} was marked personal after the dialogue model learnt its "
                "values. Run `slotsmith train --model dialogue` again first."
            )
    with staged(Path(folder, "model")) as stand_in:
        labeller.save(stand_in.parent)


def evaluate_dialogues(
    workspace: Workspace,
    gold: Origin | Sequence[Origin],
    options: ReadOptions | None = None,
    progress: Progress = silent,
) -> "DialogueScores":
    """Score the states, requests and acts that the model gives against labelled files."""
    from ...dialogue.scoring import score_dialogues

    dialogues = read_dialogues(gold, replace(options or ReadOptions(), keep_blank=True))
    scores = score_dialogues(current_dialogue_labeller(workspace).label_stream(dialogues, progress))
    if not scores.lines():
        raise SlotsmithError("No turn in these files has a state or acts to compare with.")
    return scores


def tracked(workspace: Workspace, dialogue_id: str) -> list[tuple[Turn, Belief | None]]:
    """A stored dialogue as it is exported, with the tracker's belief after each user turn."""
    with workspace.reading() as (connection, state):
        stored = turns.of_dialogue(connection, dialogue_id, state.dialogue_layers)
        if not stored:
            return []
        named = with_acts(state, stored, SOURCES)
        ((dialogue, beliefs),) = _with_states(workspace, connection, state, [named])
        dialogue = list(value_reader(connection, state).dialogue(dialogue, _types_states(state)))
    following = iter(beliefs)
    return [(t, next(following, None) if t.speaker == "user" else None) for t in dialogue]


def action_rules(workspace: Workspace) -> list["Rule"]:
    """The decision tree from codes to today's names of the system's acts, as rules."""
    from ...dialogue.actions import ActTree

    labeller = current_dialogue_labeller(workspace)
    groups = labeller.model.groups
    codes = [c for c, size in groups.sizes.items() if groups.is_finest(c) for _ in range(size)]
    return ActTree(codes, [labeller.acts[groups.key(code)] for code in codes], 1).rules()


def flow_map(
    workspace: Workspace, most_nodes: int | None = None, progress: Progress = silent
) -> Flow:
    """Which user intents and system acts follow which. `most_nodes` folds the rarer ones."""
    _with_system_turns(workspace, "The flow map")
    catch_up(workspace, progress)
    with workspace.reading() as (connection, state):
        if state.cache.walks is None:
            state.cache.walks = stored_walks(connection, state, progress)
    if most_nodes not in state.cache.flows:
        state.cache.flows[most_nodes] = map_flow(state.cache.walks, most_nodes)
    if not (flow := state.cache.flows[most_nodes]).knows("system"):
        raise SlotsmithError(
            "The flow map needs the system's actions. Run `slotsmith train --model dialogue`."
        )
    return flow


def exported_turns(
    workspace: Workspace,
    connection: Connection,
    state: State,
    sources: Collection[Source],
    with_states: bool,
    progress: Progress,
) -> Generator[Turn, None, None]:
    total, done = state.header.user_turns + state.header.system_turns, 0
    values = value_reader(connection, state)
    with closing(turns.in_order(connection, state.dialogue_layers)) as stored:
        dialogues: Iterator[list[Turn]] = (
            with_acts(state, own, sources) for own in grouped(stored)
        )
        if with_states and "model" in sources:  # The tracker's work counts as a model's.
            believed = _with_states(workspace, connection, state, dialogues, total)
            dialogues = (one for one, _ in believed)
        if has_reasons(state):
            dialogues = with_reasons(connection, state, dialogues)
        for dialogue in dialogues:
            if not done or done % TURNS_AT_ONCE + len(dialogue) >= TURNS_AT_ONCE:
                progress("Exporting turns", done, total)
            yield from values.dialogue(dialogue, _types_states(state)) if values.types else dialogue
            done += len(dialogue)
    progress("Exporting turns", total, total)


def _with_states(
    workspace: Workspace,
    connection: Connection,
    state: State,
    dialogues: Iterable[list[Turn]],
    turn_count: int = 0,
) -> Iterator[tuple[list[Turn], list[Belief]]]:
    if not models.version(connection, DIALOGUE):
        yield from ((dialogue, []) for dialogue in dialogues)
        return
    from ...pipeline.tracking import track_all

    model, checks = load_dialogue_model(workspace, connection), checks_by_place(connection, state)
    names = _slot_names(state, model)
    for dialogue, beliefs in track_all(model, names, checks, dialogues, turn_count):
        yield with_beliefs(dialogue, beliefs), beliefs


def _types_states(state: State) -> bool:
    """A tracker that learnt from imported states writes values as those do."""
    return not any(run.report.get("imported_states") for run in state.revision.action_runs[:1])


def _with_system_turns(workspace: Workspace, feature: str) -> State:
    if not (state := workspace.state()).header.system_turns:
        raise no_system_turns(feature)
    return state


def _slot_names(state: State, model: "DialogueModel") -> dict[Key, str]:
    """Today's names for the model's slots, where they still exist."""
    names = {}
    for slot in model.slots:
        if meaning := state.knowledge.meaning(slot):
            names[slot] = state.names.get(meaning, meaning)
    return names


def _named_acts(
    connection: Connection, state: State, dialogues: Sequence[Sequence[Turn]]
) -> dict[int, Key | None]:
    """The labels that people gave these system turns, in whichever run was the last to have one."""
    ids = (turn.turn for own in dialogues for turn in own if turn.speaker == "system")
    known, named = state.knowledge, {}
    for turn in turns.by_id(connection, ids, state.action_layers) if state.action_layers else ():
        leaves = (said.intent for said in turn.suggested)
        if leaf := next((key for key in leaves if key and known.decided(key)), None):
            named[turn.id] = known.meaning(leaf)
    return named
