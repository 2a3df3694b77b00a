"""Turns and their labels, in the formats that other tools load."""

from ..reports import WriteReport
from .native import format_turn
from .options import WRITE_FORMATS, WriteOptions, format_of
from .writing import write_turns

__all__ = [
    "WRITE_FORMATS",
    "WriteOptions",
    "WriteReport",
    "format_of",
    "format_turn",
    "write_turns",
]
