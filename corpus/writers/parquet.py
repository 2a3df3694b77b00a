"""Parquet with the native columns and one fixed schema, whatever the labels are."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..records import Turn
from .export import Export
from .native import record_of

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
_SPAN = pa.struct(
    {
        "start": _WHOLE,
        "end": _WHOLE,
        "slot": _TEXT,
        "confidence": _REAL,
        "source": _TEXT,
        "value": _TEXT,
    }
)
_SCHEMA = pa.schema(
    {
        "dialogue_id": _TEXT,
        "turn": _WHOLE,
        "speaker": _TEXT,
        "text": _TEXT,
        "intent": _TEXT,
        "intent_confidence": _REAL,
        "intent_source": _TEXT,
        "spans": pa.list_(_SPAN),
        "acts": pa.list_(_TEXT),
        # Pairs, because Hugging Face datasets cannot load Arrow's map type.
        "state": pa.list_(pa.struct({"slot": _TEXT, "value": _TEXT})),
        "acts_source": _TEXT,
        "state_source": _TEXT,
    }
)
_GROUP_ROWS = 20_000


def write(turns: Iterable[Turn], path: Path, export: Export) -> None:
    turns = iter(turns)
    with path.open("wb") as file, pq.ParquetWriter(file, _SCHEMA) as writer:
        while batch := list(islice(turns, _GROUP_ROWS)):
            writer.write_table(pa.Table.from_pylist(list(map(_row, batch)), _SCHEMA))
            for turn in batch:
                export.wrote(turn)


def _row(turn: Turn) -> dict[str, Any]:
    row = record_of(turn)
    if turn.state is not None:
        row["state"] = [{"slot": slot, "value": value} for slot, value in turn.state.items()]
    return row
