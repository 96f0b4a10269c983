"""Who may call the service. Every request passes here first."""

import base64
import hmac
import ipaddress
import json
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ALWAYS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


def refusal(status: int, message: str, where: Sequence[str | int] = ()) -> Response:
    """In the form of FastAPI's own validation errors."""
    body = json.dumps({"detail": [{"loc": list(where), "msg": message, "type": "value_error"}]})
    asks = {"WWW-Authenticate": 'Basic realm="afakit", charset="UTF-8"'} if status == 401 else None
    return Response(body, status, asks, "application/json")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _names_this_machine(host_header: str) -> bool:
    try:
        return "@" not in host_header and is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def _offered_token(authorization: str) -> bytes:
    """A program sends it as a bearer token, and a browser as the password of any user."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() != "basic":
        return credentials.encode("latin-1") if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""


class Guard:
    """Without a token, a request must name this machine, which a rebound DNS name does not."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token and token.encode()

    def _objection(self, headers: Headers) -> Response | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if not self._token and not _names_this_machine(host):
            return refusal(403, "Without a token, the host must be localhost.", ["header", "host"])
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return refusal(403, "A page of another site may not call this.", ["header", "origin"])
        offered = _offered_token(headers.get("authorization", ""))
        if self._token and not hmac.compare_digest(offered, self._token):
            return refusal(401, "The token is missing or wrong.", ["header", "authorization"])
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *ALWAYS]
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        objection = self._objection(Headers(scope=scope))
        return await (objection or self._app)(scope, receive, send_with_headers)
