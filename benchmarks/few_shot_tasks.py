"""The thesis's protocol: seeded 5-way tasks, and how a method is scored on them."""

from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np
from slotsmith.corpus.readers import read_turns
from slotsmith.corpus.records import with_context
from slotsmith.taggers.examples import Example
from slotsmith.taggers.nlu.tasks import Draw, TaskPool

QUERIES = 5
META_TURNS = 30
ATIS_SEEN = "flight airfare ground_service airline abbreviation aircraft quantity flight_time"
ATIS_UNSEEN = "capacity airport distance ground_fare city flight_no meal"


def read_examples(data, corpus, *splits):
    turns = read_turns([data / corpus / f"{split}.jsonl.gz" for split in splits])
    return [
        Example(utterance, turn.spans, {turn.intent: 1.0})
        for turn, utterance in with_context(turns)
        if utterance
    ]


def intent_of(example):
    return next(iter(example.intent))


def at_most(count, examples, seed=0):
    """Of each intent."""
    by_intent = {}
    for example in Random(seed).sample(examples, len(examples)):
        by_intent.setdefault(intent_of(example), []).append(example)
    return [example for own in by_intent.values() for example in own[:count]]


def atis(data, names):
    intents = {f"atis_{name}" for name in names.split()}
    pooled = read_examples(data, "atis", "train", "dev", "test")
    return [example for example in pooled if intent_of(example) in intents]


def draw_tasks(examples, count):
    """The examples that some task uses, and by number of shots the tasks, as places among those."""
    pool, rng = TaskPool(examples), Random(0)
    draws = {shots: [pool.draw(rng, shots, QUERIES) for _ in range(count)] for shots in (1, 2)}
    used = sorted({place for some in draws.values() for one in some for place in chain(*one)})
    new = {place: index for index, place in enumerate(used)}
    return [examples[place] for place in used], {
        shots: [Draw(*([new[place] for place in side] for side in one)) for one in some]
        for shots, some in draws.items()
    }


class Outcome(NamedTuple):
    intent_accuracy: float
    token_accuracy: float
    span_f1: float
    all_outside: float


def outcome_of(encoded, draw, chances, mentions):
    """A slot that the support does not show is still wanted in the query, and so is an error."""
    slots, intents = encoded.labels_of(draw.support)
    truth = encoded.turns(draw.query)
    wanted = truth.tags.argmax(1).numpy()
    found = np.zeros_like(wanted)
    for first, last, slot in zip(*mentions[:3], strict=True):
        found[first : last + 1] = 2 * slots[slot] + 2
        found[first] -= 1
    ours, theirs = _spans(found), _spans(wanted)
    return Outcome(
        np.mean(intents[chances.argmax(1)] == truth.intents.argmax(1).numpy()),
        np.mean(found == wanted),
        2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 1.0,
        np.mean(wanted == 0),
    )


def _spans(tags):
    firsts = np.flatnonzero(tags % 2)
    edges = np.append(np.flatnonzero((tags % 2 == 1) | (tags == 0)), len(tags))
    return set(
        zip(firsts, edges[np.searchsorted(edges, firsts, "right")], tags[firsts], strict=True)
    )


def print_header():
    print("| tasks | shots | method | intent accuracy | slot token accuracy | span F1 | all O |")
    print("| --- " * 7 + "|")


def print_row(name, shots, method, outcomes):
    """Means over the tasks, with 95% intervals."""
    table = np.array(outcomes)
    errors = 1.96 * table.std(0, ddof=1) / np.sqrt(len(table))
    cells = [f"{mean:.3f} ± {error:.3f}" for mean, error in zip(table.mean(0), errors, strict=True)]
    print(f"| {name} | {shots} | {method} | {' | '.join(cells)} |", flush=True)
