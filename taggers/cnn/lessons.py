"""What the tagger is trained on, and how."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ...corpus.errors import SlotsmithError
from ...corpus.records import Span, Utterance
from ...corpus.schema import Key


class Lesson(NamedTuple):
    """One utterance and what a teacher says about it."""

    utterance: Utterance
    spans: tuple[Span, ...] | None
    """None teaches nothing about slots. A span's confidence leaves the rest to 'no slot'."""
    intent: Mapping[Key, float] | None = None
    """A distribution over intents, or None to teach nothing about them."""
    unknown: tuple[tuple[int, int], ...] = ()
    """Stretches of the text that teach nothing about slots."""
    weight: float = 1.0


@dataclass(frozen=True, slots=True)
class TaggerSettings:
    seed: int = 0
    effort: float = 1.0
    """Scales the number of training steps."""
    recall_threshold: float | None = None
    """A word whose best tag is O takes its second best where that is likelier than this."""
    groups: Mapping[Key, Key] = field(default_factory=dict)
    """Intents that count together: the best one of the likeliest group is predicted."""

    def __post_init__(self) -> None:
        if not self.effort > 0:
            raise SlotsmithError(f"The training effort must be above 0, not {self.effort}.")
        if self.recall_threshold is not None and not 0 < self.recall_threshold <= 1:
            raise SlotsmithError(
                f"The recall threshold must be above 0 and at most 1, not {self.recall_threshold}."
            )
