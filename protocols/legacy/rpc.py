"""The JSON-RPC requests that the A2A SDK would refuse, or would answer in a shape that is not expected."""

from typing import Any

import msgspec
from starlette.responses import Response

from ...schema import limits
from ...store.pacing import paced
from ..wire.encoding import encode_as_raw, encode_in_chunks
from ..wire.errors import invalid, masked
from ..wire.incremental import Incremental, run_paced
from ..wire.json import LazyJson, as_object, items_of
from ..wire.responses import bytes_response, reply_response
from .alpha import coordinate
from .calls import Calls, Record
from .keyless import is_keyless
from .records import legacy_budget, non_finite_as_text
from .replies import failure
from .tasks import task_for

_COORDINATOR = "send_message"
_STREAM = "message/stream"
_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603


async def respond(calls: Calls, document: Any) -> Response | None:
    """None if the SDK should answer the request."""
    if (batch := items_of(document)) and is_keyless(calls.caller):
        if len(batch) > limits.BATCH_SIZE:
            raise invalid("", f"must hold at most {limits.BATCH_SIZE:,} calls")
        requests: list[Any] = await run_paced(legacy_budget().decode(batch))
        replies: list[msgspec.Raw] = []
        async for one in paced(requests):
            size_before = calls.batch_reply_bytes  # A call that is itself a batch also adds to it.
            replies.append(await encode_as_raw((await _reply(calls, as_object(one) or {}))[0]))
            calls.batch_reply_bytes = size_before + len(replies[-1])
        return await reply_response(replies)

    named = await run_paced(_method_and_type(document))
    is_bare = "method" not in named and "type" in named  # An older coordinator sends no envelope.
    method = _COORDINATOR if is_bare else named.get("method")
    if method != _COORDINATOR and not (method in ("message/send", _STREAM) and is_keyless(calls.caller)):
        return None
    request: Record = await run_paced(legacy_budget().decode(document))
    envelope = {"method": method, "params": {"message": request}} if is_bare else request
    reply, status = await _reply(calls, envelope)
    if method == _STREAM:
        event = [b"data: ", *await encode_in_chunks(reply), b"\n\n"]
        return bytes_response(event, 200, {"Content-Type": "text/event-stream; charset=utf-8"})
    # The coordinator looks at the status alone, and takes a 200 to mean that its data is stored.
    return await reply_response(reply, status if method == _COORDINATOR else 200)


def _method_and_type(document: object) -> Incremental[Record]:
    """The request's `method` and `type`, if present. The rest of a large request is not kept decoded."""
    if not (isinstance(document, LazyJson) and document.is_object):
        return as_object(document) or {}
    found: Record = {}
    for part in document.parts:
        members = document.decoded(part)
        found |= {name: members[name] for name in ("method", "type") if name in members}
        yield
    return found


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
        result = await coordinate(calls, await run_paced(non_finite_as_text(message)))
    except Exception as error:
        refusal = masked(error)
        code = _INTERNAL_ERROR if refusal.status >= 500 else _INVALID_PARAMS
        reply["error"] = {"code": code, "message": refusal.detail, "data": failure(refusal)}
        return reply, refusal.status
    if "strategies" in result:  # The coordinator looks for them beside the result, not in it.
        reply["strategies"] = result["strategies"]
    return reply | {"result": result}, 200
