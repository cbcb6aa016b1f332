"""Helpers for asyncio tasks: detached, concurrent, limited and shared work."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import asynccontextmanager, contextmanager
from contextvars import Context
from typing import Any, TypeVar

import structlog

from ..schema.errors import Overloaded, Unavailable

T = TypeVar("T")

log = structlog.get_logger()


def detach(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that belongs to no request, so that it logs under no request's id."""
    return asyncio.create_task(work, context=Context())


@contextmanager
def left_for_a_later_pass(failure: str, *expected: type[Exception]) -> Generator[None]:
    """One step of a background loop. No error in it may end the loop, or keep it from its other steps."""
    try:
        yield
    except (Unavailable, *expected):
        pass
    except Exception as error:
        log.error(failure, exc_info=error)


@asynccontextmanager
async def started(work: Coroutine[Any, Any, T]) -> AsyncGenerator[asyncio.Task[T]]:
    """Run `work` concurrently with the block. It has started on entry, and is cancelled on exit."""
    task = asyncio.create_task(work)
    try:
        await asyncio.sleep(0)
        yield task
    finally:
        if not task.cancel() and not task.cancelled():
            task.exception()  # Or asyncio would log a failure that the block never asked about.


class ConcurrencyLimit:
    """Lets a few tasks run at once and a bounded number wait. Any more are refused as overloaded."""

    def __init__(self, *, at_once: int, waiting: int) -> None:
        self._turns = asyncio.Semaphore(at_once)
        self._room = at_once + waiting

    @asynccontextmanager
    async def turn(self) -> AsyncGenerator[None]:
        if not self._room:
            raise Overloaded("The service has too many requests open. Wait, then retry.")
        self._room -= 1
        try:
            async with self._turns:
                yield
        finally:
            self._room += 1


class SharedWork:
    """Runs a job once for all who ask while it is running. Cancelling one of them does not cancel the job."""

    def __init__(self) -> None:
        self._running: dict[str, asyncio.Task[Any]] = {}

    async def join(self, name: str, job: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if name not in self._running:
            self._running[name] = detach(self._run(name, job))
        return await asyncio.shield(self._running[name])

    async def _run(self, name: str, job: Callable[[], Coroutine[Any, Any, T]]) -> T:
        try:
            return await job()
        finally:
            del self._running[name]
