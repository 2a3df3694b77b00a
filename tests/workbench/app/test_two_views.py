"""What is stored is what was on screen, and an answer from an outdated screen is refused."""

from playwright.sync_api import expect
from slotsmith.corpus.records import Span

from .gestures import card_on, press, question, review, saved, tick, type_keys


def test_typed_names_are_accepted_together_and_a_double_click_counts_once(solo):
    first, second, third = solo.project.cards("slot", "open")[:3]
    page = solo.visitor()
    page.goto("/slots")
    boxes = page.locator("[class*='st-key-card-']")
    for place, name in enumerate(["one", "two"]):
        boxes.nth(place).get_by_role("textbox").fill(name)
        tick(boxes.nth(place))
    expect(page.locator(".st-key-selection")).to_contain_text("2 slots")
    solo.settled(page)
    press(page, "Accept selected", "Accepted 2 slots")
    assert [solo.project.card(card.key).label for card in (first, second)] == ["one", "two"]

    solo.settled(page)
    before = len(solo.decisions())
    card_on(page, third).get_by_role("button", name="Reject").dblclick(delay=60)
    expect(page.locator(".st-key-notice")).to_contain_text("Rejected")
    solo.settled(page)
    press(page, "Undo", "Undone")
    assert (len(solo.decisions()), solo.project.card(third.key).status) == (before + 2, "open")

    solo.settled(page)
    solo.project.name_clusters({third.key: "from_another_tab"})
    press(page, "Accept", "changed after it was shown here", card_on(page, third))
    assert solo.project.card(third.key).label == "from_another_tab"


def test_review_refuses_an_answer_on_a_fixed_turn_and_withdraws_an_erased_one(solo):
    fixed, erased = solo.add_turn("fixed elsewhere"), solo.add_turn("okapi")
    intent = solo.project.cards("intent", "open")[0].key
    cards = [question("turn", turns=[turn], intent=intent) for turn in (fixed, erased)]
    page = review(solo, *cards)
    solo.project.fix_turn(fixed.id, [], "theirs")
    type_keys(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("“theirs”")
    assert solo.project.turns([fixed.id])[0].labelling.intent == "theirs"
    page.get_by_role("button", name="Save anyway").click()
    saved(page)
    assert solo.project.turns([fixed.id])[0].labelling.intent != "theirs"

    solo.project.forget([erased.dialogue_id])
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_text("This question was withdrawn")).to_be_visible()
    expect(page.get_by_text("okapi")).to_have_count(0)


def test_a_card_waiting_in_review_loses_the_turns_of_a_part_that_was_just_named(solo):
    whole = next(card for card in solo.project.cards("intent", "open") if card.can_split)
    decision = solo.project.split_cluster(whole.key).decision
    parts = [card for card in solo.project.cards("intent", limit=None) if card.key != whole.key]
    solo.project.undo(decision)
    tops = {card.key for card in solo.project.cards("intent", limit=None)}
    part, other = [card for card in parts if card.key not in tops][:2]
    first = question("cluster", "intent", part.examples, cluster=part.key, name="part")
    rows = part.examples + other.examples
    second = question("cluster", "intent", rows, cluster=whole.key, name="whole")
    page = review(solo, first, second)
    with page.expect_response(
        lambda r: "questions" in r.url and second.key in str(r.json()["cards"])
    ) as dealt:
        type_keys(page, "Enter")
        expect(page.locator(f".ss-card[data-key='{second.key}'] .ss-item")).not_to_have_count(
            len(rows)
        )
    (card,) = [card for card in dealt.value.json()["cards"] if card["key"] == second.key]
    assert [row["turn"] for row in card["examples"]] == [turn.id for turn in other.examples]


def test_a_dialogue_that_was_opened_before_a_rename_does_not_bring_the_name_back(solo):
    turn = solo.add_turn("my oboe")
    solo.project.fix_turn(turn.id, [Span(3, 7, "old")], "ask")
    page = solo.visitor()
    page.goto(f"/dialogues?turn={turn.id}")
    page.get_by_role("button", name="Fix").click()
    solo.project.edit_label(solo.project.labels("slot")[0].key, "new")
    type_keys(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("renamed to “new”")
    expect(page.locator(".ss-bubble.ss-user")).to_contain_text("not saved")
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    saved(page)
    assert [label.name for label in solo.project.labels("slot")] == ["new"]
