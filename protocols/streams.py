"""Live events as server-sent events, and what the streams of all three protocols share."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from typing import Any

import msgspec
from starlette.datastructures import Headers
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from ..schema.feed import Watch
from ..store.feed.following import Delivery, Feed
from ..store.times import NEVER
from .arguments import decode
from .dispatch import caller_of
from .failures import problem_of
from .rest import query_arguments

PATH = "/v1/ledger/stream"
MEDIA_TYPE = "text/event-stream"
EXPIRES_AT = "finagent_memory.credential_expires_at"
SEND_SECONDS = 30.0

_HEADERS = [
    (b"content-type", MEDIA_TYPE.encode()),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),  # or nginx holds events back
]


def follow(feed: Feed, scope: Scope, arguments: Mapping[str, Any]) -> AsyncGenerator[Delivery]:
    """The events for whoever made this request. The first delivery is empty, and comes at once."""
    return feed.follow(caller_of(scope), decode(Watch, arguments), scope.get(EXPIRES_AT, NEVER))


class EventStream:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed

    def routes(self) -> list[Route]:
        return [Route(PATH, self, methods=["GET"])]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        arguments = query_arguments(scope["query_string"])
        # A browser reconnects to the URL that it began with, so the header goes before the query.
        if last := Headers(scope=scope).get("last-event-id"):
            arguments |= {"after": last, "after_seq": None}
        async with aclosing(follow(self._feed, scope, arguments)) as deliveries:
            first = await anext(deliveries)
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            if scope["method"] == "HEAD":
                return await send({"type": "http.response.body"})
            tasks = [
                asyncio.create_task(_relay(first, deliveries, send)),
                asyncio.create_task(_until_gone(receive)),
            ]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
        return None


async def _relay(delivery: Delivery, deliveries: AsyncGenerator[Delivery], send: Send) -> None:
    """Returns when the feed ends, or when the reader has taken nothing for too long."""
    with suppress(TimeoutError):
        while True:
            await _send(send, _frames(delivery), more=True)
            try:
                delivery = await anext(deliveries)
            except Exception as error:
                problem = msgspec.json.encode(problem_of(error))
                return await _send(send, b"event: problem\ndata: %b\n\n" % problem, more=False)
    return None


async def _send(send: Send, body: bytes, *, more: bool) -> None:
    async with asyncio.timeout(SEND_SECONDS):
        await send({"type": "http.response.body", "body": body, "more_body": more})


async def _until_gone(receive: Receive) -> None:
    message: Message = await receive()
    while message["type"] != "http.disconnect":
        message = await receive()


def _frames(delivery: Delivery) -> bytes:
    """An id without data moves a reader's place, and is no event."""
    frames = [b"id: %b\ndata: %b\n\n" % (e.id.encode(), msgspec.json.encode(e)) for e in delivery.events]
    return b"".join(frames) or b"id: %b\n\n" % delivery.resume_after.encode()
