"""CSV for spreadsheets: the native columns, with lists and mappings as JSON."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import orjson

from ..records import Turn
from ..spreadsheet import CSV_COLUMNS, guard
from .export import Export
from .native import record_of

_EXCEL_CELL_CHARACTERS = 32_767
_VARIED = ("dialogue_id", "text", "spans", "acts", "state")


def write(turns: Iterable[Turn], path: Path, export: Export) -> None:
    turns = iter(turns)
    with path.open("wb") as file:
        file.write(csv_header())
        while batch := list(islice(turns, 1000)):
            file.write(csv_rows(list(map(record_of, batch))))
            for turn in batch:
                export.wrote(turn)
            for place, reason in csv_losses([turn.text for turn in batch]):
                export.lose(batch[place], reason)


def csv_header() -> bytes:
    """Excel needs the byte-order mark to see UTF-8."""
    return BOM_UTF8 + csv_rows([{name: name for name in CSV_COLUMNS}])


def csv_rows(records: Sequence[dict[str, Any]]) -> bytes:
    """Full quoting keeps a cell whole where the locale splits at semicolons, so that no formula
    can start in the middle of one. Joining such cells takes a third of the `csv` module's time."""
    columns = [
        map(_cell if name in _VARIED else _usual_cell, map(dict.get, records, repeat(name)))
        for name in CSV_COLUMNS
    ]
    return "".join([f'"{row}"\r\n' for row in map('","'.join, zip(*columns, strict=True))]).encode()


def csv_losses(texts: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The places of the texts that a spreadsheet will not show as they are, and why."""
    for place, text in enumerate(texts):
        if guard(text) != text:
            yield place, "apostrophe put before a text that a spreadsheet would run"
        if len(text) > _EXCEL_CELL_CHARACTERS:
            yield place, "text is whole in the file, but too long for a cell in Excel"


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return guard(value).replace('"', '""')
    if isinstance(value, (list, tuple, dict)):
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).replace(b'"', b'""').decode()
    return str(value)


_usual_cell = lru_cache(20_000, typed=True)(_cell)
