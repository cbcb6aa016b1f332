"""JSON-RPC at /a2a, and at / where the original service had it."""

from typing import Any, cast

import msgspec
from a2a.server.context import ServerCallContext
from a2a.server.routes.common import DefaultServerCallContextBuilder
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.utils import errors
from a2a.utils.constants import VERSION_HEADER
from a2a.utils.error_handlers import build_error_details
from a2a.utils.errors import JSON_RPC_ERROR_CODE_MAP
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...schema.errors import InvalidInput, MalformedRequest
from ...store.feed.subscriptions import Feed
from ..dispatch import Dispatcher
from ..wire.errors import problem_of
from ..wire.incremental import Incremental, run_paced
from ..wire.json import as_object, parse
from ..wire.placeholders import replacing_placeholders
from ..wire.scanner import parse_lazily
from .envelope import split_contents
from .handler import CONTENTS, PARAMS, SCOPE, MessageHandler
from .versions import is_version_0, stated_version

_REACHED_HANDLER = "finagent_memory.reached_handler"
_SENDING = ("SendMessage", "SendStreamingMessage", "message/send", "message/stream")
_NOT_JSON = "The request is not valid JSON."
_NOT_A_REQUEST = (
    'This is not a valid A2A request. Send one object, with "jsonrpc": "2.0", an id and a method.'
)
_NOT_A_MESSAGE = "This is not a valid A2A request. A message needs a messageId, a role and parts."
_WRONG_PARAMS = "The params do not fit this method. Check their types, and that times are RFC 3339."


class _ContextBuilder(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state[SCOPE] = request.scope
        context.state[PARAMS] = cast("_ParsedRequest", request).member("params")
        context.state["headers"][VERSION_HEADER] = stated_version(request)
        request.scope[_REACHED_HANDLER] = True
        return context


class _ParsedRequest(Request):
    """Gives the SDK the request without its parts' contents."""

    document: Any = None

    async def json(self) -> Any:
        if CONTENTS not in self.scope:
            raise MalformedRequest(_NOT_JSON)
        return self.document

    def member(self, name: str) -> object:
        return (as_object(self.document) or {}).get(name)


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


def _without_quoted_input(refusal: Response, request: _ParsedRequest) -> Response:
    """The SDK's refusal of an envelope quotes what it could not read: keep only its code."""
    reply = parse(bytes(refusal.body))
    code, method = reply["error"]["code"], request.member("method")
    if code == JSON_RPC_ERROR_CODE_MAP[errors.MethodNotFoundError]:
        return refusal
    if CONTENTS not in request.scope:
        kind, detail = _why_unreadable(request)
    elif code != JSON_RPC_ERROR_CODE_MAP[errors.InvalidParamsError]:
        kind, detail = errors.InvalidRequestError, _NOT_A_REQUEST
    else:
        kind, detail = errors.InvalidParamsError, _NOT_A_MESSAGE if method in _SENDING else _WRONG_PARAMS
    problem = msgspec.to_builtins(problem_of(MalformedRequest(detail)))
    # Version 1.0 requires a list of typed details. In 0.3, `data` is the problem document itself.
    is_bare = is_version_0(request) and method not in tuple(JsonRpcDispatcher.METHOD_TO_MODEL)
    data = problem if is_bare else build_error_details(kind(detail, problem))
    reply["error"] = {"code": JSON_RPC_ERROR_CODE_MAP[kind], "message": detail, "data": data}
    return JSONResponse(reply)


def _why_unreadable(request: Request) -> tuple[type[errors.A2AError], str]:
    """JSON is read whatever its Content-Type, so the header matters only once parsing has failed."""
    if "json" in request.headers.get("content-type", "json").lower():
        return errors.JSONParseError, _NOT_JSON
    return errors.ContentTypeNotSupportedError, f"{_NOT_JSON} Send JSON, as application/json."
