"""Worker processes on this machine.

They are plain child processes on pipes. `concurrent.futures` would either fork a program that has
threads or run the user's main module again. loky does neither, but its workers and semaphores
outlive a `kill -9` of the parent. These workers end when their pipe closes.
"""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property, partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any, Generic, Protocol, TypeVar

from ..corpus.errors import SlotsmithError

_MAX_PIPE_BYTES = 1 << 20
"""A large pipe moves a block in few system calls, after each of which a thread awaits the GIL."""
_ALL_PIPES_BYTES = 1 << 25
"""Half of what Linux lets one user hold in pipes by default."""
_BLOCKS_AHEAD = 4
"""For each worker."""
_Job = tuple[Any, Future]
Block = TypeVar("Block", contravariant=True)
Result = TypeVar("Result", covariant=True)
Note = TypeVar("Note")
_Given = TypeVar("_Given")
_Made = TypeVar("_Made")


class Task(Protocol[Block, Result]):
    """It is pickled once for each worker."""

    def label(self, block: Block) -> Result: ...

    def takes_one_core(self) -> bool: ...


class WorkerPool(Protocol[Block, Result]):
    def expect(self, blocks: int) -> None:
        """Start workers for at least this many blocks."""

    def submit(self, block: Block) -> Callable[[], Result]:
        """Returns a function that waits for the result."""

    def size(self) -> int:
        """How many blocks it can work on at once."""

    def close(self) -> None: ...


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    pool: WorkerPool[_Given, _Made], blocks: Iterable[tuple[Note, _Given]]
) -> Iterator[tuple[Note, _Made]]:
    """Each block's result, with the note that came beside it. Only a few blocks wait at once."""
    waiting: deque[tuple[Note, Callable[[], _Made]]] = deque()
    for number, (note, block) in enumerate(blocks):
        if number % 32 == 0:  # a cluster may grow or shrink
            ahead = _BLOCKS_AHEAD * pool.size()
        waiting.append((note, pool.submit(block)))
        while len(waiting) > ahead:
            note, result = waiting.popleft()
            yield note, result()
    while waiting:
        note, result = waiting.popleft()
        yield note, result()


class LocalPool(Generic[Block, Result]):
    """Starts processes as the work calls for them. The caller labels whenever it would wait."""

    def __init__(self, task: Task[Block, Result], workers: int) -> None:
        self._task, self._workers = task, workers
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._children: list[_Child] = []
        self._submitted = 0

    def size(self) -> int:
        return self._workers

    def expect(self, blocks: int) -> None:
        wanted = min(blocks, self._workers)
        if wanted == 1 or self._task.takes_one_core():
            wanted -= 1
        while len(self._children) < wanted:
            self._children.append(_Child(self._pickled, self._jobs, _pipe_bytes(self._workers)))

    def submit(self, block: Block) -> Callable[[], Result]:
        self._submitted += 1
        self.expect(self._submitted)
        future: Future[Result] = Future()
        self._jobs.put((block, future))
        return partial(self._result, future)

    def _result(self, wanted: Future[Result]) -> Result:
        helps = not self._children or self._task.takes_one_core()
        with suppress(Empty):
            while helps and not wanted.done() and (job := self._jobs.get_nowait()):
                job[1].set_result(self._task.label(job[0]))
        return wanted.result()

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(self._task)

    def close(self) -> None:
        for child in self._children:
            child.kill()
        for child in self._children:
            child.wait()


def _pipe_bytes(workers: int) -> int:
    """Each worker has two pipes. Linux would round their size up to a power of two."""
    share = _ALL_PIPES_BYTES // (2 * workers)
    return min(1 << (share.bit_length() - 1), _MAX_PIPE_BYTES)


def _start_worker(pipe_bytes: int) -> subprocess.Popen:
    start = partial(
        subprocess.Popen,
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OMP_NUM_THREADS": "1"},
        process_group=0,  # Ctrl-C is for the parent
    )
    try:
        return start(pipesize=pipe_bytes)
    except PermissionError:  # the user's other processes have used up the allowance
        return start()


class _Child:
    """A process, fed by two threads so that its next block is ready when it finishes one."""

    def __init__(self, task: bytes, jobs: SimpleQueue[_Job | None], pipe_bytes: int) -> None:
        self._process = _start_worker(pipe_bytes)
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._jobs, self._unsent_task = jobs, task
        self._sending, self._receiving = Lock(), Lock()
        self._threads = [Thread(target=self._feed, daemon=True) for _ in range(2)]
        for thread in self._threads:
            thread.start()

    def _feed(self) -> None:
        # No job waits for a process that is still starting. If that fails, so does the first job.
        with self._sending, suppress(OSError):
            if task := self._unsent_task:
                self._unsent_task = b""
                self._requests.write(task)
                self._requests.flush()
        while job := self._jobs.get():
            try:
                job[1].set_result(self._label(job[0]))
            except Exception as error:
                job[1].set_exception(error)

    def _label(self, block: object) -> object:
        try:
            with self._sending:
                pickle.dump(block, self._requests)
                self._requests.flush()
                self._receiving.acquire()  # before the other thread sends, to keep the order
            try:
                answer = pickle.load(self._answers)
            finally:
                self._receiving.release()
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise SlotsmithError(
                "A worker process was lost, perhaps for want of memory. Run the same command "
                "again: `label` resumes, and takes fewer --workers if it recurs."
            ) from error
        if isinstance(answer, SlotsmithError):
            raise answer
        return answer

    def kill(self) -> None:
        self._process.kill()
        for _ in self._threads:
            self._jobs.put(None)

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()
        with suppress(BrokenPipeError), self._process:
            pass


def serve() -> None:
    """A worker's main loop: read the task, then label blocks until the parent closes the pipe."""
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library that prints must not corrupt the answers

    def send(answer: bytes) -> None:
        answers.write(answer)
        answers.flush()

    # In a thread, so that work goes on while the parent is too busy to read.
    with (
        suppress(EOFError, pickle.UnpicklingError, BrokenPipeError),
        answers,
        ThreadPoolExecutor(1) as sender,
    ):
        task: Task = pickle.load(requests)
        while True:
            try:
                sender.submit(send, pickle.dumps(task.label(pickle.load(requests))))
            except SlotsmithError as error:
                sender.submit(send, pickle.dumps(error))
