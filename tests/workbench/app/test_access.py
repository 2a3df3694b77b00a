"""Who gets in: the Host and Origin checks, signing in, and what each role may do."""

import http.client

import pytest
from playwright.sync_api import expect
from slotsmith import Project
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.workbench.app.server import serve

from .gestures import choose, press

SOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


def status_of(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request(method, path, headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.parametrize("path", ["/", "/_stcore/health", "/assets/dom.js", "/_stcore/stream"])
def test_a_foreign_host_or_origin_is_refused(solo, path):
    upgrade = SOCKET if path.endswith("stream") else {}
    assert status_of(solo, path, **upgrade) == (101 if upgrade else 200)
    assert status_of(solo, path, **upgrade, Host=f"localhost:{solo.port}") in (101, 200)
    assert status_of(solo, path, **upgrade, Host=f"elsewhere.example:{solo.port}") == 403
    for origin in ("http://elsewhere.example", f"http://127.0.0.1:{solo.port + 1}", "null"):
        assert status_of(solo, path, **upgrade, Origin=origin) == 403


@pytest.mark.parametrize("where", [{"host": "0.0.0.0"}, {"public_url": "https://labels.example"}])
def test_it_does_not_start_for_others_without_an_admin(tmp_path, monkeypatch, where):
    monkeypatch.setattr("streamlit.App", lambda *_, **__: pytest.fail("It would have listened."))
    with Project(tmp_path, create=True) as project, pytest.raises(SlotsmithError, match="accounts"):
        serve(project, open_browser=False, **where)


def test_pages_uploads_and_downloads_need_a_login(team):
    assert status_of(team, "/review", Accept="text/html") == 303
    assert status_of(team, "/_stcore/stream", **SOCKET) == 403
    assert status_of(team, "/login", Host="labels.example") == 200
    for method, path in [
        ("GET", "/"),
        ("GET", "/media/any"),
        ("GET", "/download/export/labels.jsonl"),
        ("PUT", "/_stcore/upload_file/any/any"),
        ("POST", "/api/decisions"),
        ("POST", "/api/questions"),
        ("POST", "/api/progress"),
    ]:
        assert status_of(team, path, method) == 401


def test_an_annotator_signs_in_labels_only_and_signs_out(team):
    admin = team.signed_in("admin")
    admin.goto("/")
    assert team.download(admin).startswith(b'{"dialogue_id"')

    page = team.visitor()
    page.goto("/history")
    for password in ("a guess", "a's password"):
        page.get_by_label("Name").fill("A")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        if password == "a guess":
            expect(page.get_by_role("status")).to_contain_text("wrong")
    expect(page.locator(".ss-title")).to_have_text("History")
    team.go(page, "Overview")
    team.settled(page)
    expect(page.get_by_role("link", name="Export")).to_have_count(0)
    expect(page.locator("input[type=file]")).to_have_count(0)
    assert page.request.get("/download/export/labels.jsonl").status == 403
    assert page.request.put("/_stcore/upload_file/any/any").status == 403
    team.go(page, "Dialogues")
    page.locator("[class*='st-key-open-'] button").first.click()
    expect(page.locator(".ss-transcript")).to_be_visible()
    expect(page.get_by_role("button", name="Erase")).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert page.request.get("/assets/dom.js").status == 401


def test_guessing_is_limited_and_a_new_password_ends_sessions(team):
    team.project.add_account("e", "e's password")
    requests = team.signed_in("e").request
    assert requests.get("/assets/dom.js").status == 200
    team.project.change_account("e", password="another password")
    assert requests.get("/assets/dom.js").status == 401

    def attempt(password):
        form = {"name": "e", "password": password}
        return requests.post("/login", form=form, max_redirects=0).status

    assert [attempt("a guess") for _ in range(6)] == [401] * 5 + [429]
    assert attempt("another password") == 429


def test_signing_out_ends_the_session_in_every_tab_and_for_its_cookie(team):
    page, elsewhere = team.signed_in("admin"), team.signed_in("admin")
    (cookie,) = page.context.cookies()
    page.goto("/team")
    promote = page.locator(".st-key-role-a button")
    expect(promote).to_be_visible()
    team.settled(page)
    page.request.post("/logout")
    promote.click()
    expect(page.get_by_role("link", name="Sign in")).to_have_attribute("href", "/login?next=/team")
    assert [one.name for one in team.project.accounts() if one.role == "admin"] == ["admin"]
    old = f"{cookie['name']}={cookie['value']}"
    assert status_of(team, "/download/export/labels.jsonl", Cookie=old) == 401
    assert elsewhere.request.get("/assets/dom.js").status == 200


def test_an_annotator_cannot_undo_anothers_decision_through_the_api(team):
    decision = team.project.create_label("slot", "the_admins", author="admin").decision
    undo = {"id": "mine", "type": "undo", "decision": decision}
    sent = {"scope": f"{team.project.id}/a/", "decisions": [undo]}
    answer = team.signed_in("a").request.post("/api/decisions", data=sent).json()
    assert "Only admins" in answer["refused"]["mine"]
    assert not team.project.history(limit=1)[0].is_undo


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/slots?card=run1%3A2", "/slots?card=run1%3A2"),
        ("//elsewhere.example", "/"),
        ("/\\elsewhere.example", "/"),
        ("https://elsewhere.example", "/"),
    ],
)
def test_signing_in_leads_only_to_the_workbenchs_own_pages(team, wanted, reached):
    form, requests = {"name": "b", "password": "b's password"}, team.visitor().request
    response = requests.post("/login", params={"next": wanted}, form=form, max_redirects=0)
    assert response.headers["location"] == reached


def test_a_new_password_needs_the_current_one_and_removing_asks_first(team):
    team.project.add_account("f", "f's password")
    page = team.signed_in("admin")
    page.goto("/team")
    page.get_by_text("Change a password").click()
    for current, outcome in [("a guess", "is wrong"), ("admin's password", "Changed")]:
        team.settled(page)
        choose(page, "Account", "f")
        page.get_by_role("textbox", name="Your current password").fill(current)
        page.get_by_role("textbox", name="New password").fill("f's other password")
        press(page, "Change", outcome, page.get_by_test_id("stForm").last)
    team.settled(page)
    page.locator("[class*=st-key-remove-][class*='-f'] button").first.click()
    expect(page.get_by_text("Their decisions stay")).to_be_visible()
    assert team.project.accounts()[-1].name == "f"
    page.get_by_role("button", name="Remove for good").click()
    expect(page.locator(".st-key-role-f")).to_have_count(0)
    assert team.project.accounts()[-1].name != "f"
