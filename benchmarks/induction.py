"""Induction without labels: the scores of `score.py induced`, the ablations, and the time taken."""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from corpora import arguments, distinct_items, pairs, scorer, table, user_turns
from slotsmith import Project
from slotsmith.corpus.decisions import Knowledge
from slotsmith.corpus.progress import silent
from slotsmith.corpus.records import Labelling, Span
from slotsmith.pipeline.induction import InductionSettings, fit, propose, read_sample
from slotsmith.pipeline.induction import reading as readings
from slotsmith.pipeline.induction.candidates import gather
from slotsmith.pipeline.induction.mentions import describe
from slotsmith.pipeline.induction.reading import read
from slotsmith.pipeline.induction.slots import induce_slots
from slotsmith.pipeline.labelling.labeller import Labeller
from slotsmith.taggers.encoder import Encoder
from slotsmith.taggers.parsers.frames import parse_frames
from slotsmith.taggers.spacy_pipeline import english_pipeline

SETS = {
    "first": [
        "camrest676",
        "dstc2",
        "woz-hotel",
        "woz-attraction",
        "atis",
        "snips",
        "multidogo-fastfood",
    ],
    "second": ["smd", "mit-restaurant", "multidogo-media", "sim-m", "nlupp-hotels"],
    "intents": ["dstc11-insurance", "banking77"],
}
"""The first set's errors steered the work. The second is for scores only: never read its errors."""
GIVEN_INTENTS = {"banking77": 77}
JOINED = {"dstc11-insurance"}
"""Induced and scored on train and dev together, as in its challenge."""
ABLATIONS = {
    "frames only": {"sources": ("frames",)},
    "without frames": {
        "sources": tuple(one for one in InductionSettings().sources if one != "frames")
    },
    "no clustering": {"clustering": False},
}
MEASURES = [
    "slot_f1",
    "slot_f1_raw",
    "slots_induced",
    "intent_mapped",
    "intent_acc",
    "intent_names",
    "intents_induced",
]


def with_tagger(reading, settings):
    found = fit(propose(reading, settings), settings)
    clusters = {cluster.key: cluster for cluster in found.clusters}
    return Labeller(found.tagger, Knowledge(clusters=clusters)).label


def without_tagger(reading, settings):
    """Each new candidate gets the slot of the nearest one in the sample, or is dropped with it."""
    slots = induce_slots(reading, settings)
    known = describe(reading, gather(reading, settings.sources))
    fates = dict(zip(slots.mentions.firsts, slots.groups, strict=True))

    def label(utterances):
        items = distinct_items([(None, utterance) for utterance in utterances])
        new = read(items, "en", None, silent)
        found = describe(new, gather(new, settings.sources))
        spans = {item.utterance: [] for item in items}
        for row, (item, first, stop) in enumerate(
            zip(found.items, found.firsts, found.stops, strict=True)
        ):
            nearest = (known.types @ found.types[row] + known.fillers @ found.fillers[row]).argmax()
            if (slot := fates.get(known.firsts[nearest])) is not None:
                spans[items[item].utterance].append(Span(*new.stretch(first, stop), str(slot)))
        return [Labelling(tuple(spans[utterance])) for utterance in utterances]

    return label


def run(corpus, options):
    data, splits = options.data, ("train", "dev") if corpus in JOINED else ("train",)
    items = distinct_items(user_turns(data, corpus, *splits, labels=False))
    settings = InductionSettings(intents=GIVEN_INTENTS.get(corpus), seed=options.seed)
    finder = Encoder("en", options.weights)
    with patch.object(readings, "encoder_for", lambda _: finder):
        return scores_of(corpus, items, settings, options)


def scores_of(corpus, items, settings, options):
    data, splits = options.data, ("train", "dev")
    reading = read_sample(items, settings)
    dev = user_turns(data, corpus, "dev")
    scored = user_turns(data, corpus, *(splits if corpus in JOINED else [options.split]))

    def score(label, scored=scored):
        said = (pairs(turns, label([one for _, one in turns])) for turns in (dev, scored))
        return scorer(data)["score_induced"](*said)

    label = with_tagger(reading, settings)
    scores = score(label)
    if corpus in JOINED:
        print(corpus, options.split, score(label, user_turns(data, corpus, options.split)))
    if corpus in GIVEN_INTENTS:
        print(
            corpus, "number not given", score(with_tagger(reading, replace(settings, intents=None)))
        )
    if options.ablations and "slot_f1" in scores:
        for name, changes in ABLATIONS.items():
            other = replace(settings, **changes)
            # Without the value finder, every turn is parsed for frames.
            own = reading if "values" in other.sources else read_sample(items, other)
            scores[name] = score(with_tagger(own, other))["slot_f1"]
        scores["no tagger"] = score(without_tagger(reading, settings))["slot_f1"]
    print(corpus, scores, flush=True)
    return scores


def timing(data):
    """The whole command against one pass of spaCy, over 10,000 distinct turns."""
    texts = list(dict.fromkeys(turn.text for turn, _ in user_turns(data, "snips", "train")))[
        :10_000
    ]
    texts = [" ".join(text.split()) for text in texts]

    def seconds(work):
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    nlp = english_pipeline()
    spacy = seconds(lambda: list(nlp.pipe(texts)))
    frames = seconds(lambda: parse_frames(texts))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "turns.txt").write_text("\n".join(texts), encoding="utf-8")
        with Project(Path(folder, "project"), create=True) as project:
            project.import_files(Path(folder, "turns.txt"))
        command = [Path(sys.executable).with_name("slotsmith"), "induce", "-p", "project"]
        induce = seconds(
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True)
        )
    print(f"spaCy {spacy:.1f} s, frame parser {frames:.1f} s, induce {induce:.1f} s")


def main():
    parser = arguments(__doc__, [corpus for corpora in SETS.values() for corpus in corpora])
    parser.add_argument("--no-ablations", dest="ablations", action="store_false")
    parser.add_argument("--weights", type=Path, help="a value finder's, in place of ours")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time", action="store_true", help="measure speed instead")
    options = parser.parse_args()
    if options.time:
        timing(options.data)
        return
    results = {corpus: run(corpus, options) for corpus in options.corpora}
    columns = MEASURES + ([*ABLATIONS, "no tagger"] if options.ablations else [])
    rows = [[corpus, *map(scores.get, columns)] for corpus, scores in results.items()]
    for name in ("first", "second"):
        if results.keys() >= set(SETS[name]):
            means = [
                None
                if column in MEASURES[2:]
                else float(np.mean([results[one][column] for one in SETS[name]]))
                for column in columns
            ]
            rows.append([f"mean of the {name} set", *means])
    print(table(rows, ["corpus", *columns]))


if __name__ == "__main__":
    main()
