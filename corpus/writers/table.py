"""CSV for spreadsheets: the native columns, with lists and mappings as JSON."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from ..records import Turn
from ..spreadsheet import CSV_COLUMNS, guard
from .export import Export
from .native import record_of

_EXCEL_CELL_CHARACTERS = 32_767


def write(turns: Iterable[Turn], path: Path, export: Export) -> None:
    # Excel needs the byte-order mark to see UTF-8. Full quoting keeps a cell whole where the
    # locale splits at semicolons, so that no formula can start in the middle of one.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(CSV_COLUMNS)
        for turn in turns:
            record = record_of(turn)
            writer.writerow([_cell(record.get(column)) for column in CSV_COLUMNS])
            export.wrote(turn)
            if guard(turn.text) != turn.text:
                export.lose(turn, "apostrophe put before a text that a spreadsheet would run")
            if len(turn.text) > _EXCEL_CELL_CHARACTERS:
                export.lose(turn, "text is whole in the file, but too long for a cell in Excel")


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return guard(value)
    if isinstance(value, list | tuple | dict):
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return value
