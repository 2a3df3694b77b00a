import pytest
from slotsmith.corpus.decisions import Knowledge, ValueFact
from slotsmith.corpus.records import Labelling, Span, Utterance
from slotsmith.corpus.schema import Cluster, Label
from slotsmith.pipeline.labelling.resolve import Resolver
from slotsmith.pipeline.learning.warm_start import _changed_spans
from slotsmith.taggers.examples import Example

TEXT = "heather honey or wax today"
HONEY, WAX = Span(0, 13, "run1.s0"), Span(17, 20, "run1.s0")


def taught(moved_to, *spans):
    knowledge = Knowledge(
        {"food": Label("food", "slot", "food")}, {"run1.s0": Cluster("run1.s0", "slot", "item")}
    )
    knowledge.learn([ValueFact("heather honey", moved_to, "run1.s0")])
    return _changed_spans(
        Example(Utterance(TEXT), spans), Labelling((HONEY, WAX)), Resolver(knowledge)
    )


@pytest.mark.parametrize("moved_to", ["food", None])
def test_a_moved_value_is_held_in_its_cluster_but_is_no_reason_to_train(moved_to):
    own = [HONEY._replace(slot=moved_to)] if moved_to else []
    example, differs = taught(moved_to, *own, WAX)
    assert (example.spans, example.unknown, differs) == ((HONEY,), ((13, len(TEXT)),), False)


def test_a_moved_value_gives_way_to_an_answer_on_its_words():
    example, differs = taught("food", Span(8, 13, "food"), WAX)
    assert (example.spans, differs) == ((Span(8, 13, "food"),), True)
