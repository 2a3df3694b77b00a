"""Long work, in a process of its own: pages stay quick, a reload does not touch it, and it can be
cancelled until it saves, since each job changes the project in one transaction."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, Literal

from ...corpus.errors import SlotsmithError

State = Literal["running", "done", "failed", "cancelled"]
Uploads = Sequence[tuple[str, bytes]]
"""Files' names and contents."""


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
    cancelling: bool = False
    revision: tuple[int, int] | None = None
    """The project's, when the job began."""

    def cancel(self) -> None:
        """The process stops at once unless it is saving its work, and then it finishes."""
        if self.state == "running" and self.process.stdin:
            self.cancelling = True
            self.process.stdin.close()


class Jobs:
    """Runs one job at a time for a project, and remembers the latest of each task."""

    def __init__(self, location: str | Path, scratch: Path, on_done: Callable[[], None]) -> None:
        self._location, self._scratch, self._on_done = str(location), scratch, on_done
        self._lock = threading.Lock()
        self.latest: dict[str, Job] = {}

    @property
    def running(self) -> Job | None:
        return next((job for job in list(self.latest.values()) if job.state == "running"), None)

    def start(
        self, task: str, title: str, arguments: Mapping[str, Any], uploads: Uploads = ()
    ) -> Job:
        """`task` names a function of the module `tasks`, which gets the paths of any `uploads`."""
        with self._lock:
            if busy := self.running:
                raise SlotsmithError(f"{busy.title} is under way. Wait for it, or cancel it.")
            inbox = Path(tempfile.mkdtemp(dir=self._scratch))
            if uploads:
                arguments = {**arguments, "uploads": [_save(inbox, *file) for file in uploads]}
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.tasks"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            job = self.latest[task] = Job(task, title, arguments, process)
            # Through the pipe, since a location may hold a password.
            print(json.dumps([task, self._location, arguments]), file=process.stdin, flush=True)
        threading.Thread(target=self._follow, args=(job, inbox), daemon=True).start()
        return job

    def _follow(self, job: Job, inbox: Path) -> None:
        with job.process as process:
            assert process.stdout
            for line in process.stdout:
                match json.loads(line):
                    case ["progress", step, done, total]:
                        job.step, job.done, job.total = step, done, total
                    case [state, summary, details, files]:
                        # People know their uploads by name alone.
                        lines = (one.replace(f"{inbox}{os.sep}", "") for one in (summary, *details))
                        job.summary, *job.details = lines
                        job.files, job.state = [*map(Path, files)], state
        shutil.rmtree(inbox, ignore_errors=True)
        if job.state == "done":
            self._on_done()
        elif job.state == "running" and job.cancelling:
            job.state = "cancelled"
        elif job.state == "running":
            job.summary = "It stopped unexpectedly. The server's log may say why; nothing was lost."
            job.state = "failed"


def _save(folder: Path, name: str, content: bytes) -> str:
    name = PureWindowsPath(name).name.lstrip(".-") or "upload"
    while (folder / name).exists():
        name = f"another {name}"
    (folder / name).write_bytes(content)
    return str(folder / name)
