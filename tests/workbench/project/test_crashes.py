"""A killed process or a full disk leaves the project whole, and the command repeatable."""

import resource
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from slotsmith import Project, SlotsmithError
from slotsmith.corpus.progress import SAVING

KILLED_MIDWAY = """
import os, signal, sys
from slotsmith import Project

location, method, fatal_step, *arguments = sys.argv[1:]

def die_when_under_way(step, done, total):
    if step == fatal_step and done:
        os.kill(os.getpid(), signal.SIGKILL)

getattr(Project(location), method)(*arguments, progress=die_when_under_way)
"""


def kill_during(step, project, method, *arguments):
    command = [sys.executable, "-P", "-c", KILLED_MIDWAY, project.location, method, step]
    assert subprocess.run([*command, *arguments]).returncode == -signal.SIGKILL


def with_little_disk(limit, *arguments):
    """Run a command that can make no file longer than `limit`."""
    return subprocess.run(
        [sys.executable, "-P", "-m", "slotsmith.workbench.cli", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
    )


@pytest.fixture
def long_log(log_file):
    return log_file({f"d{n}": [f"book thai for monday {n}", "Yes?"] for n in range(6000)})


def test_kill_during_import(shop, long_log, exported):
    before = exported(shop)
    kill_during("Importing turns", shop, "import_files", long_log)
    assert exported(shop) == before
    assert shop.import_files(long_log).new_turns == 12_000


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_kill_while_an_imports_turns_are_labelled(shop, long_log, exported):
    before = exported(shop)
    kill_during("Labelling turns", shop, "import_files", long_log)
    assert exported(shop) == before
    shop.import_files(long_log)
    assert shop.card("day").turns == 6012


def test_a_killed_copy_is_no_project(location, tmp_path):
    source, target = Project(tmp_path / "source", create=True), location
    source.create_label("slot", "city")
    kill_during("Copying tables", source, "copy_to", target)
    with pytest.raises(SlotsmithError, match="There is no project"):
        Project(target)
    source.copy_to(target)
    with source, Project(target) as copy:
        assert copy.labels() == source.labels()


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_kill_during_export(orders, long_log, tmp_path):
    output = tmp_path / "out.jsonl"
    orders.export(output)
    earlier = output.read_bytes()
    orders.import_files(long_log)
    kill_during("Exporting turns", orders, "export", output)
    assert output.read_bytes() == earlier
    assert orders.export(output).turns == 12_072


@pytest.mark.parametrize("method", ["induce", "train"])
def test_kill_while_a_run_is_being_stored(induced, propose, exported, method):
    before, runs = exported(induced), induced.status().runs
    kill_during("Labelling turns", induced, method)
    with Project(induced.location) as reopened:
        assert (exported(reopened), reopened.status().runs) == (before, runs)
        propose(reopened)
        assert reopened.try_sentence("book thai for monday").intent == "wish"


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_turns_that_are_imported_during_a_run_get_its_labels(orders, log_file, propose, said):
    def import_meanwhile(step, done, total):
        if step == SAVING:
            with Project(orders.location) as other:
                other.import_files(log_file({"late": ["book greek for sunday"]}))

    propose(orders, progress=import_meanwhile)
    assert said(orders, "late") == ("wish", {"greek": "food", "sunday": "day"})
    assert orders.card("day").turns == 13


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_forget_on_a_full_disk_erases_nothing(shop, exported):
    before = exported(shop)
    shop.close()
    result = with_little_disk(1_000_000, "forget", "thai-monday", "-p", shop.location)
    assert (result.returncode, exported(shop)) == (1, before)
    assert "free disk space. Nothing was changed" in result.stderr


def test_a_failure_does_not_remove_a_new_project_that_another_process_has_open(tmp_path):
    with pytest.raises(SlotsmithError), Project(tmp_path / "new", create=True) as first:
        second = Project(tmp_path / "new")
        first.import_files(tmp_path / "missing.csv")
    with second:
        second.create_label("slot", "city")
    with Project(tmp_path / "new") as reopened:
        assert reopened.labels()


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_full_disk_during_import_or_export(orders, long_log, exported, tmp_path):
    before = exported(orders)
    result = with_little_disk(
        400_000, "import", long_log, "-p", orders.location, "--language", "en"
    )
    assert (result.returncode, exported(orders)) == (1, before)
    assert "disk" in result.stderr.splitlines()[-1]
    assert orders.import_files(long_log).new_turns == 12_000

    result = with_little_disk(
        400_000, "export", "-p", orders.location, "-o", tmp_path / "export.jsonl"
    )
    assert (result.returncode, (tmp_path / "export.jsonl").read_bytes()) == (1, before)
    assert result.stderr.splitlines()[-1].startswith("Error: Cannot write")


@contextmanager
def little_disk(limit):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_full_disk_loses_no_decision_that_was_acknowledged(orders):
    turn, stored = orders.dialogue("thai-monday")[0].id, []
    limit = (orders.folder / "slotsmith.db-wal").stat().st_size + 100_000
    with pytest.raises(SlotsmithError, match="disk"), little_disk(limit):
        for number in range(100):
            orders.move_turns([turn], f"intent {number}")
            stored.append(f"intent {number}")
    assert stored
    with Project(orders.location) as reopened:
        for project in (orders, reopened):
            assert len(project.history()) == len(stored)
            assert project.turns([turn])[0].labelling.intent == stored[-1]
    orders.move_turns([turn], "after")
    assert orders.turns([turn])[0].labelling.intent == "after"


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "limit"),
    [("induce", 2000), ("induce", 40_000), ("induce", 300_000), ("train", 300_000)],
)
def test_a_full_disk_during_a_run_keeps_the_model_before_it(shop, propose, exported, kind, limit):
    shop.name_clusters({"food": "cuisine"})
    before = exported(shop), shop.status().runs, shop.try_sentence("book thai for monday")
    shop.close()  # SQLite's log starts anew.
    with pytest.raises(SlotsmithError, match=r"disk|too large"), little_disk(limit):
        propose(shop, []) if kind == "induce" else shop.train()
    with Project(shop.location) as reopened:
        assert exported(reopened) == before[0]
        assert (reopened.status().runs, reopened.try_sentence("book thai for monday")) == before[1:]
    propose(shop, [])
    assert len(shop.status().runs) == 2
