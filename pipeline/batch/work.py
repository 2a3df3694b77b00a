"""What a worker does with a block, on this machine or on a cluster."""

import gzip
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, groupby, pairwise
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from ...corpus.collector import without_collecting
from ...corpus.decisions import Knowledge
from ...corpus.records import Span, Turn
from ...corpus.reports import Note
from ...corpus.values.reading import ValueReader
from ...corpus.writers import format_turn
from ...corpus.writers.table import csv_header, csv_losses, csv_rows
from ...dialogue.records import Dialogue, in_batches
from ...taggers import devices
from ..labelling.labeller import Labeller
from ..labelling.resolve_batch import Columns
from ..redaction import personal_slots_of, redactor_for
from .blocks import Block, parse
from .native_lines import Rows
from .reasons import reason_columns
from .typed import add_values


class LabelsDialogues(Protocol):
    """A labeller that adds states and acts to the labels of single turns."""

    @property
    def labeller(self) -> Labeller: ...

    @property
    def knowledge(self) -> Knowledge: ...

    def label(self, dialogues: Sequence[Dialogue]) -> list[list[Turn]]: ...

    def fingerprint(self) -> str: ...


AnyLabeller: TypeAlias = Labeller | LabelsDialogues
Table = dict[str, Sequence[Any]]
"""Turns by column, under the keys of the native format and in their order."""
_SYSTEM = -1
_INFERRED = ("acts", "state", "acts_source", "state_source")


class BlockSummary(NamedTuple):
    user_turns: int
    system_turns: int
    unsure_turns: int
    dialogues: int
    unfamiliar_dialogues: int
    """These two are 0 without a model of reasons."""
    left_out: list[Note]
    warnings: list[Note]
    masked: dict[str, int]


class BlockResult(NamedTuple):
    output: bytes
    unsure: bytes
    summary: BlockSummary


class BatchTask(NamedTuple):
    """All that decides a block's result, apart from the block."""

    labeller: AnyLabeller
    unsure_below: float
    min_confidence: float
    keep_unsure: bool
    format: Literal["jsonl", "jsonl.gz", "csv"]
    redact: bool = False

    def takes_one_core(self) -> bool:
        """Only the CNN does. Other models use every core unless OMP_NUM_THREADS limits them."""
        return isinstance(self.labeller, Labeller) and self.labeller.is_light()

    def takes_gpu(self) -> bool:
        """Each process would then hold the model in the GPU's memory."""
        is_nlu = isinstance(self.labeller, Labeller) and not self.takes_one_core()
        return is_nlu and devices.gpu() is not None

    @without_collecting()
    def label(self, block: Block) -> BlockResult:
        rows, left_out, warnings = parse(block)
        labeller = self.labeller
        utterances, places = _distinct_utterances(rows)
        tagging = labeller if isinstance(labeller, Labeller) else labeller.labeller
        found = tagging.label_by_column(utterances)
        situated = add_values(tagging.values, utterances, found, any(rows.time))

        def labels(min_confidence: float) -> Table:
            own = _labels(found, places, min_confidence)
            _situate(own["spans"], rows, places, situated, tagging.values, min_confidence)
            return own

        table = rows._asdict() | labels(self.min_confidence)
        if isinstance(labeller, Labeller):
            # The native format leaves out sources that nothing has.
            blank = _INFERRED if self.format == "csv" else ("acts", "state")
            table |= dict.fromkeys(blank, [None] * len(places))
        else:
            table |= _inferred(labeller, rows)
        reasons: Table = {}
        dialogues = unfamiliar = 0
        if tagging.reasons:
            reasons, dialogues, unfamiliar = reason_columns(
                tagging.reasons, rows, self.min_confidence
            )
            table |= reasons
        masked: dict[str, int] = {}
        if self.redact:
            masked = _redact(table, rows, labels(0)["spans"], labeller.knowledge)
            rows = rows._replace(
                dialogue_id=table["dialogue_id"], text=table["text"], meta=table["meta"]
            )
        if self.format == "csv":
            more = ["time"] * block.timed + list(reasons)
            output = csv_header(more) * block.first + csv_rows(table, more)
            for at, reason in csv_losses(rows.text):
                warnings.append(Note(f"{rows.dialogue_id[at]}/{rows.turn[at]}", reason))
        else:
            for key in ("time", "meta"):
                if any(column := table.pop(key)):
                    table[key] = [value or msgspec.UNSET for value in column]
            output = msgspec.json.Encoder().encode_lines(_records(table))
        unsure = _less_sure(found, self.unsure_below)[places].tolist()
        system_turns = places.count(_SYSTEM)
        counts = len(places) - system_turns, system_turns, sum(unsure), dialogues, unfamiliar
        return BlockResult(
            # Members of a gzip file may simply follow one another.
            gzip.compress(output, 3, mtime=0) if self.format == "jsonl.gz" else output,
            _dialogues_with(rows, unsure) if self.keep_unsure else b"",
            BlockSummary(*counts, left_out, warnings, masked),
        )


def _distinct_utterances(rows: Rows) -> tuple[list[tuple[str, str]], list[int]]:
    """Each text and context once, and each row's place among them."""
    places = []
    distinct: dict[tuple[str, str], int] = {}
    last_dialogue, context = None, ""
    for dialogue, speaker, text in zip(rows.dialogue_id, rows.speaker, rows.text, strict=True):
        if dialogue != last_dialogue:
            last_dialogue, context = dialogue, ""
        if speaker == "user":
            places.append(distinct.setdefault((text, context), len(distinct)))
        else:
            context = text
            places.append(_SYSTEM)
    return list(distinct), places


def _labels(found: Columns, places: list[int], min_confidence: float) -> Table:
    mentions = _records(dict(zip(Span._fields, found.spans, strict=True)))
    spans: list[list | None] = [mentions[first:end] for first, end in pairwise(found.bounds)]
    intents, confidences, sources = ([*column, None] for column in found.intents)
    if min_confidence:
        for place in np.flatnonzero(_less_sure(found, min_confidence)).tolist():
            if (confidences[place] or 0) < min_confidence:
                intents[place] = confidences[place] = sources[place] = None
            if own := spans[place]:
                # A turn that lost every mention is not known to have none.
                spans[place] = [span for span in own if span.confidence >= min_confidence] or None
    columns = {
        "intent": intents,
        "intent_confidence": confidences,
        "intent_source": sources,
        "spans": [*spans, None],
    }
    return {name: [column[place] for place in places] for name, column in columns.items()}


def _situate(
    spans: Any,
    rows: Rows,
    places: list[int],
    situated: Mapping[int, list[Span]],
    reader: ValueReader,
    min_confidence: float,
) -> None:
    """Give each row the values that depend on its own turn."""
    record = _record_type(Span._fields)
    for row in compress(range(len(places)), map(situated.__contains__, places)) if situated else ():
        typed = reader.typed(rows.text[row], situated[places[row]], rows.time[row])
        spans[row] = [record(*s) for s in typed if (s.confidence or 0) >= min_confidence] or None


def _less_sure(found: Columns, bar: float) -> NDArray[np.bool_]:
    """Which utterances have an intent or a mention below `bar`, plus a False for system turns."""
    span_confidences = found.spans[Span._fields.index("confidence")]
    doubted = np.flatnonzero(np.array(span_confidences, float) < bar)
    unsure = np.array([*found.intents[1], None], float) < bar
    unsure[np.searchsorted(found.bounds, doubted, "right") - 1] = True
    return unsure


def _inferred(labeller: LabelsDialogues, rows: Rows) -> Table:
    dialogues = [list(own) for _, own in groupby(rows.turns(), attrgetter("dialogue_id"))]
    turns = [
        turn for batch in in_batches(dialogues) for own in labeller.label(batch) for turn in own
    ]
    return {name: list(map(attrgetter(name), turns)) for name in _INFERRED}


def _redact(
    table: Table, rows: Rows, mentions: Sequence[list | None], knowledge: Knowledge
) -> dict[str, int]:
    """Mask the table, and count by kind. `mentions` has those too that are too unsure to write."""

    def spans_of(records: list | None) -> tuple[Span, ...] | None:
        return None if records is None else tuple(Span(*astuple(one)) for one in records)

    turns = [
        replace(turn, spans=spans_of(own), acts=acts, state=state)
        for turn, own, acts, state in zip(
            rows.turns(), mentions, table["acts"], table["state"], strict=True
        )
    ]
    dialogues = [list(own) for _, own in groupby(turns, attrgetter("dialogue_id"))]
    redactor = redactor_for(personal_slots_of(knowledge.labels.values()))
    written, shown = iter(table["spans"]), []
    for dialogue, plan in zip(dialogues, redactor.plans(dialogues), strict=True):
        for turn, masks in zip(dialogue, plan.masks, strict=True):
            shown.append(plan.apply(replace(turn, spans=spans_of(next(written))), masks))
            redactor.count(masks)
    for name in ("dialogue_id", "text", "acts", "state", "meta"):
        table[name] = list(map(attrgetter(name), shown))
    record = _record_type(Span._fields)
    table["spans"] = [turn.spans and [record(*span) for span in turn.spans] for turn in shown]
    return dict(redactor.counts)


def _dialogues_with(rows: Rows, unsure: list[bool]) -> bytes:
    wanted = set(compress(rows.dialogue_id, unsure))
    kept = [dialogue in wanted for dialogue in rows.dialogue_id]
    own = Rows._make(list(compress(column, kept)) for column in rows)
    return b"".join(map(format_turn, own.turns()))


def _records(table: Mapping[str, Iterable[Any]]) -> list[Any]:
    """Rows that become JSON objects, at a third of the cost of dictionaries."""
    return list(map(_record_type(tuple(table)), *table.values()))


@cache
def _record_type(keys: tuple[str, ...]) -> type[msgspec.Struct]:
    return msgspec.defstruct("Record", keys, gc=False)
