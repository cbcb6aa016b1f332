"""Middleware for MEMORY_LEGACY: it serves the original clients' requests, and passes on all others."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ...schema.errors import ServiceError
from ..dispatch import Dispatcher
from ..wire.errors import invalid
from ..wire.incremental import Incremental, run_paced
from ..wire.json import as_object
from ..wire.requests import replay_body
from ..wire.responses import json_response, reply_response
from ..wire.scanner import parse_lazily
from . import alpha, risk, rpc
from .calls import Calls, Handler, Record
from .mcp_tools import ON_MAIN_PORT
from .records import legacy_budget, non_finite_as_text
from .replies import failure

_A2A_PATHS = ("/", "/a2a", "/a2a/")


async def _store_memory(calls: Calls, body: Record) -> object:
    return await calls.perform("store_graph_memory", body, calls.headers.get("idempotency-key"))


async def _as_data(handler: Handler, calls: Calls, body: Record) -> object:
    return {"status": "success", "data": await handler(calls, body)}


_HANDLERS: dict[str, Handler] = {
    "/memory/store": _store_memory,
    "/a2a/signals/transmit": partial(alpha.store, "signal"),
    "/a2a/strategies/share": partial(alpha.store, "strategy"),
    "/a2a/data/query": alpha.query_data,
    **{f"/api/v1/{name}": partial(_as_data, handler) for name, handler in risk.HANDLERS.items()},
}


class LegacyLayer:
    def __init__(self, app: ASGIApp, dispatcher: Dispatcher, main_port: int) -> None:
        self._app = app
        self._dispatcher = dispatcher
        self._main_port = main_port

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        scope[ON_MAIN_PORT] = scope["server"][1] == self._main_port
        if (path := scope["path"]) not in _HANDLERS and path not in _A2A_PATHS:
            return await self._app(scope, receive, send)

        body = await Request(scope, receive).body()
        if response := await (self._rest(scope, body) if path in _HANDLERS else self._rpc(scope, body)):
            return await response(scope, receive, send)
        return await self._app(scope, replay_body(body, receive), send)

    async def _rest(self, scope: Scope, body: bytes) -> Response:
        try:
            record = await run_paced(_record_in(body))
            handler = _HANDLERS[scope["path"]]
            return await reply_response(await handler(Calls(self._dispatcher, scope, "rest"), record))
        except ServiceError as error:
            return json_response(failure(error), error.status)

    async def _rpc(self, scope: Scope, body: bytes) -> Response | None:
        try:
            document = await run_paced(parse_lazily(body))
        except ServiceError:
            return None
        return await rpc.respond(Calls(self._dispatcher, scope, "a2a"), document)


def _record_in(body: bytes) -> Incremental[Record]:
    document = yield from legacy_budget().decode((yield from parse_lazily(body)))
    if (record := as_object((yield from non_finite_as_text(document)))) is None:
        raise invalid("", "must be a JSON object")
    return record
