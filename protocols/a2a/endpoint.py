"""JSON-RPC at /a2a, and at / where the original service had it."""

from typing import Any

import msgspec
from a2a.server.context import ServerCallContext
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ...schema.errors import MalformedRequest
from ...store.feed.following import Feed
from ..dispatch import Dispatcher
from ..documents import as_list, as_object, parse
from ..failures import problem_of
from .handler import CONTENTS, SCOPE, MessageHandler

_REACHED = "finagent_memory.reached_handler"
_NOT_A_REQUEST = "This is not a valid A2A request. A message needs a messageId, a role and parts."


class _ContextBuilder(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state[SCOPE] = request.scope
        request.scope[_REACHED] = True
        return context


class _ParsedOnce(Request):
    """Keeps the parts' contents from the SDK, where protobuf would round numbers and errors quote text."""

    async def json(self) -> Any:
        document = parse(await self.body())
        params = as_object((as_object(document) or {}).get("params")) or {}
        message = as_object(params.get("message")) or {}
        contents: list[object] = []
        for part in filter(None, map(as_object, as_list(message.get("parts")) or ())):
            if isinstance(part.get("text"), str):
                contents.append(part["text"])
                part["text"] = "set aside"
            elif as_object(part.get("data")) is not None:
                contents.append(part["data"])
                part["data"] = {}
        self.scope[CONTENTS] = contents
        return document


def a2a_routes(dispatcher: Dispatcher, feed: Feed) -> list[Route]:
    rpc = JsonRpcDispatcher(MessageHandler(dispatcher, feed), _ContextBuilder(), enable_v0_3_compat=True)

    async def endpoint(request: Request) -> Response:
        request = _ParsedOnce(request.scope, request.receive)
        await request.body()  # here, because the SDK would swallow a refusal of its size
        response = await rpc.handle_requests(request)
        return response if _REACHED in request.scope else _without_echo(response, request)

    return [Route(path, endpoint, methods=["POST"]) for path in ("/a2a", "/a2a/", "/")]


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
