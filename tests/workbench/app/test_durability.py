"""Fast typing, across a reload and a killed server: nothing lost, doubled or misfiled."""

import re
import time

import pytest
from playwright.sync_api import expect
from slotsmith.corpus.decisions import SpansFact

from .gestures import question, saved, type_keys

DECISIONS = 300
PAUSE = 0.08
KEYS = ("Enter", "Enter", "Enter", "s", "Enter")

# Notes what was on screen at each key, apart from the editor's own book-keeping.
WITNESS = """
window.seen = JSON.parse(sessionStorage.seen ?? "[]");
let card, text;
addEventListener("keydown", (event) => {
  card = seen.length < %d && document.querySelector(".ss-card");
  if (card === false) event.stopPropagation();
  text = card && card.querySelector(".ss-editable")?.cloneNode(true);
}, true);
addEventListener("keyup", (event) => {
  if (!card || card.querySelector(".ss-picker")) return;
  text?.querySelectorAll(".ss-tag").forEach((tag) => tag.remove());
  seen.push([card.dataset.key, event.key, text?.textContent ?? null, !card.isConnected]);
  sessionStorage.seen = JSON.stringify(seen);
}, true);
"""
DIALOG_WITNESS = """() => new MutationObserver((changes) => {
  const added = changes.flatMap((change) => [...change.addedNodes]);
  if (added.some((node) => node.outerHTML?.includes("stDialog"))) console.log("dialog");
}).observe(document.body, { childList: true })"""


def type_through_trouble(server, pages, each):
    """Every page answers `each` cards. The keys come whether or not the server is there."""
    for page in pages:
        page.add_init_script(WITNESS % each)
        page.goto("/review")
    for page in pages:
        expect(page.locator(".ss-card")).to_be_visible()

    def type_five():
        for key in KEYS:
            due = time.monotonic() + PAUSE
            for page in pages:
                page.keyboard.press(key)
            time.sleep(max(0, due - time.monotonic()))

    def type_until(count):
        deadline = time.monotonic() + 120
        while min(page.evaluate("seen.length") for page in pages) < count:
            type_five()
            assert time.monotonic() < deadline

    type_until(each // 3)
    for page in pages:
        page.reload(wait_until="commit")
    type_until(2 * each // 3)
    # Only a page with a card in hand, and answers left to give, can have one to keep.
    unfinished = [page for page in pages if page.evaluate("seen.length") < each]
    for page in unfinished:
        expect(page.locator(".ss-card")).to_be_visible()
    server.kill()
    type_five()
    for page in unfinished:
        expect(page.locator(".ss-status")).to_contain_text("kept in this browser")
    server.start()
    type_until(each)
    server.await_start()
    for page in pages:
        # Two people's cards may share a turn or a name. The later answer is then refused.
        status = page.locator(".ss-status")
        expect(status).to_have_text(re.compile("All saved|not saved"))
        assert len(pages) > 1 or status.inner_text() == "All saved"
        for left in reversed(range(page.get_by_role("alert").count())):
            page.get_by_role("button", name="Save anyway").first.click()
            expect(status).to_contain_text(f"{left} decision" if left else "All saved")
    return [page.evaluate("seen") for page in pages]


@pytest.mark.parametrize("authors", ["a", "abcd"])
def test_no_decision_is_lost_doubled_or_misfiled(team, authors):
    before = len(team.decisions())
    pages = [team.signed_in(author) for author in authors]
    witnessed = type_through_trouble(team, pages, DECISIONS // len(authors))

    assert all(taken for seen in witnessed for *_, taken in seen)
    stored = team.decisions()[before:]
    assert len(stored) == len({decision.question for decision in stored}) == DECISIONS
    for author, seen in zip(authors, witnessed, strict=True):
        own = {decision.question: decision for decision in stored if decision.author == author}
        assert len(own) == len(seen)
        for card, key, text, _ in seen:
            decision = own[card]
            assert bool(decision.facts) == (key == "Enter")
            if text is not None and decision.facts:
                assert isinstance(decision.facts[0], SpansFact)
                assert team.project.turns([decision.facts[0].turn])[0].text == text


def test_a_label_that_is_being_typed_outlives_the_server(team):
    first, second = (question("turn", turns=[team.add_turn(text)]) for text in ("one", "two"))
    team.deal(first, second, author="d")
    page, before = team.signed_in("d"), len(team.decisions())
    page.goto("/review")
    expect(page.locator(".ss-card")).to_have_attribute("data-key", first.key)
    type_keys(page, "s", "i", ["refund_"])
    saved(page)
    with page.expect_console_message(lambda message: message.text == "dialog"):
        page.evaluate(DIALOG_WITNESS)
        team.kill()
    team.start()
    type_keys(page, ["sta"])
    team.await_start()
    expect(page.locator("[data-test-connection-state=CONNECTED]")).to_be_attached()
    team.settled(page)
    type_keys(page, ["tus"], "Shift+Enter", "Enter")
    saved(page)
    assert [one.question for one in team.decisions()[before:]] == [first.key, second.key]
    assert team.project.turns([second.examples[0].turn])[0].labelling.intent == "refund_status"
