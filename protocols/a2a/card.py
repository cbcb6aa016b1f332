"""The agent card: one skill for each operation that agents may call."""

import hashlib
from collections.abc import Collection
from email.utils import formatdate
from functools import lru_cache

import msgspec
from a2a import types
from a2a.server.request_handlers import response_helpers
from a2a.utils.constants import VERSION_HEADER
from google.protobuf.json_format import MessageToDict
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .. import about
from ..operation import Operation
from .versions import is_version_0

_MODES = ["application/json", "text/plain"]
_USAGE = (
    'Send a JSON object such as {"action": "store", "key": "AAPL/price_target", "value": "AAPL target 200"}. '
    "The action is store, retrieve, search, list, stats, health, or a skill's id. Plain text is a search."
)


def card_routes(operations: Collection[Operation], public_url: str | None) -> list[Route]:
    started = formatdate(usegmt=True)  # The card can change only with a restart.

    @lru_cache(maxsize=16)
    def card_at(origin: str, with_version_0: bool) -> tuple[bytes, str]:
        """The card and its ETag. Clients of 0.3 need fields that the schema of 1.0 does not allow."""
        card = _card(operations, f"{origin}/a2a")
        fields = response_helpers.agent_card_to_dict(card) if with_version_0 else MessageToDict(card)
        body = msgspec.json.encode(fields)
        return body, f'"{hashlib.sha256(body).hexdigest()[:32]}"'

    async def endpoint(request: Request) -> Response:
        # The Host header has passed the guard, so the card may repeat it.
        origin = public_url or f"{request.url.scheme}://{request.url.netloc}"
        body, etag = card_at(origin, is_version_0(request))
        headers = {
            "Cache-Control": "max-age=300",
            "ETag": etag,
            "Last-Modified": started,
            "Vary": VERSION_HEADER,
        }
        if etag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        return Response(body, headers=headers, media_type="application/json")

    return [Route(f"/.well-known/{name}", endpoint) for name in ("agent-card.json", "agent.json")]


def _card(operations: Collection[Operation], url: str) -> types.AgentCard:
    bearer = types.HTTPAuthSecurityScheme(scheme="bearer")
    return types.AgentCard(
        name=about.NAME,
        description=f"{about.SUMMARY} {_USAGE}",
        version=about.VERSION,
        supported_interfaces=[
            types.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
            for version in ("1.0", "0.3")
        ],
        capabilities=types.AgentCapabilities(streaming=True, push_notifications=False),
        security_schemes={"key": types.SecurityScheme(http_auth_security_scheme=bearer)},
        security_requirements=[types.SecurityRequirement(schemes={"key": types.StringList()})],
        default_input_modes=_MODES,
        default_output_modes=_MODES,
        skills=[
            types.AgentSkill(
                id=operation.name,
                name=operation.name.replace("_", " ").capitalize(),
                description=operation.description,
                tags=["memory", "write" if operation.writes else "read"],
            )
            for operation in operations
        ],
    )
