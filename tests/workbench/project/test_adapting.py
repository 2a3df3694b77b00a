import json

import pytest
from slotsmith import Project, SlotsmithError, load_model
from slotsmith.workbench.cli import main

ENGLISH = {
    "hire": ["a boat in Split please", "can we rent a yacht in Palma", "book a canoe in Kiel"],
    "refund": ["I want my deposit back", "refund what I paid", "return my money"],
}
SPANISH = {"hire": ["quiero alquilar un barco en Vigo"], "refund": ["devuélvanme el dinero"]}
NEW = {"hire": ["un velero de alquiler en Cádiz"], "refund": ["exijo un reembolso"]}
PASSWORD = ["I can't remember my password", "it won't let me log in to my account"]


def write(path, by_intent):
    with path.open("w") as file:
        for intent, texts in by_intent.items():
            for text in texts:
                ports = [word for word in text.split()[1:] if word.istitle()]
                spans = [
                    {"start": text.index(port), "end": text.index(port) + len(port), "slot": "port"}
                    for port in ports
                ]
                turn = {"dialogue_id": text, "turn": 0, "speaker": "user", "text": text}
                print(json.dumps(turn | {"intent": intent, "spans": spans}), file=file)


def test_a_prior_is_carried_to_a_project_in_another_language(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, turns in {"en": ENGLISH, "es": SPANISH, "new": NEW}.items():
        write(tmp_path / f"{name}.jsonl", turns)
    for line in (
        "import en.jsonl -p en",
        "meta-train -p en -o boats.prior --steps 3 --eta 0.5",
        "import es.jsonl -p es --language es",
        "train -p es --model nlu --prior boats.prior",
        "label new.jsonl -p es --model nlu -o out.jsonl --workers 1",
        "export-model -p es --model nlu -o model",
    ):
        main(line.split())
    labelled = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [
        (turn["intent"], [turn["text"][span["start"] : span["end"]] for span in turn["spans"]])
        for turn in labelled
    ] == [("hire", ["Cádiz"]), ("refund", [])]
    assert load_model(tmp_path / "model").label(NEW["refund"])[0].intent == "refund"
    capsys.readouterr()
    main(["evaluate", "new.jsonl", "-p", "es", "--model", "nlu", "--json"])
    assert json.loads(capsys.readouterr().out)["intent_accuracy"]["value"] == 1


def test_without_reviewed_labels_there_is_nothing_to_adapt_to(induced, tmp_path):
    with pytest.raises(SlotsmithError, match="learns from reviewed labels"):
        induced.train_nlu()
    with pytest.raises(SlotsmithError, match="learns from reviewed labels"):
        induced.meta_train(tmp_path / "own.prior")
    assert not (tmp_path / "own.prior").exists()
    with pytest.raises(SlotsmithError, match="train --model nlu"):
        induced.labeller("nlu")


def test_the_model_follows_renames_and_drops_undone_labels(tmp_path):
    write(tmp_path / "logs.jsonl", {None: [*PASSWORD, "my parcel is late", "where is my order"]})
    with Project(tmp_path / "p", create=True) as project:
        project.import_files(tmp_path / "logs.jsonl")
        ids = [turn.id for turn in project.search().turns]
        project.move_turns(ids[:2], "login")
        tracking = project.move_turns(ids[2:], "tracking")
        project.train_nlu()
        project.edit_label(project.labels("intent")[0].key, "sign_in")
        assert project.try_sentence("forgot my passcode", model="nlu").intent == "sign_in"
        assert project.try_sentence("no delivery yet", model="nlu").intent == "tracking"
        project.undo(tracking.decision)
        assert project.try_sentence("no delivery yet", model="nlu").intent is None


def test_named_clusters_teach_the_model(induced):
    card = induced.cards("intent")[0]
    induced.name_clusters({card.key: "largest"})
    assert 0 < induced.train_nlu(effort=0).examples <= induced.status().user_turns
    turns = [(turn.text, turn.context) for turn in card.examples]
    assert "largest" in {induced.try_sentence(*turn, model="nlu").intent for turn in turns}


def test_two_examples_find_an_intents_other_turns(induced):
    induced.create_label("intent", "login_trouble")
    (key,) = (label.key for label in induced.labels("intent"))
    with pytest.raises(SlotsmithError, match="Give an example"):
        induced.find_turns(key, [" "])
    found = induced.find_turns(key, PASSWORD)[:5]
    signs = ("password", "log", "sign", "lock")
    assert [any(sign in turn.text.lower() for sign in signs) for turn in found] == [True] * 5
    induced.move_turns([turn.id for turn in found[:2]], "login_trouble")
    further = {turn.id for turn in induced.find_turns(key)}
    assert further.isdisjoint(turn.id for turn in found[:2])
    assert further & {turn.id for turn in found[2:]}
