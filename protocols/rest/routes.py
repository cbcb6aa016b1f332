"""The operations as HTTP routes."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.inspect import BytesType
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from ...schema import limits
from ...schema.errors import MalformedRequest, NotFound, TooLarge
from ..dispatch import Dispatcher, caller_of
from ..operation import Operation
from ..wire.arguments import fields_of
from ..wire.errors import invalid, method_not_allowed
from ..wire.incremental import Incremental, run_paced
from ..wire.json import members_of
from ..wire.requests import query_arguments
from ..wire.responses import bytes_response, reply_response
from ..wire.scanner import parse_lazily
from . import events
from .progress import respond_with_progress

_ANY_BYTES = "application/octet-stream"
_JSON_OBJECT = re.compile(rb'\s*\{\s*["}]')
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+( ?;[ -~]*[!-~])?", re.ASCII)
# A stored file is untrusted, so no browser may run it on this origin.
_DOWNLOAD_ONLY = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Content-Disposition": "attachment",
}


def travels_raw(kind: object) -> bool:
    """Whether this input or output is the HTTP body itself: it has `body: bytes` and `content_type`."""
    if not (isinstance(kind, type) and issubclass(kind, Struct) and "body" in kind.__struct_fields__):
        return False
    fields = fields_of(kind)
    return isinstance(fields.get("body"), BytesType) and "content_type" in fields


class RestApi:
    """Matches routes against the undecoded path, so that an id may hold an encoded slash."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._static: dict[str, dict[str, Operation]] = {}
        self._patterns: dict[re.Pattern[str], dict[str, Operation]] = {}
        for operation in dispatcher.operations.values():
            if route := operation.route:
                pattern, _, parameters = compile_path(route.path)
                if parameters:
                    self._patterns.setdefault(pattern, {})[route.method] = operation
                else:
                    self._static.setdefault(route.path, {})[route.method] = operation

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        operation, path_arguments = self._find(request.method, scope["raw_path"].decode("latin-1"))
        caller_of(scope).require(operation.needs)  # before the body is read
        sources = (query_arguments(scope["query_string"]), await _body(request, operation), path_arguments)
        arguments, key = _merged(sources), request.headers.get("idempotency-key")
        call = self._dispatcher.call(operation, scope, arguments, protocol="rest", idempotency_key=key)
        if operation.uploads and events.MEDIA_TYPE in request.headers.get("accept", ""):
            return await respond_with_progress(call, partial(_response, operation), scope, receive, send)
        response = await _response(operation, await call)
        return await response(scope, receive, send)

    def _find(self, method: str, path: str) -> tuple[Operation, dict[str, str]]:
        method = "GET" if method == "HEAD" else method
        allowed: set[str] = set()
        for methods, found in self._candidates(path):
            if method in methods:
                try:
                    decoded = {name: unquote(text, errors="strict") for name, text in found.items()}
                except UnicodeError:
                    raise MalformedRequest("The path must be percent-encoded UTF-8.") from None
                return methods[method], decoded
            allowed.update(methods)
        if allowed:
            raise method_not_allowed(allowed)
        raise NotFound("There is no such route. /docs lists them all.")

    def _candidates(self, path: str) -> Iterable[tuple[dict[str, Operation], dict[str, str]]]:
        if path in self._static:
            yield self._static[path], {}
            return
        for pattern, methods in self._patterns.items():
            if match := pattern.match(path):
                yield methods, match.groupdict()


async def _body(request: Request, operation: Operation) -> dict[str, Any]:
    content_type = request.headers.get("content-type") or _ANY_BYTES
    if operation.uploads and content_type.lower().startswith("multipart/"):
        raise MalformedRequest("Send the file itself as the body, not a form: curl --data-binary @FILE.")
    body = await request.body()
    if travels_raw(operation.input) and not (operation.uploads and _is_json(body, content_type.lower())):
        return {"body": body, "content_type": content_type}
    if len(body) > limits.BODY_BYTES:
        raise TooLarge(f"JSON may hold {limits.BODY_BYTES // 2**20} MiB. Send the file itself as the body.")
    return await run_paced(_arguments_in(body)) if body and not body.isspace() else {}


def _is_json(body: bytes, content_type: str) -> bool:
    """curl sends JSON as a form unless it is told otherwise, and every other route accepts that."""
    if content_type.startswith("application/json"):
        return True
    return not content_type.startswith("text/") and _JSON_OBJECT.match(body, 0, 1_000) is not None


def _arguments_in(body: bytes) -> Incremental[dict[str, Any]]:
    arguments = yield from members_of((yield from parse_lazily(body)))
    if arguments is None:
        raise invalid("", "must be a JSON object")
    return arguments


def _merged(sources: Iterable[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for source in sources:
        for name, value in source.items():
            if merged.get(name) is None:
                merged[name] = value
            elif value is not None and value != merged[name]:
                raise invalid(name[:40], "has two values: give it once, in the path, the query or the body")
    return merged


async def _response(operation: Operation, result: Any) -> Response:
    status = 201 if operation.creates and not getattr(result, "duplicate", False) else 200
    if not travels_raw(operation.output):
        return await reply_response(result, status)
    media_type = result.content_type if _MEDIA_TYPE.fullmatch(result.content_type or "") else _ANY_BYTES
    return bytes_response([result.body], status, {"Content-Type": media_type, **_DOWNLOAD_ONLY})
