"""Work that can pause: a generator that yields between short steps, and returns its result.

So the same code serves a small request at once, and a large one in turns with other requests.
"""

from collections.abc import Generator
from typing import TypeVar

from ...store.pacing import paced

T = TypeVar("T")

Steps = Generator[None, None, T]


def at_once(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
    except StopIteration as finished:
        return finished.value


async def in_turns(steps: Steps[T]) -> T:
    results: list[T] = []

    def keeping_the_result() -> Steps[None]:
        results.append((yield from steps))

    async for _ in paced(keeping_the_result()):
        pass
    return results.pop()
