"""Reports and progress on a terminal. Reports quote users' files, so nothing is read as markup."""

import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import orjson

from ...corpus.progress import Progress

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 10.0


def printable(text: str) -> str:
    """With control characters spelt out, so that a log's text cannot steer the terminal."""
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def say(lines: Iterable[str], output: str = "") -> None:
    """To standard output, unless the command's own `output` goes there."""
    for line in lines:
        print(printable(line), file=sys.stderr if output == "-" else sys.stdout)


def say_json(record: object) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY
    print(orjson.dumps(record, default=lambda one: one._asdict(), option=options).decode())


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD)
    for title in header:
        table.add_column(title, overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """A bar on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[count]}"),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(
        *columns, console=console, transient=True, redirect_stdout=False
    ) as bars:

        def report(step: str, done: int, total: int | None) -> None:
            if not bars.tasks or (bars.tasks[0].description, bars.tasks[0].total) != (step, total):
                for task in bars.task_ids:
                    bars.remove_task(task)
                bars.add_task(step, total=total, count="")
            bars.update(bars.task_ids[0], completed=done, count=_count(done, total))

        yield report


class _Lines:
    def __init__(self) -> None:
        self._step, self._last = "", time.monotonic()

    def __call__(self, step: str, done: int, total: int | None) -> None:
        pause = _SECONDS_BETWEEN_LINES if step == self._step else _QUIET_SECONDS
        if time.monotonic() - self._last >= pause:
            self._step, self._last = step, time.monotonic()
            print(printable(f"{step} {_count(done, total)}".strip()), file=sys.stderr)


def _count(done: int, total: int | None) -> str:
    return f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""
