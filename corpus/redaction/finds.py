"""What a detector says of a dialogue. Detectors need models, so they are passed in from above."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from ..records import Turn

Kind = Literal[
    "name",
    "address",
    "postcode",
    "username",
    "email",
    "phone",
    "card",
    "account",
    "id_number",
    "birth_date",
    "secret",
    "reference",
]
"""A reference, such as an order's number, is the one kind that is not personal."""


class Find(NamedTuple):
    start: int
    end: int
    kind: str
    sure: bool = True
    """What is not sure is masked only where the rest of the dialogue bears it out."""


class Detector(Protocol):
    def find(self, dialogues: Sequence[Sequence[Turn]]) -> list[list[list[Find]]]:
        """By dialogue and turn."""

    def is_ordinary(self, word: str) -> bool:
        """Whether a word in lower case is an everyday one, as "will" and "rose" are."""
