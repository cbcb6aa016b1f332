"""What the original service's MCP and A2A ports answered to a GET. These need no key."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Match, Route
from starlette.types import Scope

from ...store.store import Health
from .. import about
from ..wire.errors import method_not_allowed
from ..wire.responses import json_response
from .arguments import ORIGINAL_TOOLS

_MCP_SERVER = {"service": "FinAgent-MCP-Server", "version": "2.0.0", "protocol": "MCP"}
_SKILLS = {
    "memory_operations": "Store, retrieve, search and list memories.",
    "trading_signals": "Store and find trading signals.",
    "agent_communication": "Leave notes for other agents, and find theirs.",
}


class _PortRoute(Route):
    def __init__(self, port: int, path: str, endpoint: Callable[[Request], Awaitable[Response]]) -> None:
        super().__init__(path, endpoint)
        self._port = port

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return super().matches(scope) if scope["server"][1] == self._port else (Match.NONE, {})


def legacy_pages(check_health: Callable[[], Awaitable[Health]], mcp_port: int, a2a_port: int) -> list[Route]:
    """Mount these before the service's own public routes, some of which have the same paths."""

    async def health(names: dict[str, str], request: Request) -> Response:
        found = await check_health()
        reply = {
            "status": "healthy" if found.healthy else "unhealthy",
            **names,
            "timestamp": datetime.now(UTC),
            "database": "connected" if found.database else "disconnected",
        }
        return json_response(reply, 200 if found.healthy else 503)

    return [
        _PortRoute(mcp_port, "/", _mcp_root),
        _PortRoute(mcp_port, "/health", partial(health, _MCP_SERVER)),
        _PortRoute(a2a_port, "/", _a2a_root),
        *(_PortRoute(a2a_port, f"/.well-known/{name}", _card) for name in ("agent.json", "agent-card.json")),
        Route("/a2a/health", partial(health, {"protocol": "A2A"})),
    ]


async def _mcp_root(request: Request) -> Response:
    note = f"Served by {about.NAME} {about.VERSION}. POST JSON-RPC to /mcp."
    return json_response({**_MCP_SERVER, "note": note, "tools": ORIGINAL_TOOLS})


async def _a2a_root(request: Request) -> Response:
    """The original callers recognise an A2A server by this 405."""
    raise method_not_allowed(["POST"])


async def _card(request: Request) -> Response:
    skills = [
        {"id": name, "name": name.replace("_", " ").capitalize(), "description": text, "tags": ["memory"]}
        for name, text in _SKILLS.items()
    ]
    card = {
        "name": "FinAgent Memory A2A Server",
        "description": about.SUMMARY,
        "version": "1.0.0",
        "protocolVersion": "0.3.0",
        "url": f"{request.url.scheme}://{request.url.netloc}/",
        "preferredTransport": "JSONRPC",
        "capabilities": {"streaming": True},
        "defaultInputModes": ["text"],
        "defaultOutputModes": ["text"],
        "skills": skills,
    }
    return json_response(card)
