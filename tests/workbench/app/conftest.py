"""A real server in a process of its own, and real Chromium to visit it."""

import io
import json
import os
import shutil
import socket
import subprocess
import sysconfig
import time
import uuid
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from slotsmith import Project
from slotsmith.db import log, questions
from slotsmith.db.database import Database

SLOTSMITH = Path(sysconfig.get_path("scripts"), "slotsmith")
PATIENCE_MS = 90_000
# Polling could miss the progress bar of a short job.
JOB_WITNESS = """() => {
  delete document.body.dataset.jobSeen;
  new MutationObserver((_, observer) => {
    if (!document.querySelector(".st-key-job .ss-meter")) return;
    document.body.dataset.jobSeen = true;
    observer.disconnect();
  }).observe(document.body, { childList: true, subtree: true });
}"""


class Workbench:
    """`slotsmith review` on a free loopback port, and the same project opened beside it."""

    def __init__(self, browser, scratch, location, *flags):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.requested_hosts = set()
        self._browser, self._contexts = browser, []
        self._command = [SLOTSMITH, "review", "-p", location, "--no-browser", *flags]
        # A killed server cannot remove its temporary folder.
        self._env = os.environ | {"TMPDIR": str(scratch)}
        self.start()
        self.await_start()
        self.project = Project(location)

    def start(self):
        command = [*self._command, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=self._env)
        self._announced = False

    def await_start(self):
        if not self._announced:
            assert any("The workbench is at" in line for line in self.process.stdout)
        self._announced = True

    def revive(self):
        """A test that failed may have left the server dead, or still starting."""
        if self.process.poll() is not None:
            self.start()
        self.await_start()

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def visitor(self, **options):
        """A page in a browser profile of its own."""
        size = {"width": 1360, "height": 900}
        context = self._browser.new_context(base_url=self.url, viewport=size, **options)
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", self._note)
        self._contexts.append(context)
        return context.new_page()

    def signed_in(self, name):
        page, form = self.visitor(), {"name": name, "password": f"{name}'s password"}
        assert page.request.post("/login", form=form, max_redirects=0).status == 303
        return page

    def add_turn(self, text):
        """Import a dialogue of this one user turn."""
        turn = {"dialogue_id": uuid.uuid4().hex, "turn": 0, "speaker": "user", "text": text}
        self.project.import_files(io.BytesIO(json.dumps(turn).encode()))
        return self.project.dialogue(turn["dialogue_id"])[0]

    def deal(self, *cards, author="local", queue="review"):
        """Put these questions at the head of someone's queue."""
        with closing(Database(self.project.location, False)) as store, store.write() as connection:
            ids = [questions.store(connection, card) for card in cards]
            questions.set_leases(connection, author, queue, ids, time.time() + 3600)
        return ids

    def decisions(self):
        with closing(Database(self.project.location, False)) as store, store.read() as connection:
            return log.read_decisions(connection)

    @staticmethod
    def settled(page):
        """Waits until the page is drawn and its script has ended."""
        expect(page.locator(".st-key-shell")).to_be_attached()
        expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()

    def go(self, page, title):
        page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        expect(
            page.locator(".ss-review" if title == "Review" else f".ss-title:text-is('{title}')")
        ).to_be_visible()
        self.settled(page)

    def run_job(self, page, caption):
        """Presses a button, and waits until the job that it starts has ended."""
        page.evaluate(JOB_WITNESS)
        page.get_by_role("button", name=caption, exact=True).click()
        expect(page.locator("body[data-job-seen]")).to_be_attached()
        expect(page.locator(".st-key-job .ss-meter")).to_have_count(0)
        self.settled(page)

    def download(self, page):
        """The native export, as a person gets it."""
        self.go(page, "Export")
        self.run_job(page, "Prepare the download")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download labels.jsonl", exact=True).click()
        return download.value.path().read_bytes()

    def _note(self, request):
        if request.url.startswith(("http", "ws")):
            self.requested_hosts.add(urlsplit(request.url).netloc)

    def close_visitors(self):
        while self._contexts:
            self._contexts.pop().close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.close_visitors()
        self.project.close()


@pytest.fixture(scope="package")
def launch(browser, tmp_path_factory):
    expect.set_options(timeout=PATIENCE_MS)
    return partial(Workbench, browser, tmp_path_factory.mktemp("servers"))


@pytest.fixture(scope="package")
def solo_server(launch, induced_template, tmp_path_factory):
    with launch(shutil.copytree(induced_template, tmp_path_factory.mktemp("solo") / "p")) as server:
        yield server


@pytest.fixture
def solo(solo_server):
    """The induced sample without accounts. Tests share it, and their decisions are undone."""
    before = len(solo_server.decisions())
    yield solo_server
    solo_server.close_visitors()
    for entry in solo_server.project.history(limit=len(solo_server.decisions()) - before):
        if not (entry.undone or entry.is_undo):
            solo_server.project.undo(entry.id)
    solo_server.project.release()
    assert solo_server.requested_hosts <= {urlsplit(solo_server.url).netloc}


@pytest.fixture(scope="package")
def team_server(launch, induced_template, tmp_path_factory):
    folder = shutil.copytree(induced_template, tmp_path_factory.mktemp("team") / "p")
    with Project(folder) as project:
        project.add_account("admin", "admin's password", "admin")
        for name in ("a", "b", "c", "d"):
            project.add_account(name, f"{name}'s password")
    with launch(folder, "--public-url", "https://labels.example") as server:
        yield server


@pytest.fixture
def team(team_server):
    """The induced sample as it is served to others: one admin, and the annotators a to d."""
    team_server.revive()
    yield team_server
    team_server.close_visitors()
