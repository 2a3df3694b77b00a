import pytest
from slotsmith.corpus.decisions import Knowledge
from slotsmith.corpus.records import Labelling, Span
from slotsmith.corpus.schema import Label
from slotsmith.pipeline.labelling.overlay import overlay_since

LABELS = {key: Label(key, "slot", key) for key in ("A", "B")}
MEMBER = Labelling((Span(4, 9, "c"),), "c")


def laid_over(before, now, predicted, merged=None):
    """The model says `predicted` of the turn, and of a stretch a little wider than the member."""
    today = Knowledge(LABELS, verdicts=now, merged=merged or {})
    overlay = overlay_since(Knowledge(verdicts=before), today, ["c"], LABELS)
    said = Labelling((Span(0, 9, predicted),) if predicted else (), predicted)
    return overlay.apply(said, MEMBER) if overlay else said


@pytest.mark.parametrize(
    ("before", "now", "predicted", "expected"),
    [
        ({"c": "A"}, {"c": "A"}, "B", "B"),  # The model overrules a verdict that it has learnt.
        ({"c": "A"}, {"c": "B"}, "A", "c"),
        ({}, {"c": "B"}, "A", "c"),
        ({"c": "A"}, {}, "A", "c"),
        ({"c": "A"}, {}, "B", "B"),  # An undo takes back only what the verdict taught.
        ({"c": "A"}, {"c": None}, "B", "B"),
    ],
)
def test_a_changed_verdict_takes_its_members_with_the_models_boundaries(
    before, now, predicted, expected
):
    assert laid_over(before, now, predicted) == Labelling((Span(0, 9, expected),), expected)


def test_members_come_back_when_a_rejection_is_undone():
    assert laid_over({"c": None}, {}, None) == MEMBER


def test_a_removed_label_leaves_the_turn_to_its_cluster():
    assert laid_over({}, {}, "A", {"A": None}).intent == "c"
