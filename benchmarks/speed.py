"""`slotsmith label` beside its peers: accuracy, and turns a second from file to file.

    python benchmarks/speed.py --data DIR [accuracy] [speed] [cluster]

Every program is trained on the same labels, runs as a fresh command with the same cores, and is
timed with its start-up. The slow peers are timed on samples, and on one turn, from which their
time for the whole file is worked out. Trained models and inputs are kept in --cache; the first run
on a commit trains for about ten minutes. Needs python-crfsuite, transformers and, for `cluster`,
Dask.
"""

import argparse
import filecmp
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from corpora import cache_folder
from slotsmith.pipeline.workers import cores
from speed_inputs import (
    add_decisions,
    read,
    real_texts,
    recombined_texts,
    scores,
    train_model,
    write_dialogues,
    write_parquet,
    write_table,
    write_texts,
)
from speed_peers import PEERS

SAMPLES = {"spacy": 10_000, "transformer": 6_000}
EPOCHS = {"spacy": [2], "transformer": [2]}
"""Few, which costs these two some accuracy and no speed."""
WRITERS = {"dialogues": write_dialogues, "csv": write_table, "parquet": write_parquet}
FEW_TURNS = 1000


class Bench:
    def __init__(self, arguments):
        self.data, self.cache = arguments.data, cache_folder(arguments.cache)
        self.turns, self.workers, self.effort = arguments.turns, arguments.workers, arguments.effort
        self.peers = arguments.peers
        self.output = self.cache / "output.jsonl"

    def model(self, name, corpus):
        """`rules` is slotsmith's model with a reviewed project's decisions."""
        folder = self.cache / f"{name}-{corpus}"
        if name == "rules":
            turns = read(self.data / corpus / "train.jsonl.gz")
            add_decisions(self.model("slotsmith", corpus), turns, folder)
            return folder
        if name == "slotsmith":
            folder = folder.with_name(f"{folder.name}-{self.effort:g}")
        if not (folder / "seconds").exists():
            folder.mkdir(exist_ok=True)
            turns, started = read(self.data / corpus / "train.jsonl.gz"), time.process_time()
            if name == "slotsmith":
                train_model(turns, folder, self.effort)
            else:
                PEERS[name].train(turns, folder, *EPOCHS.get(name, []))
            (folder / "seconds").write_text(str(time.process_time() - started))
        return folder

    def input(self, kind, count):
        path = self.cache / f"{kind}-{count}.{kind if kind in ('csv', 'parquet') else 'jsonl'}"
        if not path.exists():
            if kind in ("real", *WRITERS):
                texts = real_texts(self.data)[:count]
                assert len(texts) == count, f"There are only {len(texts):,} distinct real turns."
            else:
                texts = recombined_texts(read(self.data / "snips" / "train.jsonl.gz"), count)
            if kind == "repeated":
                texts = random.Random(0).choices(texts[:1000], k=count)
            WRITERS.get(kind, write_texts)(texts, path)
        return path

    def run(self, name, corpus, source, *flags):
        """Seconds on the clock, and of processor time over all of its processes."""
        model = self.model(name, corpus)
        output = self.output.with_suffix(".csv") if source.suffix == ".csv" else self.output
        output.unlink(missing_ok=True)
        if name not in PEERS:
            command = [shutil.which("slotsmith", path=Path(sys.executable).parent), "label", source]
            command += [
                "--model-dir",
                model,
                "-o",
                output,
                *(flags or ["--workers", self.workers]),
            ]
        else:
            script = Path(__file__).with_name("speed_peers.py")
            command = [sys.executable, script, name, model, source, output, self.workers]
        threads = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        done = subprocess.run(
            list(map(str, command)), env=os.environ | threads, capture_output=True
        )
        seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        assert done.returncode == 0, done.stderr.decode()
        return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def time(self, name, corpus, kind, turns):
        if name not in SAMPLES:
            return self.run(name, corpus, self.input(kind, turns))
        empty, sample = (self.run(name, corpus, self.input(kind, n)) for n in (1, SAMPLES[name]))
        # With one turn only one worker starts, yet all of them do for the sample.
        start = empty[0], empty[1] * self.workers
        scale = turns / SAMPLES[name]
        return [fixed + (whole - fixed) * scale for fixed, whole in zip(start, sample, strict=True)]

    def accuracy(self):
        heading("corpus", "program", "test slot F1, intent accuracy", "training, CPU seconds")
        for corpus, names in (("snips", self.peers), ("atis", ["crfsuite"])):
            gold = read(self.data / corpus / "test.jsonl.gz")
            source = write_texts([turn["text"] for turn in gold], self.cache / "test.jsonl")
            for name in ["slotsmith", *names]:
                self.run(name, corpus, source)
                seconds = float((self.model(name, corpus) / "seconds").read_text())
                row(corpus, name, scores(gold, read(self.output)), f"{seconds:.0f}")

    def speed(self):
        print(f"\n{self.workers} workers; samples: {SAMPLES}")
        heading("labels", "input", "user turns", "program", "a second", "times slower", "by CPU")
        timed = cache(self.time)
        for ours, corpus, kind, turns, peers in (
            ("slotsmith", "snips", "real", self.turns, self.peers),
            ("slotsmith", "snips", "recombined", self.turns, ["crfsuite"]),
            ("slotsmith", "atis", "real", self.turns, ["crfsuite"]),
            ("rules", "snips", "real", self.turns, ["crfsuite"]),
            ("rules", "snips", "recombined", self.turns, ["crfsuite"]),
            ("slotsmith", "snips", "dialogues", self.turns, ["crfsuite"]),
            ("slotsmith", "snips", "csv", self.turns, ["crfsuite"]),
            ("slotsmith", "snips", "parquet", self.turns, ["crfsuite"]),
            ("slotsmith", "snips", "real", FEW_TURNS, ["crfsuite"]),
            ("slotsmith", "snips", "repeated", self.turns, []),
        ):
            times = {name: timed(name, corpus, kind, turns) for name in [ours, *peers]}
            for name, pair in times.items():
                ratios = (f"{a / b:.1f}" for a, b in zip(pair, times[ours], strict=True))
                row(corpus, kind, f"{turns:,}", name, f"{turns / pair[0]:,.0f}", *ratios)

    def cluster(self):
        from distributed import LocalCluster

        source, alone = self.input("real", self.turns), self.cache / "alone.jsonl"
        heading("where", "seconds", "turns a second")
        seconds, _ = self.run("slotsmith", "snips", source)
        row("one machine", f"{seconds:.1f}", f"{self.turns / seconds:,.0f}")
        self.output.replace(alone)
        with LocalCluster(
            n_workers=self.workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            seconds, _ = self.run(
                "slotsmith", "snips", source, "--scheduler", cluster.scheduler_address
            )
        row("Dask on loopback", f"{seconds:.1f}", f"{self.turns / seconds:,.0f}")
        assert filecmp.cmp(alone, self.output, shallow=False)


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["accuracy", "speed", "cluster"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument(
        "--cache", type=Path, default=Path(tempfile.gettempdir(), "slotsmith-speed")
    )
    parser.add_argument("--turns", type=int, default=300_000)
    parser.add_argument("--workers", type=int, default=cores())
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--effort", type=float, default=1.0)
    arguments = parser.parse_args()
    bench = Bench(arguments)
    for part in arguments.parts:
        {"accuracy": bench.accuracy, "speed": bench.speed, "cluster": bench.cluster}[part]()


if __name__ == "__main__":
    main()
