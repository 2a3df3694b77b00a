"""Long work, in a process of its own: pages stay quick, a reload does not touch it, and it can be
cancelled at any moment, since a killed step leaves the project whole."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from ...corpus.errors import SlotsmithError

State = Literal["running", "done", "failed", "cancelled"]


@dataclass(slots=True)
class Job:
    task: str
    title: str
    arguments: Mapping[str, Any]
    process: subprocess.Popen[str]
    started: float = field(default_factory=time.time)
    state: State = "running"
    step: str = "Starting"
    done: int = 0
    total: int | None = None
    summary: str = ""
    """What came of it, or why it failed."""
    details: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """What it wrote for download."""

    def cancel(self) -> None:
        if self.state == "running":
            self.state = "cancelled"
            self.process.kill()
            self.process.wait()


class Jobs:
    """Runs one job at a time for a project, and remembers the latest of each task."""

    def __init__(self, location: str | Path, on_done: Callable[[], None]) -> None:
        self._location, self._on_done = str(location), on_done
        self._lock = threading.Lock()
        self.latest: dict[str, Job] = {}

    @property
    def running(self) -> Job | None:
        return next((job for job in list(self.latest.values()) if job.state == "running"), None)

    def start(self, task: str, title: str, arguments: Mapping[str, Any]) -> Job:
        """`task` names a function of the module `tasks`."""
        with self._lock:
            if busy := self.running:
                raise SlotsmithError(f"{busy.title} is under way. Wait for it, or cancel it.")
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.tasks"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            job = self.latest[task] = Job(task, title, arguments, process)
            # Through the pipe, since a location may hold a password.
            print(json.dumps([task, self._location, arguments]), file=process.stdin, flush=True)
        threading.Thread(target=_follow, args=(job, self._on_done), daemon=True).start()
        return job


def _follow(job: Job, on_done: Callable[[], None]) -> None:
    with job.process as process:
        assert process.stdout
        for line in process.stdout:
            match json.loads(line):
                case ["progress", step, done, total]:
                    job.step, job.done, job.total = step, done, total
                case [state, summary, details, files]:
                    job.summary, job.details, job.files = summary, details, [*map(Path, files)]
                    job.state = state
    if job.state == "done":
        on_done()
    elif job.state == "running":
        job.summary = "It stopped unexpectedly. The server's log may say why; nothing was lost."
        job.state = "failed"
