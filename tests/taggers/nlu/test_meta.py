"""The meta-learner, on small made-up states and without an encoder."""

from random import Random

import pytest
import torch
from slotsmith import SlotsmithError
from slotsmith.corpus.records import value_of
from slotsmith.corpus.text.words import split_words
from slotsmith.taggers.nlu.joint import logits, loss, with_prototypes
from slotsmith.taggers.nlu.meta import MetaSettings, fresh_start, inner_loop, meta_loss, meta_train
from slotsmith.taggers.nlu.tasks import Draw, EncodedExamples, TaskPool, stack
from slotsmith.taggers.targets import targets_of
from torch.testing import assert_close

WIDTH, INTENTS, EACH = 12, 16, 6
SETTINGS = MetaSettings(inner_steps=2, steps=40, rate=1e-2)


@pytest.fixture(scope="module")
def examples(example):
    return [
        example(f"i{intent}", f"key{intent} {'noise ' * (turn % 3)}n{turn} [v|s{turn % 2}]")
        for intent in range(INTENTS)
        for turn in range(EACH)
    ]


@pytest.fixture(scope="module")
def encoded(examples):
    """One word of a turn tells its intent. The others are louder, and attention can tell them."""
    torch.manual_seed(0)
    words, keys = split_words([one.utterance.text for one in examples]), torch.randn(INTENTS, WIDTH)
    states = 2 * torch.randn(len(words.strings), WIDTH)
    for place, word in enumerate(words.strings):
        if word.startswith("key"):
            states[place] = keys[int(word[3:])]
        states[place, 0] = 2 if word.startswith("key") else -2
    return EncodedExamples(
        words, targets_of(examples, words), states, torch.zeros(len(examples), 1)
    )


def test_a_task_has_k_turns_of_n_intents_and_no_query_among_them(examples):
    shouted = [
        one._replace(utterance=one.utterance._replace(text=one.utterance.text.upper()))
        for one in examples
    ]
    twice, rng = examples + shouted, Random(0)
    for _ in range(50):
        support, query = (
            [twice[place] for place in side] for side in TaskPool(twice).draw(rng, 2, 9)
        )
        intents = [next(iter(one.intent)) for one in support]
        assert sorted(map(intents.count, set(intents))) == [2] * 5
        assert {next(iter(one.intent)) for one in query} == set(intents)
        texts = [value_of(one.utterance.text) for one in support + query]
        assert len(set(texts)) == len(texts)


def test_a_slot_that_the_support_lacks_is_no_slot_to_the_task(encoded):
    support, query = encoded.task(Draw([0], [1]))
    assert support.tags.argmax(1).tolist() == [0, 0, 1]
    assert query.tags.argmax(1).tolist() == [0, 0, 0, 0]


def test_padding_changes_no_loss(encoded):
    tasks = [encoded.task(Draw([0, 6], [2, 8])), encoded.task(Draw([0, 7, 14, 20], [1, 8, 13]))]
    start = fresh_start(WIDTH)
    alone = [meta_loss(start, stack([task]), SETTINGS, 0) for task in tasks]
    assert_close(meta_loss(start, stack(tasks), SETTINGS, 0), sum(alone) / 2, rtol=1e-4, atol=0)


def test_eta_weighs_intents_against_slots(encoded):
    support, query = encoded.task(Draw([0, 7], [1, 8]))
    weights = with_prototypes(fresh_start(WIDTH).weights, support)
    intents, tags = map(
        torch.nn.functional.cross_entropy, logits(weights, query), (query.intents, query.tags)
    )
    assert_close(loss(weights, query, 0.8), 0.8 * intents + 0.2 * tags)
    with pytest.raises(SlotsmithError, match="between 0 and 1"):
        MetaSettings(eta=1.5)


def test_the_multi_step_loss_moves_from_every_step_to_the_last(encoded):
    task, start = encoded.task(Draw([0, 7], [1, 8])), fresh_start(WIDTH)
    steps = [loss(at, task.query, SETTINGS.eta) for at in inner_loop(start, task.support, SETTINGS)]
    assert_close(meta_loss(start, stack([task]), SETTINGS, 0), sum(steps) / 3, rtol=1e-4, atol=0)
    late = (steps[0] + steps[1]) / 30 + steps[2] * 28 / 30
    assert_close(meta_loss(start, stack([task]), SETTINGS, 1), late, rtol=1e-4, atol=0)


def test_the_meta_gradient_passes_through_the_inner_steps(encoded):
    task, start = stack([encoded.task(Draw([0, 7, 14], [1, 8, 13]))]), fresh_start(WIDTH)
    start.log_rates["edges"] = torch.tensor(0.0)

    def at(edges):
        return meta_loss(
            start._replace(weights=start.weights | {"edges": edges}), task, SETTINGS, 1
        )

    slope = torch.func.grad(at)(start.weights["edges"])
    nudge = 1e-2 * slope / slope.norm()
    assert_close((at(nudge) - at(-nudge)) / 2e-2, slope.norm(), rtol=0.02, atol=0)


def test_meta_training_helps_with_intents_that_it_never_saw(examples, encoded):
    rng, half = Random(0), len(examples) * 2 // 3 // EACH * EACH
    seen, unseen = TaskPool(examples[:half]), TaskPool(examples[half:])
    draws = [unseen.draw(rng, 1, 3) for _ in range(10)]
    tests = [encoded.task(Draw(*([half + at for at in side] for side in one))) for one in draws]

    def accuracy(start):
        right = []
        for support, query in tests:
            *_, weights = inner_loop(start, support, SETTINGS)
            right += (logits(weights, query)[0].argmax(1) == query.intents.argmax(1)).tolist()
        return sum(right) / len(right)

    fresh = fresh_start(WIDTH)
    learnt = meta_train(fresh, lambda: stack([encoded.task(seen.draw(rng, 1, 3))]), SETTINGS)
    assert accuracy(fresh) < 0.5 < 0.85 < accuracy(learnt)
