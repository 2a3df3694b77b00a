"""Where the known intents end."""

import numpy as np
from slotsmith.corpus.decisions import Knowledge
from slotsmith.corpus.schema import OUT_OF_SCOPE
from slotsmith.pipeline.learning.intent_teacher import _cut
from slotsmith.pipeline.learning.second_opinion import most_outside

RNG = np.random.default_rng(0)
EXAMPLES, UNLABELLED = RNG.normal(0.5, 0.08, 100), RNG.normal(0.44, 0.08, 3000)


def share_outside(intents, asked):
    knowledge = Knowledge(intents=dict(enumerate(intents)), asked=set(range(asked)))
    return (_cut(EXAMPLES, UNLABELLED, most_outside(knowledge)) > UNLABELLED).mean()


def test_turns_that_fit_less_well_stay_in_scope_if_all_that_the_queue_asked_about_were():
    assert share_outside(["refund"] * 100, asked=100) < 0.01


def test_imported_or_picked_turns_say_nothing_of_the_rest():
    assert share_outside(["refund"] * 100, asked=0) > 0.15


def test_answers_of_out_of_scope_lift_the_bound():
    assert share_outside(["refund"] * 80 + [OUT_OF_SCOPE, None] * 10, asked=100) > 0.15
