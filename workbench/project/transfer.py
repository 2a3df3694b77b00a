"""Dialogues in, dialogues out, and dialogues erased."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from sqlalchemy import Connection

from ...corpus.errors import SlotsmithError
from ...corpus.progress import SAVING, Progress, silent
from ...corpus.readers import Origin, ReadOptions, read_dialogues
from ...corpus.records import Turn
from ...corpus.redaction.masking import redact_dialogue, redact_id
from ...corpus.schema import Key, Kind
from ...corpus.writers import WriteOptions, WriteReport, format_of, write_turns
from ...corpus.writers.options import FORMATS_WITH_STATES
from ...db import erasing, log
from ...db.copying import copy_all
from ...db.database import analyse, revise
from ...db.erasing import Erased
from ...db.importing import Importer, ImportReport
from .dialogue_model import exported_turns
from .language import settle_language
from .state import State
from .suggestions import catch_up, suggest_for_new_turns
from .workspace import Workspace, listed, unused_label

_MOST_LABELS = 10_000


def import_files(
    workspace: Workspace,
    sources: Origin | Sequence[Origin],
    options: ReadOptions | None = None,
    redact: bool = False,
    progress: Progress = silent,
    language: str | None = None,
) -> ImportReport:
    """Add what is new, and let the current models label it, in one transaction.

    The project's language is detected, unless one was chosen before or is given here.
    """
    progress("Importing turns", 0, None)
    with workspace.writing() as (connection, state):
        report = add_dialogues(workspace, connection, state, sources, options, redact, progress)
        report.language, report.language_chosen = settle_language(connection, language)
        if replaces_clear_text := redact and report.changed_turns:
            workspace.database.check_room_to_compact()
        progress(SAVING, 0, None)
    if replaces_clear_text:
        _compact(workspace, "The turns are imported")
    return report


def add_dialogues(
    workspace: Workspace,
    connection: Connection,
    state: State,
    sources: Origin | Sequence[Origin],
    options: ReadOptions | None,
    redact: bool,
    progress: Progress,
) -> ImportReport:
    """An import, within the caller's transaction."""
    report = ImportReport()
    read = report.read
    dialogues: Iterable[list[Turn]] = read_dialogues(sources, options, read)
    if redact:
        if not state.header.redacted:
            revise(connection, redacted=True)
        personal = _personal_names(state)
        dialogues = (redact_dialogue(dialogue, personal) for dialogue in dialogues)
    importer = Importer(connection, _ImportedKeys(connection, state), report, not redact)
    importer.add(
        dialogues, lambda: progress("Importing turns", read.user_turns + read.system_turns, None)
    )
    if not read.dialogues:
        reasons = " ".join(f"{n.place}: {n.reason}." for n in read.left_out.notes[:3])
        raise SlotsmithError(f"There are no turns to import. {reasons}".strip())
    analyse(connection)
    suggest_for_new_turns(workspace, connection, state, progress)
    return report


def _compact(workspace: Workspace, done: str) -> None:
    """This follows a commit, so its failure must say what has happened."""
    try:
        workspace.database.compact()
    except SlotsmithError as error:
        raise SlotsmithError(
            f"{done}, but the project's files may still hold the old text. {error}"
        ) from error


def export(
    workspace: Workspace,
    path: str | Path,
    options: WriteOptions | None = None,
    progress: Progress = silent,
) -> WriteReport:
    """Write every turn with its labels, as they stand at one moment."""
    options = options or WriteOptions()
    workspace.refuse_own_file(path)
    catch_up(workspace, progress)
    with workspace.reading() as (connection, state):
        if not state.header.dialogues:
            raise SlotsmithError("The project has no turns to export. Import some first.")
        synonyms: dict[str, dict[str, str]] = {}
        for (slot, value), canonical in sorted(state.knowledge.synonyms.items()):
            if value != canonical:
                synonyms.setdefault(state.names[slot], {})[value] = canonical
        run = state.model_run
        versions = {"model": f"{run.kind} {run.id}"} if run else {}
        options = replace(options, versions={**versions, **options.versions})
        labels = sorted(state.labels.values(), key=lambda label: (label.kind, label.name))
        with_states = format_of(path, options) in FORMATS_WITH_STATES
        labelled = exported_turns(
            workspace, connection, state, options.sources, with_states, progress
        )
        with closing(labelled):
            return write_turns(labelled, path, options, labels, synonyms, state.header.language)


def forget(
    workspace: Workspace, dialogue_ids: Iterable[str], progress: Progress = silent
) -> Erased:
    """Erase dialogues with their labels and history, and any word that only they had."""
    names = {name: redact_id(name) for name in listed(dialogue_ids)}
    progress("Erasing", 0, None)
    workspace.database.check_room_to_compact()
    with workspace.database.write() as connection:
        found = erasing.find_dialogues(connection, {*names, *names.values()})
        unknown = [name for name, redacted in names.items() if not found.keys() & {name, redacted}]
        erased = None if unknown else erasing.erase(connection, found.values())
        progress(SAVING, 0, None)
    workspace.drop_caches()
    # Also before a refusal, so that repeating an interrupted command completes it.
    _compact(workspace, "The dialogues are erased" if erased else "Nothing more was erased")
    if erased is None:
        raise SlotsmithError(f"No dialogue has the id {unknown[0]!r}. Nothing was erased.")
    return erased


def copy_to(workspace: Workspace, location: str | Path, progress: Progress = silent) -> None:
    """Copy the whole project, models too, to a new folder or an empty PostgreSQL database."""
    copy_all(workspace.database, location, progress)


def _personal_names(state: State) -> set[str]:
    """Files may still call a personal slot by the name that it had before a rename or a merge."""
    personal = {key for key, label in state.labels.items() if label.personal}
    earlier = {row.name for row in state.label_rows if state.ledger.current(row.key) in personal}
    return earlier | {state.names[key] for key in personal}


class _ImportedKeys:
    """The label for a name in a file. A file's own name still finds a label that was renamed."""

    def __init__(self, connection: Connection, state: State) -> None:
        self._connection, self._state = connection, state
        self._keys = {(row.kind, row.name): row.key for row in state.label_rows if row.imported}

    def __call__(self, kind: Kind, name: str) -> Key:
        if (key := self._keys.get((kind, name))) is not None:
            return key
        if len(self._keys) >= _MOST_LABELS:
            raise SlotsmithError(
                f"The files have more than {_MOST_LABELS:,} different labels. If a column was "
                "mistaken for labels, pass --no-labels or choose one with --column."
            )
        key = self._state.keys.get((kind, name)) or unused_label(self._state, kind, name)
        if key is None:
            key = log.add_label(self._connection, kind, name, imported=True).key
        else:
            log.mark_imported(self._connection, key)
        self._keys[kind, name] = key
        return key
