"""Two ways to write a method of several calls once, for the sync and the async client."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import update_wrapper
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from ..calls import Awaiting, Blocking, Call, Script, play, play_async

P = ParamSpec("P")
T = TypeVar("T")

Send = Callable[[Call[Any]], Any]


class Method(Generic[P, T]):
    """`blocking` on a sync client, and `awaiting` on an async one."""

    def __init__(
        self,
        blocking: Callable[Concatenate[Any, P], T],
        awaiting: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
        like: Callable[..., object],
    ) -> None:
        self._blocking = update_wrapper(blocking, like)
        self._awaiting = update_wrapper(awaiting, like)

    @overload
    def __get__(self, sender: None, owner: type[Any], /) -> Self: ...
    @overload
    def __get__(self, sender: Blocking, owner: type[Any], /) -> Callable[P, T]: ...
    @overload
    def __get__(self, sender: Awaiting, owner: type[Any], /) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, sender: Blocking | Awaiting | None, owner: type[Any], /) -> Any:
        method = self._awaiting if issubclass(owner, Awaiting) else self._blocking
        return self if sender is None else MethodType(method, sender)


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
