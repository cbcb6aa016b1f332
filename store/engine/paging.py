"""Cutting lists of memories into pages that are bounded in bytes."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, takewhile
from operator import itemgetter
from typing import TypeVar

from ...schema import limits
from ...schema.basis import Basis
from ..pacing import paced
from ..projection.columns import Column
from ..projection.rows import MemoryRow
from ..projection.view import View
from .cursors import cursor_key, write_cursor

T = TypeVar("T")

_MEMORY_BYTES = 600  # What a reply adds to each memory: its ids, its times and the names of its fields.
_ID_BYTES = 40
_FEW_SOURCES = 20


def numbered_by_page(
    items: Iterable[T], size: Callable[[T], int], max_bytes: int, max_items: int | None = None
) -> Iterator[tuple[int, T]]:
    """Each item after the number of its page, from 0. An item above `max_bytes` has a page to itself."""
    page = count = used = 0
    for item in items:
        needed = size(item)
        if count and (used + needed > max_bytes or count == max_items):
            page, count, used = page + 1, 0, 0
        count, used = count + 1, used + needed
        yield page, item


def pages(items: Iterable[T], size: Callable[[T], int], max_items: int | None = None) -> Iterator[list[T]]:
    """Consecutive items, up to PAGE_BYTES at a time."""
    for _, page in groupby(numbered_by_page(items, size, limits.PAGE_BYTES, max_items), itemgetter(0)):
        yield [item for _, item in page]


def fetch_size(row: MemoryRow) -> int:
    return _MEMORY_BYTES + row.cell(Column.SIZE)


def reply_size(view: View, row: MemoryRow) -> int:
    """Only what the view shows is counted, so that where a page ends reveals nothing else."""
    size = fetch_size(row)
    if row.lineage and len(sources := row.lineage.derived_from) > _FEW_SOURCES:
        size += _ID_BYTES * sum(1 for source in sources if view.find(source))
    if row.kind == "decision":
        size += sum(outcome.size for _, outcome in view.outcomes(row))
    return size


async def first_page(view: View, rows: Iterable[MemoryRow]) -> list[MemoryRow]:
    """As many of the first rows as one reply may hold."""
    numbered = numbered_by_page(rows, partial(reply_size, view), limits.PAGE_BYTES)
    return [row async for _, row in paced(takewhile(lambda pair: pair[0] == 0, numbered))]


async def page_after(
    view: View, rows: Sequence[MemoryRow], key: Callable[[int], list[int]], cursor: str | None, basis: Basis
) -> tuple[range, str | None]:
    """The indexes of the rows on the page that a cursor asks for, and the cursor of the next page.

    `key` gives the sort key of the row at an index. The keys must ascend.
    """
    after: list[int] | None = cursor_key(cursor, list[int])
    start = 0 if after is None else bisect_right(range(len(rows)), after, key=key)
    stop = start + len(await first_page(view, rows[start:]))
    return range(start, stop), write_cursor(basis, key(stop - 1)) if stop < len(rows) else None
