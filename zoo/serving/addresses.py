"""The address that a client knows the server by, and the addresses that a server on loopback refuses."""

import ipaddress
from collections.abc import Sequence
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def public_url(request: Request) -> str:
    """The server's URL, with a slash at its end. A proxy states the parts that it changed."""
    scheme, prefix = _forwarded(request, "proto") or request.url.scheme, _forwarded(request, "prefix")
    return f"{scheme}://{_public_host(request)}{prefix.rstrip('/')}/"


def _public_host(request: Request) -> str:
    return _forwarded(request, "host") or request.url.netloc


def _forwarded(request: Request, part: str) -> str:
    """Each proxy of a chain may add its own, and the first is the client's."""
    return request.headers.get(f"x-forwarded-{part}", "").partition(",")[0].strip()


class LocalOnly:
    """Keeps other sites' pages out, though the browser that shows them runs on this machine.

    Such a page can post a form to localhost, and then has a foreign Origin. Or it can point its own domain at
    127.0.0.1, and then has a foreign Host.
    """

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self.app, self.origins = app, origins
        self._hosts = {urlsplit(origin).hostname for origin in origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (site := self._foreign_site(Request(scope))):
            message = f"This server does not answer {site}. To allow that, start it with --allow_origin={site}"
            await JSONResponse({"error": message}, 403)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _foreign_site(self, request: Request) -> str | None:
        if "*" in self.origins:
            return None
        # Not X-Forwarded-Host, which a page may set on requests to its own domain.
        stated, host = request.headers.get("host", request.url.netloc), request.url.hostname or ""
        is_malformed = stated != request.url.netloc  # Starlette has then put our own address in its place
        if is_malformed or not (_is_loopback(host) or host in self._hosts):
            return f"{request.url.scheme}://{stated}"
        origin = request.headers.get("origin")
        if origin is None or origin in self.origins or origin.partition("://")[2] == _public_host(request):
            return None
        # Behind a proxy that does not pass the host on, only the browser knows that the page is ours.
        return None if request.headers.get("sec-fetch-site") == "same-origin" else origin


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
