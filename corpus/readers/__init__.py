"""Logs and labelled corpora, in the shapes that other tools write, as streams of turns."""

from ..reports import ReadReport
from .labels import parse_turn
from .options import COLUMN_ROLES, DATE_ORDERS, READ_FORMATS, USUAL_ENCODINGS, ReadOptions
from .reading import Preview, preview, read_dialogues, read_turns
from .sources import Origin

__all__ = [
    "COLUMN_ROLES",
    "DATE_ORDERS",
    "READ_FORMATS",
    "USUAL_ENCODINGS",
    "Origin",
    "Preview",
    "ReadOptions",
    "ReadReport",
    "parse_turn",
    "preview",
    "read_dialogues",
    "read_turns",
]
