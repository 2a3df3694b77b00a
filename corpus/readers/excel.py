"""Excel workbooks. Every visible sheet with a text column is read."""

import warnings
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from functools import partial
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from ..errors import SlotsmithError
from ..limits import unpacked_limit
from .columns import familiarity, names_text
from .delimited import TITLE_ROWS, read_grid
from .messages import Dialogue
from .sources import File, check_archive, too_large

Grid = list[tuple[str, Sequence[Any]]]
_EXCEL_ROWS = 1_048_576


def read(file: File) -> Iterator[Dialogue]:
    check_archive(file.name, ZipFile(file.binary()), file.size)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which we do not read
            sheets = _sheets(file)
    except SlotsmithError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise file.refusal(f"this is not a readable Excel workbook ({error}).") from error
    wanted = file.options.sheet
    if wanted is not None and sheets.get(wanted) is None:
        raise file.refusal(f"there is no sheet {wanted!r}. The sheets are {', '.join(sheets)}.")
    grids = {name: grid for name, grid in sheets.items() if grid}
    chosen = [name for name, grid in grids.items() if _holds_turns(file, grid)] or list(grids)[:1]
    for name, grid in sheets.items():
        if grid and name in chosen:
            yield from read_grid(file, partial(iter, grid))
        elif grid != []:
            file.leave_out(f"sheet {name}", "sheet that was not read (see --sheet)")


def _sheets(file: File) -> dict[str, Grid | None]:
    """The filled rows of each sheet, or None for a sheet that is hidden or not asked for."""
    book = load_workbook(file.binary(), read_only=True, data_only=True)
    wanted = file.options.sheet
    sheets: dict[str, Grid | None] = dict.fromkeys(book.sheetnames)
    cells = 0
    for sheet in book.worksheets:
        if sheet.title == wanted or (wanted is None and sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # some writers declare a wrong size
            grid = sheets[sheet.title] = []
            for number, row in zip(range(1, _EXCEL_ROWS + 1), sheet.values, strict=False):
                # A few bytes name a cell far to the right, and the row is filled up to it.
                if (cells := cells + len(row)) > unpacked_limit(file.size):
                    raise too_large(file.name, file.size)
                if row.count(None) < len(row):
                    grid.append((f"sheet {sheet.title}, row {number}", list(map(_plain, row))))
    return sheets


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        return unescape(cell)
    # Excel turns a typed "4 March" or "10:30" into a moment, which is not shown to the second.
    if isinstance(cell, date):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).removesuffix(":00") if isinstance(cell, time | timedelta) else cell


def _holds_turns(file: File, grid: Grid) -> bool:
    rows = [[cell for cell in row if isinstance(cell, str)] for _, row in grid[:TITLE_ROWS]]
    return any(
        ((len(row) > 1 or row is rows[0]) and any(names_text(file, cell) for cell in row))
        or familiarity(file, row) > 2
        for row in rows
    )
