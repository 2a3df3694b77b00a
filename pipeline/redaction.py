"""The redactor that every command uses: the patterns and rules, with the learnt detector."""

from collections.abc import Collection, Iterable

from ..corpus.redaction.redactor import Guess, Redactor
from ..corpus.schema import Label


def personal_slots_of(labels: Iterable[Label]) -> set[str]:
    return {label.name for label in labels if label.kind == "slot" and label.personal}


def redactor_for(
    personal_slots: Collection[str] = (), language: str | None = None, guess: Guess | None = None
) -> Redactor:
    from ..taggers.personal.detector import LearntDetector

    return Redactor(LearntDetector(language), personal_slots, guess)
