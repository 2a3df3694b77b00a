"""What every request passes before Streamlit sees it: its Host, its Origin and its login."""

import base64
import hashlib
import ipaddress
import re
import socket
from importlib.resources import files
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from .login import sign_in_address
from .site import Site

_OPEN_TO_ALL = {"/login", "/assets/theme.css", "/assets/icon.svg", "/_stcore/health"}
_ADMINS_ONLY = ("/_stcore/upload_file", "/download/")


def _inline_scripts() -> str:
    """The hashes of the scripts in Streamlit's index page, which differ between its releases."""
    page = files("streamlit").joinpath("static/index.html").read_text("utf-8")
    scripts = re.findall(r"<script>(.*?)</script>", page, re.DOTALL)
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()) for script in scripts)
    return " ".join(f"'sha256-{digest.decode()}'" for digest in digests)


_HEADERS = {
    # The browser itself then refuses to contact any other host. Components load as blobs.
    "Content-Security-Policy": "default-src 'self' data: blob:; "
    f"script-src 'self' blob: {_inline_scripts()}; "
    "style-src 'self' 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Gate:
    def __init__(self, app: ASGIApp, site: Site, host: str) -> None:
        self._app, self._site = app, site
        self._exposed = not is_loopback(host)
        self._names = {urlsplit(site.public_url or "").hostname}
        if self._exposed:
            self._names |= {host.lower(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        refusal = await run_in_threadpool(self._refusal, HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            return await WebSocketClose()(scope, receive, send)
        return await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        if not self._is_ours(host):
            advice = "To serve it under this name, start it with --public-url."
            return PlainTextResponse(f"This is not the workbench's address. {advice}", 403)
        origins = (None, f"http://{host}", f"https://{host}", self._site.public_url)
        if request.headers.get("origin") not in origins:
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if path in _OPEN_TO_ALL:
            return None
        visitor = request.state.visitor = self._site.logins.visitor(request.cookies)
        if visitor is None and "text/html" in request.headers.get("accept", ""):
            query = request.url.query
            return RedirectResponse(sign_in_address(f"{path}?{query}" if query else path), 303)
        if visitor is None:
            return PlainTextResponse("Signed out: reload the page to sign in.", 401)
        if path.startswith(_ADMINS_ONLY) and not visitor.admin:
            return PlainTextResponse("Only admins may upload and download.", 403)
        return None

    def _is_ours(self, host: str) -> bool:
        """A stranger can point a name of theirs at this machine, but not a numeric address."""
        name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]").lower()
        return is_loopback(name) or name in self._names or (self._exposed and bool(_address(name)))
