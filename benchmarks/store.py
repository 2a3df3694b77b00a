"""How the store scales: import and export by size, and each page's queries and cluster actions.

    python benchmarks/store.py --data DIR transfer --turns 200000 2000000
    python benchmarks/store.py --data DIR pages --turns 2000 200000

DIR holds sgd/train.jsonl.gz. It is repeated, under new dialogue ids, to reach a size.
"""

import argparse
import gzip
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import orjson
from slotsmith import Project
from slotsmith.corpus.records import Span


def write_log(data: Path, turns: int, path: Path) -> None:
    with gzip.open(data / "sgd" / "train.jsonl.gz") as file, path.open("wb") as log:
        first = 0
        for number in range(turns):
            if not (line := file.readline()):
                file.seek(0)
                line, first = file.readline(), number
            row = orjson.loads(line)
            log.write(orjson.dumps(row | {"dialogue_id": f"{row['dialogue_id']}-{first}"}) + b"\n")


def command(*arguments: object) -> None:
    """Run one command, and print its wall time, CPU time and peak memory."""
    started = time.perf_counter()
    line = [sys.executable, "-P", "-m", "slotsmith.workbench.cli", *map(str, arguments)]
    process = subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(line)}")
    print(
        f"  {arguments[0]:8} {time.perf_counter() - started:7.1f} s"
        f" {usage.ru_utime + usage.ru_stime:7.1f} s CPU {usage.ru_maxrss / 1024:7.0f} MB",
        flush=True,
    )


def transfer(log: Path, folder: Path) -> None:
    """With labels. The second import finds nothing new."""
    command("import", log, "-p", folder)
    command("import", log, "-p", folder)
    command("export", "-p", folder, "-o", log.with_name("out.jsonl"))
    print(f"  database {(folder / 'slotsmith.db').stat().st_size / 2**20:7.0f} MB")


def pipeline(log: Path, folder: Path) -> None:
    command("import", log, "-p", folder, "--no-labels")
    command("induce", "-p", folder)
    command("simulate", log, "-p", folder, "--decisions", 100)
    command("train", "-p", folder)
    command("export", "-p", folder, "-o", log.with_name("out.jsonl"))


def operations(project: Project) -> dict[str, Callable[[], object]]:
    """What the pages ask for. Every page also shows the status."""
    slot, intent = project.cards("slot")[0], project.cards("intent")[0]
    label = project.cards("slot", "label", limit=None)[-1]
    turn = project.search("the", limit=1, source="model").turns[0]
    names = (f"name {number}" for number in itertools.count())
    return {
        "status": project.status,
        "slot clusters": lambda: project.cards("slot"),
        "intent clusters": lambda: project.cards("intent"),
        "slot labels": lambda: project.cards("slot", "label"),
        "intent labels": lambda: project.cards("intent", "label"),
        "a cluster's turns": lambda: project.members(intent.key),
        "a cluster's values": lambda: project.values(slot.key),
        "search: common word": lambda: project.search("please"),
        "search: absent word": lambda: project.search("xylophone"),
        "search: rarest label": lambda: project.search(label=label.key),
        "search: confirmed": lambda: project.search(source="confirmed"),
        "search: unsure": lambda: project.search(confidence=(0, 0.5)),
        "history": project.history,
        "name a cluster": lambda: project.name_clusters({slot.key: next(names)}),
        "reject a cluster": lambda: project.name_clusters({intent.key: None}),
        "move a value": lambda: project.move_values(slot.key, [slot.values[0].value], "other"),
        "rename a label": lambda: project.edit_label(label.key, name=next(names)),
        "fix a turn": lambda: project.fix_turn(turn.id, [Span(0, 1, "other")], "other"),
        "undo": lambda: project.undo(project.history(limit=1)[0].id),
    }


def page_times(folder: Path) -> dict[str, float]:
    """Median milliseconds of an operation and the status, just after someone's decision."""
    times = {}
    with Project(folder) as project:
        for name, operation in operations(project).items():
            samples = []
            for _ in range(7):
                project.label_values(["xylophone"], None)
                started = time.perf_counter()
                operation()
                project.status()
                samples.append(1000 * (time.perf_counter() - started))
            times[name] = statistics.median(samples)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["transfer", "pages"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--turns", type=int, nargs="+", default=[2000, 200_000])
    parser.add_argument("--keep", type=Path, help="a folder in which projects stay for next time")
    given = parser.parse_args()
    columns = []
    with tempfile.TemporaryDirectory() as scratch:
        for turns in given.turns:
            folder, log = (
                Path(given.keep or scratch, f"{given.what}-{turns}"),
                Path(scratch, "in.jsonl"),
            )
            print(f"{turns:,} turns", flush=True)
            if not folder.exists():
                write_log(given.data, turns, log)
                (transfer if given.what == "transfer" else pipeline)(log, folder)
            if given.what == "pages":
                columns.append(page_times(shutil.copytree(folder, Path(scratch, f"copy-{turns}"))))
    for name in columns[0] if columns else ():
        cells = "".join(f"{column[name]:8.1f} ms" for column in columns)
        print(f"{name:22}{cells}  x{columns[-1][name] / columns[0][name]:.1f}")


if __name__ == "__main__":
    main()
