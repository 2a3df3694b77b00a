"""The choices of one induction run."""

from dataclasses import dataclass
from pathlib import Path

from ...corpus.errors import SlotsmithError

MOST_INTENTS = 200


@dataclass(frozen=True, slots=True)
class InductionSettings:
    run: str = "run"
    """Starts every cluster's key, to make it unique in a project."""
    seed: int = 0
    intents: int | None = None
    """How many intents to propose, where the corpus is not to decide."""
    frames: Path | None = None
    """open-sesame's output, to use in place of our frame parser."""
    language: str = "en"
    sources: tuple[str, ...] = ("shapes", "values", "frames")
    clustering: bool = True
    """Rank slots within clusters of verb-frame pairs, and not over the whole corpus."""

    def __post_init__(self) -> None:
        if self.intents is not None and not 1 <= self.intents <= MOST_INTENTS:
            raise SlotsmithError(
                f"The number of intents must be from 1 to {MOST_INTENTS}, not {self.intents}."
            )
