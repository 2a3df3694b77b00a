"""Who a visitor is: signing in and out, and the cookie in between."""

import hashlib
import html
import os
import re
import secrets
import threading
import time
import unicodedata
from collections import deque
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from ...corpus.errors import SlotsmithError
from ...db.accounts import Account
from ..project import Project
from ..project.workspace import LOCAL_AUTHOR
from .markup import Html, notice, tag

SESSION_SECONDS = 7 * 24 * 3600
WINDOW_SECONDS = 5 * 60
FAILURES = {"name at address": 5, "address": 30, "name": 50}
"""How many wrong passwords each may have within the window."""
TOO_MANY = f"Too many attempts. Wait {WINDOW_SECONDS // 60} minutes."
_LARGEST_FORM = 10_000
_OWN_PAGE = re.compile(r"/\w*(\?[\w=&%:.+~-]*)?", re.ASCII)


class Visitor(NamedTuple):
    name: str
    admin: bool


class Session(NamedTuple):
    """What a cookie holds."""

    id: str
    stamp: str


class Attempts:
    """Recent sign-ins that have not succeeded. Each counts from the moment it begins."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, str, str]] = deque()

    def allow(self, name: str, address: str) -> bool:
        now, recent = time.monotonic(), self._recent
        while recent and recent[0][0] < now - WINDOW_SECONDS:
            recent.popleft()
        failures = {
            "name at address": sum(attempt[1:] == (name, address) for attempt in recent),
            "address": sum(attempt[2] == address for attempt in recent),
            "name": sum(attempt[1] == name for attempt in recent),
        }
        allowed = all(failures[subject] < most for subject, most in FAILURES.items())
        if allowed:
            recent.append((now, name, address))
        return allowed

    def clear(self, name: str, address: str) -> None:
        self._recent = deque(attempt for attempt in self._recent if attempt[1:] != (name, address))


class Logins:
    """Signing in is needed where it is `required`, and wherever the project has accounts."""

    def __init__(self, project: Project, required: bool) -> None:
        self._project, self._required = project, required
        # Browsers share cookies between ports, and so between projects.
        self.cookie = f"slotsmith-{project.id[:12]}"
        self._hasher = PasswordHasher()
        self._hashing = threading.Lock()
        self._confirmations, self._confirming = Attempts(), threading.Lock()

    def visitor(self, cookies: Mapping[str, str]) -> Visitor | None:
        accounts = self._project.accounts()
        if not accounts:
            return None if self._required else Visitor(LOCAL_AUTHOR, admin=True)
        session = self._session(cookies)
        if session is None or (self._ended / session.id).exists():
            return None
        account = next((one for one in accounts if _stamp(one) == session.stamp), None)
        return account and Visitor(account.name, account.role == "admin")

    def end(self, cookies: Mapping[str, str]) -> None:
        """The session is over in every tab, and for any copy of its cookie."""
        if session := self._session(cookies):
            self._ended.mkdir(mode=0o700, exist_ok=True)
            (self._ended / session.id).touch()
            for marker in self._ended.iterdir():
                if marker.stat().st_mtime < time.time() - SESSION_SECONDS:
                    marker.unlink()

    def confirm(self, visitor: Visitor, password: str) -> None:
        """Whoever finds a tab open may guess no more often than at the sign-in."""
        name = visitor.name.casefold()
        with self._confirming:
            if not self._confirmations.allow(name, name):
                raise SlotsmithError(TOO_MANY)
            if self.token(name, password) is None:
                raise SlotsmithError("Your current password is wrong.")
            self._confirmations.clear(name, name)

    def _session(self, cookies: Mapping[str, str]) -> Session | None:
        try:
            signed = self._signer.loads(cookies.get(self.cookie, ""), max_age=SESSION_SECONDS)
        except BadData:
            return None
        return Session(*signed)

    @property
    def _ended(self) -> Path:
        """Beside the key and not in the database, where an import would hold up signing out."""
        return self._project.folder / "signed-out"

    def token(self, name: str, password: str) -> str | None:
        """The cookie's value, if the password is right. `name` is in folded case."""
        account = next((a for a in self._project.accounts() if a.name.casefold() == name), None)
        with self._hashing:  # Each hash takes 64 MB.
            if account is None:
                self._hasher.hash(password)  # An unknown name takes as long as a known one.
                return None
            try:
                self._hasher.verify(account.password_hash, password)
            except VerificationError:
                return None
        return self._signer.dumps(Session(secrets.token_hex(16), _stamp(account)))

    @cached_property
    def _signer(self) -> URLSafeTimedSerializer:
        """Its key is kept on disk, so that a restart signs nobody out."""
        path = self._project.folder / "cookie.key"
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
            if not (key := file.read()):
                file.write(key := secrets.token_hex(32))
        return URLSafeTimedSerializer(key, salt="session")


def _stamp(account: Account) -> str:
    """Changes with the password, which thereby ends the account's sessions."""
    return hashlib.sha256(f"{account.name}\n{account.password_hash}".encode()).hexdigest()


def sign_in_address(wanted: str) -> str:
    """The sign-in page that leads on to a path, which may have a query."""
    return "/login" if wanted == "/" else f"/login?next={quote(wanted)}"


def routes(logins: Logins) -> list[Route]:
    attempts = Attempts()

    async def sign_in(request: Request) -> Response:
        wanted = request.query_params.get("next", "")
        wanted = wanted if _OWN_PAGE.fullmatch(wanted) else "/"
        if request.method != "POST":
            return _page(wanted)
        form = await request.form(max_files=0)
        typed, password = str(form.get("name", "")), str(form.get("password", ""))
        name, address = _folded(typed), request.client.host if request.client else ""
        if not attempts.allow(name, address):
            return _page(wanted, typed, TOO_MANY, 429)
        if (token := await run_in_threadpool(logins.token, name, password)) is None:
            return _page(wanted, typed, "The name or the password is wrong.", 401)
        attempts.clear(name, address)
        response = RedirectResponse(wanted, 303)
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(logins.cookie, token, SESSION_SECONDS, secure=secure, httponly=True)
        return response

    async def sign_out(request: Request) -> Response:
        logins.end(request.cookies)
        response = RedirectResponse("/login", 303)
        response.delete_cookie(logins.cookie)
        return response

    return [
        Route("/login", sign_in, methods=["GET", "POST"], max_body_size=_LARGEST_FORM),
        Route("/logout", sign_out, methods=["POST"]),
    ]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def _page(wanted: str, name: str = "", problem: str = "", status: int = 200) -> Response:
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        '<title>Sign in · slotsmith</title><link rel="icon" href="/assets/icon.svg">'
        '<link rel="stylesheet" href="/assets/theme.css">'
    )
    fields = Html(
        f'<label>Name<input name="name" value="{html.escape(name)}" autocomplete="username" '
        f'required {"" if name else "autofocus"}></label><label>Password<input name="password" '
        'type="password" autocomplete="current-password" required autofocus></label>'
    )
    form = tag(
        "form",
        tag("h1", Html('<img src="/assets/icon.svg" alt="" width="32">'), "slotsmith"),
        problem and notice(problem, "error"),
        fields,
        tag("button.ss-button.ss-primary", "Sign in"),
        method="post",
        action=sign_in_address(wanted),
    )
    page = tag("html", tag("head", head), tag("body.ss-login", form), lang="en")
    return HTMLResponse(f"<!doctype html>{page}", status)
