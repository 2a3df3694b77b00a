"""Storing what the models say of each turn."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from ...corpus.progress import Progress
from ...corpus.records import Labelling
from ...db import models, reasons, runs, turns
from ...db.database import revise
from ...db.postings import Labelled
from ...db.runs import Run
from .state import State
from .whole_dialogues import plain_dialogues
from .workspace import Workspace

if TYPE_CHECKING:
    from ...dialogue.model import DialogueModel
    from ...dialogue.reasons.model import ReasonModel
    from ...taggers.cnn import Tagger

TAGGER, INDUCTION, DIALOGUE, REASONS = "cnn", "induction", "dialogue", "reasons"
"""The stored models. The induction's tagger gets its own name when a training replaces it."""
TURNS_AT_ONCE = 5000
DIALOGUES_AT_ONCE = 1000

Suggester = Callable[[Connection, int, int], list[Labelled]]
"""Labels the next turns that a run lacks, after the turn with a given id."""


def load_tagger(workspace: Workspace, connection: Connection, name: str = TAGGER) -> "Tagger":
    from ...taggers.cnn import Tagger

    return workspace.load_model(connection, name, Tagger.load)


def load_induction(workspace: Workspace, connection: Connection, state: State) -> "Tagger | None":
    """The newest induction's tagger. A project that was trained in format 0002 has lost it."""
    name = TAGGER if state.model_run is state.induction else INDUCTION
    return load_tagger(workspace, connection, name) if models.version(connection, name) else None


def load_dialogue_model(workspace: Workspace, connection: Connection) -> "DialogueModel":
    def load(folder: Path) -> "DialogueModel":
        from ...dialogue.model import DialogueModel

        return DialogueModel.load(folder)

    return workspace.load_model(connection, DIALOGUE, load)


def load_reason_model(workspace: Workspace, connection: Connection) -> "ReasonModel":
    from ...dialogue.reasons.model import ReasonModel

    return workspace.load_model(connection, REASONS, ReasonModel.load)


def tagged_by(tagger: "Tagger") -> Suggester:
    def suggest(connection: Connection, run: int, after: int) -> list[Labelled]:
        items = turns.unsuggested(connection, run, after, TURNS_AT_ONCE)
        distinct = list(dict.fromkeys(item.utterance for item in items))
        said = dict(zip(distinct, tagger.label(distinct), strict=True))
        return [(turn, utterance.text, said[utterance]) for turn, utterance, _ in items]

    return suggest


def grouped_by(model: "DialogueModel") -> Suggester:
    def suggest(connection: Connection, run: int, after: int) -> list[Labelled]:
        found = turns.ungrouped(connection, run, after, TURNS_AT_ONCE)
        keys = model.actions([text for _, text in found]) if found else []
        pairs = zip(found, keys, strict=True)
        return [(*turn, Labelling(None, key, None, "model")) for turn, key in pairs]

    return suggest


def reasons_by(model: "ReasonModel") -> Suggester:
    from ...dialogue.reasons.bags import Bags, Transcripts

    last_dialogue = 0

    def suggest(connection: Connection, run: int, after: int) -> list[Labelled]:
        nonlocal last_dialogue  # Turns' ids do not rise with their dialogues'.
        ids = reasons.unsuggested(connection, run, after and last_dialogue, DIALOGUES_AT_ONCE)
        if not ids:
            return []
        last_dialogue, dialogues = ids[-1], plain_dialogues(connection, ids)
        bags, every = Bags(Transcripts.of(dialogues)), [t for own in dialogues for t in own]
        keys, confidences, _ = model.predict(bags)
        stating = (every[place] for place in model.stating_turns(bags, keys))
        return sorted(
            (turn.turn, turn.text, Labelling(None, key, confidence, (key and "model") or None))
            for turn, key, confidence in zip(stating, keys, confidences, strict=True)
        )

    return suggest


def step_of(run: Run) -> str:
    steps = {"dialogue": "Grouping system turns", "reasons": "Giving reasons"}
    return steps.get(run.kind, "Labelling turns")


def complete(connection: Connection, run: Run, suggest: Suggester, progress: Progress) -> None:
    """Give a run the turns that it lacks, within the caller's transaction."""
    after, done = 0, 0
    while labelled := suggest(connection, run.id, after):
        progress(step_of(run), done, None)
        runs.add_suggestions(connection, run.id, labelled)
        after, done = labelled[-1][0], done + len(labelled)


def suggest_for_new_turns(
    workspace: Workspace, connection: Connection, state: State, progress: Progress
) -> None:
    """Let every current model label the turns that it has not, within the caller's transaction."""
    for run, name in _incomplete(connection, state):
        if name == DIALOGUE:
            suggest = grouped_by(load_dialogue_model(workspace, connection))
        elif name == REASONS:
            suggest = reasons_by(load_reason_model(workspace, connection))
        else:
            suggest = tagged_by(load_tagger(workspace, connection, name))
        complete(connection, run, suggest, progress)
        revise(connection)


def catch_up(workspace: Workspace, progress: Progress) -> None:
    """A project of format 0002 may hold turns whose import was stopped before their labelling."""
    with workspace.reading() as (connection, state):
        cache = state.revision.cache
        cache.caught_up = cache.caught_up or not any(_incomplete(connection, state))
    if not cache.caught_up:
        with workspace.writing() as (connection, state):
            suggest_for_new_turns(workspace, connection, state, progress)


_LACKING: dict[str, Callable[[Connection, int, int, int], list]] = {
    DIALOGUE: turns.ungrouped,
    REASONS: reasons.unsuggested,
}


def _incomplete(connection: Connection, state: State) -> Iterator[tuple[Run, str]]:
    grouping = next(iter(state.revision.action_runs), None)
    for run, name in (
        (state.model_run, TAGGER),
        (state.induction, INDUCTION),
        (grouping, DIALOGUE),
        (state.revision.reason_run, REASONS),
    ):
        lacking = _LACKING.get(name, turns.unsuggested)
        if run and models.version(connection, name) and lacking(connection, run.id, 0, 1):
            yield run, name
