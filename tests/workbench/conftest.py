"""One browser for all tests: Playwright cannot be started twice in a thread."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        # A context's leave to ignore a self-signed certificate does not reach its downloads.
        flags = ["--disable-gpu", "--disable-quic", "--ignore-certificate-errors"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)
