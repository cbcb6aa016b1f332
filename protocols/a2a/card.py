"""The agent card: one skill for each operation that agents may call."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

from a2a import types
from a2a.server.request_handlers import response_helpers
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .. import about
from ..operation import Operation
from ..wire.responses import json_response

_MODES = ["application/json", "text/plain"]
_USAGE = (
    'Send a JSON object such as {"action": "store", "key": "AAPL/price_target", "value": "AAPL target 200"}. '
    "The action is store, retrieve, search, list, stats, health, or a skill's id. Plain text is a search."
)


def card_routes(operations: Collection[Operation], public_url: str | None) -> list[Route]:
    @lru_cache(maxsize=16)
    def card_at(origin: str) -> dict[str, Any]:
        return response_helpers.agent_card_to_dict(_card(operations, f"{origin}/a2a"))

    async def endpoint(request: Request) -> Response:
        # The Host header has passed the guard, so the card may repeat it.
        origin = public_url or f"{request.url.scheme}://{request.url.netloc}"
        return json_response(card_at(origin), headers={"Cache-Control": "max-age=300"})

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
