"""Doing slow work without holding up other callers.

All requests share one event loop, and all threads share one interpreter lock. So there are two tools:

- `off_loop`, for a long computation in Python over values that nothing else changes meanwhile.
- `paced`, for a loop of many steps. Use it for whatever reads the caches, which only the event loop may
  touch, and for library calls that keep the interpreter lock, such as decoding JSON: a thread does not help.
"""

import asyncio
import sys
from collections.abc import AsyncGenerator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter, thread_time
from typing import TypeVar
from weakref import WeakKeyDictionary

T = TypeVar("T")

# Below this many characters, sending a text to a thread costs more than it saves.
SHORT_TEXT = 2_000
HASHED_PER_CHARACTER = 500  # Hashing this many bytes takes as long as analysing one character of text.

# A turn is how long a paced loop runs without pausing. It is short because a concurrent search awaits about
# twelve times, and may wait for one turn at each.
_TURN_SECONDS = 0.001
_FIRST_TURN_SECONDS = 0.004  # Longer, so that an ordinary request never queues behind long ones.
_LONG_TURN_SECONDS = 0.006
_LONGEST_PAUSE_SECONDS = 0.02
# The event loop must win the interpreter lock back from a busy thread after every system call.
# At Python's default of 5 ms, that alone would make a search take half a second.
_SWITCH_SECONDS = 0.0003

_workers = ThreadPoolExecutor(2, "work")
_queues: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


def favour_the_event_loop() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)


async def off_loop(work: Callable[..., T], *arguments: object, characters: int = SHORT_TEXT) -> T:
    """Run `work` on a worker thread, or at once if it reads fewer than SHORT_TEXT `characters`.

    All callers share the threads, so submit one text at a time rather than a whole batch.
    """
    if characters < SHORT_TEXT:
        return work(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_workers, work, *arguments)


async def paced(items: Iterable[T]) -> AsyncGenerator[T]:
    """Yield the items, and let other requests run whenever the loop's body has used up its turn."""
    turn_ends, busy = perf_counter() + _FIRST_TURN_SECONDS, thread_time()
    others_ran = asyncio.Event()
    for item in items:
        if perf_counter() >= turn_ends:
            # If the body awaited, the thread's time includes other requests' work, and needs no pause.
            await _give_way(0 if others_ran.is_set() else thread_time() - busy)
            others_ran.clear()
            asyncio.get_running_loop().call_soon(others_ran.set)
            turn_ends, busy = perf_counter() + _TURN_SECONDS, thread_time()
        yield item


async def _give_way(used: float) -> None:
    """Long loops queue for their turns, so that thirty of them delay a short request no more than one."""
    async with _queues.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        # After one very long step, pause long enough for other requests to finish, not only to resume.
        await asyncio.sleep(0 if used < _LONG_TURN_SECONDS else min(used / 2, _LONGEST_PAUSE_SECONDS))
