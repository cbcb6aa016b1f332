"""Fair shares: a key that floods the service queues behind itself, and then is refused."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..protocols.dispatch import caller_of
from ..schema.errors import Overloaded
from ..store.caller import Caller

RUNNING_PER_KEY = 32
OPEN_PER_KEY = 512
OPEN_OVERALL = 4_096


@dataclass(slots=True)
class _Lane:
    open: int = 0
    turns: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(RUNNING_PER_KEY))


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
        await lane.turns.acquire()
        running = True

        async def sending(message: Message) -> None:
            # A turn ends when the reply begins, so that streams and slow readers hold nobody up.
            nonlocal running
            if running:
                running = False
                lane.turns.release()
            await send(message)

        try:
            await self._app(scope, receive, sending)
        finally:
            if running:
                lane.turns.release()
