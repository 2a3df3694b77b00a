"""The benchmark corpora, and scoring by the script that comes with them."""

import argparse
import runpy
import subprocess
from collections import Counter
from functools import cache
from hashlib import sha256
from pathlib import Path

import slotsmith
from slotsmith.corpus.readers import ReadOptions, read_turns
from slotsmith.corpus.records import Item, with_context


def arguments(description, corpora):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="score.py lies beside this folder")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--corpora", nargs="+", default=list(corpora))
    return parser


def cache_folder(work: Path) -> Path:
    """A folder under `work` for the checkout's commit and its uncommitted changes.

    What a benchmark keeps there is never taken for the result of other code.
    """
    root = Path(slotsmith.__file__).resolve().parent

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=root)

    changes = git("diff", "--binary", "HEAD")
    for name in git("ls-files", "-z", "--others", "--exclude-standard", "*.py").split(b"\0")[:-1]:
        changes += name + (root / name.decode()).read_bytes()
    commit = git("rev-parse", "--short=12", "HEAD").decode().strip()
    folder = work / (f"{commit}-{sha256(changes).hexdigest()[:8]}" if changes else commit)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def user_turns(data, corpus, *splits, labels=True):
    """Pairs of a turn and its utterance."""
    paths = [data / corpus / f"{split}.jsonl.gz" for split in splits]
    turns = read_turns(paths, ReadOptions(labels=labels, keep_blank=True))
    return [(turn, utterance) for turn, utterance in with_context(turns) if utterance]


def distinct_items(turns):
    """Each under the position of its first turn."""
    counts = Counter(utterance for _, utterance in turns)
    firsts = {}
    for position, (_, utterance) in enumerate(turns):
        firsts.setdefault(utterance, position)
    return [Item(first, utterance, counts[utterance]) for utterance, first in firsts.items()]


@cache
def scorer(data):
    return runpy.run_path(str(data.parent / "score.py"))


def pairs(turns, labellings):
    """Gold turns and predictions, as the scorer takes them."""

    def row(turn, labelled):
        spans = labelled.spans and [span._asdict() for span in labelled.spans]
        place = {"dialogue_id": turn.dialogue_id, "turn": turn.turn, "speaker": turn.speaker}
        return place | {"text": turn.text, "intent": labelled.intent, "spans": spans}

    return [
        (row(turn, turn), row(turn, said))
        for (turn, _), said in zip(turns, labellings, strict=True)
    ]


def table(rows, header):
    def cell(value):
        return "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)

    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)
