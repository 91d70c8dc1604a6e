"""Listening on an address, with a token wherever others could reach it."""

import secrets
import socket
from urllib.parse import quote

import uvicorn
from threadpoolctl import threadpool_limits

from kenner.server.app import create_app
from kenner.server.guard import is_loopback
from kenner.server.workspace import Workspace
from kenner.support.errors import InputError

_SHORTEST_TOKEN = 16


def choose_token(host: str, given: str | None) -> str | None:
    if not given:
        return None if is_loopback(host) else secrets.token_urlsafe(24)
    if len(given) < _SHORTEST_TOKEN or not all("!" <= mark <= "~" for mark in given):
        raise InputError(
            f"KENNER_TOKEN needs at least {_SHORTEST_TOKEN} ASCII characters, without spaces."
        )
    return given


def listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        bound = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}. "
            "Choose another --port or --host."
        ) from None
    # asyncio turns off Nagle's 40 ms delay only on a socket that names its protocol.
    return socket.socket(family, kind, protocol, bound.detach())


def link(listener: socket.socket, token: str | None) -> str:
    """The token is in the fragment, which a browser never sends."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}/"
    return address if token is None else f"{address}#/?token={quote(token, safe='')}"


def run(workspace: Workspace, listener: socket.socket, token: str | None) -> None:
    """Until Ctrl+C."""
    config = uvicorn.Config(
        create_app(workspace, token),
        log_level="warning",
        access_log=False,
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    with threadpool_limits(1, "blas"):  # requests already run side by side
        uvicorn.Server(config).run([listener])
