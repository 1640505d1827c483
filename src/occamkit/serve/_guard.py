"""Who may ask, and how much. Every request passes here before any of its body is read."""

import ipaddress
import re
import secrets
import socket
from dataclasses import dataclass, field
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from occamkit.serve import _limits
from occamkit.serve._answers import failure

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_FILE_PATHS = "/api/files/"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With no-referrer, a browser may call the origin of the page's own requests "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


@dataclass
class Access:
    """host : the name or address on which the server listens.
    key : opens the page once. Other users can read the command that starts a browser.
    """

    token: str
    host: str = "127.0.0.1"
    key: str | None = field(default_factory=secrets.token_urlsafe)

    def is_own_host(self, header: str) -> bool:
        """Any other name may be a foreign site's, pointed at this machine to read its answers."""
        if not (found := _HOST.fullmatch(header.lower())):
            return False
        name = found[1] or found[2]
        own, asked = _address(self.host), _address(name)
        if own is not None and own.is_unspecified:
            machine = socket.gethostname().lower()
            return asked is not None or name in ("localhost", machine, f"{machine}.local")
        return name in ("localhost", self.host.lower()) or bool(asked and asked.is_loopback)


@dataclass
class Guard:
    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "http":
            is_file = scope["path"].startswith(_FILE_PATHS)
            limit = _limits.MOST_FILE_BYTES if is_file else _limits.MOST_JSON_BYTES
            app = self._refusal(Request(scope), limit) or self.app
            await app(scope, _at_most(limit, receive), send_with_headers)

    def _refusal(self, request: Request, limit: int) -> Response | None:
        access, headers = self.access, request.headers
        if not access.is_own_host(host := headers.get("host", "")):
            return failure(
                403,
                "The Host header names another server. Use the address that occamkit serve "
                "printed.",
            )
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            return failure(
                403,
                "The Origin header names another site. Only this server's own page may call it "
                "from a browser.",
            )
        scheme, _, token = headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if request.scope["path"] == "/":
            if access.key and _matches(request.query_params.get("key", ""), access.key):
                access.key = None
                return RedirectResponse(f"/?token={quote(access.token, safe='')}", 303)
            token = token or request.query_params.get("token", "")
        if not _matches(token, access.token):
            refusal = failure(
                401,
                "The token is missing or wrong. Open the whole address that occamkit serve "
                "printed, or send its token in the header Authorization: Bearer TOKEN.",
            )
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        length = headers.get("content-length", "")
        return failure(413, _too_large(limit)) if length.isdigit() and int(length) > limit else None


def _at_most(limit: int, receive: Receive) -> Receive:
    """Count a body as it arrives, since it need not state its length."""
    total = 0

    async def counted() -> Message:
        nonlocal total
        message = await receive()
        total += len(message.get("body", b""))
        if total > limit:
            raise HTTPException(413, _too_large(limit))
        return message

    return counted


def _too_large(limit: int) -> str:
    return (
        f"The request is over {limit / 1000000.0:g} MB, the server's limit. Send less, or use the "
        "command line."
    )


def _matches(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
