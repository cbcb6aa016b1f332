"""One source for both clients: an operation describes its call, and the client that it is on sends it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import update_wrapper
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Call(Generic[T]):
    """A request that is not yet sent.

    `fields` go in the query string of a GET or DELETE, or beside raw `content`; otherwise they are the
    JSON body. One named `idempotency_key` goes in its header. `reply` is a type that msgspec can decode,
    or `bytes`, or `httpx.Response`.
    """

    method: str
    path: str
    reply: type[T]
    fields: Mapping[str, Any] = field(default_factory=dict[str, Any])
    content: bytes | None = None
    headers: Mapping[str, str] = field(default_factory=dict[str, str])
    steps: tuple[Callable[[Any], Any], ...] = ()

    def then(self, step: Callable[[T], U]) -> "Call[U]":
        """The same call, with its reply passed through `step`."""
        changed: Any = replace(self, steps=(*self.steps, step))
        return changed


@dataclass(frozen=True)
class Pages(Generic[T]):
    """A listing whose replies have a `next_cursor`."""

    call: Call[Any]
    items: Callable[[Any], list[T]]

    def after(self, page: Any) -> Call[Any] | None:
        if page.next_cursor is None:
            return None
        return replace(self.call, fields={**self.call.fields, "cursor": page.next_cursor})


class Blocking(ABC):
    @abstractmethod
    def send(self, call: Call[T]) -> T: ...

    def walk(self, pages: Pages[T]) -> Iterator[T]:
        call = pages.call
        while call:
            page = self.send(call)
            yield from pages.items(page)
            call = pages.after(page)


class Awaiting(ABC):
    @abstractmethod
    async def send(self, call: Call[T]) -> T: ...

    async def walk(self, pages: Pages[T]) -> AsyncIterator[T]:
        call = pages.call
        while call:
            page = await self.send(call)
            for item in pages.items(page):
                yield item
            call = pages.after(page)


class operation(Generic[P, T]):
    """Make a method that returns a `Call` send it: at once on a sync client, when awaited on an async one."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[T]]) -> None:
        def blocking(sender: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return sender.send(describe(sender, *args, **kwargs))

        async def awaiting(sender: Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> T:
            return await sender.send(describe(sender, *args, **kwargs))

        self._blocking = update_wrapper(blocking, describe)
        self._awaiting = update_wrapper(awaiting, describe)
        self.describe = describe

    @overload
    def __get__(self, sender: None, owner: type[Any], /) -> Self: ...
    @overload
    def __get__(self, sender: Blocking, owner: type[Any], /) -> Callable[P, T]: ...
    @overload
    def __get__(self, sender: Awaiting, owner: type[Any], /) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, sender: Blocking | Awaiting | None, owner: type[Any], /) -> Any:
        method = self._awaiting if issubclass(owner, Awaiting) else self._blocking
        return self if sender is None else MethodType(method, sender)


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
