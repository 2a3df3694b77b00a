"""Parquet with the native columns and one fixed schema, whatever the labels are."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..records import Turn
from .export import Export, beside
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
_TIMED_SCHEMA = _SCHEMA.append(pa.field("time", _TEXT))
_GROUP_ROWS = 20_000


def write(turns: Iterable[Turn], path: Path, export: Export) -> None:
    batches = _batches(iter(turns))
    if export.timed:
        _write(batches, path, _TIMED_SCHEMA, export)
    elif first_timed := _write(batches, path, _SCHEMA, export):
        # A file has one schema, so what came before the first turn with a time is written again.
        export.timed, earlier = True, path.rename(beside(path, "untimed"))
        _write(chain([first_timed], batches), path, _TIMED_SCHEMA, export, earlier)
        earlier.unlink()


def _batches(turns: Iterator[Turn]) -> Iterator[list[Turn]]:
    while batch := list(islice(turns, _GROUP_ROWS)):
        yield batch


def _write(
    batches: Iterator[list[Turn]],
    path: Path,
    schema: pa.Schema,
    export: Export,
    earlier: Path | None = None,
) -> list[Turn] | None:
    """Stops at a batch with times for which the schema has no column, and returns it."""
    with path.open("wb") as file, pq.ParquetWriter(file, schema) as writer:
        if earlier:
            with earlier.open("rb") as untimed:
                for rows in pq.ParquetFile(untimed).iter_batches(_GROUP_ROWS):
                    writer.write_table(pa.Table.from_pylist(rows.to_pylist(), schema))
        for batch in batches:
            if schema is _SCHEMA and any(turn.time for turn in batch):
                return batch
            writer.write_table(pa.Table.from_pylist(list(map(_row, batch)), schema))
            for turn in batch:
                export.wrote(turn)
    return None


def _row(turn: Turn) -> dict[str, Any]:
    row = record_of(turn)
    if turn.state is not None:
        row["state"] = [{"slot": slot, "value": value} for slot, value in turn.state.items()]
    return row
