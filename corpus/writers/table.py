"""CSV for spreadsheets: the native columns, with lists and mappings as JSON."""

import shutil
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import msgspec

from ..formats.spreadsheet import CSV_COLUMNS, guard
from ..records import Turn
from .export import Export
from .native import record_of

_EXCEL_CELL_CHARACTERS = 32_767
_JSON = msgspec.json.Encoder(enc_hook=lambda numpy_number: numpy_number.item())


def write(turns: Iterable[Turn], path: Path, export: Export) -> None:
    turns = iter(turns)
    with path.open("w+b") as file:
        file.write(csv_header(export.timed))
        while batch := list(islice(turns, 1000)):
            if not export.timed and any(turn.time for turn in batch):
                export.timed = True
                _add_time_column(file)
            records, names = list(map(record_of, batch)), _names(export.timed)
            file.write(csv_rows({name: [r.get(name) for r in records] for name in names}))
            for turn in batch:
                export.wrote(turn)
            for place, reason in csv_losses([turn.text for turn in batch]):
                export.lose(batch[place], reason)


def _add_time_column(file: IO[bytes]) -> None:
    """Write again what was written before the first turn with a time."""
    with TemporaryFile(dir=Path(file.name).parent) as earlier:
        file.seek(len(csv_header()))
        shutil.copyfileobj(file, earlier)
        earlier.seek(0)
        file.seek(0)
        file.write(csv_header(True))
        in_cell = False
        for line in earlier:
            in_cell ^= line.count(b'"') % 2 == 1
            file.write(line if in_cell else line.removesuffix(b"\r\n") + b',""\r\n')


def _names(timed: bool) -> tuple[str, ...]:
    return (*CSV_COLUMNS, "time") if timed else CSV_COLUMNS


def csv_header(timed: bool = False) -> bytes:
    """Excel needs the byte-order mark to see UTF-8."""
    return BOM_UTF8 + _lines([_names(timed)])


def csv_rows(columns: Mapping[str, Sequence[Any]]) -> bytes:
    names = _names("time" in columns)
    return _lines(zip(*(_cells(name, columns[name]) for name in names), strict=True))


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
