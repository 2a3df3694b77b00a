"""What a worker does with a block, on this machine or on a cluster."""

import gzip
from collections.abc import Iterable
from itertools import repeat
from typing import NamedTuple

import orjson

from ...corpus.records import Labelling
from ...corpus.reports import Note
from ..labeller import Labeller, PlainLabelling
from .blocks import Block, Row, parse

_UNLABELLED = Labelling()
_SYSTEM = -1


class Tally(NamedTuple):
    user_turns: int
    system_turns: int
    unsure_turns: int
    left_out: list[Note]
    warnings: list[Note]


class Labelled(NamedTuple):
    output: bytes
    unsure: bytes
    tally: Tally


class Task(NamedTuple):
    """All that decides a block's result, apart from the block."""

    labeller: Labeller
    unsure_below: float
    min_confidence: float
    keep_unsure: bool
    compress: bool

    def label(self, block: Block) -> Labelled:
        rows, left_out, warnings = parse(block)
        utterances, places = _distinct_utterances(rows)
        labellings = self.labeller.label_plainly(utterances)
        given = map(self._sure_part, labellings) if self.min_confidence else labellings
        output = _lines(rows, map([*given, _UNLABELLED].__getitem__, places))
        doubted = self._doubted(labellings)
        unsure = [row[0] for row, place in zip(rows, places, strict=True) if place in doubted]
        wanted = set(unsure) if self.keep_unsure else ()
        system_turns = places.count(_SYSTEM)
        return Labelled(
            # Members of a gzip file may simply follow one another.
            gzip.compress(output, 3, mtime=0) if self.compress else output,
            _lines([row for row in rows if row[0] in wanted], repeat(_UNLABELLED)),
            Tally(len(rows) - system_turns, system_turns, len(unsure), left_out, warnings),
        )

    def _sure_part(self, labelling: PlainLabelling) -> tuple:
        spans, intent, confidence, source = labelling
        if confidence is not None and confidence < self.min_confidence:
            intent = confidence = source = None
        kept = [span for span in spans if span[3] is None or span[3] >= self.min_confidence]
        # A turn that lost every mention is not known to have none.
        return None if spans and not kept else kept, intent, confidence, source

    def _doubted(self, labellings: list[PlainLabelling]) -> set[int]:
        bar = self.unsure_below
        return {
            place
            for place, (_, _, confidence, _) in enumerate(labellings)
            if confidence is not None and confidence < bar
        } | {
            place
            for place, labelling in enumerate(labellings)
            for span in labelling[0]
            if span[3] is not None and span[3] < bar
        }


def _distinct_utterances(rows: list[Row]) -> tuple[list[tuple[str, str]], list[int]]:
    """Each text and context once, and each row's place among them."""
    places = []
    distinct: dict[tuple[str, str], int] = {}
    last_dialogue, last_number, context = None, 0, ""
    for dialogue, number, speaker, text in rows:
        # Two files may each end and begin with a dialogue of one id.
        if dialogue != last_dialogue or number <= last_number:
            context = ""
        last_dialogue, last_number = dialogue, number
        if speaker == "user":
            places.append(distinct.setdefault((text, context), len(distinct)))
        else:
            context = text
            places.append(_SYSTEM)
    return list(distinct), places


def _lines(rows: list[Row], labellings: Iterable[tuple]) -> bytes:
    """What `format_turn` would write, at twice the speed for want of records."""
    dumps, option = orjson.dumps, orjson.OPT_APPEND_NEWLINE
    lines = bytearray()
    for (dialogue, number, speaker, text), (spans, intent, confidence, source) in zip(
        rows, labellings, strict=False
    ):
        record = {
            "dialogue_id": dialogue,
            "turn": number,
            "speaker": speaker,
            "text": text,
            "intent": intent,
            "intent_confidence": confidence,
            "intent_source": source,
            "spans": spans
            and [
                {"start": a, "end": b, "slot": c, "confidence": d, "source": e, "value": f}
                for a, b, c, d, e, f in spans
            ],
            "acts": None,
            "state": None,
        }
        lines += dumps(record, option=option)
    return bytes(lines)
