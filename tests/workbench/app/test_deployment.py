"""The workbench as a team runs it: on PostgreSQL, behind a TLS proxy, with sessions that expire."""

import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from contextlib import suppress

import pytest
from playwright.sync_api import expect
from slotsmith import Project
from slotsmith.workbench.app.login import SESSION_SECONDS, Logins

from .gestures import press, question, saved, type_keys


class TlsProxy(socketserver.ThreadingTCPServer):
    """Ends TLS on loopback, and passes the bytes on to the loopback port `target`."""

    daemon_threads = True

    def finish_request(self, request, _):
        with (
            suppress(OSError),
            self.tls.wrap_socket(request, server_side=True) as client,
            socket.create_connection(("127.0.0.1", self.target)) as server,
        ):
            while True:
                source, *_ = select.select([client, server], [], [])[0]
                if not (chunk := source.recv(1 << 16)):
                    return
                (server if source is client else client).sendall(chunk)


@pytest.fixture
def proxy(tmp_path):
    pem = tmp_path / "own.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
    subprocess.run([*command.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    with TlsProxy(("127.0.0.1", 0), None) as server:
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(pem)
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture
def hosted(launch, induced, postgres_url, proxy):
    induced.add_account("admin", "admin's password", "admin")
    induced.copy_to(postgres_url)
    address = f"https://127.0.0.1:{proxy.server_address[1]}"
    with launch(postgres_url, "--public-url", address) as server:
        proxy.target, server.url = server.port, address
        yield server
    with Project(postgres_url) as project:
        shutil.rmtree(project.folder)


def test_pages_answers_and_downloads_over_tls_and_across_an_expired_session(hosted, monkeypatch):
    def sign_in():
        page.get_by_label("Name").fill("admin")
        page.get_by_label("Password").fill("admin's password")
        page.keyboard.press("Enter")

    page = hosted.visitor(ignore_https_errors=True)
    page.goto("/slots")
    sign_in()
    press(page, "Reject", "Rejected", page.locator("[class*='st-key-card-']"))
    assert hosted.download(page).startswith(b'{"dialogue_id"')
    (cookie,) = [one for one in page.context.cookies() if one["name"].startswith("slotsmith")]
    assert cookie["secure"] and cookie["httpOnly"]

    turn = hosted.add_turn("kept for later")
    hosted.deal(question("turn", turns=[turn]), author="admin")
    hosted.go(page, "Review")
    expect(page.locator(".ss-editable")).to_have_text(turn.text)
    with monkeypatch.context() as patch:
        then = time.time() - SESSION_SECONDS - 60
        patch.setattr("itsdangerous.TimestampSigner.get_timestamp", lambda _: int(then))
        expired = Logins(hosted.project, required=True).token("admin", "admin's password")
    page.context.add_cookies([cookie | {"value": expired}])
    type_keys(page, "Enter", ["late"], "Shift+Enter")
    expect(page.locator(".ss-status")).to_contain_text("Signed out")
    assert len(hosted.decisions()) == 1
    page.reload()
    sign_in()
    saved(page)
    assert hosted.project.turns([turn.id])[0].labelling.intent == "late"
