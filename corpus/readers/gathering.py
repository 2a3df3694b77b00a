"""Rows brought together by dialogue and put in order, without holding a file in memory."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from ..limits import MAX_DIALOGUE_TURNS
from .messages import check_length
from .sources import File

Row = tuple[str, Any]
"""A record with its place in the file."""


def gather(
    file: File, keyed: Iterable[tuple[str, Row]], together: bool
) -> Iterator[tuple[str, list[Row]]]:
    """Group rows by key, in order of first appearance. `together` says that they already are."""
    for key, group in groupby(keyed if together else _regrouped(file, keyed), itemgetter(0)):
        rows = [row for _, row in islice(group, MAX_DIALOGUE_TURNS + 1)]
        check_length(file, rows[0][0], len(rows))
        yield key, rows


def _regrouped(file: File, keyed: Iterable[tuple[str, Row]]) -> Iterator[tuple[str, Row]]:
    ranks: dict[str, int] = {}
    # An unnamed database is a private temporary file that goes when the process does.
    with closing(sqlite3.connect("", check_same_thread=False)) as spill:
        try:
            spill.execute("create table rows (rank integer, row blob)")
            spill.executemany(
                "insert into rows values (?, ?)",
                ((ranks.setdefault(item[0], len(ranks)), marshal.dumps(item)) for item in keyed),
            )
            for (row,) in spill.execute("select row from rows order by rank, rowid"):
                yield marshal.loads(row)
        except sqlite3.OperationalError as error:
            raise file.refusal(f"cannot sort its rows in the temporary folder: {error}.") from error


def rows_of(columns: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
