"""Large request bodies take turns, so that however many arrive at once, few are in memory."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope

from ...schema import limits
from ...schema.errors import Overloaded

LARGE_BYTES = 256 * 1024
BYTES_PER_KEY = limits.BODY_BYTES
BYTES_OVERALL = 2 * BYTES_PER_KEY
# A body of a few MiB may be decoded whole, which takes far more memory for each byte than a batch does.
_WEIGHT = 8
# While others wait for a turn, an upload must keep up this rate, after a head start.
SLOWEST_BYTES_PER_SECOND = 1024 * 1024
HEAD_START_SECONDS = 5.0


class Budget:
    """A semaphore of bytes. It serves in order of arrival, so smaller takers cannot starve a large one."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._waiting: deque[asyncio.Event] = deque()

    @property
    def is_wanted(self) -> bool:
        return bool(self._waiting)

    async def take(self, size: int) -> None:
        woken = asyncio.Event()
        self._waiting.append(woken)
        try:
            while self._waiting[0] is not woken or size > self._free:
                woken.clear()
                await woken.wait()
            self._free -= size
        finally:
            self._waiting.remove(woken)
            self._wake_the_first()

    def give_back(self, size: int) -> None:
        self._free += size
        self._wake_the_first()

    def _wake_the_first(self) -> None:
        if self._waiting:
            self._waiting[0].set()


class Upload:
    """One request's body. A large one waits for its key's budget, and then for the overall one."""

    def __init__(
        self, scope: Scope, receive: Receive, budgets: tuple[Budget, Budget], on_large: Callable[[], None]
    ) -> None:
        self._stated = int(Headers(scope=scope).get("content-length", 0))
        self._receive = receive
        self._own, self._overall = budgets
        self._on_large = on_large
        self._taken: dict[Budget, int] = {}
        self._received = 0
        self._is_complete = False
        self._began = 0.0
        self.is_large = False

    async def receive(self) -> Message:
        if self._is_complete:
            return await self._receive()
        if not self.is_large and max(self._stated, self._received) > LARGE_BYTES:
            await self._wait_for_turn()
        message = await (self._receive_in_time() if self.is_large else self._receive())
        self._received += len(message.get("body", b""))
        self._is_complete = not message.get("more_body", False)
        return message

    def reply_began(self) -> None:
        """From here on, a caller that reads slowly holds up only its own key."""
        self._give_back(self._overall)

    def close(self) -> None:
        self._give_back(self._overall)
        self._give_back(self._own)

    async def _wait_for_turn(self) -> None:
        self.is_large = True
        self._on_large()
        size = min(self._stated * _WEIGHT or BYTES_PER_KEY, BYTES_PER_KEY)
        for budget in (self._own, self._overall):
            await budget.take(size)
            self._taken[budget] = size
        self._began = time.monotonic()

    async def _receive_in_time(self) -> Message:
        while True:
            due = self._began + HEAD_START_SECONDS + self._received / SLOWEST_BYTES_PER_SECOND
            if self._overall.is_wanted and time.monotonic() > due:
                raise Overloaded(
                    f"This body arrived at under {SLOWEST_BYTES_PER_SECOND // 2**20} MiB a second while other"
                    " large ones waited. Retry, or split it into smaller requests."
                )
            try:
                async with asyncio.timeout(HEAD_START_SECONDS / 5):
                    return await self._receive()
            except TimeoutError:
                continue

    def _give_back(self, budget: Budget) -> None:
        if size := self._taken.pop(budget, 0):
            budget.give_back(size)
