"""Rows brought together by dialogue and put in order, without holding a file in memory."""

import marshal
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from ..limits import MAX_DIALOGUE_TURNS
from .fields import number_of
from .messages import check_length
from .sources import File

Row = tuple[str, Any]
"""A record with its place in the file."""
_DATE = re.compile(r"(?<![\d./-])(\d\d?)[./-](\d\d?)[./-]\d\d")
_CLOCK = re.compile(r"\d\d?:\d\d[\d:. ]*([AP]M)?$", re.IGNORECASE)
_HALF_A_DAY = 12 * 3600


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


def by_time(file: File, rows: list[Row], times: Sequence[Any]) -> list[Row]:
    """Sort one dialogue's rows. They stay in the file's order where the times do not settle it."""
    if len(rows) < 2:
        return rows
    stamps = ["" if time is None else str(time).strip() for time in times]
    orders = []
    for day_first in _date_orders(stamps):
        seconds = [second for stamp in stamps if (second := _seconds(stamp, day_first)) is not None]
        if len(seconds) < len(rows):
            continue
        if seconds == sorted(seconds):
            return rows
        # Clock times that lie far apart may have midnight between them.
        if not (_CLOCK.match(stamps[0]) and max(seconds) - min(seconds) > _HALF_A_DAY):
            # In a log that is newest first, so are the messages of one minute.
            step = -1 if seconds == sorted(seconds, reverse=True) else 1
            orders.append(sorted(range(len(rows))[::step], key=seconds.__getitem__))
    if orders and orders[0] == orders[-1]:
        return [rows[index] for index in orders[0]]
    if any(stamps):
        reason = "times are missing or ambiguous, so the dialogue keeps the file's order"
        file.warn(rows[0][0], reason, ", ".join(repr(stamp[:40]) for stamp in stamps[:3]))
    return rows


def _date_orders(stamps: Iterable[str]) -> list[bool]:
    """Whether the day may come first, last or either, judged by all the dates together."""
    dates = [(int(date[1]), int(date[2])) for date in map(_DATE.search, stamps) if date]
    if not dates:
        return [False]
    return [first for first in (False, True) if all(date[first] <= 12 for date in dates)]


def _seconds(stamp: str, day_first: bool) -> float | None:
    if (number := number_of(stamp)) is not None:
        return number
    try:
        try:
            time = datetime.fromisoformat(stamp)
        except ValueError:
            from dateutil.parser import parse

            time = parse(stamp[:100], dayfirst=day_first, tzinfos=lambda _, offset: offset or 0)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
