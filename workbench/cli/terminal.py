"""Reports and progress on a terminal. Reports quote users' files, so nothing is read as markup."""

import os
import re
import shlex
import signal
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import orjson

from ...corpus.progress import SAVING, Progress
from ...corpus.reports import counted
from .options import PROJECT_VARIABLE

if TYPE_CHECKING:
    from ..project import Project
    from ..project.freshness import ModelName

_FIGURE = re.compile(r"~?[\d,.]+")
_WIDEST = 10_000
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


def say_next(command: str, project: "Project") -> None:
    """A command that can be pasted as it stands. A password never shows in it."""
    named = os.environ.get(PROJECT_VARIABLE) == project.location
    say([f"Next: slotsmith {command}" + ("" if named else f" -p {shlex.quote(project.name)}")])


def say_if_behind(project: "Project", model: "ModelName") -> None:
    """To standard error, since a command's own output may go to standard output."""
    if count := project.unlearnt_decisions(model):
        command = "train" if model == "cnn" else f"train --model {model}"
        decisions = counted(count, "decision")
        note = f"The model is older than {decisions}. Run `slotsmith {command}`."
        print(note, file=sys.stderr)


def created_lines(project: "Project") -> list[str]:
    """So that a mistyped name does not pass unnoticed."""
    return [f"Created the project {project.name}."] if project.created else []


def say_json(record: object) -> None:
    options = orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    sys.stdout.buffer.write(orjson.dumps(record, lambda one: one._asdict(), options))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """One line a row. On a terminal, a line that is too long ends early."""
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    for column in table.columns:
        if all(_FIGURE.fullmatch(str(cell)) for cell in column.cells):
            column.justify = "right"
    width = None if sys.stdout.isatty() else _WIDEST
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    for line in console.render_lines(table, console.options.update_width(_WIDEST), pad=False):
        text = "".join(segment.text for segment in line).rstrip()
        console.print(text, no_wrap=True, overflow="ellipsis")


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Also holds off Ctrl+C once the work is being saved, when it could no longer be taken back."""
    with ExitStack() as stack:
        show = stack.enter_context(_display())

        def report(step: str, done: int, total: int | None) -> None:
            if step == SAVING and threading.current_thread() is threading.main_thread():
                before = signal.signal(signal.SIGINT, signal.SIG_IGN)
                stack.callback(signal.signal, signal.SIGINT, before)
            show(step, done, total)

        yield report


@contextmanager
def _display() -> Iterator[Progress]:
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
