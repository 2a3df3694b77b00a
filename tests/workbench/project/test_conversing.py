"""The dialogue model in a project, through Python and the command line."""

import io
import json
import shutil
from itertools import groupby
from xml.etree import ElementTree

import pytest
import yaml
from slotsmith import Project
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.questions import Reply
from slotsmith.corpus.readers import read_dialogues, read_turns
from slotsmith.corpus.writers import WriteOptions
from slotsmith.dialogue import records
from slotsmith.dialogue.flow import map_flow, walks_of
from slotsmith.pipeline import tracking, workers
from slotsmith.pipeline.dialogue_labeller import DialogueLabeller
from slotsmith.pipeline.review.state_questions import is_due
from slotsmith.pipeline.review.state_simulation import state_reply, with_dontcare_acts
from slotsmith.workbench.cli import main

UNTRAINED = 0.02
"""An effort for tests that need no replies."""


@pytest.fixture
def diner(diner_template, tmp_path):
    with Project(shutil.copytree(diner_template, tmp_path / "diner")) as project:
        yield project


@pytest.fixture
def exported(diner, tmp_path):
    def export(name="out.jsonl", **options):
        diner.export(tmp_path / name, WriteOptions(**options))
        return list(read_turns(tmp_path / name))

    return export


@pytest.fixture
def gold(diner_dialogues):
    return [turn for dialogue in diner_dialogues for turn in dialogue]


def name_the_groups(project, gold):
    acts = {turn.text: turn.acts[0] for turn in gold if turn.speaker == "system"}
    cards = project.cards("act", "open", limit=None)
    return project.name_clusters({card.key: acts[card.examples[0].text] for card in cards})


def system_acts(turns):
    return [turn.acts for turn in turns if turn.speaker == "system"]


def upload(*turns, name="new"):
    lines = (
        json.dumps({"dialogue_id": name, "turn": at, "speaker": speaker, "text": text})
        for at, (speaker, text) in enumerate(turns)
    )
    return io.BytesIO("\n".join(lines).encode())


def test_an_export_has_the_state_after_each_user_turn(diner, exported, gold):
    assert [turn.state for turn in exported()] == [turn.state for turn in gold]
    (area,) = [label for label in diner.labels("slot") if label.name == "area"]
    diner.edit_label(area.key, "district")
    turn, belief = diner.tracked("diner-0")[2]
    assert turn.state["district"] == gold[2].state["area"]
    assert sum(belief.goals["district"].values()) == pytest.approx(1)
    assert not any(turn.state or turn.acts for turn in exported(sources=["imported"]))


def test_states_from_worker_processes_are_the_same(diner, exported, monkeypatch):
    alone, started, start = exported(), [], workers._start_worker
    monkeypatch.setattr(workers, "_start_worker", lambda size: started.append(1) or start(size))
    monkeypatch.setattr(workers.LocalPool, "_result", lambda _, wanted: wanted.result())
    monkeypatch.setattr(tracking, "TURNS_A_WORKER", 1)
    monkeypatch.setattr(tracking, "cores", lambda: 2)
    monkeypatch.setattr(records, "_TURNS_AT_ONCE", 50)
    assert exported() == alone
    assert started == [1]


def test_named_groups_are_acts_in_exports_rules_and_flow_until_undone(diner, exported, gold):
    suggested = system_acts(exported())
    assert sum(card.turns for card in diner.cards("act", limit=None)) == len(suggested)
    outcome = name_the_groups(diner, gold)
    assert system_acts(exported()) == system_acts(gold)
    assert system_acts(exported(sources=["cluster"])) == system_acts(gold)
    labels = diner.cards("act", "label")
    assert {card.name: card.turns for card in labels} == dict.fromkeys(
        ["request", "offer", "inform", "bye"], 60
    )
    assert all(card.examples for card in labels)
    assert {rule.acts for rule in diner.action_rules()} == set(system_acts(gold))
    flow = diner.flow()
    names = {node.id: node.name for node in flow.nodes}
    assert " ".join(names[node] for node in flow.paths[0].nodes) == (
        "start inform request inform offer ask inform thank bye end"
    )
    diner.undo(outcome.decision)
    assert system_acts(exported()) == suggested


def test_the_flow_is_that_of_the_export_after_any_decision(diner, exported):
    ask, thank = (label.key for label in diner.labels("intent") if label.name in ("ask", "thank"))
    for decide in (
        lambda: diner.move_turns([turn.id for turn in diner.search("thanks").turns], "leave"),
        lambda: diner.merge_labels([ask], thank),
        lambda: diner.name_clusters({diner.cards("act")[0].key: "first"}),
        lambda: diner.import_files(upload(("user", "greek food"), ("system", "Which area?"))),
    ):
        before = diner.flow()
        decide()
        dialogues = (list(own) for _, own in groupby(exported(), lambda turn: turn.dialogue_id))
        assert before != diner.flow() == map_flow(walks_of(list(dialogues)))


def test_names_outlive_a_new_training_and_reach_new_imports(diner, exported, gold):
    name_the_groups(diner, gold)
    tagger = diner.status().runs[0]
    diner.train_dialogue(seed=1, effort=0.2)
    assert diner.status().runs[0] == tagger
    assert system_acts(exported()) == system_acts(gold)
    diner.import_files(upload(("user", "i want greek food"), ("system", "What area suits you?")))
    assert [(t.state, t.acts) for t in exported()[-2:]] == [
        ({"food": "greek"}, ()),
        (None, ("request",)),
    ]
    (card,) = [card for card in diner.cards("act", "named") if card.label == "bye"]
    diner.name_clusters({card.key: None})
    assert exported()[7].acts == ()


def test_after_a_new_training_every_front_gives_a_turn_the_same_act(diner, exported, tmp_path):
    first, second = diner.cards("act")[:2]
    diner.name_clusters({first.key: "mine", second.key: None})

    def decided(turns):
        return [turn.acts_source == "cluster" and turn.acts for turn in turns]

    before = decided(exported())
    # Untrained codes cut across the named groups.
    diner.train_dialogue(seed=1, effort=UNTRAINED)
    turns = exported()
    assert decided(turns) == before
    assert [card.turns for card in diner.cards("act", "label")] == [first.turns]
    assert [node.visits for node in diner.flow().nodes if node.name == "mine"] == [first.turns]
    diner.export_dialogue_model(tmp_path / "model")
    packed = shutil.make_archive(tmp_path / "model", "zip", tmp_path, "model")
    labelled = DialogueLabeller.load(packed).label(list(read_dialogues(tmp_path / "out.jsonl")))
    assert [(t.acts, t.acts_source) for own in labelled for t in own] == [
        (t.acts, t.acts_source) for t in turns
    ]
    with pytest.raises(SlotsmithError, match="replaced"):
        diner.name_clusters({first.key: "late"})


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.parquet"])
def test_an_export_that_comes_back_freezes_nothing(diner, exported, gold, tmp_path, name):
    assert {turn.acts_source for turn in exported(name)} == {"model"}
    diner.import_files(tmp_path / name)
    name_the_groups(diner, gold)
    assert system_acts(exported()) == system_acts(gold)


def test_reviewed_requests_and_dontcares_reach_the_tracker(diner, exported, gold, diner_files):
    assert not is_due(99, 0) and is_due(100, 0) and not is_due(120, 6)
    forms = {asked.question.form for asked in diner.questions(count=10, wait=True)}
    assert forms.isdisjoint(["request", "dontcare"])
    truths = [
        t for own in read_dialogues(diner_files / "gold.jsonl") for t in with_dontcare_acts(own)
    ]
    cards = diner.questions(count=10, queue="state", wait=True)
    assert {"phone", "address"} <= {asked.question.name for asked in cards}
    for asked in cards:
        reply = state_reply(
            asked.question, lambda example: truths[example.turn - 1], diner.names("slot").get, 11
        )
        diner.answer(asked.id, reply)
    assert "asks for" in " ".join(entry.summary for entry in diner.history())
    diner.train_dialogue(effort=UNTRAINED)
    users = [(a, b) for a, b in zip(exported(), gold, strict=True) if b.speaker == "user"]
    assert [(a.acts, a.state) for a, _ in users] == [(b.acts, b.state) for _, b in users]


def test_an_unticked_turn_is_no_dontcare_in_the_next_export(diner, exported):
    cards = diner.questions(count=10, queue="state", wait=True)
    asked = next(one for one in cards if one.question.form == "dontcare")
    diner.answer(asked.id, Reply("area", {0: None}))
    first, second = (exported()[example.turn - 1] for example in asked.question.examples[:2])
    assert (first.state.get("area"), second.state["area"]) == (None, "dontcare")


def test_imported_acts_label_new_logs(diner, diner_files):
    diner.import_files(diner_files / "gold.jsonl")
    diner.train_dialogue(effort=0.2)
    scores = diner.evaluate_dialogues(diner_files / "gold.jsonl")
    assert (scores.joint_goal_accuracy, scores.request_f1, scores.act_f1) == (1, 1, 1)


def test_either_database_holds_the_model_and_its_groups(diner, location, gold):
    name_the_groups(diner, gold)
    diner.copy_to(location)
    with Project(location) as copy:
        copy.import_files(upload(("user", "thanks"), ("system", "Goodbye, and enjoy your meal.")))
        assert copy.tracked("new")[1][0].acts == ("bye",)
        assert copy.flow().dialogues == 61


def test_rasa_gets_stories_and_a_response_for_each_action(diner, gold, tmp_path):
    name_the_groups(diner, gold)
    diner.export(tmp_path / "nlu.yml")
    (story,) = yaml.safe_load((tmp_path / "nlu.stories.yml").read_text())["stories"][:1]
    assert story["steps"][:2] == [
        {"intent": "inform", "entities": ["food"]},
        {"action": "utter_request"},
    ]
    responses = yaml.safe_load((tmp_path / "nlu.domain.yml").read_text())["responses"]
    assert set(responses) == {step["action"] for step in story["steps"] if "action" in step}
    assert responses["utter_bye"] == [{"text": "Goodbye, and enjoy your meal."}]


def test_erasing_takes_turns_out_of_groups_and_their_words_out_of_the_model(diner, diner_dialogues):
    diner.forget(["diner-0"])
    assert sum(card.turns for card in diner.cards("act", limit=None)) == 59 * 4
    assert diner.dialogue_run() is not None
    diner.forget([own[0].dialogue_id for own in diner_dialogues[1:] if "Lantern" in own[3].text])
    assert diner.dialogue_run() is None
    assert b"blue lantern" not in b"".join(f.read_bytes() for f in diner.folder.iterdir()).lower()


def test_a_slot_that_became_personal_cannot_leave_in_a_model_folder(diner, tmp_path):
    diner.edit_label(diner.labels("slot")[0].key, personal=True)
    with pytest.raises(SlotsmithError, match="marked personal"):
        diner.export_dialogue_model(tmp_path / "model")


def test_the_commands_label_score_and_map(diner, diner_files, gold, tmp_path, capsys):
    def run(*arguments):
        main([*map(str, arguments)])
        return capsys.readouterr().out

    own, logs = ("-p", diner.folder, "--model", "dialogue"), diner_files / "gold.jsonl"
    run("label", logs, *own, "-o", tmp_path / "a.jsonl")
    assert [turn.state for turn in read_turns(tmp_path / "a.jsonl")] == [t.state for t in gold]
    run("export-model", *own, "-o", tmp_path / "model")
    run("label", logs, "--model-dir", tmp_path / "model", *own[2:], "-o", tmp_path / "b.jsonl")
    assert (tmp_path / "a.jsonl").read_bytes() == (tmp_path / "b.jsonl").read_bytes()
    assert json.loads(run("evaluate", logs, *own, "--json"))["joint_goal_accuracy"] == 1
    assert "inform →" in run("flow", "-p", diner.folder, "-o", tmp_path / "map.svg")
    assert json.loads((tmp_path / "map.json").read_text())["dialogues"] == 60
    assert ElementTree.parse(tmp_path / "map.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(
    "command",
    [["train", "--model", "dialogue"], ["flow"], ["label", "x", "-o", "-", "--model", "dialogue"]],
)
def test_without_system_turns_the_message_says_so(tmp_path, capsys, command):
    with Project(tmp_path, create=True) as project:
        project.import_files(upload(("user", "hello")))
    with pytest.raises(SystemExit):
        main([*command, "-p", str(tmp_path)])
    assert "no system turns" in capsys.readouterr().err
