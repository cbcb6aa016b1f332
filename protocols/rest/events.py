"""Live events as server-sent events."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

import msgspec
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...schema.feed import EventBatch, Watch
from ...store.feed.subscriptions import Feed
from ..dispatch import follow
from ..wire.arguments import decode
from ..wire.errors import problem_of
from ..wire.requests import query_arguments

PATH = "/v1/ledger/stream"
MEDIA_TYPE = "text/event-stream"

STREAM_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # Or nginx buffers the events.


def stream_routes(feed: Feed) -> list[Route]:
    return [Route(PATH, _EventStream(feed), methods=["GET"])]


class _EventStream:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        arguments = query_arguments(scope["query_string"])
        # A browser reconnects to the URL that it began with, so the header overrides the query.
        if last := request.headers.get("last-event-id"):
            arguments |= {"after": last, "after_seq": None}
        async with aclosing(follow(self._feed, scope, decode(Watch, arguments))) as batches:
            first = await anext(batches)  # Before the headers, so that an error sets the status.
            body = () if request.method == "HEAD" else _frames(first, batches)
            await StreamingResponse(body, 200, STREAM_HEADERS, MEDIA_TYPE)(scope, receive, send)


async def _frames(first: EventBatch, batches: AsyncIterator[EventBatch]) -> AsyncGenerator[bytes]:
    yield _framed(first)
    try:
        async for batch in batches:
            yield _framed(batch)
    except Exception as error:
        yield b"event: problem\ndata: %b\n\n" % msgspec.json.encode(problem_of(error))


def _framed(batch: EventBatch) -> bytes:
    """An empty batch is sent as an id without data, which only advances the client's Last-Event-ID."""
    frames = [b"id: %b\ndata: %b\n\n" % (e.id.encode(), msgspec.json.encode(e)) for e in batch.events]
    return b"".join(frames) or b"id: %b\n\n" % batch.resume_after.encode()
