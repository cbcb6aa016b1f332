"""Admission control. Each key has its own queue, so a key that floods the service delays only itself."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...protocols.dispatch import LARGE_REPLY_TURN, caller_of
from ...schema.errors import Overloaded
from ...store.caller import Caller
from . import uploads
from .uploads import ByteSemaphore, Upload

RUNNING_PER_KEY = 32
LARGE_REPLIES_PER_KEY = 4
OPEN_PER_KEY = 512
OPEN_OVERALL = 4_096


@dataclass(slots=True)
class _KeyQueue:
    open: int = 0
    running: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(RUNNING_PER_KEY))
    large_replies: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(LARGE_REPLIES_PER_KEY))
    bodies: ByteSemaphore = field(default_factory=lambda: ByteSemaphore(uploads.BYTES_PER_KEY))


class _Slot:
    """One request's slot in a semaphore. Acquiring or releasing it a second time does nothing."""

    def __init__(self, semaphore: asyncio.Semaphore) -> None:
        self._semaphore = semaphore
        self._is_held = False

    async def acquire(self) -> None:
        if not self._is_held:
            self._is_held = await self._semaphore.acquire()

    def release(self) -> None:
        if self._is_held:
            self._is_held = False
            self._semaphore.release()


class RateLimit:
    """Each key may make `rate` requests a second, and a second's worth at once."""

    def __init__(self, rate: float) -> None:
        self._interval = 1 / rate
        self._burst = max(1 - self._interval, 0)
        # When each key's token bucket will be full again, least recently used first.
        self._full_at: dict[Caller, float] = {}

    def spend(self, caller: Caller, now: float) -> None:
        while self._full_at and self._full_at[oldest := next(iter(self._full_at))] <= now:
            del self._full_at[oldest]
        full_at = max(self._full_at.get(caller, now), now)
        if (wait := full_at - now - self._burst) > 1e-9:
            raise Overloaded(
                "This key has exceeded MEMORY_RATE_LIMIT. Wait, then retry.",
                context={"retry_after": math.ceil(wait)},
            )
        self._full_at.pop(caller, None)
        self._full_at[caller] = full_at + self._interval


class Admission:
    def __init__(self, app: ASGIApp, rate_limit: float | None) -> None:
        self._app = app
        self._rate = RateLimit(rate_limit) if rate_limit else None
        self._queues: dict[Caller, _KeyQueue] = {}
        self._open = 0
        self._bodies = ByteSemaphore(uploads.BYTES_OVERALL)
        # Apart from the largest, which can keep their share for the minutes that embedding them takes.
        self._medium_bodies = ByteSemaphore(uploads.BYTES_PER_KEY // 2)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        caller = caller_of(scope)
        if self._rate:
            self._rate.spend(caller, time.monotonic())
        queue = self._queues.get(caller) or _KeyQueue()
        if queue.open >= OPEN_PER_KEY:
            raise Overloaded(
                f"This key has {OPEN_PER_KEY} requests open. Send fewer at once, or use batches."
            )
        if self._open >= OPEN_OVERALL:
            raise Overloaded("The service has too many requests open. Wait, then retry.")

        self._queues[caller] = queue
        queue.open += 1
        self._open += 1
        try:
            return await self._serve(queue, scope, receive, send)
        finally:
            self._open -= 1
            queue.open -= 1
            if not queue.open:
                del self._queues[caller]

    async def _serve(self, queue: _KeyQueue, scope: Scope, receive: Receive, send: Send) -> None:
        running, replying = _Slot(queue.running), _Slot(queue.large_replies)
        # A large body gives up its slot and queues by size, so that its key's small requests can overtake it.
        overall = (
            self._medium_bodies if 0 < uploads.stated_size(scope) <= uploads.MEDIUM_BYTES else self._bodies
        )
        upload = Upload(scope, receive, (queue.bodies, overall), on_large=running.release)

        async def acquire_reply_slot() -> None:
            # A large upload holds part of the budget that all keys share, so it must not wait here too.
            if not upload.is_large:
                if queue.large_replies.locked():
                    running.release()  # So that its key's small requests can overtake it.
                await replying.acquire()

        async def send_and_release(message: Message) -> None:
            # Free the slot when the reply begins, so that streams and slow readers delay nobody.
            if message["type"] == "http.response.start":
                running.release()
                upload.reply_began()
                if not _may_be_large(message):  # A large reply stays in memory until it has been sent.
                    replying.release()
            await send(message)

        scope[LARGE_REPLY_TURN] = acquire_reply_slot
        await running.acquire()
        try:
            await self._app(scope, upload.receive, send_and_release)
        finally:
            running.release()
            replying.release()
            upload.close()


def _may_be_large(start: Message) -> bool:
    length = Headers(raw=start.get("headers", [])).get("content-length")
    return length is None or int(length) > uploads.LARGE_BYTES
