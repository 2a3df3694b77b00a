"""The whole job from an empty folder, without a terminal."""

import json

from playwright.sync_api import expect
from slotsmith.workbench.cli.workbench import SAMPLE


def test_upload_induce_decide_and_induce_again(launch, tmp_path):
    turns = [json.loads(line) for line in SAMPLE.read_text("utf-8").splitlines()[:400]]
    rows = [
        (t["dialogue_id"], "Kim" if t["speaker"] == "user" else "Lee", t["text"]) for t in turns
    ]
    logs = tmp_path / "logs.tsv"
    header = "chat_id\tfrom\tnaïve 20°\n".encode("cp1252")  # too little to tell the code page
    logs.write_bytes(header + "\n".join(map("\t".join, rows)).encode("ascii", "replace"))

    with launch(tmp_path / "new") as server:
        page = server.visitor()
        page.goto("/")
        page.set_input_files("input[type=file]", logs)
        for box, option in [("Encoding", "Western"), ("Text", "naïve"), ("Customers", "Kim")]:
            expect(page.locator(".ss-error")).to_contain_text(f"“{box}”")
            expect(page.get_by_role("button", name="Import")).to_be_disabled()
            server.settled(page)
            page.get_by_role("combobox", name=box).first.click()
            page.get_by_role("option", name=option).click()
        page.keyboard.press("Escape")
        expect(page.locator(".ss-table")).to_contain_text(turns[0]["text"])
        expect(page.get_by_role("combobox", name="Dialogue id")).to_have_value("chat_id")
        server.run_job(page, "Import")

        induce, job = (
            page.get_by_role("button", name="Find slots and intents"),
            page.locator(".st-key-job"),
        )
        induce.click()
        job.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("was cancelled")).to_be_visible()
        status = server.project.status()
        assert (status.user_turns, status.runs) == (sum(row[1] == "Kim" for row in rows), ())

        induce.click()
        expect(job).to_contain_text("Finding slots and intents")
        page.reload()
        expect(job).to_contain_text("Finding slots and intents")
        page.get_by_role("button", name="proposed slots").click()
        page.get_by_role("textbox", name="Name").first.fill("kept")
        page.keyboard.press("Enter")
        expect(page.locator(".st-key-notice")).to_contain_text("kept")
        decided = mentions_of("kept", server.download(page))

        server.go(page, "Overview")
        page.get_by_text("Propose slots and intents again").click()
        induce.click()
        expect(job).to_contain_text("Finding slots and intents")
        server.go(page, "History")
        expect(page.locator(".st-key-notice")).to_contain_text("Proposed")
        assert [run.kind for run in server.project.status().runs].count("induce") == 2
        assert set() < decided <= mentions_of("kept", server.download(page))

        server.go(page, "Team")
        page.get_by_role("textbox", name="Name").fill("first")
        for box in page.locator("input[type=password]").all():
            box.fill("a long password")
        page.get_by_role("button", name="Make my account").click()
        page.get_by_role("link", name="Sign in").click()
        expect(page.locator(".ss-login")).to_be_visible()


def mentions_of(slot, export):
    return {
        (turn["dialogue_id"], turn["turn"], span["start"], span["end"])
        for turn in map(json.loads, export.splitlines())
        for span in turn["spans"] or ()
        if span["slot"] == slot
    }
