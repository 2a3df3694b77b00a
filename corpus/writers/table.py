"""CSV for spreadsheets: the native columns, with lists and mappings as JSON."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from ..formats.spreadsheet import CSV_COLUMNS, guard
from ..records import Turn
from .export import Export
from .native import record_of

_EXCEL_CELL_CHARACTERS = 32_767
_JSON = msgspec.json.Encoder(enc_hook=lambda numpy_number: numpy_number.item())


def write(turns: Iterable[Turn], path: Path, export: Export) -> None:
    turns = iter(turns)
    with path.open("wb") as file:
        file.write(csv_header())
        while batch := list(islice(turns, 1000)):
            records = list(map(record_of, batch))
            file.write(csv_rows({name: [r.get(name) for r in records] for name in CSV_COLUMNS}))
            for turn in batch:
                export.wrote(turn)
            for place, reason in csv_losses([turn.text for turn in batch]):
                export.lose(batch[place], reason)


def csv_header() -> bytes:
    """Excel needs the byte-order mark to see UTF-8."""
    return BOM_UTF8 + _lines([CSV_COLUMNS])


def csv_rows(columns: Mapping[str, Sequence[Any]]) -> bytes:
    return _lines(zip(*(_cells(name, columns[name]) for name in CSV_COLUMNS), strict=True))


def _lines(rows: Iterable[Sequence[str]]) -> bytes:
    """Full quoting keeps a cell whole where the locale splits at semicolons, so that no formula
    can start in the middle of one. The `csv` module would take several times as long."""
    return "".join([f'"{row}"\r\n' for row in map('","'.join, rows)]).encode()


def csv_losses(texts: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The places of the texts that a spreadsheet will not show as they are, and why."""
    for place, text in enumerate(texts):
        if guard(text) != text:
            yield place, "apostrophe put before a text that a spreadsheet would run"
        if len(text) > _EXCEL_CELL_CHARACTERS:
            yield place, "text is whole in the file, but too long for a cell in Excel"


def _cells(name: str, values: Sequence[Any]) -> Iterable[str]:
    if name in ("spans", "acts", "state"):
        lines = _JSON.encode_lines(values).replace(b'"', b'""').decode().split("\n")
        return ["" if line == "null" else line for line in lines[:-1]]
    if name in ("dialogue_id", "text"):
        return [guard(value).replace('"', '""') for value in values]
    cells = {
        value: guard(value).replace('"', '""') if isinstance(value, str) else str(value)
        for value in set(values)
    }
    return map((cells | {None: ""}).__getitem__, values)
