"""What is worked out on demand, and kept for as long as it holds."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...corpus.schema import Key, SlotType
from ...corpus.scope import Scope

if TYPE_CHECKING:
    from collections import Counter

    from ...corpus.decisions import ReasonFact
    from ...corpus.periods import Period
    from ...corpus.records import Labelling
    from ...db.circumstances import DialogueRow
    from ...db.reasons import ReasonRow
    from ...db.text_index import TextIndex
    from ...db.turns import StoredTurn
    from ...dialogue.flow import Flow, Walks
    from ...pipeline.labelling.labeller import Labeller
    from ...pipeline.labelling.scoring import Scores
    from ...pipeline.report.records import NewGroup
    from .census import Census
    from .ledger import Ledger
    from .views import TurnView
    from .walks import Outline


@dataclass
class RevisionCache:
    """Until the next import, run or erasure."""

    caught_up: bool = False
    """Whether every turn is known to have its suggestions."""
    text_index: "TextIndex | None" = None
    outline: "Outline | None" = None
    reason_rows: "dict[str, ReasonRow] | None" = None
    circumstances: "list[DialogueRow] | None" = None
    new_groups: "dict[Period, list[NewGroup]]" = field(default_factory=dict)
    samples: "dict[tuple[int, ...], list[StoredTurn]]" = field(default_factory=dict)
    """By the runs that they were read with."""
    meta_fields: dict[str, list[str]] | None = None
    scopes: dict[Scope, set[int]] = field(default_factory=dict)
    """The dialogues in each of the last few."""
    ledgers: "dict[int, Ledger]" = field(default_factory=dict)
    """By the number of their last decision."""


@dataclass
class StateCache:
    """Until the next decision, too."""

    census: "Census | None" = None
    checked: "Counter[Key | None] | None" = None
    types: dict[Key, SlotType] | None = None
    labeller: "Labeller | None" = None
    reasons: "dict[str, Labelling] | None" = None
    decided_reasons: "dict[str, ReasonFact] | None" = None
    reason_volumes: "Counter[Key | None] | None" = None
    audit: "Scores | None" = None
    walks: "Walks | None" = None
    flows: "dict[int | None, Flow]" = field(default_factory=dict)
    """By their greatest number of nodes."""
    found_turns: "dict[tuple[Key, tuple[str, ...]], list[TurnView]]" = field(default_factory=dict)
    """By intent and typed examples."""
    acts: dict[bool, dict[tuple, dict[str, Any]]] = field(default_factory=dict)
    """By whether suggestions count and by a system turn's groups, its acts and their source."""
