"""Checks of a request's Host, Origin and size, made before authentication."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...schema import limits
from ...schema.errors import HostNotAllowed, OriginNotAllowed, TooLarge
from ..settings import Settings

_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::[0-9]{1,5})?")
_DOCUMENTS = "/v1/documents"


class SiteGuard:
    """Checks Origin against cross-site requests from browsers, and Host against DNS rebinding."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._hosts = {"localhost", settings.host.lower(), *settings.allowed_hosts}
        self._origins = {origin.lower() for origin in settings.allowed_origins}
        if settings.public_url:
            public = urlsplit(settings.public_url.lower())
            self._hosts.add(public.hostname or "")
            self._origins.add(f"{public.scheme}://{public.netloc}")
        self._allows_host = lru_cache(maxsize=64)(self._matches_host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            host = headers.get("host", "localhost").lower()
            if not self._allows_host(host):
                raise HostNotAllowed("This Host is not served. Add its name to MEMORY_ALLOWED_HOSTS.")
            origin = headers.get("origin")
            if origin is not None and not self._allows_origin(origin.lower(), host):
                raise OriginNotAllowed("Pages of this Origin may not call. Add it to MEMORY_ALLOWED_ORIGINS.")
        await self._app(scope, receive, send)

    def _matches_host(self, host: str) -> bool:
        if not (match := _HOST.fullmatch(host)):
            return False
        name = match["address"] or match["name"]
        try:
            ip_address(name)
        except ValueError:
            return any(fnmatchcase(name, listed) or fnmatchcase(host, listed) for listed in self._hosts)
        return True  # An IP address is safe from DNS rebinding, and probes and load balancers send one.

    def _allows_origin(self, origin: str, host: str) -> bool:
        return origin in (f"http://{host}", f"https://{host}") or bool(self._origins & {origin, "*"})


class BodyLimit:
    """Refuses a body by its Content-Length before reading, or as soon as its chunks exceed the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_document = scope["path"] == _DOCUMENTS
        _check_size(int(Headers(scope=scope).get("content-length", 0)), is_document)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received, is_document)
            return message

        return await self._app(scope, receive_within_limit, send)


def _check_size(size: int, is_document: bool) -> None:
    if is_document and size > limits.DOCUMENT_BYTES:
        raise TooLarge(f"A document may hold {limits.DOCUMENT_BYTES // 2**20} MiB. Split it into parts.")
    if not is_document and size > limits.BODY_BYTES:
        raise TooLarge(f"A request may hold {limits.BODY_BYTES // 2**20} MiB. Split it into smaller ones.")
