"""Acts, Flow and Chat, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect
from slotsmith.pipeline.dialogue_labeller import DialogueLabeller

AWKWARD = "<img src=x> *ask* $a$"


@pytest.fixture(scope="module")
def diner(launch, diner_template, tmp_path_factory):
    with launch(shutil.copytree(diner_template, tmp_path_factory.mktemp("pages") / "p")) as server:
        yield server


def test_a_named_act_is_on_the_map_whose_parts_open_their_dialogues(diner):
    (card,) = [card for card in diner.project.cards("act") if "Goodbye" in card.examples[0].text]
    page = diner.visitor()
    page.goto("/acts")
    page.locator(f"input[value='{card.name}']").fill(AWKWARD)
    page.keyboard.press("Enter")
    expect(page.locator(".st-key-notice")).to_contain_text("(60 turns)")
    page.get_by_text("Rules").click()
    expect(page.locator(".ss-table")).to_contain_text(AWKWARD)

    diner.go(page, "Flow")
    page.locator(".node.system", has_text=AWKWARD).click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("in 60 dialogues. The first 50 are listed.")
    expect(dialog.locator(".ss-current").first).to_contain_text("Goodbye")
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    page.locator(".ss-flow .edge").first.press("Enter")
    expect(dialog).to_contain_text("of what follows")
    dialog.get_by_role("button", name="Open").first.click()
    expect(page.locator(".ss-tracked").first).to_contain_text("food = ")
    expect(page.locator(".ss-tracked").last).to_contain_text(AWKWARD)


def test_the_chat_shows_state_act_and_reply(diner):
    page = diner.visitor()
    page.goto("/chat")
    for place, message in enumerate(["i want greek food", "i don't care"]):
        page.get_by_placeholder("Say something").fill(message)
        page.keyboard.press("Enter")
        expect(page.locator(".ss-bubble.ss-system").nth(place)).to_contain_text("code ")
    expect(page.locator(".ss-bubble.ss-system").last).to_contain_text("[name], which serves greek")
    expect(page.locator(".ss-goals")).to_contain_text("dontcare")
    page.get_by_role("button", name="Start again").click()
    expect(page.locator(".ss-bubble")).to_have_count(0)


def test_the_model_is_downloaded_and_says_when_it_is_older_than_a_decision(diner):
    page = diner.visitor()
    page.goto("/export")
    diner.run_job(page, "Prepare the dialogue model")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download dialogue-model.zip").click()
    assert DialogueLabeller.load(download.value.path()).acts

    diner.project.move_turns([diner.project.search().turns[0].id], "other")
    for title in ("Models", "Flow", "Chat"):
        diner.go(page, title)
        expect(page.get_by_text("is older than 1 decision")).to_be_visible()
