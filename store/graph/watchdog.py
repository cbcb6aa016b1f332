"""Detecting an unresponsive database, so that calls to it fail at once.

A server that is down refuses connections, which is quick. One that is frozen or cut off sends nothing, so
each call would wait for its full time limit. When no statement finishes for a while, a ping shows whether
the server is unresponsive or only slow.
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
        """`ping` must return on any answer from the server, including a refusal."""
        self._ping = ping
        self._waiting: set[asyncio.Timeout] = set()
        self._completed = 0
        self._may_be_starting = True
        self._is_unresponsive = False
        self._task: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def limit(self, seconds: float) -> AsyncGenerator[None]:
        """Raises `TimeoutError` after `seconds`, or as soon as the database is found to be unresponsive."""
        if self._is_unresponsive:
            raise TimeoutError
        if self._task is None or self._task.done():
            self._task = detach(self._watch())
        async with asyncio.timeout(seconds) as timeout:
            self._waiting.add(timeout)
            try:
                yield
            finally:
                self._waiting.remove(timeout)
        self._completed += 1
        self._may_be_starting = False

    def expect_restart(self) -> None:
        """Do not ping until a statement completes: a restarted server is slow over its first sign-in."""
        self._may_be_starting = True

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _watch(self) -> None:
        while self._waiting:
            completed = self._completed
            await asyncio.sleep(PATIENCE_SECONDS)
            if self._is_stalled(completed) and not await self._answers_ping() and self._is_stalled(completed):
                await self._fail_calls_until_it_answers()

    def _is_stalled(self, completed: int) -> bool:
        return bool(self._waiting) and self._completed == completed and not self._may_be_starting

    async def _fail_calls_until_it_answers(self) -> None:
        self._is_unresponsive = True
        for timeout in self._waiting:
            if not timeout.expired():
                timeout.reschedule(0)
        while self._is_unresponsive:
            self._is_unresponsive = not await self._answers_ping()

    async def _answers_ping(self) -> bool:
        ping = asyncio.ensure_future(self._ping())
        try:
            for _ in range(_PING_STEPS):  # In steps, so that a pause of this process costs only one step.
                await asyncio.wait([ping], timeout=PING_SECONDS / _PING_STEPS)
            return ping.done()
        finally:
            ping.cancel()
