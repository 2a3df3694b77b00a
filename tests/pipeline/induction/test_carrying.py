import numpy as np
from slotsmith.corpus.decisions import Knowledge
from slotsmith.corpus.records import Labelling, Span, Utterance
from slotsmith.corpus.schema import Cluster, Label
from slotsmith.pipeline.induction.carrying import EarlierTurn, reconcile
from slotsmith.taggers.examples import Example

OLD = {
    "refund": Cluster("refund", "intent", "refund"),
    "mixed": Cluster("mixed", "intent", "mixed"),
    "left": Cluster("left", "intent", "left", "mixed"),
    "right": Cluster("right", "intent", "right", "mixed"),
    "open": Cluster("open", "intent", "open"),
    "town": Cluster("town", "slot", "town"),
    "junk": Cluster("junk", "slot", "junk"),
}
KNOWLEDGE = Knowledge(
    {"L": Label("L", "intent", "money_back"), "S": Label("S", "slot", "city")},
    OLD,
    verdicts={"refund": "L", "town": "S", "junk": None},
    split={"mixed"},
)


def reconciled(*groups):
    """Each group is a count, its proposed intent and slot, its earlier ones, and whether seen."""
    examples, earlier, clusters = [], [], {}
    for count, (intent, slot), (old_intent, old_slot), seen in groups:
        clusters |= {intent: Cluster(intent, "intent", "refund"), slot: Cluster(slot, "slot", slot)}
        before = Labelling((Span(0, 4, old_slot),) if old_slot else (), old_intent)
        examples += [Example(Utterance("York"), (Span(0, 4, slot),), {intent: 1.0})] * count
        earlier += [EarlierTurn(before, before, seen)] * count
    meanings = np.full((len(examples), 1), 1, np.float32)
    found = reconcile(list(clusters.values()), examples, meanings, earlier, KNOWLEDGE)
    keys = [(*one.intent, one.spans[0].slot) for one in found.examples]
    return found, list(dict.fromkeys(keys))


def test_names_splits_and_rejections_keep_their_members_and_nothing_is_proposed_again():
    found, keys = reconciled(
        (20, ("i1", "s1"), ("refund", "town"), True),
        (10, ("i2", "s2"), ("left", "junk"), True),
        (10, ("i2", "s1"), ("right", None), True),
    )
    assert keys == [("refund", "town"), ("left", "junk"), ("right", "town")]
    assert not found.clusters
    assert found.kept == sorted(OLD.keys() - {"open"})


def test_a_topic_that_came_later_is_new_although_the_model_gave_it_a_label():
    found, keys = reconciled(
        (30, ("i1", "s1"), ("refund", "town"), True),
        (30, ("i1", "s1"), ("refund", "town"), False),
        (20, ("i2", "s2"), ("refund", None), False),
        (20, ("i3", "s1"), ("open", "town"), True),
    )
    assert keys == [("refund", "town"), ("i2", "s2"), ("i3", "town")]
    assert found.new == ["i2", "s2"]
    assert [one.name for one in found.clusters] == ["refund_2", "s2", "refund_3"]


def test_an_open_cluster_is_not_swallowed_by_a_named_neighbour():
    found, keys = reconciled(
        (30, ("i1", "s1"), ("refund", "town"), True), (10, ("i1", "s1"), ("open", "town"), True)
    )
    assert keys == [("refund", "town"), ("open", "town")]
    assert "open" in found.kept


def test_a_named_member_is_taught_although_the_new_induction_doubts_it():
    before = Labelling((Span(0, 4, "town"),), "refund")
    doubted = Example(Utterance("York soon"), (), {"i1": 1.0}, ((0, 4), (5, 9)))
    earlier, meanings = [EarlierTurn(before, before, True)], np.ones((1, 1), np.float32)
    clusters = [Cluster("i1", "intent", "refund")]
    (taught,) = reconcile(clusters, [doubted], meanings, earlier, KNOWLEDGE).examples
    assert (taught.spans, taught.unknown) == (before.spans, ((5, 9),))
