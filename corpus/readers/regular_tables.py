"""A regular CSV or Parquet table as columns of turns, which is far quicker than by rows.

It takes only tables in which the reader would have nothing to repair, reorder or report.
"""

import io
from array import array
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from importlib import import_module
from itertools import chain, compress, islice, repeat
from operator import contains, gt, ne
from typing import Any

import numpy as np

from ..errors import SlotsmithError
from ..formats.spreadsheet import CSV_COLUMNS
from ..limits import MAX_TURN_CHARACTERS
from ..meta import Meta
from ..reports import ReadReport
from .fields import ids_of
from .gathering import rows_of
from .labels import holds_offsets
from .other_fields import free_names, other_fields
from .reading import recognise
from .rows import MAX_TURN_NUMBER, Table
from .shapes import read_records
from .sources import BadRecordError, File, refusing_damage
from .speakers import plain
from .times import iso_times

Cells = dict[str, list[Any]]
_MODULES = {"csv": "delimited", "parquet": "parquet"}
_SAMPLE_ROWS = 200
_LONGEST_DIALOGUE = 10_000


class IrregularError(Exception):
    """The table is one for the reader."""


def read_columns(source: File, turns: int, characters: int) -> Iterator[list[Sequence[Any]]]:
    """Whole dialogues, about so many turns or characters at a time, without labels.

    The columns are the dialogue's id, the turn's number, its speaker, text, time and meta.
    """
    report = ReadReport()
    file = File(source.name, source.binary(), source.options, report)
    try:
        with refusing_damage(file.name):
            format = file.summary.format = file.options.format or recognise(file)
            _require(format in _MODULES)
            batches = import_module(f".{_MODULES[format]}", __package__).by_column(file)
            first: dict[str, Sequence[Any]] = next(batches, {})
            table = _RegularTable(file, first)
            for cells in table.portions(chain([first], batches), turns, characters):
                yield table.turns(cells)
                _require(not report.left_out.counts and not report.warnings.counts)
        _require(np.diff(np.sort(table.dialogues)).all())
    except (SlotsmithError, BadRecordError, ValueError, TypeError) as error:
        raise IrregularError from error


def _require(condition: object) -> None:
    if not condition:
        raise IrregularError


class _RegularTable:
    def __init__(self, file: File, head: dict[str, Sequence[Any]]) -> None:
        """The reader says from the first rows what the columns are."""
        sample = [("", row) for row in islice(rows_of(head), _SAMPLE_ROWS)].__iter__
        self._file = trial = File(file.name, io.BytesIO(), file.options, file.report)
        trial.has_cells, trial.summary.format = file.has_cells, file.summary.format
        _require(list(read_records(trial, sample)) and trial.summary.format == file.summary.format)
        self._table = Table(trial, [name for name in head if name], sample)
        self._roles = roles = trial.summary.columns
        _require(roles.keys() >= {"dialogue", "speaker", "text"} and "system" not in roles)
        _require(not self._table.date and not set(CSV_COLUMNS) <= head.keys())
        _require("time" in roles or "time" not in head)
        self._fields = free_names(tuple(head), self._table.used)
        self._meta = lru_cache(4096)(self._meta_of)
        self._sides: dict[str, Any] = {}
        self.dialogues = array("q")
        """A hash of each one's id."""

    def portions(
        self, batches: Iterator[dict[str, Sequence[Any]]], turns: int, characters: int
    ) -> Iterator[Cells]:
        held: Cells = {}
        size = 0
        for batch in batches:
            for name, column in batch.items():
                held.setdefault(name, []).extend(column)
            size += sum(map(len, batch[self._roles["text"]]))
            ids = held[self._roles["dialogue"]]
            if len(ids) >= turns or size >= characters:
                last = ids.index(ids[-1])
                _require(len(ids) - last < _LONGEST_DIALOGUE)
                if last:
                    yield {name: column[:last] for name, column in held.items()}
                    held, size = {name: column[last:] for name, column in held.items()}, 0
        yield held

    def turns(self, cells: Cells) -> list[Sequence[Any]]:
        rules, ids = self._table.rules, ids_of(cells[self._roles["dialogue"]])
        _require(all(ids) and not (rules.hides and any(map(rules.reason_to_hide, rows_of(cells)))))
        opens = [True, *map(ne, ids, ids[1:])]
        self.dialogues.extend(map(hash, compress(ids, opens)))
        goes_on, unknown = ~np.array(opens), [None] * len(ids)
        return [
            ids,
            self._numbers(cells, goes_on),
            self._speakers(cells[self._roles["speaker"]]),
            self._texts(cells),
            self._times(cells, goes_on) if "time" in self._roles else unknown,
            self._metas(cells) if self._fields else unknown,
        ]

    def _numbers(self, cells: Cells, goes_on: np.ndarray) -> list[int]:
        if "turn" not in self._roles:
            places = np.arange(len(goes_on))
            return (places - np.maximum.accumulate(places * ~goes_on)).tolist()
        _require(set(map(type, given := cells[self._roles["turn"]])) <= {int, str})
        numbers = list(map(int, given))
        _require(min(numbers) >= 0 and max(numbers) < MAX_TURN_NUMBER)
        _require((np.diff(numbers) > 0)[goes_on[1:]].all())
        return numbers

    def _speakers(self, names: list[Any]) -> list[str]:
        if new := [name for name in dict.fromkeys(names) if name not in self._sides]:
            _require(all(type(name) is str for name in new))
            _require(plain(self._roles["speaker"]) not in map(plain, new))  # a header again
            self._table.place_speakers(every := [*self._sides, *new])
            earlier, self._sides = self._sides, {one: self._table.sides.get(one) for one in every}
            _require(self._sides.items() >= earlier.items())
            _require({*self._sides.values()} <= {"user", "system"})
        return list(map(self._sides.__getitem__, names))

    def _texts(self, cells: Cells) -> list[str]:
        table, texts = self._table, list(cells[self._roles["text"]])
        _require(max(map(len, texts)) <= MAX_TURN_CHARACTERS)
        _require(b"\0" not in "".join(texts).encode())
        for at in compress(range(len(texts)), map(contains, texts, repeat("<"))):
            has_spans = holds_offsets({name: column[at] for name, column in cells.items()})
            texts[at] = table.rules.text(self._file, "", texts[at], table.verbatim or has_spans)
        return texts

    def _times(self, cells: Cells, goes_on: np.ndarray) -> list[str]:
        _require(times := iso_times(self._file, cells[self._roles["time"]]) or [])
        back = compress(map(gt, times, times[1:]), goes_on[1:])
        _require("turn" in self._roles or not any(back))
        return list(map(datetime.isoformat, times))

    def _metas(self, cells: Cells) -> list[Meta | None]:
        """A field that only repeats the text is left out, so only then does the text matter."""
        fields = zip(*(cells[name] for name in self._fields), strict=True)
        pairs = zip(fields, cells[self._roles["text"]], strict=True)
        return [self._meta(own, text if text in own else "\0") for own, text in pairs]

    def _meta_of(self, values: tuple[Any, ...], text: str) -> Meta | None:
        fields = dict(zip(self._fields, values, strict=True))
        return other_fields(self._file, fields, self._table.used, text, self._table.ours)
