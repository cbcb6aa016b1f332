"""JSON-RPC at /a2a, and at / where the original service had it."""

from typing import Any

import msgspec
from a2a.server.context import ServerCallContext
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...schema.errors import InvalidInput, MalformedRequest
from ...store.feed.subscriptions import Feed
from ..dispatch import Dispatcher
from ..wire.errors import problem_of
from ..wire.incremental import Incremental, run_paced
from ..wire.json import parse
from ..wire.placeholders import replacing_placeholders
from ..wire.scanner import parse_lazily
from .envelope import split_contents
from .handler import CONTENTS, SCOPE, MessageHandler

_REACHED_HANDLER = "finagent_memory.reached_handler"
_PARSE_ERROR, _METHOD_NOT_FOUND = -32700, -32601
_NOT_JSON = "The request is not valid JSON."
_NOT_A_REQUEST = "This is not a valid A2A request. A message needs a messageId, a role and parts."


class _ContextBuilder(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state[SCOPE] = request.scope
        request.scope[_REACHED_HANDLER] = True
        return context


class _ParsedRequest(Request):
    """Gives the SDK the request without its parts' contents."""

    document: Any = None

    async def json(self) -> Any:
        if CONTENTS not in self.scope:
            raise MalformedRequest(_NOT_JSON)
        return self.document


class _Endpoint:
    def __init__(self, rpc: JsonRpcDispatcher) -> None:
        self._rpc = rpc

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = _ParsedRequest(scope, receive)
        # Read the body here, because the SDK would swallow the error for one that is too large.
        request.document = await run_paced(_for_the_sdk(await Request(scope, receive).body(), scope))
        try:
            response = await self._rpc.handle_requests(request)
            if _REACHED_HANDLER not in scope:
                response = _without_quoted_input(response, request)
            with replacing_placeholders(scope, send) as sending:
                await response(scope, receive, sending)
        finally:
            scope.pop(CONTENTS, None)  # The SDK keeps the scope in reference cycles, which are freed late.


def _for_the_sdk(body: bytes, scope: Scope) -> Incremental[Any]:
    try:
        document = yield from parse_lazily(body)
    except (MalformedRequest, InvalidInput):
        return None
    envelope, scope[CONTENTS] = yield from split_contents(document)
    return envelope


def a2a_routes(dispatcher: Dispatcher, feed: Feed) -> list[Route]:
    rpc = JsonRpcDispatcher(MessageHandler(dispatcher, feed), _ContextBuilder(), enable_v0_3_compat=True)
    return [Route(path, _Endpoint(rpc), methods=["POST"]) for path in ("/a2a", "/a2a/", "/")]


def _without_quoted_input(refusal: Response, request: Request) -> Response:
    """The SDK's refusal of an envelope quotes what it could not read: keep only its code."""
    reply = parse(bytes(refusal.body))
    parsed = CONTENTS in request.scope
    error = MalformedRequest(_NOT_A_REQUEST if parsed else _NOT_JSON)
    code = reply["error"]["code"] if parsed else _PARSE_ERROR
    if code != _METHOD_NOT_FOUND:
        problem = msgspec.to_builtins(problem_of(error))
        reply["error"] = {"code": code, "message": error.detail, "data": problem}
    return JSONResponse(reply)
