"""Fair shares: a key that floods the service queues behind itself, and then is refused."""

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
from .uploads import Budget, Upload

RUNNING_PER_KEY = 32
LARGE_REPLIES_PER_KEY = 4
OPEN_PER_KEY = 512
OPEN_OVERALL = 4_096


@dataclass(slots=True)
class _Lane:
    open: int = 0
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(RUNNING_PER_KEY))
    reply_turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(LARGE_REPLIES_PER_KEY))
    bodies: Budget = field(default_factory=lambda: Budget(uploads.BYTES_PER_KEY))


class _Turn:
    """One request's hold on a semaphore. Taking it twice, or ending it twice, changes nothing."""

    def __init__(self, turns: asyncio.Semaphore) -> None:
        self._turns = turns
        self._is_held = False

    async def take(self) -> None:
        if not self._is_held:
            self._is_held = await self._turns.acquire()

    def end(self) -> None:
        if self._is_held:
            self._is_held = False
            self._turns.release()


class RateLimit:
    """Each key may make `rate` requests a second, and a second's worth at once."""

    def __init__(self, rate: float) -> None:
        self._interval = 1 / rate
        self._burst = max(1 - self._interval, 0)
        # When each key's allowance will be whole again, least recently used first.
        self._rested_at: dict[Caller, float] = {}

    def spend(self, caller: Caller, now: float) -> None:
        while self._rested_at and self._rested_at[oldest := next(iter(self._rested_at))] <= now:
            del self._rested_at[oldest]
        rested_at = max(self._rested_at.get(caller, now), now)
        if (wait := rested_at - now - self._burst) > 1e-9:
            raise Overloaded(
                "This key has passed MEMORY_RATE_LIMIT. Wait, then retry.",
                context={"retry_after": math.ceil(wait)},
            )
        self._rested_at.pop(caller, None)
        self._rested_at[caller] = rested_at + self._interval


class Admission:
    def __init__(self, app: ASGIApp, rate_limit: float | None) -> None:
        self._app = app
        self._rate = RateLimit(rate_limit) if rate_limit else None
        self._lanes: dict[Caller, _Lane] = {}
        self._open = 0
        self._bodies = Budget(uploads.BYTES_OVERALL)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        caller = caller_of(scope)
        if self._rate:
            self._rate.spend(caller, time.monotonic())
        lane = self._lanes.get(caller) or _Lane()
        if lane.open >= OPEN_PER_KEY:
            raise Overloaded(
                f"This key has {OPEN_PER_KEY} requests open. Send fewer at once, or use batches."
            )
        if self._open >= OPEN_OVERALL:
            raise Overloaded("The service has too many requests open. Wait, then retry.")

        self._lanes[caller] = lane
        lane.open += 1
        self._open += 1
        try:
            return await self._in_turn(lane, scope, receive, send)
        finally:
            self._open -= 1
            lane.open -= 1
            if not lane.open:
                del self._lanes[caller]

    async def _in_turn(self, lane: _Lane, scope: Scope, receive: Receive, send: Send) -> None:
        running, replying = _Turn(lane.turns), _Turn(lane.reply_turns)
        # A large body waits for a turn of another kind, so that its key's small requests can pass it.
        upload = Upload(scope, receive, (lane.bodies, self._bodies), on_large=running.end)

        async def take_reply_turn() -> None:
            if not upload.is_large:  # Other keys may be waiting for its turn, so it must not wait again.
                await replying.take()

        async def sending(message: Message) -> None:
            # A turn ends when the reply begins, so that streams and slow readers hold nobody up.
            if message["type"] == "http.response.start":
                running.end()
                upload.reply_began()
                if not _may_be_large(message):  # A large one stays in memory until it has been sent.
                    replying.end()
            await send(message)

        scope[LARGE_REPLY_TURN] = take_reply_turn
        await running.take()
        try:
            await self._app(scope, upload.receive, sending)
        finally:
            running.end()
            replying.end()
            upload.close()


def _may_be_large(start: Message) -> bool:
    length = Headers(raw=start.get("headers", [])).get("content-length")
    return length is None or int(length) > uploads.LARGE_BYTES
