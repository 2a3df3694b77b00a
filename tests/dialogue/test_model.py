"""The VRNN, its groups and their tree, trained for real on a small corpus."""

import json
import math
from dataclasses import replace

import pytest
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.dialogue.actions import ActTree, group_codes
from slotsmith.dialogue.model import DialogueModel
from slotsmith.dialogue.records import split_dialogues
from slotsmith.dialogue.regrouping import learn_regrouping, regrouped
from slotsmith.dialogue.scoring import score_dialogues
from slotsmith.dialogue.training import Material, Preprocessor, train_dialogue_model
from slotsmith.dialogue.vrnn.training import VrnnSettings
from slotsmith.dialogue.wordings import SystemWording, learn_phrasebook
from slotsmith.taggers import devices

NAMES = {"food": "food", "area": "area"}


@pytest.fixture(scope="module")
def trained(spans_only):
    return train_dialogue_model(Material(spans_only, NAMES), VrnnSettings(effort=0.5))


@pytest.fixture(scope="module")
def gold_acts(diner_dialogues):
    return [turn.acts for own in diner_dialogues for turn in own if turn.speaker == "system"]


def test_codes_do_not_collapse_and_a_tree_maps_them_to_acts(trained, gold_acts):
    codes = [turn.code for turn in trained.coded]
    tree = ActTree(codes, gold_acts)
    assert len({code[0] for code in codes}) >= 4
    assert tree.likely(tree.odds(codes)) == gold_acts
    assert sum(rule.turns for rule in tree.rules()) == len(codes)


def test_the_prior_foresees_the_act_and_the_decoder_its_words(trained, spans_only, gold_acts):
    model = trained.model
    dialogues = list(Preprocessor(model.tracker, model.delexicaliser).exchanges(spans_only[:10]))
    contexts = model.vrnn.contexts(dialogues)
    forecast = model.vrnn.forecast(contexts)
    assert forecast.sum(1) == pytest.approx(1, abs=1e-4)
    tree = ActTree([turn.code for turn in trained.coded], gold_acts)
    assert tree.likely(forecast @ tree.odds(model.vrnn.every_code.tolist())) == gold_acts[:40]
    nll, tokens = model.vrnn.nll(contexts, [step for own in dialogues for step in own])
    assert 1 < math.exp(nll / tokens) < 1.5


def test_a_context_never_sees_the_reply_that_it_predicts(trained, spans_only):
    model = trained.model
    (steps,) = Preprocessor(model.tracker, model.delexicaliser).exchanges(spans_only[:1])
    other = [*steps[:2], steps[2]._replace(system=steps[0].system), steps[3]]
    first, second = (model.vrnn.contexts([own]) for own in (steps, other))
    assert first[:3].equal(second[:3]) and not first[3].equal(second[3])


def test_replies_copy_unseen_values_and_leave_the_back_ends_open(trained, chat):
    lines = ["i want [Uzbek](food) food", "> What area suits you?", "[north](area)"]
    offer = trained.model.respond(chat(*lines), NAMES).text
    assert offer == "I suggest [name], which serves Uzbek food."
    lines += [f"> {offer}", "what is their phone?"]
    assert trained.model.respond(chat(*lines), NAMES).text == "Their phone is [number]."


def test_a_wording_is_shared_and_is_said_only_in_a_state_that_fits(trained, chat):
    def said(name, line, **state):
        ((text,),) = split_dialogues([chat(line)])
        return SystemWording(name, trained.model.delexicaliser.wording(text, state), state)

    replies = [said(name, "> North, south?") for name in "abc"]
    replies += [said(name, "> A thai food place, north.", food="thai") for name in "abc"]
    replies += [said("a", "> Place the Indian.", food="indian")] * 3
    book = learn_phrasebook(replies, [(0,)] * 9, trained.model.tracker.glossary)

    def options(**state):
        return list(book.options(NAMES, state).values())

    assert options(food="greek") == ["North, south?", "A greek food place, [area]."]
    for state in ({}, {"food": "greek", "area": "east"}, {"food": "fast food"}, {"food": "indian"}):
        assert options(**state) == ["North, south?"]


def test_named_turns_keep_their_names_whatever_codes_they_get():
    codes = [(0, 0), (0, 0), (0, 0), (0, 1), (1, 0), (1, 0), (1, 0)]
    named = {0: "thanks", 1: "thanks", 3: None, 4: "thanks"}
    heads, labels = learn_regrouping(codes, "abcdefg", named, 20)
    groups = [regrouped(heads, *pair)[0] for pair in zip(codes, "abcdefg", strict=True)]
    assert (groups, labels) == ([20, 20, 0, 21, 20, 1, 1], {20: "thanks", 21: None})
    assert [regrouped(heads, code, "new")[0] for code in [(0, 0), (0, 5), (2, 0)]] == [20, 20, 2]


def test_groups_have_telling_names_of_their_own(trained):
    names = [cluster.name for cluster in trained.clusters]
    assert len(set(names)) == len(names)
    assert any(name.startswith("ask_") and "area" in name for name in names)


def test_a_rare_or_unseen_code_joins_the_commonest_group_beside_it():
    groups = group_codes([(0, 0)] * 5 + [(0, 1)] * 3 + [(0, 2), (1, 0), (1, 0), (1, 0)], "r")
    assert groups.sizes == {(0,): 9, (0, 0): 5, (0, 1): 3, (1,): 3}
    leaves = [groups.leaf(code) for code in [(0, 1), (0, 2), (1, 5), (7, 1)]]
    assert leaves == [(0, 1), (0, 0), (1,), (0, 1)]


def test_rules_read_as_conditions_on_the_latents():
    codes = [(0, 0)] * 9 + [(1, 0)] * 3 + [(1, 1)] * 4
    tree = ActTree(codes, [["greet"]] * 9 + [["ask", "offer"]] * 3 + [["bye"]] * 4)
    assert [rule[:3] for rule in tree.rules()] == [
        (("z1 is 0",), ("greet",), 9),
        (("z1 is 1", "z2 is 1"), ("bye",), 4),
        (("z1 is 1", "z2 is 0"), ("ask", "offer"), 3),
    ]


def test_a_saved_model_answers_alike_and_holds_no_number(trained, diner_dialogues, tmp_path):
    trained.model.save(tmp_path)
    loaded, dialogue = DialogueModel.load(tmp_path), diner_dialogues[0][:5]
    assert loaded.respond(dialogue, NAMES) == trained.model.respond(dialogue, NAMES)
    assert loaded.track([dialogue], NAMES) == trained.model.track([dialogue], NAMES)
    saved = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    phones = [own[5].text[15:-1] for own in diner_dialogues if "phone" in own[5].text]
    assert phones and not any(phone.encode() in saved for phone in phones)

    description = json.loads((tmp_path / "dialogue.json").read_text())
    (tmp_path / "dialogue.json").write_text(json.dumps(description | {"format_version": 99}))
    with pytest.raises(SlotsmithError, match="Upgrade"):
        DialogueModel.load(tmp_path)
    with pytest.raises(SlotsmithError, match="no whole dialogue model"):
        DialogueModel.load(tmp_path / "nowhere")


def test_renamed_merged_and_removed_slots_need_no_training(trained, chat):
    dialogue = chat("[thai](cuisine) food in the north")

    def state(names):
        return trained.model.track([dialogue], names)[0][0].state

    assert state({"food": "cuisine", "area": "zone"}) == {"cuisine": "thai", "zone": "north"}
    assert state({"food": "cuisine"}) == {"cuisine": "thai"}
    assert list(state({"food": "cuisine", "area": "cuisine"})) == ["cuisine"]


@pytest.mark.parametrize("lines", [["> Hello"], ["hi", "", "> 你好", "> 在吗？"], ["a", "> "]])
def test_the_smallest_corpora_train_and_repeat_exactly(chat, lines, monkeypatch):
    monkeypatch.setattr(devices, "gpu", lambda: None)  # a GPU adds up in no fixed order
    first, second = (
        train_dialogue_model(Material([chat(*lines)]), VrnnSettings(effort=0.01)).model
        for _ in range(2)
    )
    assert all((first.weights[name] == table).all() for name, table in second.weights.items())
    assert first.respond(chat("hi"), {}).action in map(first.groups.key, first.groups.sizes)


def test_a_corpus_without_system_turns_is_refused(chat):
    with pytest.raises(SlotsmithError, match="no system turns"):
        train_dialogue_model(Material([chat("hello")]), VrnnSettings())


def test_scores_count_whole_states_single_slots_and_types_of_acts(chat):
    user, system = chat("x", "> y")
    pairs = [
        ({"a": "X", "b": "1"}, {"a": "x", "b": "1", "c": "none"}, ("request(p)",), ("request(p)",)),
        ({"a": "x", "b": "1"}, {"a": "x"}, ("request(p)", "inform(b)"), ()),
    ]
    turns = [
        (replace(user, state=gold, acts=asked), replace(user, state=guess, acts=found))
        for gold, guess, asked, found in pairs
    ]
    turns.append((replace(system, acts=("inform(a)", "bye")), replace(system, acts=("inform",))))
    scores = score_dialogues(turns)
    assert (scores.joint_goal_accuracy, scores.slot_accuracy) == (0.5, 0.75)
    assert scores.request_f1 == scores.act_f1 == pytest.approx(2 / 3)
