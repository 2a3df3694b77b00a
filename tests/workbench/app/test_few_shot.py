from playwright.sync_api import expect


def test_a_new_intent_with_two_examples_finds_and_takes_its_turns(solo):
    page = solo.visitor()
    page.goto("/intents")
    page.get_by_role("button", name="New intent").click()
    page.get_by_role("textbox", name="Name", exact=True).last.fill("login_trouble")
    page.get_by_role("textbox", name="Two or more things").fill(
        "I can't remember my password\nit won't let me log in to my account"
    )
    page.get_by_role("button", name="Add", exact=True).click()
    found = page.locator("[class*='st-key-row-found-']")
    expect(found.filter(has_text="password").first).to_be_visible()
    solo.settled(page)
    likely = int(page.locator(".ss-heading", has_text="likely turn").inner_text().split()[0])
    onwards = page.locator(".st-key-pager-found-on button")
    expect(onwards).to_have_count(int(likely > 20))
    found.first.get_by_test_id("stCheckbox").locator("label").click()
    page.get_by_role("button", name="Add to this intent").click()
    expect(page.locator(".st-key-notice")).to_contain_text("Moved 1 turn to “login_trouble”")


def test_a_failure_is_shown_until_the_project_changes(solo):
    page = solo.visitor()
    page.goto("/models")
    page.get_by_role("button", name="Adapt the NLU model").click()
    failure = page.locator(".st-key-panel-nlu .ss-error")
    expect(failure).to_contain_text("there are none yet")
    solo.project.accept_clusters(solo.project.cards("intent")[0].key)
    page.reload()
    expect(page.get_by_text("No NLU model yet")).to_be_visible()
    solo.settled(page)
    expect(failure).to_have_count(0)
