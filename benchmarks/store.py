"""How import and export scale, with labels.

    python benchmarks/store.py --data DIR --turns 200000 2000000

DIR holds sgd/train.jsonl.gz. It is repeated, under new dialogue ids, to reach a size.
"""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson

SLOTSMITH = sys.executable, "-P", "-m", "slotsmith.workbench.cli"
ABCD_TURNS = 25_936, 259_360
"""Its training split, once and ten times."""
SERVERS = "review", "serve"


def write_log(data: Path, turns: int, path: Path, corpus: str = "sgd") -> None:
    with gzip.open(data / corpus / "train.jsonl.gz") as file, path.open("wb") as log:
        first = 0
        for number in range(turns):
            if not (line := file.readline()):
                file.seek(0)
                line, first = file.readline(), number
            row = orjson.loads(line)
            log.write(orjson.dumps(row | {"dialogue_id": f"{row['dialogue_id']}-{first}"}) + b"\n")


def time_command(line: str, folder: Path) -> None:
    """Print a command's wall time, CPU time and peak memory. A server stops once it is up."""
    started, arguments = time.perf_counter(), line.split()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [*SLOTSMITH, *arguments],
            cwd=folder,
            env=os.environ | {"SLOTSMITH_PROJECT": "project"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        with process.stdin:
            print("a long password", file=process.stdin)
        served = any("http://" in said for said in process.stdout if arguments[0] in SERVERS)
        if served:
            process.kill()
        _, status, usage = os.wait4(process.pid, 0)
        if status and not served:
            errors.seek(0)
            sys.exit(f"Failed: {line}\n{errors.read()}")
    print(
        f"  {line:58} {time.perf_counter() - started:7.1f} s"
        f" {usage.ru_utime + usage.ru_stime:7.1f} s CPU {usage.ru_maxrss / 1024:7.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--turns", type=int, nargs="+", default=[200_000, 2_000_000])
    given = parser.parse_args()
    for turns in given.turns:
        print(f"{turns:,} turns. The second import finds nothing new.", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            write_log(given.data, turns, Path(scratch, "log.jsonl"))
            for line in ("import log.jsonl", "import log.jsonl", "export -o out.jsonl"):
                time_command(line, Path(scratch))
            size = Path(scratch, "project", "slotsmith.db").stat().st_size
            print(f"  The database has {size / 2**20:.0f} MB.")


if __name__ == "__main__":
    main()
