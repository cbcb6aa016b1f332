"""The JSON-RPC requests that the A2A SDK would refuse, or would answer in a shape that is not expected."""

from typing import Any

import msgspec
from starlette.responses import Response

from ...schema import limits
from ..documents import as_list, as_object, invalid
from ..failures import masked
from ..responses import json_response
from .alpha import coordinate
from .calls import Calls, Record
from .keyless import is_keyless
from .records import finite
from .replies import failure
from .tasks import task_for

_COORDINATOR = "send_message"
_STREAM = "message/stream"
_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603


async def respond(calls: Calls, document: Any) -> Response | None:
    """None for a request that is the SDK's to answer."""
    if (batch := as_list(document)) and is_keyless(calls.caller):
        if len(batch) > limits.BATCH_SIZE:
            raise invalid("", f"must hold at most {limits.BATCH_SIZE:,} calls")
        return json_response([(await _reply(calls, as_object(request) or {}))[0] for request in batch])

    request = as_object(document) or {}
    if "method" not in request and "type" in request:  # An older coordinator sends its message bare.
        request = {"method": _COORDINATOR, "params": {"message": request}}
    method = request.get("method")
    if method != _COORDINATOR and not (method in ("message/send", _STREAM) and is_keyless(calls.caller)):
        return None
    reply, status = await _reply(calls, request)
    if method == _STREAM:
        return Response(b"data: %b\n\n" % msgspec.json.encode(reply), media_type="text/event-stream")
    # The coordinator looks at the status alone, and takes a 200 to mean that its data is stored.
    return json_response(reply, status if method == _COORDINATOR else 200)


async def _reply(calls: Calls, request: Record) -> tuple[Record, int]:
    identifier = request.get("id")
    reply: Record = {"jsonrpc": "2.0", "id": identifier if isinstance(identifier, str | int) else None}
    try:
        method = request.get("method")
        if method not in (_COORDINATOR, "message/send", _STREAM):
            raise invalid("method", f"must be message/send or {_COORDINATOR} in a batch")
        if (message := as_object((as_object(request.get("params")) or {}).get("message"))) is None:
            raise invalid("params.message", "must be a JSON object")
        if method != _COORDINATOR:
            return reply | {"result": await task_for(calls, message)}, 200
        result = await coordinate(calls, finite(message))
    except Exception as error:
        refusal = masked(error)
        code = _INTERNAL_ERROR if refusal.status >= 500 else _INVALID_PARAMS
        return reply | {
            "error": {"code": code, "message": refusal.detail, "data": failure(refusal)}
        }, refusal.status
    if "strategies" in result:  # It looks for them beside the result, not in it.
        reply["strategies"] = result["strategies"]
    return reply | {"result": result}, 200
