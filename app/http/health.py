"""Health, liveness and readiness. They need no key, and say nothing of any tenant."""

from datetime import UTC, datetime

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...protocols import about
from ...protocols.wire.responses import json_response
from ...store.store import Store


def health_routes(store: Store) -> list[Route]:
    async def health(request: Request) -> Response:
        found = await store.health()
        database = "connected" if found.database else "disconnected"
        reply = {
            "status": "healthy" if found.healthy else "unhealthy",
            "timestamp": datetime.now(UTC),
            "service": "FinAgent Memory Server",
            "version": about.VERSION,
            "details": {"database": database, "components": found.components},
        }
        return _answer(reply, good=found.healthy)

    async def live(request: Request) -> Response:
        return _answer({"status": "alive"}, good=True)

    async def ready(request: Request) -> Response:
        # Only the database counts. Other faults may clear only when a request succeeds, which needs traffic.
        reachable = (await store.health()).database
        return _answer({"status": "ready" if reachable else "not_ready"}, good=reachable)

    return [Route("/health", health), Route("/health/live", live), Route("/health/ready", ready)]


def _answer(reply: object, *, good: bool) -> Response:
    return json_response(reply) if good else json_response(reply, 503, {"Retry-After": "1"})
