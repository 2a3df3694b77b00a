"""The one error that users are meant to see."""

from collections.abc import Collection


class SlotsmithError(Exception):
    """A failure whose message names the cause and, where there is one, the way out."""


class UnavailableError(SlotsmithError):
    """The project's database cannot be used just now. The same call may succeed later."""


def check_choice(what: str, given: object, choices: Collection[str]) -> None:
    if given not in choices:
        raise SlotsmithError(f"Unknown {what} {given!r}. Choose from {', '.join(choices)}.")


def check_format(what: object, version: int, newest: int) -> None:
    if version > newest:
        raise SlotsmithError(
            f"{what} has format {version}, and this slotsmith reads up to {newest}. "
            "Upgrade slotsmith."
        )
