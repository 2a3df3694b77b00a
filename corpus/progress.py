"""How long work reports to a terminal or a browser."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a step's name, the units done, and the units in all where that is known."""
SAVING = "Saving"
"""The step just before a job commits. Until then it can be stopped without a trace."""


def silent(step: str, done: int, total: int | None) -> None:
    """The progress callback of callers who do not watch."""
