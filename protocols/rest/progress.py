"""The progress of a slow call, as server-sent events on the call's own connection."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from typing import Any

import msgspec
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from ...store.concurrency import started
from ..dispatch import ON_PROGRESS
from ..wire.errors import problem_of
from .events import MEDIA_TYPE, STREAM_HEADERS


async def respond_with_progress(
    call: Coroutine[Any, Any, object],
    respond: Callable[[object], Awaitable[Response]],
    scope: Scope,
    receive: Receive,
    send: Send,
) -> None:
    """A call that ends before it reports any progress gets an ordinary reply, with its own status."""
    reports = asyncio.Queue[object]()
    scope[ON_PROGRESS] = reports.put_nowait
    async with started(call) as task:
        task.add_done_callback(lambda _: reports.put_nowait(None))
        if (first := await reports.get()) is None:
            response = await respond(task.result())
        else:
            response = StreamingResponse(_frames(first, reports, task), 200, STREAM_HEADERS, MEDIA_TYPE)
        await response(scope, receive, send)


async def _frames(
    first: object, reports: asyncio.Queue[object], task: asyncio.Task[object]
) -> AsyncGenerator[bytes]:
    report = first
    while report is not None:
        yield _frame(b"progress", report)
        report = await reports.get()
    try:
        yield _frame(b"result", task.result())
    except Exception as error:
        yield _frame(b"problem", problem_of(error))


def _frame(event: bytes, data: object) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (event, msgspec.json.encode(data))
