"""Turns a second, and peak memory, of reading and writing each format on one core.

    formats.py --data DIR [--split train]

Every step runs in a fresh process, and its CPU time includes loading the format's libraries.
A write also reads the native file that it converts.
"""

import argparse
import csv
import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from slotsmith.corpus.readers import read_dialogues, read_turns
from slotsmith.corpus.writers import WRITE_FORMATS, write_turns


def make_logs(source, folder):
    dialogues = list(read_dialogues(source))
    rows = [(t.dialogue_id, t.turn, t.speaker, t.text) for turns in dialogues for t in turns]
    random.Random(0).shuffle(rows)
    with Path(folder, "shuffled.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("chat_id", "turn", "speaker", "text"), *rows])
    roles = {"user": "user", "system": "assistant"}
    chats = [[{"role": roles[t.speaker], "content": t.text} for t in turns] for turns in dialogues]
    Path(folder, "messages.json").write_text(json.dumps([{"messages": chat} for chat in chats]))
    blocks = ("".join(f"{m['role']}: {m['content']}\n" for m in chat) for chat in chats)
    Path(folder, "transcript.txt").write_text("\n".join(blocks), "utf-8")
    return len(rows)


def step(action, source, target=""):
    start = time.process_time()
    if action == "logs":
        count = make_logs(source, target)
    elif action == "read":
        count = sum(1 for _ in read_turns(source))
    else:
        count = write_turns(read_turns(source), target).turns
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    if action != "logs":
        name = Path(target or source).name
        print(f"| {action} | {name} | {count:,} | {count / seconds:,.0f} | {megabytes:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", default="train")
    args = parser.parse_args()
    source = args.data / "sgd" / f"{args.split}.jsonl.gz"

    def run(*arguments):
        subprocess.run([sys.executable, __file__, "step", *arguments], check=True)

    print(
        "| step | file | turns | turns a second | peak MB |",
        "| --- " * 5 + "|",
        sep="\n",
        flush=True,
    )
    with TemporaryDirectory() as folder:
        for name, (suffixes, _) in WRITE_FORMATS.items():
            run("write", source, Path(folder, name + suffixes[0]))
            run("read", Path(folder, name + suffixes[0]))
        run("logs", source, folder)
        for name in ("shuffled.csv", "messages.json", "transcript.txt"):
            run("read", Path(folder, name))


if __name__ == "__main__":
    step(*sys.argv[2:]) if sys.argv[1:2] == ["step"] else main()
