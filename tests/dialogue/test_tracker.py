"""The tracker without any state labels, with reviewers' checks, and with imported states."""

from dataclasses import replace

import pytest
from slotsmith.dialogue.glossary import learn_glossary
from slotsmith.dialogue.records import split_dialogues
from slotsmith.dialogue.state.learning import fit_tracker

NAMES = {"food": "food", "area": "area"}


def fitted(dialogues, checks=None, names=NAMES):
    texts = split_dialogues(dialogues)
    return fit_tracker(texts, learn_glossary(texts, names), checks)


def last_belief(tracker, dialogue, **options):
    return tracker.track(split_dialogues([dialogue]), **options)[0][-1]


@pytest.fixture(scope="module")
def untaught(spans_only):
    return fitted(spans_only)


@pytest.mark.parametrize(
    ("lines", "state"),
    [
        (["[thai](food) food", "> Fine.", "make that [greek](food)"], {"food": "greek"}),
        (["[greek](food) instead of [thai](food)"], {"food": "greek"}),
        (["[thai](food) food", "> Sure?", "no [greek](food)"], {"food": "greek"}),
        (["[greek](food) as opposed to [thai](food)"], {"food": "greek"}),
        (["it doesn't have to be in the [north](area)"], {}),
        (["i don't need much, just [thai](food) food"], {"food": "thai"}),
        (["[greek](food), i don't want [thai](food)"], {"food": "greek"}),
        (["> Which area do you prefer?", "I don’t mind"], {"area": "dontcare"}),
        (["> Which area do you prefer?", "the phone first, if you don't mind"], {}),
        (["[thai](food) and half an emoji \ud83d"], {"food": "thai"}),
        (["i want [Uzbek](food) food"], {"food": "Uzbek"}),
        (["[ITALIAN](food) or so"], {"food": "italian"}),
        (["[itallian](food) food"], {"food": "italian"}),
        (["somewhere in the north"], {"area": "north"}),
        (["> Which area do you prefer?", "Chesterton."], {"area": "Chesterton"}),
        (["> Which area do you prefer?", "thank you"], {}),
        (["> Which area do you prefer?", "I don't mind"], {"area": "dontcare"}),
        (["> Do you have a preferred area?", "No."], {"area": "dontcare"}),
        (["> Which area?", "any food will do"], {"food": "dontcare"}),
        (["[thai](food) food in any area"], {"food": "thai", "area": "dontcare"}),
        (["is there any food left"], {}),
        (["[thai](food) food", "> None. How about greek?", "yes please"], {"food": "greek"}),
        (["[thai](food) food", "> None. How about greek?", "no thanks"], {"food": "thai"}),
        (["> It serves greek food. Do you want the phone?", "yes"], {}),
        (
            ["[thai](food) food", "", "> ", "in the [south](area)"],
            {"food": "thai", "area": "south"},
        ),
    ],
)
def test_spans_alone_are_enough_for_the_usual_moves(untaught, chat, lines, state):
    assert last_belief(untaught, chat(*lines)).state == state


def test_each_slot_has_a_distribution_that_follows_the_taggers_confidence(untaught, chat):
    first, reply, second = chat("[thai](food) food", "> Fine.", "[zzz](food)")

    def odds(confidence):
        doubtful = replace(second, spans=(second.spans[0]._replace(confidence=confidence),))
        return last_belief(untaught, [first, reply, doubtful]).goals["food"]

    assert sum(odds(0.3).values()) == pytest.approx(1)
    assert odds(0.3)["thai"] > 3 * odds(1.0)["thai"] > 0


def test_a_synonym_gives_the_canonical_value(untaught, chat):
    (turn,) = chat("[siamese](food) food")
    turn = replace(turn, spans=(turn.spans[0]._replace(value="thai"),))
    assert last_belief(untaught, [turn]).state == {"food": "thai"}


def test_checked_turns_are_obeyed(untaught, chat):
    waives, silent = chat("> Which area?", "I don't mind"), chat("> Which area?", "thanks")
    no = {("chat", 1): {("dontcare", "area"): False, ("request", "phone"): True}}
    belief = last_belief(untaught, waives, checks=no)
    assert (belief.state, belief.requested) == ({}, ["phone"])
    yes = {("chat", 1): {("dontcare", "area"): True}}
    assert last_belief(untaught, silent, checks=yes).state == {"area": "dontcare"}


def test_a_few_checks_teach_dontcares_and_requests_in_another_language(chat):
    answers = ["im [norden](area)", "im [süden](area)", "[osten](area)", "das ist mir egal"]
    wishes = [
        "die telefonnummer bitte",
        "danke schön",
        "wie ist die telefonnummer",
        "danke",
        "bitte",
    ]
    dialogues = [
        chat("hallo", "> Welche Gegend?", answers[n % 4], "> Gut.", wishes[n % 5], name=str(n))
        for n in range(80)
    ]
    checks = {(str(n), 2): {("dontcare", "area"): True} for n in range(3, 32, 4)}
    checks |= {(str(n), 4): {("request", "phone"): True} for n in range(20) if n % 5 in (0, 2)}
    new = chat("hallo", "> Welche Gegend?", "ist mir egal", "> Gut.", "und die telefonnummer?")
    before, after = (last_belief(fitted(dialogues, own), new) for own in (None, checks))
    assert (before.state, before.requested) == ({}, [])
    assert (after.state, after.requested) == ({"area": "dontcare"}, ["phone"])
    quiet = last_belief(fitted(dialogues, checks), chat("> Welche Gegend?", "danke schön"))
    assert (quiet.state, quiet.requested) == ({}, [])


def test_imported_states_teach_canonical_forms_and_what_is_no_goal(chat):
    def labelled(number):
        turns = chat("with [wifi](internet)", "> Sure.", "is it [cheap](price)?", name=str(number))
        return [replace(t, state={"internet": "yes"}) if t.speaker == "user" else t for t in turns]

    tracker = fitted([labelled(number) for number in range(30)], names={})
    new = chat("i need [wifi](internet)", "> Sure.", "yes, is it [cheap](price)?")
    assert last_belief(tracker, new).state == {"internet": "yes"}


@pytest.fixture(scope="module")
def with_forms(chat):
    """The system's wordings are the commoner ones, and no state follows them."""
    examples = [
        ("[four](stars) stars for [two](people)", {"stars": "4", "people": "2"}),
        ("[2-star](stars)", {"stars": "2"}),
        ("[4](stars) please", {"stars": "4"}),
        ("[the Old Mill](name)", {"name": "old mill"}),
        ("[Copper Pot](name)", {"name": "copper pot"}),
    ]
    dialogues = []
    for number, (line, state) in enumerate(examples * 4):
        user, system = chat(line, "[The Copper Pot](name) has [four](stars)", name=str(number))
        dialogues.append([replace(user, state=state), replace(system, speaker="system")])
    for day in ("monday", "tuesday", "friday") * 3:
        dialogues.append([replace(*chat("the [same day](day)"), state={"day": day})])
    return fitted(dialogues, names={})


@pytest.mark.parametrize(
    ("line", "state"),
    [
        ("[four](stars)", {"stars": "4"}),
        ("[4-star](stars)", {"stars": "4"}),
        ("[two](stars)", {"stars": "2"}),
        ("[The Copper Pot](name)", {"name": "copper pot"}),
        ("[the Blue Lantern](name)", {"name": "the Blue Lantern"}),
        ("[under 4](stars)", {"stars": "under 4"}),
        ("[same day](day)", {"day": "same day"}),
    ],
)
def test_states_teach_the_forms_of_wordings_that_they_never_followed(with_forms, chat, line, state):
    (text,) = split_dialogues([chat(line)])[0]
    assert {one.slot: one.value for one in with_forms.glossary.tagged(text)} == state


def test_with_all_labels_it_reproduces_held_out_dialogues(diner_dialogues, spans_only):
    tracked = fitted(diner_dialogues[:40]).track(split_dialogues(spans_only[40:]))
    for gold, beliefs in zip(diner_dialogues[40:], tracked, strict=True):
        assert [(b.state, tuple(f"request({s})" for s in b.requested)) for b in beliefs] == [
            (turn.state, turn.acts) for turn in gold if turn.speaker == "user"
        ]


def test_a_huge_turn_has_a_bounded_number_of_options(untaught, chat):
    belief = last_belief(untaught, chat("> north south " * 5000 + "?", "any thai or " * 8000))
    assert len(belief.goals["food"]) <= 3


def test_the_glossary_keeps_no_rare_or_personal_value(chat):
    lines = ["i am [Ada Byron](customer) in the [north](area)"] * 5 + ["at [Grimsby](area)"]
    texts = split_dialogues([chat(line) for line in lines])
    glossary = learn_glossary(texts, {"customer": "customer"}, personal={"customer"})
    assert glossary.values == {"north": {"area": "north"}}
    assert "byron" not in repr(glossary) and "grimsby" not in repr(glossary)
