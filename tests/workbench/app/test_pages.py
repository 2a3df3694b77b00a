"""The pages, used as a person would use them."""

import json

import pytest
from playwright.sync_api import expect
from slotsmith.corpus.decisions import ValueFact
from slotsmith.corpus.progress import silent
from slotsmith.corpus.questions import Question, Reply, ShownTurn
from slotsmith.corpus.records import Span, Utterance
from slotsmith.workbench.app import tasks

from .gestures import card_on, choose, press, tick

OPEN = "[class*='st-key-open-'] button"
AWKWARD = "<script>alert(1)</script> $5 and $6 *a* [a](b) :smile: ![i](http://pictures.example/i)"


def labels_in(export):
    turns = [json.loads(line) for line in export.splitlines()]
    return {turn["intent"] for turn in turns} | {s["slot"] for t in turns for s in t["spans"] or ()}


def test_a_named_cluster_is_in_the_export_and_undo_restores_the_earlier_one(solo):
    first, second, third, fourth = solo.project.cards("slot", "open")[:4]
    page = solo.visitor()
    page.goto("/")
    earlier = solo.download(page)
    before = len(solo.decisions())

    solo.go(page, "Slots")
    card_on(page, first).get_by_role("textbox").fill("my_slot")
    page.keyboard.press("Enter")
    expect(page.locator(".st-key-notice")).to_contain_text(f"“my_slot” ({first.turns:,} turns)")
    press(page, "Reject", "Rejected", card_on(page, second))
    tick(card_on(page, third))
    tick(card_on(page, fourth))
    expect(page.locator(".st-key-selection")).to_contain_text("2 slots")
    choose(page, "Merge into", "my_slot")
    press(page, "Merge", "Merged")
    solo.go(page, "Intents")
    press(page, "Split", "Split")
    page.get_by_role("button", name="Select all").click()
    press(page, "Accept selected", "Accepted 8 intents")
    page.get_by_role("button", name="Select all").click()
    press(page, "Or accept all", "Accepted")
    expect(page.get_by_text("No proposed intent is waiting")).to_be_visible()
    assert solo.project.status().open_intent_clusters == 0
    later = labels_in(solo.download(page))
    assert "my_slot" in later
    assert later.isdisjoint(card.name for card in (first, second, third, fourth))

    solo.go(page, "History")
    for decision in reversed(solo.decisions()[before:]):
        undo = page.locator(f".st-key-undo-{decision.number} button").first
        undo.click()
        expect(undo).to_be_disabled()
    solo.go(page, "Export")
    expect(page.get_by_text("has changed since the last download")).to_be_visible()
    expect(page.get_by_role("link", name="Download labels")).to_have_count(0)
    assert solo.download(page) == earlier
    page.get_by_text("Redact personal data").click()
    expect(page.get_by_role("link", name="Download labels")).to_have_count(0)


def test_values_and_turns_are_moved(solo):
    slot = solo.project.cards("slot", "open")[0]
    first = solo.project.values(slot.key)[0].value
    page = solo.visitor()
    page.goto(f"/slots?card={slot.key}")
    tick(page.locator(".st-key-row-0"))
    choose(page, "Move to", "split_off")
    press(page, "Move", "Moved 1 value")
    (label,) = solo.project.cards("slot", "label")
    assert (label.name, label.values[0].value) == ("split_off", first)

    solo.go(page, "Intents")
    page.get_by_text("Map", exact=True).click()
    page.locator(".ss-plot canvas").hover(position={"x": 5, "y": 5})
    box = page.locator(".ss-plot canvas").bounding_box()
    page.mouse.down()
    for across, down in [(0.5, 0.01), (0.5, 0.99), (0.01, 0.99)]:
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
    page.mouse.up()
    amount = page.locator(".st-key-selection .ss-hint", has_text="turns")
    circled = int(amount.inner_text().split()[0].replace(",", ""))
    page.get_by_text("Proposed", exact=True).click()
    expect(page.locator(".ss-plot")).to_have_count(0)
    page.get_by_text("Map", exact=True).click()
    expect(page.get_by_role("img", name=f"Map of turns, {circled} selected")).to_be_visible()
    page.get_by_text("More like this").click()
    expect(page.locator("[class*='st-key-row-similar']")).to_have_count(15)
    choose(page, "Move to", "left_half")
    press(page, "Move", "to “left_half”")
    assert 0 < circled == len(solo.decisions()[-1].facts) < solo.project.status().user_turns


def test_a_team_starts_from_its_own_schema(solo):
    page = solo.visitor()
    page.goto("/slots")
    page.get_by_role("button", name="Load a schema").click()
    page.set_input_files("input[type=file]", {"name": "s.csv", "mimeType": "", "buffer": b"no"})
    expect(page.locator(".st-key-notice")).to_contain_text("no labels found")
    solo.settled(page)
    schema = b"kind,name,description\nslot,parcel,What was sent\n"
    page.set_input_files("input[type=file]", {"name": "s.csv", "mimeType": "", "buffer": schema})
    expect(page.locator(".st-key-notice")).to_contain_text("1 new slot and 0 new intents")
    page.get_by_role("button", name="New slot").click()
    form = page.get_by_test_id("stPopoverBody")
    form.get_by_role("textbox", name="Name").fill("parcel")
    form.get_by_role("textbox", name="Values").fill("monday\nfriday")
    press(page, "Add", "already", form)
    solo.settled(page)
    form.get_by_role("textbox", name="Name").fill("weekday")
    press(page, "Add", "Added", form)
    parcel, weekday = solo.project.labels()
    assert parcel.description == "What was sent"

    page.goto(f"/slots?card={weekday.key}")
    page.get_by_role("button", name="Select all").click()
    page.get_by_role("button", name="Synonyms").click()
    press(page, "Make synonyms", "Made synonyms")
    assert sum(value.canonical is not None for value in solo.project.values(weekday.key)) == 1
    page.get_by_role("button", name="Add values").click()
    form.get_by_role("textbox", name="Values").fill("tuesday")
    press(page, "Add", "Added values", form)
    assert solo.decisions()[-1].facts == (ValueFact("tuesday", weekday.key),)


def test_a_turn_is_found_and_fixed_in_place(solo):
    turn = solo.add_turn("my xylophone is late")
    page = solo.visitor()
    page.goto("/dialogues")
    page.get_by_role("textbox", name="Search").fill("XYLOPHONE")
    page.keyboard.press("Enter")
    expect(page.locator(OPEN)).to_have_count(1)
    page.locator(OPEN).click()
    page.get_by_role("button", name="Fix").click()
    for key in ("Home", "Shift+End", "Delete", "Home", "ArrowRight", "l", *"thing", "Shift+Enter"):
        page.keyboard.press(key)
    for key in ("i", *"chase", "Shift+Enter", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".ss-bubble mark")).to_have_text("xylophonething")
    expect(page.locator(".ss-status")).to_have_text("All saved")
    said = solo.project.turns([turn.id])[0].labelling
    assert ([span[:3] for span in said.spans], said.intent) == ([(3, 12, "thing")], "chase")
    page.keyboard.press("u")
    expect(page.locator(".ss-status")).to_have_text("All saved")
    assert solo.project.turns([turn.id])[0].labelling.intent_source != "confirmed"

    page.get_by_role("button", name="All turns").click()
    search = page.get_by_role("textbox", name="Search")
    expect(search).to_have_value("XYLOPHONE")
    search.fill(turn.dialogue_id)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Open the dialogue").click()

    page.get_by_role("button", name="Erase").click()
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_text("Erased the dialogue")).to_be_visible()
    assert solo.project.dialogue(turn.dialogue_id) == []


def test_markup_shows_literally_in_turns_and_in_names(solo):
    turn, other = solo.add_turn(f"zebra {AWKWARD}"), solo.add_turn(f"gnu {AWKWARD}")
    solo.project.fix_turn(turn.id, [Span(0, 5, AWKWARD)], AWKWARD)
    keys = {label.kind: label.key for label in solo.project.labels()}
    solo.project.edit_label(keys["slot"], description=AWKWARD)
    example = ShownTurn(
        other.id, Utterance(other.text), (Span(0, 3, keys["slot"]),), keys["intent"]
    )
    solo.deal(Question("awkward", "turn", examples=(example,)))
    page = solo.visitor()
    page.on("dialog", lambda dialog: pytest.fail("A turn's script ran."))

    def shows_it(*selectors):
        for selector in selectors:
            expect(page.locator(selector).filter(has_text=AWKWARD).first).to_be_visible()
        solo.settled(page)
        made_of_it = ":is(script, em, .katex, a[href$='b'], img[src*='pictures'])"
        expect(page.get_by_test_id("stMain").locator(made_of_it)).to_have_count(0)

    page.goto("/review")
    shows_it(".ss-editable", ".ss-tag", ".ss-turn .ss-chip", ".ss-quick")
    for title in ("Slots", "Intents"):
        solo.go(page, title)
        page.get_by_text("Accepted", exact=True).click()
        shows_it(".ss-chip", ".ss-example")
    page.get_by_role("button", name="Open and edit").click()
    press(page, "Save", AWKWARD)
    shows_it(".ss-chip", ".ss-text", ".ss-notice")
    solo.go(page, "Dialogues")
    choose(page, "Label", "<script>alert(1)</script> $5 and $6 *a* [a](b) :smile:")
    shows_it(".ss-text", ".ss-tag", ".ss-chip")
    page.locator(OPEN).first.click()
    shows_it(".ss-bubble .ss-text", ".ss-bubble .ss-chip")
    solo.go(page, "Models")
    page.get_by_role("textbox", name="The user says").fill(AWKWARD)
    page.keyboard.press("Enter")
    expect(page.locator(".ss-large .ss-text")).to_contain_text("![")
    shows_it()
    solo.go(page, "History")
    expect(page.locator(".ss-row").filter(has_text=AWKWARD[:46]).first).to_be_visible()
    shows_it()


def test_a_conflict_is_counted_and_settled(team):
    turn = team.add_turn("is it here yet")
    card = Question("disputed", "turn", examples=(ShownTurn(turn.id, Utterance(turn.text)),))
    (asked,) = team.deal(card, author="a")
    for author, intent in [("a", "track"), ("b", "complain")]:
        team.project.answer(asked, Reply(intent), author)
    page = team.signed_in("admin")
    page.goto("/team")
    expect(page.locator(".ss-figure").first).to_contain_text("0%of 1 shared question")
    page.get_by_role("button", name="Settle 1 conflict").click()
    expect(page.locator(".ss-opinion")).to_have_count(2)
    expect(page.locator(".ss-turn .ss-chip")).to_have_text("track")
    page.keyboard.press("b")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing to ask")).to_be_visible()
    assert team.project.turns([turn.id])[0].labelling.intent == "complain"
    assert team.project.status().conflicts == 0


def test_a_split_export_offers_its_zip_first(induced, tmp_path):
    options = {"format": "jsonl", "split": (80, 10, 10)}
    first, *parts = tasks.export(induced, silent, str(tmp_path / "out"), options).files
    assert first.endswith("labels.zip") and len(parts) >= 3
