"""Parquet, with a turn, an exchange or a whole dialogue in each row."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from ..limits import unpacked_limit
from .gathering import Row, rows_of
from .messages import Dialogue
from .shapes import read_records
from .sources import File, too_large

# Small, because a repeated value is stored once and may grow in every row of a batch.
_BATCH_ROWS = 128


def read(file: File) -> Iterator[Dialogue]:
    return read_records(file, lambda: _rows(file))


def by_column(file: File) -> Iterator[dict[str, Sequence[Any]]]:
    """Some rows at a time. A ValueError where they hold lists or objects."""
    for columns in _batches(file):
        if not {list, dict}.isdisjoint(map(type, chain.from_iterable(columns.values()))):
            raise ValueError("the rows are nested")
        yield {**columns}


def _rows(file: File) -> Iterator[Row]:
    rows = chain.from_iterable(map(rows_of, _batches(file)))
    return ((f"row {number}", row) for number, row in enumerate(rows, 1))


def _batches(file: File) -> Iterator[dict[str, list[Any]]]:
    limit, unpacked = unpacked_limit(file.size), 0
    try:
        table = pq.ParquetFile(file.binary())
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limit:
            raise too_large(file.name, file.size)
        for batch in table.iter_batches(_BATCH_ROWS, use_threads=False):
            unpacked += batch.nbytes
            if unpacked > limit:
                raise too_large(file.name, file.size)
            # Through JSON, times and decimals become the plain values that other formats give.
            yield orjson.loads(orjson.dumps(batch.to_pydict(), default=_plain))
    except (pa.ArrowException, ValueError, OverflowError, orjson.JSONEncodeError) as error:
        raise file.refusal(f"this is not a readable Parquet file ({error}).") from error


def _plain(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
