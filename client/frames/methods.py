"""Two ways to write a method of several calls once, for the sync and the async client."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..calls import Awaiting, Blocking, Call, Method, Script, play, play_async

P = ParamSpec("P")
T = TypeVar("T")

Send = Callable[[Call[Any]], Any]


def scripted(script: Callable[Concatenate[Any, P], Script[T]]) -> Method[P, T]:
    def blocking(sender: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return play(script(sender, *args, **kwargs), sender.send)

    async def awaiting(sender: Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await play_async(script(sender, *args, **kwargs), sender.send)

    return Method(blocking, awaiting, script)


async def in_thread(work: Callable[[Send], T], sender: Awaiting) -> T:
    """Run blocking code whose calls go through an async client. Once cancelled, it makes no further call."""
    loop = asyncio.get_running_loop()
    ended = threading.Event()

    def send(call: Call[Any]) -> Any:
        if ended.is_set():
            raise CancelledError
        return asyncio.run_coroutine_threadsafe(sender.send(call), loop).result()

    # Not the loop's own threads: a call may need one of those, while all of them wait for calls.
    thread = ThreadPoolExecutor(1)
    try:
        return await loop.run_in_executor(thread, work, send)
    finally:
        ended.set()
        thread.shutdown(wait=False)
