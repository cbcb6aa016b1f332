"""Reading and deleting ledgers.

Neo4j has no snapshot reads, so every read here names the last `seq` that it wants. The index hints stop
Neo4j from scanning a large database with a plan that it made when the database was empty. They say `SEEK`,
because a scan of the whole index would also satisfy a plain hint.
"""

from collections.abc import AsyncGenerator, Iterable, Sequence
from typing import Any, LiteralString, NamedTuple

from ..concurrency import started
from ..format.chain import Head, genesis
from ..format.events import Event, Header, Record, decode_header
from .append import IdempotencyRecord
from .connection import PLANNED_ONCE, Database
from .erasure import ERASED_BY
from .head import settled_head
from .nodes import Properties, record_of
from .paging import EVENT_LENGTH, count_fitting, first_page, length_of, page_size

_RECORDS_PER_PAGE = 500
_SHELF_EVENTS_PER_PAGE = 2_000
_INDEX_ENTRIES_PER_PAGE = 10_000
_DELETED_AT_ONCE = 5_000

_HEADS: LiteralString = f"""{PLANNED_ONCE}CALL () {{
    UNWIND $ledgers AS ledger MATCH (h:LedgerHead {{ledger: ledger}}) USING INDEX SEEK h:LedgerHead(ledger)
    RETURN collect([h.ledger, h.seq, h.hash, coalesce(h.recorded_at, 0), coalesce(h.governed_at, 0)]) AS heads
}}"""
_RANGE = """MATCH (e:LedgerEvent) USING INDEX SEEK e:LedgerEvent(ledger, seq)
    WHERE e.ledger = $ledger AND e.seq > $after AND e.seq <= $upto"""
_PAGE_AND_NEXT = "RETURN rows, rest[0].seq"

_SHELF_ROW = "CASE WHEN e:Erasing THEN [e.header] ELSE [e.header, e.content, e.embedding, e.lookup_count] END"
_SHELF_PAGE: LiteralString = f"""{PLANNED_ONCE}MATCH (e:LedgerEvent)
    USING INDEX SEEK e:LedgerEvent(ledger, shelf, seq)
    WHERE e.ledger = $ledger AND e.shelf = $shelf AND e.seq > $after AND e.seq <= $upto
    WITH e ORDER BY e.ledger, e.shelf, e.seq LIMIT $limit
    {first_page(EVENT_LENGTH, _SHELF_ROW)} RETURN rows, size(rows) + size(rest) = $limit OR rest <> []"""

REQUEST_PAGE = first_page(length_of("e.result"), "[e.key, e.digest, e.seq, e.result]")

_FETCHED_ROW = "[e.header, e.content, CASE WHEN $vectors THEN e.embedding END, e.lookup_count]"
# Applies the caller's scope and time again, as `Snapshot` does to content that it finds in the cache.
# The cut is not a condition on `e.seq`, or Neo4j may seek by it, and scan the ledger once for each event.
_FETCH: LiteralString = f"""{_HEADS} CALL () {{
    UNWIND $wanted AS layer UNWIND [seq IN layer[3] WHERE seq <= layer[1]] AS seq
    MATCH (e:LedgerEvent {{ledger: layer[0], seq: seq}}) USING INDEX SEEK e:LedgerEvent(ledger, seq)
    WHERE e.shelf IN layer[2] AND e.known_at <= $as_of AND NOT e:Erasing
    {first_page(EVENT_LENGTH, _FETCHED_ROW)}
    RETURN rows, [e IN rest | [e.ledger, e.seq]] AS rest
}} RETURN heads, rows, rest"""


class Wanted(NamedTuple):
    """The `seqs` to fetch from one ledger. The caller may read only `shelves`, up to the seq `cut`."""

    ledger: str
    cut: int
    shelves: list[str]
    seqs: list[int]


class Fetched(Event, gc=False):
    lookup_count: int | None = None


class Mark(NamedTuple):
    """A ledger's hash and time at one seq."""

    hash: str
    recorded_at: int


def _heads(ledgers: Sequence[str], rows: Iterable[list[Any]]) -> dict[str, Head]:
    found = {row[0]: Head(*row[1:]) for row in rows}
    return {ledger: found.get(ledger) or genesis(ledger) for ledger in ledgers}


async def heads(database: Database, ledgers: list[str]) -> dict[str, Head]:
    (rows,) = await database.read(_HEADS + " RETURN heads", {"ledgers": ledgers})
    return _heads(ledgers, rows)


async def fetch(
    database: Database, wanted: list[Wanted], as_of: int, ledgers: list[str], *, vectors: bool
) -> tuple[list[Fetched], dict[str, Head]]:
    """The wanted events that the caller may read, and the heads of `ledgers`. One round trip per page."""
    parameters = {"as_of": as_of, "vectors": vectors, "ledgers": ledgers, **page_size()}
    events: list[Fetched] = []
    while True:
        layers = [list(layer) for layer in wanted]
        head_rows, rows, rest = await database.read(_FETCH, {**parameters, "wanted": layers})
        events += (Fetched(decode_header(row[0]), *row[1:]) for row in rows if row[0] and row[1] is not None)
        if not rest:
            return events, _heads(ledgers, head_rows)
        wanted = [
            layer._replace(seqs=[seq for ledger, seq in rest if ledger == layer.ledger]) for layer in wanted
        ]


async def ledger_names(database: Database, prefix: str = "") -> list[str]:
    (names,) = await database.read(
        "MATCH (h:LedgerHead) WHERE h.ledger STARTS WITH $prefix RETURN collect(h.ledger)", {"prefix": prefix}
    )
    return sorted(names)


async def tenants_written_last(database: Database, limit: int) -> list[str]:
    (names,) = await database.read(
        """MATCH (h:LedgerHead) WHERE NOT h.ledger CONTAINS '/' AND h.seq > 0
        WITH h ORDER BY h.recorded_at DESC LIMIT $limit RETURN collect(h.ledger)""",
        {"limit": limit},
    )
    return names


async def shelf_names(database: Database, ledger: str, prefix: str) -> list[str]:
    """Each page of the index starts after the last shelf that was seen, so a large shelf costs one page."""
    names: list[str] = []
    before, count = prefix[:-1] + chr(ord(prefix[-1]) + 1), _INDEX_ENTRIES_PER_PAGE
    while count == _INDEX_ENTRIES_PER_PAGE:
        found, count = await database.read_bulk(
            f"""{PLANNED_ONCE}MATCH (e:LedgerEvent) USING INDEX SEEK e:LedgerEvent(ledger, shelf, seq)
            WHERE e.ledger = $ledger AND e.shelf > $after AND e.shelf < $before AND e.seq IS NOT NULL
            WITH e.ledger AS ledger, e.shelf AS shelf ORDER BY ledger, shelf LIMIT $limit
            RETURN collect(DISTINCT shelf), count(*)""",
            {"ledger": ledger, "after": names[-1] if names else prefix, "before": before, "limit": count},
        )
        names += found
    return names


async def shelf_pages(
    database: Database, ledger: str, shelf: str, upto: int, after: int = 0
) -> AsyncGenerator[list[Fetched]]:
    """A shelf's events in order. The next page is fetched while the caller processes the current one."""
    page, more = await _shelf_page(database, ledger, shelf, after, upto)
    while page and more:
        async with started(_shelf_page(database, ledger, shelf, page[-1].header.seq, upto)) as next_page:
            yield page
            page, more = await next_page
    if page:
        yield page


async def _shelf_page(
    database: Database, ledger: str, shelf: str, after: int, upto: int
) -> tuple[list[Fetched], bool]:
    """The events, and whether more may follow."""
    parameters = {"ledger": ledger, "shelf": shelf, "after": after, "upto": upto, **page_size()}
    rows, more = await database.read_bulk(_SHELF_PAGE, parameters | {"limit": _SHELF_EVENTS_PER_PAGE})
    # A node without a header was deleted with its run while the statement ran.
    return [Fetched(decode_header(header), *rest) for header, *rest in rows if header], more


async def _range_pages(
    database: Database, ledger: str, after: int, upto: int, page: LiteralString, width: int
) -> AsyncGenerator[list[Any]]:
    """Page through a range of seqs, `width` at a time. `page` comes from `first_page`. No page is empty."""
    while after < upto:
        end = min(upto, after + width)
        rows, next_seq = await database.read_bulk(
            f"{_RANGE} WITH e ORDER BY e.seq {page} {_PAGE_AND_NEXT}",
            {"ledger": ledger, "after": after, "upto": end, **page_size()},
        )
        if rows:
            yield rows
        after = end if next_seq is None else next_seq - 1


def nodes(database: Database, ledger: str, upto: int) -> AsyncGenerator[list[Properties]]:
    """The stored properties of a ledger's nodes, in order, for verification."""
    row: LiteralString = f"""CASE WHEN e:Erasing
        THEN e {{.ledger, .seq, .shelf, .known_at, .header, .hash, .memory_id, erased_by: {ERASED_BY}}}
        ELSE e {{.*, timestamp: null, created_at: null}} END"""
    return _range_pages(database, ledger, 0, upto, first_page(EVENT_LENGTH, row), _RECORDS_PER_PAGE)


async def records(database: Database, ledger: str, after: int, upto: int) -> AsyncGenerator[list[Record]]:
    row: LiteralString = f"""CASE WHEN e:Erasing THEN e {{.header, .hash, erased_by: {ERASED_BY}}}
        ELSE e {{.header, .hash, .content, .salt, .embedding, .erased_by}} END"""
    page = first_page(EVENT_LENGTH, row)
    async for rows in _range_pages(database, ledger, after, upto, page, _RECORDS_PER_PAGE):
        yield [record_of(row) for row in rows if row["header"]]


async def header_page(
    database: Database, ledger: str, after: int, upto: int, *, newest_first: bool = False
) -> tuple[list[tuple[str, str]], int | None]:
    """The first page of a range's headers, each with its hash, and the seq of the first one left out."""
    order = "DESC" if newest_first else "ASC"
    rows, next_seq = await database.read(
        f"""{_RANGE} WITH e ORDER BY e.seq {order}
        {first_page(length_of("e.header"), "[e.header, e.hash]")} {_PAGE_AND_NEXT}""",
        {"ledger": ledger, "after": after, "upto": upto, **page_size()},
    )
    return [(header, hash_) for header, hash_ in rows if header], next_seq


async def known_times(database: Database, ledger: str, after: int, upto: int) -> tuple[list[int], list[int]]:
    """The seqs in a range, in any order, and the `known_at` of each."""
    seqs, times = await database.read_bulk(
        _RANGE + " RETURN collect(e.seq), collect(e.known_at)",
        {"ledger": ledger, "after": after, "upto": upto},
    )
    return seqs, times


async def headers_at(database: Database, places: list[tuple[str, int]]) -> dict[tuple[str, int], Header]:
    (rows,) = await database.read(
        """UNWIND $places AS place
        MATCH (e:LedgerEvent {ledger: place[0], seq: place[1]}) USING INDEX SEEK e:LedgerEvent(ledger, seq)
        RETURN collect(e.header)""",
        {"places": [list(place) for place in places]},
    )
    return {(header.ledger, header.seq): header for header in map(decode_header, rows)}


async def content_sizes(database: Database, places: list[tuple[str, int]]) -> list[int]:
    """The characters of content at each (ledger, seq), or 0 where there is none."""
    (sizes,) = await database.read_bulk(
        """UNWIND $places AS place
        OPTIONAL MATCH (e:LedgerEvent {ledger: place[0], seq: place[1]})
        USING INDEX SEEK e:LedgerEvent(ledger, seq)
        RETURN collect(coalesce(size(e.content), 0))""",
        {"places": [list(place) for place in places]},
    )
    return sizes


async def sealed_header(database: Database, ledger: str, seq: int) -> tuple[str, str] | None:
    """One header's text with its hash."""
    one_event = {"ledger": ledger, "after": seq - 1, "upto": seq}
    row = await database.read(_RANGE + " RETURN e.header, e.hash", one_event)
    return (row[0], row[1]) if row and row[0] else None


async def mark(database: Database, ledger: str, seq: int) -> Mark | None:
    if seq == 0:
        return Mark(genesis(ledger).hash, 0)
    found = await sealed_header(database, ledger, seq)
    return Mark(found[1], decode_header(found[0]).recorded_at) if found else None


async def idempotency_records(
    database: Database, ledger: str, keys: list[str]
) -> dict[str, IdempotencyRecord]:
    found: dict[str, IdempotencyRecord] = {}
    while keys:
        rows, keys = await database.read(
            f"""UNWIND $keys AS key
            MATCH (e:LedgerRequest {{ledger: $ledger, key: key}})
            USING INDEX SEEK e:LedgerRequest(ledger, key)
            {REQUEST_PAGE} RETURN rows, [e IN rest | e.key]""",
            {"ledger": ledger, "keys": keys, **page_size()},
        )
        found.update((row[0], IdempotencyRecord(*row)) for row in rows if row[0])
    return found


async def tenant_with_key(database: Database, key_hash: str) -> str | None:
    (tenant_id,) = await database.read(
        """MATCH (e:LedgerEvent {key_hash: $hash}) USING INDEX SEEK e:LedgerEvent(key_hash)
        RETURN min(e.ledger)""",
        {"hash": key_hash},
    )
    return tenant_id


async def set_vectors(database: Database, ledger: str, vectors: list[tuple[int, bytes]]) -> None:
    await database.run_bulk(
        """UNWIND $vectors AS row
        MATCH (e:LedgerEvent {ledger: $ledger, seq: row[0]}) USING INDEX SEEK e:LedgerEvent(ledger, seq)
        WHERE e.erased_by IS NULL SET e.embedding = row[1]""",
        {"ledger": ledger, "vectors": [[seq, vector or None] for seq, vector in vectors]},
    )


async def discard(database: Database, ledger: str) -> None:
    """Delete a run's ledger. The head goes last, so that an interrupted deletion is found again."""
    await settled_head(database, ledger)  # A commit that began before the run was deleted may be under way.
    for match in (
        "MATCH (n:LedgerEvent) WHERE n.ledger = $ledger AND n.seq IS NOT NULL",
        "MATCH (n:LedgerRequest) WHERE n.ledger = $ledger AND n.key IS NOT NULL",
        "MATCH (n:LedgerHead {ledger: $ledger})",
    ):
        await delete_all(database, match, {"ledger": ledger})


async def delete_all(database: Database, match: LiteralString, parameters: dict[str, Any]) -> None:
    """Delete every node `n` that `match` finds, in transactions small enough for any heap."""
    length = length_of("e.header", "e.content", "e.result", "e.request")
    statement: LiteralString = f"""{match} WITH n LIMIT $limit WITH collect(n) AS found
        UNWIND found[..{count_fitting(length)}] AS n DETACH DELETE n RETURN count(*)"""
    parameters = {**parameters, "limit": _DELETED_AT_ONCE, **page_size()}
    while (await database.run_bulk(statement, parameters))[0]:
        pass
