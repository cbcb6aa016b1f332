"""What every request must pass before its key is looked at: Host, Origin and size."""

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


class SiteGuard:
    """Keeps out web pages: Origin stops another site's requests, and Host a name rebound to this machine."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._hosts = {"localhost", settings.host.lower(), *settings.allowed_hosts}
        self._origins = {origin.lower() for origin in settings.allowed_origins}
        if settings.public_url:
            public = urlsplit(settings.public_url.lower())
            self._hosts.add(public.hostname or "")
            self._origins.add(f"{public.scheme}://{public.netloc}")
        self._serves = lru_cache(maxsize=64)(self._is_listed)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            host = headers.get("host", "localhost").lower()
            if not self._serves(host):
                raise HostNotAllowed("This Host is not served. Add its name to MEMORY_ALLOWED_HOSTS.")
            origin = headers.get("origin")
            if origin is not None and not self._welcomes(origin.lower(), host):
                raise OriginNotAllowed("Pages of this Origin may not call. Add it to MEMORY_ALLOWED_ORIGINS.")
        await self._app(scope, receive, send)

    def _is_listed(self, host: str) -> bool:
        if not (match := _HOST.fullmatch(host)):
            return False
        name = match["address"] or match["name"]
        try:
            ip_address(name)
        except ValueError:
            return any(fnmatchcase(name, listed) or fnmatchcase(host, listed) for listed in self._hosts)
        return True  # an address cannot be rebound, and probes and load balancers send one

    def _welcomes(self, origin: str, host: str) -> bool:
        return origin in (f"http://{host}", f"https://{host}") or bool(self._origins & {origin, "*"})


class BodyLimit:
    """Refuses by the stated length before reading, and a chunked body as soon as it passes the limit."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        _check_size(int(Headers(scope=scope).get("content-length", 0)))
        received = 0

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)
            return message

        return await self._app(scope, counting, send)


def _check_size(size: int) -> None:
    if size > limits.BODY_BYTES:
        raise TooLarge(f"A request may hold {limits.BODY_BYTES // 2**20} MiB. Split it into smaller ones.")
