"""Work that several requests wait for."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")


def detach(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that belongs to no request, so that it logs under no request's id."""
    return asyncio.create_task(work, context=Context())


class SharedWork:
    """Runs a job once however many ask for it meanwhile. One of them giving up does not cancel it."""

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
