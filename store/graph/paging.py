"""Bounding a statement in size as well as in rows.

Nodes carry no size. So a statement first collects references to its candidates, which is cheap, and then
measures them in order until it has a page's worth. Neo4j loads no text beyond that point.
"""

from typing import LiteralString

# A page ends with the row that reaches this, so it always holds one. Neo4j counts characters, not bytes.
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
    """The parameter that those statements need."""
    return {"page_chars": PAGE_CHARS}


EVENT_LENGTH = length_of("e.header", "e.content")
