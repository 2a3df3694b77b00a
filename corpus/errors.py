"""The one error that users are meant to see."""

from collections.abc import Sequence


class SlotsmithError(Exception):
    """A failure whose message names the cause and, where there is one, the way out."""


def check_choice(what: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise SlotsmithError(f"Unknown {what} {given!r}. Choose from {', '.join(choices)}.")
