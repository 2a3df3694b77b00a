"""A real server in a process of its own, and real Chromium to visit it."""

import shutil
import socket
import subprocess
import sysconfig
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from slotsmith import Project

SLOTSMITH = Path(sysconfig.get_path("scripts"), "slotsmith")
PATIENCE_MS = 90_000


class Workbench:
    """`slotsmith review` on a free loopback port, and the same project opened beside it."""

    def __init__(self, browser, folder, *flags):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.requested_hosts = set()
        self._browser, self._contexts = browser, []
        self._command = [SLOTSMITH, "review", "-p", folder, "--no-browser", *flags]
        self.start()
        self.await_start()
        self.project = Project(folder)

    def start(self):
        command = [*self._command, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def await_start(self):
        assert "The workbench is at" in self.process.stdout.readline()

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

    def signed_in(self, name, password):
        page = self.visitor()
        page.request.post("/login", form={"name": name, "password": password}, max_redirects=0)
        return page

    def _note(self, request):
        if request.url.startswith(("http", "ws")):
            self.requested_hosts.add(urlsplit(request.url).netloc)

    def close_visitors(self):
        while self._contexts:
            self._contexts.pop().close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close_visitors()
        self.kill()
        self.project.close()


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="package")
def launch(browser):
    return lambda folder, *flags: Workbench(browser, folder, *flags)
