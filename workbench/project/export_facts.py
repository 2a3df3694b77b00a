"""What a project knows that its exported turns do not show."""

from sqlalchemy import Connection

from ...corpus.records import Labelling, without_guesses
from ...corpus.redaction.redactor import redact_id
from ...corpus.schema import DESCRIPTION
from ...corpus.writers import WriteOptions
from ...corpus.writers.export import Checked, Facts
from ...corpus.writers.selection import TEST, split_of
from ...db import turns
from ...db.database import batches
from .cards import is_conversational, status_of
from .slot_types import value_reader
from .state import State
from .suggestions import TURNS_AT_ONCE


def export_facts(connection: Connection, state: State, options: WriteOptions) -> Facts:
    return Facts(
        value_reader(connection, state).types,
        {} if options.redact else _descriptions(state),
        _small_talk(state),
        _checked(connection, state, options) if options.split else None,
    )


def _small_talk(state: State) -> frozenset[str]:
    """A label comes last, and decides for a cluster that has its name."""
    keys = [c.key for c in state.visible_clusters("intent") if status_of(state, c.key) == "open"]
    keys += [key for key, label in state.labels.items() if label.kind == "intent"]
    idle = {state.names[key]: is_conversational(state, key) for key in keys}
    return frozenset(filter(idle.__getitem__, idle))


def _descriptions(state: State) -> dict[tuple[str, str], str]:
    """Of each intent's largest cluster. Those of slots quote values, which may be personal."""
    return {
        ("intent", state.names[key]): cluster.evidence.get(DESCRIPTION, "")
        for cluster in reversed(state.visible_clusters("intent"))
        if (key := state.knowledge.meaning(cluster.key))
    }


def _checked(
    connection: Connection, state: State, options: WriteOptions
) -> dict[str, dict[int, Checked]]:
    """Of the dialogues that go to the test split, by their exported ids."""
    known, found = state.knowledge, dict[str, dict[int, Checked]]()
    audited = {turn.dialogue_id for turn in turns.by_id(connection, known.audited)}
    for batch in batches(
        sorted({*turns.with_imported_labels(connection), *known.audited}), TURNS_AT_ONCE
    ):
        for turn in turns.by_id(connection, batch):
            name = redact_id(turn.dialogue_id) if options.redact else turn.dialogue_id
            if turn.dialogue_id in audited or split_of(name, options) == TEST:
                is_audit = turn.id in known.audited
                said = known.confirmed(turn.id) if is_audit else _by_people(turn.imported)
                checked = Checked(said.intent is not None, said.spans is not None, is_audit)
                found.setdefault(name, {})[turn.position] = checked
    return found


def _by_people(imported: Labelling) -> Labelling:
    guessed = ("model", "cluster")
    labelling = without_guesses(imported, guessed)
    mixed = any(span.source in guessed for span in labelling.spans or ())
    return labelling._replace(spans=None) if mixed else labelling
