"""Lets each operation be written once: it returns a `Call`, which the sync or async client sends."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import update_wrapper, wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from ..schema.errors import ServiceError
from .wire import frozen

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Call(Generic[T]):
    """A request that is not yet sent.

    `fields` go in the query string of a GET or DELETE, or beside raw `content`; otherwise they are the
    JSON body. The field `idempotency_key` is sent as a header. `reply` is a type that msgspec can decode,
    or `bytes`, or `httpx.Response`. With `can_wait`, the call may be queued in an outbox.
    """

    method: str
    path: str
    reply: type[T]
    fields: Mapping[str, Any] = field(default_factory=dict[str, Any])
    content: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict[str, str])
    steps: tuple[Callable[[Any], Any], ...] = ()
    can_wait: bool = False
    retries: int | None = None  # By default, the client's.
    joined: str | None = None  # The name of a list in the reply to complete by following `next_cursor`.
    on_progress: Callable[[Any], object] | None = None  # If set, the reply may be a stream of progress.

    def then(self, step: Callable[[T], U]) -> "Call[U]":
        """The same call, with its reply passed through `step`."""
        changed: Any = replace(self, steps=(*self.steps, step))
        return changed


@dataclass(frozen=True)
class Pages(Generic[T]):
    """A listing whose replies have a `next_cursor`."""

    call: Call[Any]
    items: Callable[[Any], list[T]]

    def first(self) -> Call[Any]:
        return replace(self.call, fields=frozen(self.call.fields))


def _following(call: Call[Any], page: Any) -> Call[Any] | None:
    if page.next_cursor is None:
        return None
    return replace(call, fields={**call.fields, "cursor": page.next_cursor})


def _join(call: Call[Any], reply: Any, rest: Any) -> None:
    getattr(reply, call.joined or "").extend(getattr(rest, call.joined or ""))
    reply.next_cursor = rest.next_cursor


# A generator that makes several calls, written once for both clients. It yields each call, and is resumed
# with that call's reply or error.
Script = Generator[Call[Any], Any, T]


def reply_to(call: Call[T]) -> Script[T]:
    """Make a call in a script: `yield from reply_to(call)` keeps the reply's type, unlike `yield call`."""
    return (yield call)


def play(script: Script[T], send: Callable[[Call[Any]], Any]) -> T:
    call, result = _resume(script, None)
    while call:
        try:
            outcome = send(call)
        except ServiceError as error:
            outcome = error
        call, result = _resume(script, outcome)
    return result


async def play_async(script: Script[T], send: Callable[[Call[Any]], Awaitable[Any]]) -> T:
    """Run a script. Its code between calls does disk I/O, so that code runs in a thread."""
    call, result = await asyncio.to_thread(_resume, script, None)
    while call:
        try:
            outcome = await send(call)
        except ServiceError as error:
            outcome = error
        call, result = await asyncio.to_thread(_resume, script, outcome)
    return result


def _resume(script: Script[Any], outcome: object) -> tuple[Call[Any] | None, Any]:
    try:
        return script.throw(outcome) if isinstance(outcome, ServiceError) else script.send(outcome), None
    except StopIteration as end:
        return None, end.value


class Blocking(ABC):
    @abstractmethod
    def send(self, call: Call[T]) -> T: ...

    def walk(self, pages: Pages[T]) -> Iterator[T]:
        call = pages.first()
        while call:
            page = self.send(call)
            yield from pages.items(page)
            call = _following(call, page)


class Awaiting(ABC):
    @abstractmethod
    async def send(self, call: Call[T]) -> T: ...

    async def walk(self, pages: Pages[T]) -> AsyncIterator[T]:
        call = pages.first()
        while call:
            page = await self.send(call)
            for item in pages.items(page):
                yield item
            call = _following(call, page)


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


class operation(Method[P, T]):
    """Make a method that returns a `Call` send it: at once on a sync client, when awaited on an async one."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[T]]) -> None:
        def blocking(sender: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            call = describe(sender, *args, **kwargs)
            reply = sender.send(call)
            while rest := call.joined and _following(call, reply):
                _join(call, reply, sender.send(rest))
            return reply

        async def awaiting(sender: Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> T:
            call = describe(sender, *args, **kwargs)
            reply = await sender.send(call)
            while rest := call.joined and _following(call, reply):
                _join(call, reply, await sender.send(rest))
            return reply

        super().__init__(blocking, awaiting, describe)
        self.describe = describe


def write(describe: Callable[Concatenate[Any, P], Call[T]]) -> operation[P, T]:
    """An operation that still makes sense when it is delivered late, and so may wait in an outbox."""

    @wraps(describe)
    def waiting(sender: Any, /, *args: P.args, **kwargs: P.kwargs) -> Call[T]:
        return replace(describe(sender, *args, **kwargs), can_wait=True)

    return operation(waiting)


class listing(Generic[P, T]):
    """Make a method that returns `Pages` iterate over their items, fetching each page as it is reached."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Pages[T]]) -> None:
        def walk(sender: Blocking | Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> object:
            return sender.walk(describe(sender, *args, **kwargs))

        self._walk = update_wrapper(walk, describe)

    @overload
    def __get__(self, sender: None, owner: type[Any], /) -> Self: ...
    @overload
    def __get__(self, sender: Blocking, owner: type[Any], /) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, sender: Awaiting, owner: type[Any], /) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, sender: Blocking | Awaiting | None, owner: type[Any], /) -> Any:
        return self if sender is None else MethodType(self._walk, sender)
