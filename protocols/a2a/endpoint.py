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
from ...store.feed.following import Feed
from ..dispatch import Dispatcher
from ..documents import parse
from ..failures import problem_of
from ..outline import read
from ..splicing import splicing
from ..steps import in_turns
from .envelope import split_contents
from .handler import CONTENTS, SCOPE, MessageHandler

_REACHED = "finagent_memory.reached_handler"
_NOT_A_REQUEST = "This is not a valid A2A request. A message needs a messageId, a role and parts."


class _ContextBuilder(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state[SCOPE] = request.scope
        request.scope[_REACHED] = True
        return context


class _Parsed(Request):
    """Gives the SDK the request without its parts' contents, or the reason why it could not be read."""

    document: Any = None
    fault: Exception | None = None

    async def json(self) -> Any:
        if self.fault:
            raise self.fault
        return self.document


class _Endpoint:
    def __init__(self, rpc: JsonRpcDispatcher) -> None:
        self._rpc = rpc

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = _Parsed(scope, receive)
        # All is read here, because the SDK would swallow a refusal of its size.
        try:
            document = await in_turns(read(await request.body()))
        except (MalformedRequest, InvalidInput) as error:
            request.fault = MalformedRequest(error.detail)
        else:
            request.document, scope[CONTENTS] = await in_turns(split_contents(document))
        response = await self._rpc.handle_requests(request)
        request.fault = None  # Its traceback refers to the request, whose body would wait for a collection.
        if _REACHED not in scope:
            response = _without_echo(response, request)
        await response(scope, receive, splicing(scope, send))


def a2a_routes(dispatcher: Dispatcher, feed: Feed) -> list[Route]:
    rpc = JsonRpcDispatcher(MessageHandler(dispatcher, feed), _ContextBuilder(), enable_v0_3_compat=True)
    return [Route(path, _Endpoint(rpc), methods=["POST"]) for path in ("/a2a", "/a2a/", "/")]


def _without_echo(refusal: Response, request: Request) -> Response:
    """The SDK's refusal of an envelope quotes what it could not read: keep only its code."""
    reply = parse(bytes(refusal.body))
    parsed = CONTENTS in request.scope
    error = MalformedRequest(_NOT_A_REQUEST if parsed else "The request is not valid JSON.")
    code = reply["error"]["code"] if parsed else -32700
    if code != -32601:
        reply["error"] = {
            "code": code,
            "message": error.detail,
            "data": msgspec.to_builtins(problem_of(error)),
        }
    return JSONResponse(reply)
