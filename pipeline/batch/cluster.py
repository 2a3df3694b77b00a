"""Workers on a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from importlib.metadata import version

from ...corpus.errors import SlotsmithError
from .blocks import Block
from .work import BatchTask, BlockResult

try:
    import distributed
except ImportError as error:
    raise SlotsmithError(
        'A cluster needs Dask. Install it with: pip install "dask[distributed]"'
    ) from error

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 300
_PREFIX = "slotsmith-"


class _TaskPlugin(distributed.WorkerPlugin):
    """Brings the task, model included, to every worker, also to those that join later.

    The task is unpickled on first use: a plugin that fails would keep any worker from starting.
    """

    def __init__(self, task: BatchTask) -> None:
        self._pickled, self._version = pickle.dumps(task), version("slotsmith")

    @cached_property
    def task(self) -> BatchTask:
        if (own := version("slotsmith")) != self._version:
            address = distributed.get_worker().address
            raise SlotsmithError(f"The worker {address} has slotsmith {own}, not {self._version}.")
        return pickle.loads(self._pickled)


def _label(name: str, block: Block) -> BlockResult:
    plugin = distributed.get_worker().plugins[name]
    assert isinstance(plugin, _TaskPlugin)
    return plugin.task.label(block)


def _abandoned(dask_scheduler: distributed.Scheduler) -> list[str]:
    """The names of plugins left behind by runs that were killed."""
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith(_PREFIX)]
    return [name for name in ours if name.removeprefix(_PREFIX) not in dask_scheduler.clients]


class ClusterPool:
    """The scheduler gives a lost worker's blocks to another, and each result is taken once."""

    def __init__(self, task: BatchTask, address: str) -> None:
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise SlotsmithError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        self._address, self._name = address, f"{_PREFIX}{self._client.id}"
        try:
            for name in self._client.run_on_scheduler(_abandoned):
                with suppress(ValueError):  # another run came first
                    self._client.unregister_worker_plugin(name)
            self._client.register_plugin(_TaskPlugin(task), self._name)
        except Exception as error:  # whatever a worker or the scheduler raised
            self.close()
            raise SlotsmithError(
                f"The cluster at {address} did not take the model: {error}. Its scheduler and "
                "workers all need this version of slotsmith."
            ) from error

    def expect(self, blocks: int) -> None:
        """Nothing to do: a cluster's workers are started by its owner."""

    def size(self) -> int:
        with self._reporting():
            return max(sum(self._client.nthreads().values()), 1)

    def submit(self, block: Block) -> Callable[[], BlockResult]:
        with self._reporting():
            return partial(self._result, self._client.submit(_label, self._name, block, pure=False))

    def _result(self, future: distributed.Future) -> BlockResult:
        with self._reporting():
            while True:
                with suppress(TimeoutError):
                    return future.result(WAIT_FOR_WORKERS_SECONDS)
                if not self._client.nthreads():
                    raise SlotsmithError(
                        f"The cluster at {self._address} has no worker, and did nothing for "
                        f"{WAIT_FOR_WORKERS_SECONDS} seconds. Start one, and run this again."
                    )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except SlotsmithError:
            raise
        except Exception as error:  # a lost connection shows as any of several
            raise SlotsmithError(
                f"The cluster at {self._address} failed ({error!r:.200}). Run the same command "
                "again to resume."
            ) from error

    def close(self) -> None:
        with self._client, suppress(OSError, ValueError):
            if self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)
