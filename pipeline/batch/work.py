"""What a worker does with a block, on this machine or on a cluster."""

import gc
import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import orjson

from ...corpus.records import Turn
from ...corpus.reports import Note
from ...corpus.writers.native import record_of
from ...corpus.writers.table import csv_header, csv_losses, csv_rows
from ...taggers import devices
from ...taggers.cnn import Tagger
from ..labeller import Labeller
from .blocks import Block, Row, parse

if TYPE_CHECKING:
    from ..dialogue_labeller import DialogueLabeller

AnyLabeller: TypeAlias = "Labeller | DialogueLabeller"
Record = dict[str, Any]
"""A turn as the native format has it."""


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

    labeller: AnyLabeller
    unsure_below: float
    min_confidence: float
    keep_unsure: bool
    format: Literal["jsonl", "jsonl.gz", "csv"]

    def takes_one_core(self) -> bool:
        """The other models spread over all cores, unless a process starts with a limit."""
        return isinstance(self.labeller, Labeller) and isinstance(self.labeller.tagger, Tagger)

    def takes_gpu(self) -> bool:
        """Each process would then hold the model in the GPU's memory."""
        is_nlu = isinstance(self.labeller, Labeller) and not self.takes_one_core()
        return is_nlu and devices.gpu() is not None

    def label(self, block: Block) -> Labelled:
        with _without_collecting():
            return self._label(block)

    def _label(self, block: Block) -> Labelled:
        rows, left_out, warnings = parse(block)
        if isinstance(self.labeller, Labeller):
            records = _turn_by_turn(self.labeller, rows)
        else:
            dialogues = [[Turn(*row) for row in own] for own in _dialogues(rows)]
            records = [record_of(turn) for _, turn in self.labeller.label_stream(dialogues)]
        unsure = _less_sure(records, self.unsure_below)
        for place in _less_sure(records, self.min_confidence) if self.min_confidence else ():
            _abstain(records[place], self.min_confidence)
        if self.format == "csv":
            output = csv_header() * block.first + csv_rows(records)
            losses = csv_losses([row[3] for row in rows])
            warnings += [Note(f"{rows[at][0]}/{rows[at][1]}", reason) for at, reason in losses]
        else:
            output = _lines(records)
        wanted = {rows[place][0] for place in unsure} if self.keep_unsure else ()
        user_turns = [row[2] for row in rows].count("user")
        return Labelled(
            # Members of a gzip file may simply follow one another.
            gzip.compress(output, 3, mtime=0) if self.format == "jsonl.gz" else output,
            _lines([record_of(Turn(*row)) for row in rows if row[0] in wanted]),
            Tally(user_turns, len(rows) - user_turns, len(unsure), left_out, warnings),
        )


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A block's many objects form no cycles, and looking for some takes a tenth of the time."""
    if collecting := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _dialogues(rows: list[Row]) -> Iterator[list[Row]]:
    starts = [place for place, row in enumerate(rows) if not place or row[0] != rows[place - 1][0]]
    return (rows[start:end] for start, end in pairwise([*starts, len(rows)]))


def _turn_by_turn(labeller: Labeller, rows: list[Row]) -> list[Record]:
    """What `record_of` gives for labelled turns, at a fraction of the cost of making those."""
    utterances, places = _distinct_utterances(rows)
    found = labeller.label_by_column(utterances)
    spans = [
        {"start": a, "end": b, "slot": c, "confidence": d, "source": e, "value": f}
        for a, b, c, d, e, f in zip(*found.spans, strict=True)
    ]
    owned = [spans[first:end] for first, end in pairwise(found.bounds)]
    intents, confidences, sources, mentions = ([*own, None] for own in (*found.intents, owned))
    return [
        {
            "dialogue_id": dialogue,
            "turn": number,
            "speaker": speaker,
            "text": text,
            "intent": intents[place],
            "intent_confidence": confidences[place],
            "intent_source": sources[place],
            "spans": mentions[place],
            "acts": None,
            "state": None,
        }
        for (dialogue, number, speaker, text), place in zip(rows, places, strict=True)
    ]


def _distinct_utterances(rows: list[Row]) -> tuple[list[tuple[str, str]], list[int]]:
    """Each text and context once, and each row's place among them: -1 for a system turn."""
    places = []
    distinct: dict[tuple[str, str], int] = {}
    last_dialogue, context = None, ""
    for dialogue, _, speaker, text in rows:
        if dialogue != last_dialogue:
            last_dialogue, context = dialogue, ""
        if speaker == "user":
            places.append(distinct.setdefault((text, context), len(distinct)))
        else:
            context = text
            places.append(-1)
    return list(distinct), places


def _less_sure(records: list[Record], bar: float) -> list[int]:
    """The places of the turns whose intent or a mention has less confidence than this."""
    places = []
    for place, record in enumerate(records):
        if (confidence := record["intent_confidence"]) is not None and confidence < bar:
            places.append(place)
            continue
        for span in record["spans"] or ():
            if span["confidence"] < bar:
                places.append(place)
                break
    return places


def _abstain(record: Record, bar: float) -> None:
    if (record["intent_confidence"] or 0) < bar:
        record.update(intent=None, intent_confidence=None, intent_source=None)
    if record["spans"]:
        # A turn that lost every mention is not known to have none.
        record["spans"] = [span for span in record["spans"] if span["confidence"] >= bar] or None


def _lines(records: list[Record]) -> bytes:
    dumps, option = orjson.dumps, orjson.OPT_APPEND_NEWLINE
    lines = bytearray()
    for record in records:
        lines += dumps(record, option=option)
    return bytes(lines)
