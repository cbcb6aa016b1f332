"""Telling a slow statement from a silent database, so that calls to a silent one fail at once.

A server that is down refuses connections, which is quick. One that is frozen or cut off says nothing, and
each call would wait out its own time limit.
"""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager

from ..concurrency import detach

PATIENCE_SECONDS = 1.0
PING_SECONDS = 8.0
_PING_STEPS = 8


class Watchdog:
    def __init__(self, ping: Callable[[], Awaitable[None]]) -> None:
        """`ping` returns on any answer, a refusal included."""
        self._ping = ping
        self._waiting: set[asyncio.Timeout] = set()
        self._answers = 0
        self._may_be_starting = True
        self._is_silent = False
        self._watching: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def limit(self, seconds: float) -> AsyncGenerator[None]:
        """Raises `TimeoutError` after so many seconds, or as soon as the database is known to be silent."""
        if self._is_silent:
            raise TimeoutError
        if self._watching is None or self._watching.done():
            self._watching = detach(self._watch())
        async with asyncio.timeout(seconds) as timeout:
            self._waiting.add(timeout)
            try:
                yield
            finally:
                self._waiting.remove(timeout)
        self._answers += 1
        self._may_be_starting = False

    def expect_restart(self) -> None:
        """A server that has just started is slow over its first sign-in, so let it answer once in peace."""
        self._may_be_starting = True

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])

    async def _watch(self) -> None:
        while self._waiting:
            answers = self._answers
            await asyncio.sleep(PATIENCE_SECONDS)
            if self._is_suspect(answers) and not await self._is_heard() and self._is_suspect(answers):
                await self._sit_out()

    def _is_suspect(self, answers: int) -> bool:
        return bool(self._waiting) and self._answers == answers and not self._may_be_starting

    async def _sit_out(self) -> None:
        self._is_silent = True
        for timeout in self._waiting:
            if not timeout.expired():
                timeout.reschedule(0)
        while self._is_silent:
            self._is_silent = not await self._is_heard()

    async def _is_heard(self) -> bool:
        ping = asyncio.ensure_future(self._ping())
        try:
            for _ in range(_PING_STEPS):  # In steps, so that a stall of this process uses up only one.
                await asyncio.wait([ping], timeout=PING_SECONDS / _PING_STEPS)
            return ping.done()
        finally:
            ping.cancel()
