"""Limiting what one statement sends or returns, in size as well as in rows.

Nodes do not store their size. So a statement first collects references to the matching nodes, which is cheap,
and then measures them in order until it has a full page. Neo4j loads no text beyond that point.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import LiteralString, TypeVar

T = TypeVar("T")

# The row that reaches this limit is included, so no page is empty. Neo4j counts characters, not bytes.
PAGE_CHARS = 4_000_000


def length_of(*values: LiteralString) -> LiteralString:
    """Cypher for the total length of some strings, any of which may be missing."""
    return " + ".join(f"coalesce(size(toStringOrNull({value})), 0)" for value in values)


def count_fitting(length: LiteralString) -> LiteralString:
    """Cypher for how many of the list `found` make a page. `length` measures one of them, called `e`."""
    return f"""reduce(sum = [0, 0], e IN found |
        CASE WHEN sum[1] < $page_chars THEN [sum[0] + 1, sum[1] + {length}] ELSE sum END)[0]"""


def first_page(length: LiteralString, row: LiteralString) -> LiteralString:
    """Cypher that turns a stream of `e` into `rows`, one `row` each for a page, and a list of the `rest`."""
    return f"""
    WITH collect(e) AS found WITH found, {count_fitting(length)} AS fitting
    CALL (found, fitting) {{ UNWIND found[..fitting] AS e RETURN collect({row}) AS rows }}
    WITH rows, found[fitting..] AS rest """


def page_size() -> dict[str, int]:
    """The parameter that a statement needs if it uses `count_fitting` or `first_page`."""
    return {"page_chars": PAGE_CHARS}


def batches(items: Iterable[T], size_of: Callable[[T], int], most: int, full_size: int) -> Iterator[list[T]]:
    """Consecutive items to send. A batch ends at `most` items, or with the item that reaches `full_size`."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == most or size >= full_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


EVENT_LENGTH = length_of("e.header", "e.content")
