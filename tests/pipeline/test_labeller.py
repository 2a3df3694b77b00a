import random
import shutil

import pytest
from slotsmith.corpus.decisions import Knowledge
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.records import Utterance
from slotsmith.corpus.schema import Cluster, Label
from slotsmith.pipeline.labelling.labeller import Labeller
from slotsmith.pipeline.labelling.resolve import Resolver
from slotsmith.taggers.cnn import Tagger

LABELS = {
    "L1": Label("L1", "slot", "origin"),
    "L2": Label("L2", "slot", "customer", personal=True),
    "L3": Label("L3", "intent", "book_flight"),
}
CLUSTERS = {
    "from": Cluster("from", "slot", "suggested_from", evidence={"values": "zanzibar"}),
    "to": Cluster("to", "slot", "suggested_to"),
    "trips": Cluster("trips", "intent", "suggested_trips"),
    "fly": Cluster("fly", "intent", "suggested_fly", parent="trips"),
}


@pytest.fixture(scope="module")
def tagger(travel_model):
    return Tagger.load(travel_model)


@pytest.mark.parametrize("seed", range(25))
def test_it_gives_what_the_resolver_would(tagger, travel_examples, seed, tmp_path):
    rng = random.Random(seed)
    values = ["paris", "york", "new york", "to rome", "lima please", "flight", "4", "北京"]

    def some(subjects, verdicts):
        return {key: rng.choice(verdicts) for key in rng.sample(subjects, rng.randrange(4))}

    knowledge = Knowledge(
        labels=LABELS,
        clusters=CLUSTERS,
        verdicts=some(["from", "to", "people"], ["L1", None])
        | some(["trips", "fly", "thank"], ["L3", None]),
        split=set(rng.sample(["trips"], rng.randrange(2))),
        rules=some(values, ["L1", "L2", None]),
        exceptions=some([(key, value) for key in ("from", "to") for value in values], ["L2", None]),
        synonyms=some([(key, value) for key in ("L1", "to") for value in values], ["same"]),
    )
    names = {key: each.name for key, each in (CLUSTERS | LABELS).items()}
    utterances = [example.utterance for example in travel_examples] + [Utterance("")]
    expected = []
    for (text, _), suggested in zip(utterances, tagger.label(utterances), strict=True):
        found = Resolver(knowledge).resolve(text, suggested)
        spans = tuple(span._replace(slot=names.get(span.slot, span.slot)) for span in found.spans)
        expected.append(found._replace(spans=spans, intent=names.get(found.intent, found.intent)))
    labeller = Labeller(tagger, knowledge)
    assert labeller.label(utterances) == expected
    assert {span.slot for found in expected for span in found.spans} <= set(labeller.slots())
    labeller.save(tmp_path)
    assert Labeller.load(tmp_path).label(utterances) == expected


def test_personal_values_work_in_a_folder_that_does_not_spell_them_out(tagger, tmp_path):
    knowledge = Knowledge(
        labels=LABELS,
        clusters=CLUSTERS,
        verdicts={"from": "L2"},
        rules={"ms quenneville": "L2", "gatwick": "L1"},
        exceptions={("from", "quenneville jr"): None, ("to", "quenneville sr"): "L2"},
        synonyms={("L2", "q"): "quenneville"},
    )
    labeller = Labeller(tagger, knowledge)
    (found,) = labeller.label([Utterance("thanks, Ms Quenneville")])
    assert (8, 22, "customer", 1.0, "cluster", None) in found.spans
    labeller.save(tmp_path)
    texts = ["thanks, MS  Quenneville", "from quenneville jr to quenneville sr", "gatwick", ""]
    loaded = Labeller.load(tmp_path)
    loaded.save(tmp_path / "again")
    for other in (loaded, Labeller.load(tmp_path / "again")):
        for utterance in map(Utterance, texts):
            assert other.label([utterance]) == labeller.label([utterance])
    saved = (tmp_path / "labeller.json").read_text()
    assert "gatwick" in saved
    assert not any(word in saved for word in ("quenneville", "zanzibar", "suggested_from"))


def test_a_zipped_folder_labels_as_the_folder_does(travel_model, tmp_path):
    archive = shutil.make_archive(tmp_path / "model", "zip", travel_model.parent, travel_model.name)
    said = [Utterance("a flight from paris to rome please")]
    assert Labeller.load(archive).label(said) == Labeller.load(travel_model).label(said)
    with pytest.raises(SlotsmithError, match="neither a folder nor"):
        Labeller.load(travel_model / "labeller.json")
