import os
import signal
import socket

import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.pipeline.batch import BatchOptions, cluster, label_files


def local_cluster(workers):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def test_a_worker_killed_midway_loses_and_doubles_nothing(
    labeller, large_log, large_output, tmp_path
):
    output = tmp_path / "out.jsonl"
    with local_cluster(2) as local, Client(local, set_as_default=False) as client:
        pids, killed = client.run(os.getpid), []

        def progress(step, done, total):
            if done > 10_000 and not killed:
                held = client.has_what()
                busy = client.processing()
                killed.append(max(pids, key=lambda at: len(held[at]) + len(busy[at])))
                os.kill(pids[killed[0]], signal.SIGKILL)

        options = BatchOptions(scheduler=local.scheduler_address)
        label_files(labeller, large_log, output, options=options, progress=progress)
        assert killed[0] not in client.nthreads()
        assert not [name for name in local.scheduler.worker_plugins if "slotsmith" in name]
    assert output.read_bytes() == large_output


def test_a_cluster_without_workers_is_named_and_left_clean(
    labeller, large_log, tmp_path, monkeypatch
):
    monkeypatch.setattr(cluster, "WAIT_FOR_WORKERS_SECONDS", 0.2)
    with local_cluster(0) as local, Client(local, set_as_default=False) as client:
        for owner in ("a-killed-run", client.id):
            client.register_plugin(WorkerPlugin(), f"slotsmith-{owner}")
        options = BatchOptions(scheduler=local.scheduler_address)
        with pytest.raises(SlotsmithError, match="has no worker"):
            label_files(labeller, large_log, tmp_path / "out.jsonl", options=options)
        left = [name for name in local.scheduler.worker_plugins if "slotsmith" in name]
        assert left == [f"slotsmith-{client.id}"]


def test_a_scheduler_that_is_not_there(labeller, large_log, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        options = BatchOptions(scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(SlotsmithError, match="Cannot reach a Dask scheduler"):
            label_files(labeller, large_log, tmp_path / "out.jsonl", options=options)
    assert not list(tmp_path.iterdir())
