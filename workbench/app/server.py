"""Starting the workbench, with settings that keep it private."""

import signal
import sys
import tempfile
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from ...corpus.errors import SlotsmithError
from ...dialogue.drawing import MOST_NODES
from ..project import Project
from . import api, login
from .gate import Gate, is_loopback
from .jobs import Jobs
from .navigation import on_error, show
from .site import ASSETS, Site

MAX_UPLOAD_MB = 1000
_FIRST_PAGE_SECONDS = 2
"""The warm-up waits so long, since its imports would hold up the first page."""

_SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.allowedOrigins": [],
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "global.developmentMode": False,
    "logger.enableRich": False,
    # Streamlit's greeting looks up the machine's public address.
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    # A run that is cut short for a newer one could drop the click that started it.
    "runner.fastReruns": False,
    "runner.postScriptGC": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": MAX_UPLOAD_MB,
}
# These repeat the colours at the top of assets/theme.css for Streamlit's own widgets.
_THEME = {
    "theme.baseFontSize": 15,
    "theme.baseRadius": "8px",
    "theme.paddingBottom": "6.5rem",
    "theme.paddingTop": "0.5rem",
    "theme.showWidgetBorder": True,
    "theme.light.primaryColor": "#2f6f8f",
    "theme.light.backgroundColor": "#fbfbfa",
    "theme.light.secondaryBackgroundColor": "#f1f2f3",
    "theme.light.borderColor": "#dfe2e5",
    "theme.light.textColor": "#1f262d",
    "theme.dark.primaryColor": "#3f86ab",
    "theme.dark.backgroundColor": "#15181c",
    "theme.dark.secondaryBackgroundColor": "#20252c",
    "theme.dark.borderColor": "#333a44",
    "theme.dark.textColor": "#e4e7eb",
}


def serve(
    project: Project,
    host: str = "127.0.0.1",
    port: int | None = None,
    open_browser: bool = True,
    public_url: str | None = None,
) -> None:
    """Serve a project until the process is interrupted.

    Without `port` it takes 8501 or the next free one. `public_url` is the address under which a
    reverse proxy offers the workbench.
    """
    public_url = public_url and _origin_of(public_url)
    shared = bool(public_url) or not is_loopback(host)
    if shared and not any(account.role == "admin" for account in project.accounts()):
        raise SlotsmithError(
            f"Other machines could reach the workbench at {public_url or host}, so it needs "
            "accounts. Add an admin first: slotsmith user add NAME --role admin -p DIR"
        )

    @asynccontextmanager
    async def announce(app: st.App) -> AsyncIterator[None]:
        name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        url = public_url or f"http://{name}:{st.get_option('server.port')}"
        print(f"The workbench is at {url} (Ctrl+C stops it)", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        warm_up(_FIRST_PAGE_SECONDS)
        # Uvicorn ends the process by the signal that stopped it, so this is the last chance.
        with scratch, project:
            yield

    def warm_up(after: float = 0) -> None:
        timer = threading.Timer(after, _warm, (project,))
        timer.daemon = True
        timer.start()

    scratch = tempfile.TemporaryDirectory(prefix="slotsmith-")
    logins = login.Logins(project, required=shared)
    jobs = Jobs(project.location, Path(scratch.name), on_done=warm_up)
    site = Site(project, jobs, logins, Path(scratch.name), public_url)
    assets = Mount("/assets", StaticFiles(directory=ASSETS))
    app = st.App(
        partial(show, site),
        lifespan=announce,
        routes=[*login.routes(logins), *api.routes(site), assets],
        middleware=[Middleware(Gate, site=site, host=host)],
        on_script_error=on_error,
    )
    address = {"server.address": host} | ({} if port is None else {"server.port": port})
    origins = {"server.corsAllowedOrigins": [public_url] if public_url else []}
    # A page gives up the interpreter at every query, and then waits this long for the learner.
    sys.setswitchinterval(0.0005)
    # Uvicorn raises Ctrl+C again once it has shut down. As an exception, that would be reported as
    # a failure, and Python would abort while tearing down a model that is still warming up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app.run(config=_SETTINGS | _THEME | address | origins)


def _warm(project: Project) -> None:
    """Start the review engine and lay out the maps, before anybody waits for them."""
    # The pages say why there is no map, or nothing to review.
    with suppress(SlotsmithError):
        if project.dialogue_run():
            project.flow(MOST_NODES)
    with suppress(SlotsmithError):
        if project.status().runs:
            project.intent_map(wait=True)


def _origin_of(url: str) -> str:
    parts = urlsplit(url.lower())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise SlotsmithError(
            f"The public URL must look like https://labels.example.org, without a path: {url!r}"
        )
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"
