"""Load exports with the target tools' own code, and compare what they see with what was meant.

    export_loaders.py --rasa PYTHON --label-studio PYTHON --datasets PYTHON [--data DIR]

Each PYTHON is the interpreter of an environment that has the tool (rasa, label-studio-sdk,
datasets); leave out those that you lack. A turn must load unchanged or be named in the export's
report. The inputs are the trap samples, seeded awkward texts, and any corpora in DIR.
"""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

INPUTS = Path(__file__).parents[1] / "tests" / "fixtures" / "inputs"
CORPORA = ("snips", "mtod-th", "woz-hotel", "sgd")
PIECES = [
    *"[](){}:\"'\\#-=@/,|$<&*  \n\r\t\x1b\x0c\x85\xa0\u2028\ufeff\u0301",
    "\\u0041",
    "${HOME}",
]
PIECES += ["Leeds", "to ", "İ", "上海", "📦", "404", "true", "](a)"] * 3


def load_rasa(path):
    from rasa.shared.core.domain import Domain
    from rasa.shared.nlu.training_data.loading import load_data

    data, domain = load_data(str(path)), Domain.load(path.with_suffix(".domain.yml"))
    assert data.intents <= set(domain.intents) and data.entities <= set(domain.entities)
    assert data.entity_synonyms["lds"] == "Leeds"
    for example in data.training_examples:
        spans = [[e["start"], e["end"], e["entity"]] for e in example.get("entities") or []]
        yield example.get("text"), example.get_full_intent(), spans


def load_label_studio(path):
    from label_studio_sdk.label_interface import LabelInterface

    interface = LabelInterface(path.with_suffix(".config.xml").read_text("utf-8"))
    interface.validate()
    for task in json.loads(path.read_bytes()):
        assert interface.validate_task({"data": task["data"]}), task
        assert all(map(interface.validate_annotation, task.get("annotations", []))), task
        assert all(map(interface.validate_prediction, task.get("predictions", []))), task
        text, intent, spans = task["data"]["text"], None, []
        for version in task.get("annotations", []) + task.get("predictions", []):
            for value in (result["value"] for result in version["result"]):
                if "choices" in value:
                    (intent,) = value["choices"]
                else:  # the SDK does not check offsets
                    assert text[value["start"] : value["end"]] == value["text"]
                    spans.append([value["start"], value["end"], *value["labels"]])
        yield text, intent, spans


def load_datasets(path):
    from datasets import Dataset

    load = Dataset.from_parquet if path.suffix == ".parquet" else Dataset.from_json
    for row in load(str(path), cache_dir=str(path.parent / "cache")):
        if row["speaker"] == "user":
            spans = [[span["start"], span["end"], span["slot"]] for span in row["spans"] or []]
            yield row["text"], row["intent"], spans


TOOLS = {
    "rasa": (load_rasa, [".yml"]),
    "label_studio": (load_label_studio, [".json"]),
    "datasets": (load_datasets, [".jsonl", ".parquet"]),
}


def awkward_turns(count):
    from slotsmith.corpus.records import Span, Turn

    rng = random.Random(0)

    def text(pieces):
        return "".join(rng.choices(PIECES, k=rng.randint(1, pieces)))

    names = ["city", "404", "true", "a/b", "time:start", *(f"a{text(3)}z" for _ in range(40))]
    for number in range(count):
        said, source = text(8) + "x" + text(4), rng.choice(["confirmed", "model"])
        edges = sorted(
            sorted(rng.sample(range(len(said) + 1), 2)) for _ in range(rng.randint(0, 2))
        )
        spans = tuple(Span(*edge, rng.choice(names), rng.random(), source) for edge in edges)
        yield Turn(str(number), 0, "user", said, rng.choice(names), rng.random(), source, spans)


def meaning(text, intent, spans):
    return text, intent, tuple(sorted(tuple(span[:3]) for span in spans or ()))


def check(tool, python, suffix, turns):
    from slotsmith.corpus.writers import write_turns

    with TemporaryDirectory() as folder:
        path, seen = Path(folder, f"out{suffix}"), Path(folder, "seen")
        report = write_turns(turns, path, synonyms={"city": {"lds": "Leeds"}})
        run = subprocess.run([python, __file__, "load", tool, path, seen], capture_output=True)
        if run.returncode:
            return False, "refused: " + run.stderr.decode(errors="replace")[-600:]
        loaded = [meaning(*example) for example in json.loads(seen.read_bytes())]
    named, found, outcomes = {note.place for note in report.losses.notes}, set(loaded), Counter()
    for turn in turns:
        if turn.speaker == "user":
            same = meaning(turn.text, turn.intent, turn.spans) in found
            reported = f"{turn.dialogue_id}/{turn.turn}" in named
            outcomes["unchanged" if same else "reported" if reported else "SILENTLY CHANGED"] += 1
    if len(loaded) != report.splits["all"].user_turns:
        return False, f"{len(loaded)} loaded, but the report counts otherwise"
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common())
    return "SILENTLY CHANGED" not in outcomes, summary


def main():
    from slotsmith.corpus.readers import read_turns

    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    for tool in TOOLS:
        parser.add_argument(f"--{tool.replace('_', '-')}", metavar="PYTHON")
    args = parser.parse_args()
    tools = {tool: python for tool in TOOLS if (python := getattr(args, tool))}
    if not tools:
        parser.error("name at least one tool's interpreter")
    inputs = {
        "traps": list(read_turns([INPUTS / "sgd_offsets.json", INPUTS / "sgd_export_traps.json"])),
        "awkward": list(awkward_turns(2000)),
    }
    for name in CORPORA if args.data else ():
        inputs[name] = list(read_turns(args.data / name / "dev.jsonl.gz"))
    passed = True
    for tool, python in tools.items():
        for suffix in TOOLS[tool][1]:
            for name, turns in inputs.items():
                good, summary = check(tool, python, suffix, turns)
                passed &= good
                print(f"{tool:13}{suffix:9}{name:10}{summary}", flush=True)
    sys.exit(not passed)


if __name__ == "__main__":
    if sys.argv[1:2] == ["load"]:  # in the tool's own environment, which has no slotsmith
        _, _, name, export, result = sys.argv
        Path(result).write_text(json.dumps(list(TOOLS[name][0](Path(export)))))
    else:
        main()
