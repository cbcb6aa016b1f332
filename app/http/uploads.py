"""Queues large request bodies, so that few are in memory however many arrive at once."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope

from ...schema import limits
from ...schema.errors import Overloaded

LARGE_BYTES = 256 * 1024
MEDIUM_BYTES = 1024 * 1024
BYTES_PER_KEY = limits.BODY_BYTES
BYTES_OVERALL = 2 * BYTES_PER_KEY
# A body counts as this many times its size: one of a few MiB may be decoded whole, which takes far more
# memory for each byte than a batch, which is decoded in parts.
_MEMORY_FACTOR = 8
# While other uploads wait, an upload must average this rate after a grace period.
SLOWEST_BYTES_PER_SECOND = 1024 * 1024
GRACE_SECONDS = 5.0


def stated_size(scope: Scope) -> int:
    return int(Headers(scope=scope).get("content-length", 0))


class ByteSemaphore:
    """A semaphore of bytes. First come, first served, so small bodies cannot starve a large one."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._waiting: deque[asyncio.Event] = deque()

    @property
    def has_waiters(self) -> bool:
        return bool(self._waiting)

    async def acquire(self, size: int) -> None:
        woken = asyncio.Event()
        self._waiting.append(woken)
        try:
            while self._waiting[0] is not woken or size > self._free:
                woken.clear()
                await woken.wait()
            self._free -= size
        finally:
            self._waiting.remove(woken)
            self._wake_first()

    def release(self, size: int) -> None:
        self._free += size
        self._wake_first()

    def _wake_first(self) -> None:
        if self._waiting:
            self._waiting[0].set()


class Upload:
    """One request's body. A large one waits for its key's budget, and then for the overall one."""

    def __init__(
        self,
        scope: Scope,
        receive: Receive,
        budgets: tuple[ByteSemaphore, ByteSemaphore],
        on_large: Callable[[], None],
    ) -> None:
        self._content_length = stated_size(scope)
        self._receive = receive
        self._per_key, self._overall = budgets
        self._on_large = on_large
        self._acquired: dict[ByteSemaphore, int] = {}
        self._received = 0
        self._is_complete = False
        self._began = 0.0
        self.is_large = False

    async def receive(self) -> Message:
        if self._is_complete:
            return await self._receive()
        if not self.is_large and max(self._content_length, self._received) > LARGE_BYTES:
            await self._acquire_budgets()
        message = await (self._receive_in_time() if self.is_large else self._receive())
        self._received += len(message.get("body", b""))
        self._is_complete = not message.get("more_body", False)
        return message

    def reply_began(self) -> None:
        """Release the overall budget, so that a caller who reads slowly delays only its own key."""
        self._release(self._overall)

    def close(self) -> None:
        self._release(self._overall)
        self._release(self._per_key)

    async def _acquire_budgets(self) -> None:
        self.is_large = True
        self._on_large()
        size = min(self._content_length * _MEMORY_FACTOR or BYTES_PER_KEY, BYTES_PER_KEY)
        for budget in (self._per_key, self._overall):
            await budget.acquire(size)
            self._acquired[budget] = size
        self._began = time.monotonic()

    async def _receive_in_time(self) -> Message:
        stalled_at = time.monotonic() + 2 * GRACE_SECONDS
        while True:
            if self._per_key.has_waiters and time.monotonic() > stalled_at:
                raise Overloaded("This body stopped arriving while its key's other large ones waited. Retry.")
            due = self._began + GRACE_SECONDS + self._received / SLOWEST_BYTES_PER_SECOND
            if self._overall.has_waiters and time.monotonic() > due:
                raise Overloaded(
                    f"This body arrived at under {SLOWEST_BYTES_PER_SECOND // 2**20} MiB a second while other"
                    " large ones waited. Retry, or split it into smaller requests."
                )
            try:
                async with asyncio.timeout(GRACE_SECONDS / 5):
                    return await self._receive()
            except TimeoutError:
                continue

    def _release(self, budget: ByteSemaphore) -> None:
        if size := self._acquired.pop(budget, 0):
            budget.release(size)
