"""Running the HTTP application."""

import socket
from contextlib import suppress
from ipaddress import ip_address

import uvicorn

from ...corpus.errors import SlotsmithError
from ...pipeline.labelling.labeller import Labeller
from .routes import LOOPBACK_NAMES, create_app

SHORTEST_TOKEN = 16
MAX_CONNECTIONS = 1000


def serve(
    labeller: Labeller, host: str = "127.0.0.1", port: int = 8000, token: str | None = None
) -> None:
    """Serve until the process is interrupted. Port 0 takes any free one."""
    token = token.strip() if token else None
    if token is not None and not (len(token) >= SHORTEST_TOKEN and token.isascii()):
        raise SlotsmithError(f"A token needs at least {SHORTEST_TOKEN} characters, all ASCII.")
    with _listen(host, port, token) as listener:
        name = f"[{host}]" if ":" in host else host
        config = uvicorn.Config(
            create_app(labeller, token, [*LOOPBACK_NAMES, name]),
            log_level="warning",
            access_log=False,  # Rasa's clients put the token in the address
            limit_concurrency=MAX_CONNECTIONS + 1,  # uvicorn refuses at this number
            timeout_graceful_shutdown=10,
        )
        print(
            f"Labelling at http://{name}:{listener.getsockname()[1]} (Ctrl+C stops it)", flush=True
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
        if not token and not ip_address(address[0]).is_loopback:
            raise SlotsmithError(
                f"Other machines could reach {host}, so serving there needs a token. "
                "Set SLOTSMITH_TOKEN, or pass --token."
            )
        listener = socket.create_server((address[0], port), family=family, backlog=MAX_CONNECTIONS)
    except (OSError, OverflowError, UnicodeError) as error:
        raise SlotsmithError(f"Cannot listen on {host}, port {port}: {error}") from error
    # Connections inherit this. Without it each response waits 40 ms between its head and body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
