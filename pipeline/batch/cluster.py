"""Workers on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from uuid import uuid4

from ...corpus.errors import SlotsmithError
from .blocks import Block
from .work import Labelled, Task
from .workers import Pool

try:
    import distributed
except ImportError as error:
    raise SlotsmithError(
        'A cluster needs Dask. Install it with: pip install "dask[distributed]"'
    ) from error

CONNECT_SECONDS = 10
WAIT_FOR_WORKERS_SECONDS = 300


class _Delivery(distributed.WorkerPlugin):
    """Brings the task, model included, to every worker, also to those that join later."""

    def __init__(self, task: Task) -> None:
        self.task, self.version = task, version("slotsmith")

    def setup(self, worker: distributed.Worker) -> None:
        if (own := version("slotsmith")) != self.version:
            raise SlotsmithError(f"{worker.address} has slotsmith {own}, not {self.version}")


def _label(delivery: str, block: Block) -> Labelled:
    plugin = distributed.get_worker().plugins[delivery]
    assert isinstance(plugin, _Delivery)
    return plugin.task.label(block)


@contextmanager
def cluster_pool(task: Task, address: str) -> Iterator[Pool]:
    """The scheduler gives a lost worker's blocks to another, and each result is taken once."""
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SlotsmithError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    name = f"slotsmith-{uuid4().hex}"
    with client:
        try:
            client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            client.register_plugin(_Delivery(task), name)
        except Exception as error:  # whatever a worker or the scheduler raised
            raise SlotsmithError(
                f"The cluster at {address} did not take the model: {error}. Its scheduler and "
                "workers all need this version of slotsmith."
            ) from error
        try:
            yield Pool(
                lambda block: client.submit(_label, name, block, pure=False),
                lambda: max(sum(client.nthreads().values()), 1),
            )
        except (
            distributed.KilledWorker,
            distributed.CancelledError,
            distributed.comm.CommClosedError,
        ) as error:
            raise SlotsmithError(
                f"The cluster at {address} failed ({type(error).__name__}). Run the same "
                "command again to resume."
            ) from error
        finally:
            if client.status == "running":
                client.unregister_worker_plugin(name)
