"""What every request must pass: it is from this site, has the token, and is not too large."""

import base64
import binascii
import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kenner.server import limits
from kenner.server.limits import Refusal

_POLICY = (
    b"default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; "
    b"frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-cache, private"),
]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        headers = Headers(scope=scope)
        most = limits.UPLOAD_BYTES if scope["path"] == "/api/uploads" else limits.BODY_BYTES
        try:
            self._check(scope["path"], headers)
            if int(headers.get("content-length", 0)) > most:
                raise Refusal(413, _too_large(most))
        except Refusal as refusal:
            challenge = {"www-authenticate": "Bearer"} if refusal.status == 401 else None
            response = JSONResponse({"error": str(refusal)}, refusal.status, challenge)
            await response(scope, receive, send_guarded)
        else:
            await self.app(scope, _counted(receive, most), send_guarded)

    def _check(self, path: str, headers: Headers) -> None:
        host = headers.get("host", "")
        # A site can point its own name at this machine. It cannot learn the token that way.
        if self.token is None and not is_loopback(_host_name(host)):
            raise Refusal(
                403,
                "without a token, this server answers only to localhost. To reach it by another "
                "name, start it with KENNER_TOKEN set.",
            )
        if path == "/" or path.startswith("/page/"):
            return  # these hold no data, and a link from elsewhere must be able to open them
        own = (None, f"http://{host}", f"https://{host}")
        site = headers.get("sec-fetch-site", "none")
        if headers.get("origin") not in own or site not in ("none", "same-origin"):
            raise Refusal(403, "requests from other sites are refused.")
        if self.token is not None and not secrets.compare_digest(
            _given_token(headers.get("authorization", "")), self.token.encode()
        ):
            raise Refusal(401, "this server needs its token, as `Authorization: Bearer TOKEN`.")


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _given_token(authorization: str) -> bytes:
    """A bearer token, or the password of basic authentication, which SPARQL clients have."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() != "basic":
        return value.encode() if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(value.encode()).partition(b":")[2]
    except binascii.Error:
        return b""


def _counted(receive: Receive, most: int) -> Receive:
    """For a body that does not state its length."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most:
            raise HTTPException(413, _too_large(most))  # FastAPI turns any other kind into a 400
        return message

    return counting


def _too_large(most: int) -> str:
    if most >> 20:
        return f"an upload may have {most >> 20} MiB at most. Gzip it, or use `kenner fit`."
    return f"a request may have {most >> 10} KiB at most."
