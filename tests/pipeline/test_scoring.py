import random

import pytest
from scipy.stats import binomtest
from slotsmith.corpus.records import Labelling, Span
from slotsmith.pipeline.labelling.scoring import Confusion, score

CITY, DAY = Span(0, 4, "city"), Span(5, 9, "day")


def test_only_exact_spans_are_right_and_unknown_truth_is_not_scored():
    scores = score(
        [
            (Labelling((CITY, DAY), "book"), Labelling((CITY, Span(5, 9, "time")), "book")),
            (Labelling((CITY,), "book"), Labelling((Span(0, 3, "city"),), None)),
            (Labelling(None, None), Labelling((DAY,), "book")),
        ]
    )
    assert scores.slot_f1.value == pytest.approx(1 / 3)
    assert (scores.intent_accuracy.value, scores.intent_accuracy.turns) == (0.5, 2)
    assert Confusion("slot", "day", "time", 1) in scores.confusions
    city = next(row for row in scores.labels if row.label == "city")
    assert (city.precision, city.recall, city.support) == (0.5, 0.5, 2)


def test_a_small_flawless_sample_is_not_certain():
    scores = score([(Labelling((CITY,), "book"),) * 2] * 5)
    assert scores.slot_f1.low < 0.8
    assert scores.intent_accuracy.low < 0.8


def test_intervals_hold_the_true_score_about_19_times_in_20():
    rng, truth, held = random.Random(0), Labelling((CITY,)), 0
    for _ in range(200):
        said = (Span(0, 4, "city" if rng.random() < 0.8 else "day") for _ in range(40))
        estimate = score((truth, Labelling((span,))) for span in said).slot_f1
        held += estimate.low <= 0.8 <= estimate.high
    assert 180 <= held <= 198


@pytest.mark.parametrize(("right", "total"), [(0, 1), (7, 10), (30, 30), (850, 1000)])
def test_the_accuracys_interval_is_wilsons(right, total):
    said = ["a"] * right + ["b"] * (total - right)
    found = score((Labelling(None, "a"), Labelling(None, one)) for one in said).intent_accuracy
    expected = binomtest(right, total).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected))
