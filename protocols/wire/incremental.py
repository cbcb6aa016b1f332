"""Work that can pause: a generator that yields between short steps, and returns its result.

The same code then handles a small request without delay, and a large one without blocking the event loop.
"""

from collections.abc import Generator
from typing import TypeVar

from ...store.pacing import paced

T = TypeVar("T")

Incremental = Generator[None, None, T]


def run_now(steps: Incremental[T]) -> T:
    """Run without pausing: for small input, or on a worker thread."""
    try:
        while True:
            next(steps)
    except StopIteration as finished:
        return finished.value


async def run_paced(steps: Incremental[T]) -> T:
    """Run on the event loop, and let other requests run between steps."""
    results: list[T] = []

    def keeping_the_result() -> Incremental[None]:
        results.append((yield from steps))

    async for _ in paced(keeping_the_result()):
        pass
    return results.pop()
