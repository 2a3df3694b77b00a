from slotsmith.corpus.decisions import (
    ClusterFact,
    IntentFact,
    Knowledge,
    MentionFact,
    SpansFact,
    SplitFact,
    SynonymFact,
    ValueFact,
)
from slotsmith.corpus.records import Labelling, Span
from slotsmith.corpus.schema import Cluster
from slotsmith.pipeline.labelling.resolve import Resolver

TEXT = "from york to new york"
SUGGESTED = Labelling((Span(5, 9, "c1", 0.8), Span(13, 21, "c2", 0.7)), "leaf", 0.6)
TREE = {"top": Cluster("top", "intent", "top"), "leaf": Cluster("leaf", "intent", "leaf", "top")}


def resolved(*facts, suggested=SUGGESTED, **more):
    knowledge = Knowledge(clusters=TREE)
    knowledge.learn(facts)
    return Resolver(knowledge).resolve(TEXT, suggested, turn=1, **more)


def spans(labelling):
    return [(TEXT[span.start : span.end], span.slot, span.source) for span in labelling.spans]


def test_named_clusters_give_their_label_and_rejected_ones_nothing():
    found = resolved(ClusterFact("c1", "origin"), ClusterFact("c2", None), ClusterFact("top", "go"))
    assert spans(found) == [("york", "origin", "cluster")]
    assert (found.intent, found.intent_source) == ("go", "cluster")


def test_an_open_tree_shows_its_top_until_it_is_split():
    assert resolved().intent == "top"
    assert resolved(ClusterFact("top", "go"), SplitFact("top")).intent == "leaf"


def test_a_rule_leaves_a_longer_value_alone():
    found = resolved(ValueFact("york", "town"))
    assert spans(found) == [("york", "town", "cluster"), ("new york", "c2", "model")]


def test_what_a_person_confirmed_beats_rules_clusters_and_imports():
    facts = SpansFact(1, (Span(17, 21, "town"),)), IntentFact(1, "ask"), ValueFact("york", None)
    found = resolved(*facts, ClusterFact("top", "go"), imported=Labelling((Span(0, 4, "x"),), "y"))
    assert spans(found) == [("york", "town", "confirmed")]
    assert found[1:] == ("ask", 1.0, "confirmed")


def test_a_checked_mention_says_nothing_of_the_other_words():
    assert spans(resolved(MentionFact(1, 5, 9, None))) == [("new york", "c2", "model")]


def test_an_unticked_turn_loses_its_clusters_intent():
    assert resolved(ClusterFact("top", "go"), IntentFact(1, "go", holds=False)).intent is None


def test_a_mention_gets_the_canonical_form_of_its_labels_value():
    span, _ = resolved(ClusterFact("c1", "origin"), SynonymFact("origin", "york", "York, UK")).spans
    assert (span.slot, span.source, span.value) == ("origin", "cluster", "York, UK")
