"""Worker processes on this machine.

They are plain child processes on pipes. Unlike those of `multiprocessing` they neither fork a
program that has threads nor run its main module again, and they end when it is killed.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple, Protocol

from ...corpus.errors import SlotsmithError
from .blocks import Block
from .work import Labelled, Task

_PIPE_BYTES = 1 << 20


class Pending(Protocol):
    def result(self) -> Labelled: ...


class Pool(NamedTuple):
    submit: Callable[[Block], Pending]
    size: Callable[[], int]
    """How many blocks it can work on at once."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_pool(task: Task, workers: int) -> Iterator[Pool]:
    """Each thread starts a process when it gets its first block. One worker needs none."""
    own = threading.local()
    processes: list[subprocess.Popen] = []
    pickled = pickle.dumps(task) if workers > 1 else b""

    def label_in_process(block: Block) -> Labelled:
        try:
            if not hasattr(own, "process"):
                own.process = _start()
                processes.append(own.process)
                own.process.stdin.write(pickled)
            pickle.dump(block, own.process.stdin)
            own.process.stdin.flush()
            answer = pickle.load(own.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise SlotsmithError(
                "A worker process was lost, perhaps for want of memory. Run the same command "
                "again to resume, with fewer --workers if it recurs."
            ) from error
        if isinstance(answer, SlotsmithError):
            raise answer
        return answer

    threads = ThreadPoolExecutor(workers)
    label = label_in_process if workers > 1 else task.label
    try:
        yield Pool(lambda block: threads.submit(label, block), lambda: workers)
    finally:
        threads.shutdown(cancel_futures=True)
        for process in processes:
            process.kill()
        for process in processes:
            with suppress(BrokenPipeError), process:
                pass


def _start() -> subprocess.Popen:
    paths = os.pathsep.join(filter(None, sys.path))
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"},
        pipesize=_PIPE_BYTES,
        process_group=0,  # Ctrl-C is for the parent
    )


def serve() -> None:
    """A worker's life: read the task, then answer blocks until the parent goes."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not corrupt the answers
    gc.disable()  # once a block is enough, when its many objects are gone
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError), answers:
        task: Task = pickle.load(requests)
        while True:
            try:
                pickle.dump(task.label(pickle.load(requests)), answers)
            except SlotsmithError as error:
                pickle.dump(error, answers)
            answers.flush()
            gc.collect(0)
