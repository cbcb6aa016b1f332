"""Errors in the shape that the original service's callers expect, and the limit on a reply's size."""

from collections.abc import AsyncIterable
from typing import Any, TypeVar

import msgspec
import structlog

from ...schema.errors import TooLarge
from ..wire.errors import problem_of

T = TypeVar("T")

REPLY_BYTES = 64 * 2**20  # These callers cannot page, so a longer reply is refused rather than cut short.

log = structlog.stdlib.get_logger()


def failure(error: Exception) -> dict[str, Any]:
    problem = problem_of(error)
    # Several of these callers report success whatever the reply says, so log it for the operator.
    log.warning("A legacy call was refused", code=problem.code, field=problem.field)
    return {"status": "error", "message": problem.detail, "code": problem.code}


def check_reply_size(size: int) -> None:
    if size > REPLY_BYTES:
        raise TooLarge(
            f"A reply in the original service's form may hold {REPLY_BYTES // 2**20} MiB. Ask for less."
        )


async def bounded_list(items: AsyncIterable[T]) -> list[T]:
    """Collect the items of one reply. Raises `TooLarge` as soon as they pass REPLY_BYTES as JSON."""
    collected: list[T] = []
    size = 0
    async for item in items:
        size += len(msgspec.json.encode(item))
        check_reply_size(size)
        collected.append(item)
    return collected
