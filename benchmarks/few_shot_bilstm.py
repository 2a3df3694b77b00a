"""The thesis's own base model: a BiLSTM over 64 random numbers a word, with and without a prior.

It has the product's attention, prototypes and meta-learner, and no pretrained part.
"""

from functools import partial
from random import Random
from zlib import crc32

import numpy as np
import torch
from few_shot_tasks import outcome_of
from slotsmith.corpus.text.words import split_words
from slotsmith.taggers.arrays import ranges
from slotsmith.taggers.nlu.meta import MetaSettings, fresh_start, inner_loop, meta_train
from slotsmith.taggers.nlu.tagger import predict_turns
from slotsmith.taggers.nlu.tasks import EncodedExamples, TaskPool, stack
from slotsmith.taggers.targets import targets_of

VOCABULARY, EMBEDDING, HIDDEN = 4096, 64, 32
SETTINGS = MetaSettings(inner_steps=2, steps=150, rate=3e-3)
TASKS_A_STEP, QUERIES = 4, 2


def random_start():
    torch.manual_seed(0)
    layers = {
        "embeddings": torch.randn(VOCABULARY, EMBEDDING),
        "inputs": torch.randn(2, EMBEDDING, 4 * HIDDEN) / EMBEDDING**0.5,
        "recurrent": torch.randn(2, HIDDEN, 4 * HIDDEN) / HIDDEN**0.5,
        "gate_biases": torch.zeros(2, 1, 4 * HIDDEN),
    }
    return fresh_start(2 * HIDDEN, layers)


def encode(examples):
    """A word stands as its row of the embeddings, and its distances from the turn's two ends."""
    words = split_words([example.utterance.text for example in examples])
    lengths = np.diff(words.bounds)
    rows = [crc32(word.casefold().encode()) % VOCABULARY for word in words.strings]
    forward = ranges(np.zeros_like(lengths), lengths)
    columns = np.column_stack([rows, forward, np.repeat(lengths, lengths) - 1 - forward])
    targets = targets_of(examples, words)
    return EncodedExamples(words, targets, torch.from_numpy(columns), torch.zeros(len(examples), 1))


def read(weights, turns, longest):
    """The LSTM is written out, since torch.func cannot differentiate torch's fused one twice."""
    count = len(turns.meanings)
    vectors = weights["embeddings"][turns.words[:, 0]]
    cells = [turns.words[:, side] * count + turns.owners for side in (1, 2)]
    grids = [
        vectors.new_zeros(longest * count, EMBEDDING).index_add(0, at, vectors) for at in cells
    ]
    inputs = torch.stack(grids) @ weights["inputs"] + weights["gate_biases"]
    state = memory = vectors.new_zeros(2, count, HIDDEN)
    states = []
    for given in inputs.split(count, 1):
        gates, new = (given + state @ weights["recurrent"]).split(3 * HIDDEN, -1)
        enter, keep, show = gates.sigmoid().chunk(3, -1)
        memory = keep * memory + enter * new.tanh()
        state = show * memory.tanh()
        states.append(state)
    both = zip(torch.cat(states, 1), cells, strict=True)
    return turns._replace(words=torch.cat([own[at] for own, at in both], 1))


def reader_for(*sets):
    return partial(read, longest=1 + max(int(turns.words[..., 1].max()) for turns in sets))


def meta_trained(examples):
    encoded, pool, rng = encode(examples), TaskPool(examples), Random(0)

    def draw():
        draws = (pool.draw(rng, rng.randint(1, 2), QUERIES) for _ in range(TASKS_A_STEP))
        return stack([encoded.task(one) for one in draws])

    reader = reader_for(encoded.turns(range(len(examples))))
    return meta_train(random_start(), draw, SETTINGS, read=reader)


def solve(start, encoded, draw):
    support, query = encoded.task(draw)
    *_, weights = inner_loop(start, support, SETTINGS, reader_for(support))
    return outcome_of(encoded, draw, *predict_turns(weights, reader_for(query)(weights, query)))
