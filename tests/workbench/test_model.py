import pickle
import shutil

import pandas as pd
import pytest
import spacy
from slotsmith import load_model
from slotsmith.corpus.errors import SlotsmithError

FLIGHT = "a flight from new york to rome please"


@pytest.fixture(scope="module")
def model(travel_model):
    return load_model(travel_model)


def slots(frame, column="spans"):
    return [spans and [(span["text"], span["slot"]) for span in spans] for spans in frame[column]]


def test_a_list_of_texts_and_pairs(model):
    flight, number = model.label([FLIGHT, ("4", "For how many nights?")])
    assert flight.intent == "fly"
    assert [(span.slot, span.value) for span in flight.spans] == [("from", None), ("to", "roma")]
    assert number.spans[0].slot == "nights"


@pytest.mark.parametrize(
    "given", [FLIGHT, [None], [("a", "b", "c")], pd.DataFrame({"text": ["a"]})]
)
def test_what_is_no_list_of_texts_is_refused(model, given):
    with pytest.raises(SlotsmithError):
        model.label(given)


def test_a_frame_keeps_its_index_and_columns(model):
    frame = pd.DataFrame(
        {"said": [4.0, None, 4.0], "asked": ["How many people?", None, "How many nights?"]},
        index=[7, 7, 1],
    )
    labelled = model.label_frame(frame, text="said", context="asked", prefix="model_")
    assert slots(labelled, "model_spans") == [[("4", "people")], [], [("4", "nights")]]
    assert labelled["model_intent"].tolist() == ["inform", None, "inform"]
    pd.testing.assert_frame_equal(labelled[["said", "asked"]], frame)
    assert model.label_frame(frame[:0], text="said").empty
    with pytest.raises(SlotsmithError, match="said, asked"):
        model.label_frame(frame)


def test_a_frame_of_dialogues_in_any_order(model):
    rows = [
        (1, 1, "user", "4"),
        (2, 0, "system", "How many people?"),
        (1, 0, "system", "How many nights?"),
        (2, 1, "User", "4"),
    ]
    frame = pd.DataFrame(rows, columns=["dialogue_id", "turn", "speaker", "text"])
    assert slots(model.label_frame(frame)) == [[("4", "nights")], None, None, [("4", "people")]]
    with pytest.raises(SlotsmithError, match="'bob' is neither"):
        model.label_frame(frame.assign(speaker="Bob"))


def test_the_spacy_component_is_saved_with_its_pipeline(travel_model, tmp_path):
    folder = shutil.copytree(travel_model, tmp_path / "model")
    nlp = spacy.blank("en")
    patterns = [{"label": "POLITE", "pattern": "please"}, {"label": "GPE", "pattern": "york"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.add_pipe("slotsmith", config={"model": str(folder)})
    nlp.to_disk(tmp_path / "pipeline")
    content, pickled = nlp.to_bytes(), pickle.dumps(nlp)
    shutil.rmtree(folder)

    spacy.tokens.Doc.remove_extension("context")
    assert pickle.loads(pickled)(FLIGHT)._.intent == "fly"
    assert type(nlp).from_config(nlp.config).from_bytes(content)(FLIGHT)._.intent == "fly"
    nlp = spacy.load(tmp_path / "pipeline")
    doc, empty = nlp.pipe([FLIGHT, ""])
    assert [(ent.text, ent.label_) for ent in doc.ents] == [
        ("new york", "from"),
        ("rome", "to"),
        ("please", "POLITE"),
    ]
    assert [span.id_ for span in doc.spans["slots"]] == ["", "roma"]
    assert doc._.intent == "fly"
    assert doc.cats["fly"] > 0.9
    assert not empty.ents
    answer = nlp.make_doc("4")
    answer._.context = "For how many nights?"
    assert nlp(answer).ents[0].label_ == "nights"
