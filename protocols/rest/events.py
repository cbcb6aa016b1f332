"""Live events as server-sent events, and what the streams of all three protocols share."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing

import msgspec
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...schema.feed import EventBatch, Watch
from ...store.feed.subscriptions import Feed
from ...store.times import NEVER
from ..dispatch import caller_of
from ..wire.arguments import decode
from ..wire.errors import problem_of
from .routes import query_arguments

PATH = "/v1/ledger/stream"
MEDIA_TYPE = "text/event-stream"
EXPIRES_AT = "finagent_memory.credential_expires_at"

_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # or nginx holds events back


def follow(feed: Feed, scope: Scope, request: Watch) -> AsyncGenerator[EventBatch]:
    """The events for whoever made this request. The first batch is empty, and comes at once."""
    return feed.follow(caller_of(scope), request, scope.get(EXPIRES_AT, NEVER), raw_json=True)


def stream_routes(feed: Feed) -> list[Route]:
    return [Route(PATH, _EventStream(feed), methods=["GET"])]


class _EventStream:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        arguments = query_arguments(scope["query_string"])
        # A browser reconnects to the URL that it began with, so the header goes before the query.
        if last := request.headers.get("last-event-id"):
            arguments |= {"after": last, "after_seq": None}
        async with aclosing(follow(self._feed, scope, decode(Watch, arguments))) as batches:
            opening = await anext(batches)  # before the headers, so that a refusal has its status
            body = () if request.method == "HEAD" else _frames(opening, batches)
            await StreamingResponse(body, 200, _HEADERS, MEDIA_TYPE)(scope, receive, send)


async def _frames(opening: EventBatch, batches: AsyncIterator[EventBatch]) -> AsyncGenerator[bytes]:
    yield _framed(opening)
    try:
        async for batch in batches:
            yield _framed(batch)
    except Exception as error:
        yield b"event: problem\ndata: %b\n\n" % msgspec.json.encode(problem_of(error))


def _framed(batch: EventBatch) -> bytes:
    """An id without data moves a reader's place, and is no event."""
    frames = [b"id: %b\ndata: %b\n\n" % (e.id.encode(), msgspec.json.encode(e)) for e in batch.events]
    return b"".join(frames) or b"id: %b\n\n" % batch.resume_after.encode()
