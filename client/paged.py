"""Reads that the server may answer in several pages, and that the client returns whole."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, Concatenate, ParamSpec, TypeVar

from .calls import Awaiting, Blocking, Call, Pages, operation

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")


class _Whole(operation[P, U]):
    def __init__(self, describe: Callable[Concatenate[Any, P], Call[Any]], join: Callable[[Any], U]) -> None:
        super().__init__(describe)

        def blocking(sender: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> U:
            return join(list(sender.walk(Pages(describe(sender, *args, **kwargs), lambda page: [page]))))

        async def awaiting(sender: Awaiting, /, *args: P.args, **kwargs: P.kwargs) -> U:
            pages = sender.walk(Pages(describe(sender, *args, **kwargs), lambda page: [page]))
            return join([page async for page in pages])

        self._blocking = update_wrapper(blocking, describe)
        self._awaiting = update_wrapper(awaiting, describe)


def whole(
    join: Callable[[list[T]], U],
) -> Callable[[Callable[Concatenate[Any, P], Call[T]]], operation[P, U]]:
    """Like `operation`, but it follows `next_cursor` to the end, and gives all the pages to `join`."""
    return lambda describe: _Whole(describe, join)
