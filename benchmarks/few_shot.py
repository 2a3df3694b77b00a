"""Learning from few examples, from all of them, and in other languages.

    python benchmarks/few_shot.py --data DIR [--split dev] [PART...]

tasks    The thesis's protocol, beside nearest centroid and fine-tuning without the prior.
bilstm   The same tasks with the thesis's BiLSTM from random vectors.
full     `train --model nlu` on all labels of snips and atis.
banking  The same on five examples of each intent of banking77.
finding  How many of the turns found for a new intent, from two examples, have it.

On dev, atis is tested on the intents that are otherwise meta-trained on, with the shipped prior.
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import few_shot_bilstm as bilstm
import numpy as np
import torch
from few_shot_tasks import (
    ATIS_SEEN,
    ATIS_UNSEEN,
    META_TURNS,
    at_most,
    atis,
    draw_tasks,
    intent_of,
    outcome_of,
    print_header,
    print_row,
    read_examples,
)
from slotsmith import Project
from slotsmith.corpus.readers import ReadOptions
from slotsmith.corpus.records import Turn
from slotsmith.corpus.writers import format_turn
from slotsmith.taggers.arrays import unit
from slotsmith.taggers.decoding import decode_tags
from slotsmith.taggers.encoder import encoder_for
from slotsmith.taggers.heads import WIDTH
from slotsmith.taggers.nlu.joint import loss, with_prototypes
from slotsmith.taggers.nlu.learning import META_SETTINGS, learn_prior
from slotsmith.taggers.nlu.meta import fresh_start, groups_of, inner_loop
from slotsmith.taggers.nlu.prior import shipped_prior
from slotsmith.taggers.nlu.tagger import predict_turns

PLAIN_STEPS, PLAIN_RATE = 10, 1e-3
"""Of fine-tuning without the prior, as chosen on dev."""
FOUND, NEW_INTENTS = 20, 12


def settings_of(options):
    """Each setting's name, language, examples to test on, and examples to meta-train on."""
    data, seen = options.data, atis(options.data, ATIS_SEEN)
    unseen = atis(data, ATIS_UNSEEN) if options.split == "test" else at_most(META_TURNS, seen, 1)
    yield "atis", "en", unseen, at_most(META_TURNS, seen)
    english = at_most(META_TURNS, read_examples(data, "mtod-en", "train"))
    for language in ("es", "th"):
        corpus = f"mtod-{language}"
        yield corpus, language, read_examples(data, corpus, options.split), english


def adapted(prior, encoded, draw):
    support, query = encoded.task(draw)
    *_, weights = inner_loop(prior.start, support, prior.settings)
    return outcome_of(encoded, draw, *predict_turns(weights, query))


def fine_tuned(encoded, draw):
    """The same joint model from its prototypes, with no meta-learned weight or rate."""
    support, query = encoded.task(draw)
    torch.manual_seed(0)
    weights = with_prototypes(fresh_start(WIDTH).weights, support)
    weights = {name: weight.requires_grad_() for name, weight in weights.items()}
    optimizer = torch.optim.Adam(groups_of(weights, PLAIN_RATE), fused=True)
    for _ in range(PLAIN_STEPS):
        optimizer.zero_grad()
        loss(weights, support, META_SETTINGS.eta).backward()
        optimizer.step()
    return outcome_of(encoded, draw, *predict_turns(weights, query))


def nearest_centroid(encoded, draw):
    support, query = encoded.task(draw)
    intents = query.meanings.numpy() @ unit((support.intents.T @ support.meanings).numpy()).T
    centroids = unit(support.tags.numpy().T @ unit(support.words.numpy()))
    tags = torch.from_numpy(20 * unit(query.words.numpy()) @ centroids.T).softmax(1).numpy()
    opens_turn = np.diff(query.owners.numpy(), prepend=-1) != 0
    return outcome_of(encoded, draw, intents, decode_tags(tags, opens_turn, None))


def print_methods(name, draws, methods):
    for shots, some in draws.items():
        for method, solve in methods.items():
            print_row(name, shots, method, [solve(draw) for draw in some])


def tasks(options):
    print_header()
    shipped = shipped_prior()
    for name, language, tested, seen in settings_of(options):
        examples, draws = draw_tasks(tested, options.tasks)
        encoded = shipped.encode(examples, language)
        plain = encoder_for("mul").meaning([example.utterance.text for example in examples])
        untuned = encoded._replace(states=torch.from_numpy(plain.states))
        unstepped = shipped._replace(settings=replace(shipped.settings, inner_steps=0))
        methods = {
            "nearest centroid": partial(
                nearest_centroid, untuned._replace(meanings=torch.from_numpy(plain.turns))
            ),
            "fine-tuning without the prior": partial(fine_tuned, untuned),
            "shipped prior, no inner step": partial(adapted, unstepped, encoded),
            "shipped prior": partial(adapted, shipped, encoded),
        }
        if name == "atis" and options.split == "test":
            own = learn_prior(shipped, seen, language, META_SETTINGS)
            methods["meta-trained on atis"] = partial(adapted, own, own.encode(examples, language))
        print_methods(name, draws, methods)


def recurrent(options):
    print_header()
    priors = {}
    for name, language, tested, seen in settings_of(options):
        if (language == "en") not in priors:
            priors[language == "en"] = bilstm.meta_trained(seen)
        examples, draws = draw_tasks(tested, options.tasks)
        encoded = bilstm.encode(examples)
        methods = {
            "BiLSTM, direct": partial(bilstm.solve, bilstm.random_start(), encoded),
            "BiLSTM, Meta-JOSFIN": partial(bilstm.solve, priors[language == "en"], encoded),
        }
        print_methods(name, draws, methods)


def train_and_score(options, corpus, source, seed=0):
    """Through the product: import, train and evaluate."""
    with TemporaryDirectory() as folder, Project(folder, create=True) as project:
        project.import_files(source)
        started = time.process_time()
        report = project.train_nlu(seed=seed)
        trained = time.process_time()
        scores = project.evaluate(options.data / corpus / f"{options.split}.jsonl.gz", model="nlu")
        speed = scores.intent_accuracy.turns / (time.process_time() - trained)
    print(
        f"{corpus}, {report.examples:,} turns: slot F1 {scores.slot_f1}, intent accuracy "
        f"{scores.intent_accuracy}; {trained - started:.0f} CPU seconds to train, "
        f"{speed:.0f} turns a CPU second",
        flush=True,
    )


def full(options):
    for corpus in options.corpus or ("snips", "atis"):
        train_and_score(options, corpus, options.data / corpus / "train.jsonl.gz")


def banking(options):
    examples = read_examples(options.data, "banking77", "train")
    for seed in range(options.samples):
        turns = (
            Turn(str(number), 0, "user", example.utterance.text, intent_of(example))
            for number, example in enumerate(at_most(5, examples, seed))
        )
        train_and_score(options, "banking77", BytesIO(b"".join(map(format_turn, turns))), seed)


def finding(options):
    """Each intent is new to a project of unlabelled turns, and has a name that says nothing."""
    for corpus in options.corpus or ("dstc11-insurance", "banking77", "massive-pl"):
        truth = {
            one.utterance.text: intent_of(one)
            for one in read_examples(options.data, corpus, options.split)
        }
        sizes = Counter(truth.values())
        examples = {}
        for example in at_most(2, read_examples(options.data, corpus, "train")):
            if sizes[intent_of(example)] >= FOUND:
                examples.setdefault(intent_of(example), []).append(example.utterance.text)
        rows = []
        with TemporaryDirectory() as folder, Project(folder, create=True) as project:
            source = options.data / corpus / f"{options.split}.jsonl.gz"
            project.import_files(source, ReadOptions(labels=False))
            project.create_label("intent", "-")
            key = project.labels("intent")[0].key
            project.find_turns(key, ["Start the engine and load the models."])
            for intent in Random(0).sample(sorted(examples), min(NEW_INTENTS, len(examples))):
                started = time.process_time()
                right = [
                    truth[turn.text] == intent for turn in project.find_turns(key, examples[intent])
                ]
                seconds = time.process_time() - started
                rows.append(
                    (
                        sum(right[:FOUND]) / FOUND,
                        np.mean(right or [0]),
                        sum(right) / sizes[intent],
                        seconds,
                    )
                )
        top, precision, recall, seconds = np.mean(rows, 0)
        print(
            f"{corpus}, {len(rows)} intents: {top:.2f} of the first {FOUND} are right; "
            f"in all, precision {precision:.2f} and recall {recall:.2f}; {seconds:.1f} CPU seconds",
            flush=True,
        )


PARTS = {"tasks": tasks, "bilstm": recurrent, "full": full, "banking": banking, "finding": finding}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--tasks", type=int, default=200, help="for each setting")
    parser.add_argument("--samples", type=int, default=3, help="of banking77's examples")
    parser.add_argument("--corpus", action="append", help="for full and finding")
    parser.add_argument("parts", nargs="*", metavar="PART")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part called {unknown.pop()}")
    for part in options.parts or PARTS:
        PARTS[part](options)


if __name__ == "__main__":
    main()
