"""OAuth protected resource metadata (RFC 9728), from which an MCP client learns where to sign in."""

from collections.abc import Sequence

from starlette.datastructures import URL, MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...protocols import about
from ...protocols.mcp import compact
from ...protocols.wire.responses import json_response

_PATH = "/.well-known/oauth-protected-resource"
_RESOURCES = (compact.PATH, "/mcp", "")  # A request is for the first of these that its path starts with.


def metadata_routes(issuer: str, public_url: str | None, scopes: Sequence[str]) -> list[Route]:
    async def metadata(request: Request) -> Response:
        document = {
            "resource": _origin(request.scope, public_url) + request.scope["path"].removeprefix(_PATH),
            "resource_name": about.NAME,
            "authorization_servers": [issuer],
            "bearer_methods_supported": ["header"],
            **({"scopes_supported": scopes} if scopes else {}),
        }
        return json_response(document)

    return [Route(_PATH + resource, metadata) for resource in _RESOURCES]


class BearerChallenge:
    """Adds the metadata's URL, and the scopes to ask for, to every 401 response."""

    def __init__(self, app: ASGIApp, public_url: str | None, scopes: Sequence[str]) -> None:
        self._app = app
        self._public_url = public_url
        self._scope_parameter = f', scope="{" ".join(scopes)}"' if scopes else ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_challenge(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == 401:
                resource = next(filter(scope["path"].startswith, _RESOURCES))
                url = _origin(scope, self._public_url) + _PATH + resource
                challenge = f'Bearer resource_metadata="{url}"{self._scope_parameter}'
                MutableHeaders(scope=message)["WWW-Authenticate"] = challenge
            await send(message)

        await self._app(scope, receive, send_with_challenge)


def _origin(scope: Scope, public_url: str | None) -> str:
    # The Host header has passed `SiteGuard`, so it is safe to use in a reply.
    url = URL(scope=scope)
    return public_url or f"{url.scheme}://{url.netloc}"
