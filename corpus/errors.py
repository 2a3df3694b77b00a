"""The one error that users are meant to see."""


class SlotsmithError(Exception):
    """A failure whose message names the cause and, where there is one, the way out."""
