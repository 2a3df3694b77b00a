"""Whether the CNN, trained only on a weak teacher's labels, matches that teacher on new text.

    python benchmarks/noisy_teacher.py --data DIR [--split dev] [CORPUS...]

One teacher errs systematically: CRFsuite and a linear SVM that saw 200 labelled turns. The other
errs at random: the gold labels, with mentions dropped and mentions and intents mislabelled.
"""

import argparse
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from slotsmith.corpus.records import Utterance
from slotsmith.taggers.cnn import train_tagger
from speed_inputs import examples_of, read, scores
from speed_peers import Crfsuite

EXAMPLES = 3000


def weak_teacher(turns):
    with TemporaryDirectory() as folder:
        Crfsuite.train(turns[:200], Path(folder))
        peer = Crfsuite(Path(folder))
    return lambda some: [
        turn | {"intent": intent, "spans": spans}
        for turn, (intent, spans) in zip(some, peer.label([t["text"] for t in some]), strict=True)
    ]


def careless_teacher(turns):
    rng = random.Random(0)
    slots = [span["slot"] for turn in turns for span in turn["spans"]]

    def spoil(turn):
        spans = [
            span | {"slot": rng.choice(slots)} if rng.random() < 0.1 else span
            for span in turn["spans"]
            if rng.random() > 0.2
        ]
        intent = (rng.choice(turns) if rng.random() < 0.2 else turn)["intent"]
        return turn | {"intent": intent, "spans": spans}

    return lambda some: [spoil(turn) for turn in some]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", default="test")
    parser.add_argument("corpora", nargs="*", default=["snips", "atis"])
    arguments = parser.parse_args()
    print(
        "| corpus | teacher | its slot F1, intents | the CNN's | seconds |\n" + "| --- " * 5 + "|"
    )
    for corpus in arguments.corpora:
        train, held = (
            [
                t
                for t in read(arguments.data / corpus / f"{split}.jsonl.gz")
                if t["speaker"] == "user"
            ]
            for split in ("train", arguments.split)
        )
        random.Random(0).shuffle(train)
        for make in (weak_teacher, careless_teacher):
            teacher = make(train)
            examples = examples_of(teacher(train[:EXAMPLES]))
            started = time.process_time()
            tagger = train_tagger(examples)
            seconds = time.process_time() - started
            own = [
                {"intent": each.intent, "spans": [span._asdict() for span in each.spans]}
                for each in tagger.label([Utterance(turn["text"]) for turn in held])
            ]
            results = scores(held, teacher(held)), scores(held, own)
            print(f"| {corpus} | {make.__name__} | {results[0]} | {results[1]} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
