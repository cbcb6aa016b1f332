"""Reading ledgers.

Neo4j gives no snapshot, so every read here names the `seq` that it stops at. The index hints keep a plan
that was made for an empty database from scanning a full one.
"""

from collections.abc import AsyncGenerator, Iterable, Sequence
from typing import Any, LiteralString, NamedTuple

from ..chain import Head, genesis
from ..events import Event, Record, decode_header
from .append import Served
from .connection import BULK_SECONDS, PLANNED_ONCE, Database
from .nodes import Properties, record_of

RECORDS_PER_PAGE = 500

_HEADS = (
    PLANNED_ONCE
    + """CALL () {
    UNWIND $ledgers AS ledger MATCH (h:LedgerHead {ledger: ledger}) USING INDEX h:LedgerHead(ledger)
    RETURN collect([h.ledger, h.seq, h.hash, coalesce(h.recorded_at, 0), coalesce(h.governed_at, 0)]) AS heads
}"""
)
_RANGE = """MATCH (e:LedgerEvent) USING INDEX e:LedgerEvent(ledger, seq)
    WHERE e.ledger = $ledger AND e.seq > $after AND e.seq <= $upto"""

# The scope-and-time predicate. Content leaves the database for a caller through this statement alone.
_FETCH: LiteralString = f"""{_HEADS} CALL () {{
    UNWIND $wanted AS layer UNWIND layer[3] AS seq
    MATCH (e:LedgerEvent {{ledger: layer[0], seq: seq}}) USING INDEX e:LedgerEvent(ledger, seq)
    WHERE e.seq <= layer[1] AND e.shelf IN layer[2] AND e.known_at <= $as_of AND e.content IS NOT NULL
    RETURN collect([e.header, e.content, CASE WHEN $vectors THEN e.embedding END, e.lookup_count]) AS rows
}} RETURN heads, rows"""


class Wanted(NamedTuple):
    """Events to fetch from one ledger, with the bounds that the caller reads it within."""

    ledger: str
    cut: int
    shelves: list[str]
    seqs: list[int]


class Fetched(Event, gc=False):
    lookup_count: int | None = None


class Mark(NamedTuple):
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
    """The wanted events that pass the predicate, and in the same round trip the heads of `ledgers`."""
    parameters = {"wanted": [list(layer) for layer in wanted], "as_of": as_of, "vectors": vectors}
    head_rows, rows = await database.read(_FETCH, {**parameters, "ledgers": ledgers})
    return [Fetched(decode_header(row[0]), *row[1:]) for row in rows], _heads(ledgers, head_rows)


async def ledger_names(database: Database, prefix: str = "") -> list[str]:
    (names,) = await database.read(
        "MATCH (h:LedgerHead) WHERE h.ledger STARTS WITH $prefix RETURN collect(h.ledger)", {"prefix": prefix}
    )
    return sorted(names)


async def shelf_names(database: Database, ledger: str, prefix: str) -> list[str]:
    (names,) = await database.read(
        """MATCH (e:LedgerEvent) USING INDEX e:LedgerEvent(ledger, shelf, seq)
        WHERE e.ledger = $ledger AND e.shelf STARTS WITH $prefix AND e.seq IS NOT NULL
        RETURN collect(DISTINCT e.shelf)""",
        {"ledger": ledger, "prefix": prefix},
        seconds=BULK_SECONDS,
    )
    return names


async def shelf_page(
    database: Database, ledger: str, shelf: str, after: int, upto: int, limit: int
) -> list[Event]:
    (rows,) = await database.read(
        """MATCH (e:LedgerEvent) USING INDEX e:LedgerEvent(ledger, shelf, seq)
        WHERE e.ledger = $ledger AND e.shelf = $shelf AND e.seq > $after AND e.seq <= $upto
        WITH e ORDER BY e.ledger, e.shelf, e.seq LIMIT $limit
        RETURN collect([e.header, e.content, e.embedding])""",
        {"ledger": ledger, "shelf": shelf, "after": after, "upto": upto, "limit": limit},
        seconds=BULK_SECONDS,
    )
    return [Event(decode_header(header), content, vector) for header, content, vector in rows]


async def nodes(database: Database, ledger: str, after: int, upto: int) -> list[Properties]:
    """The nodes in a range of seqs exactly as they are, in order, for a caller that doubts them."""
    (rows,) = await database.read(
        _RANGE + " WITH e ORDER BY e.seq RETURN collect(e {.*, timestamp: null, created_at: null})",
        {"ledger": ledger, "after": after, "upto": upto},
        seconds=BULK_SECONDS,
    )
    return rows


async def records(database: Database, ledger: str, after: int, upto: int) -> AsyncGenerator[list[Record]]:
    for start in range(after, upto, RECORDS_PER_PAGE):
        (rows,) = await database.read(
            _RANGE
            + """ WITH e ORDER BY e.seq
            RETURN collect(e {.header, .hash, .content, .salt, .embedding, .erased_by})""",
            {"ledger": ledger, "after": start, "upto": min(upto, start + RECORDS_PER_PAGE)},
            seconds=BULK_SECONDS,
        )
        yield [record_of(row) for row in rows]


async def sealed_headers(database: Database, ledger: str, after: int, upto: int) -> list[tuple[str, str]]:
    """Each header's text with its hash, and no content."""
    (rows,) = await database.read(
        _RANGE + " WITH e ORDER BY e.seq RETURN collect([e.header, e.hash])",
        {"ledger": ledger, "after": after, "upto": upto},
    )
    return [(sealed, hash_) for sealed, hash_ in rows]


async def mark(database: Database, ledger: str, seq: int) -> Mark | None:
    if seq == 0:
        return Mark(genesis(ledger).hash, 0)
    found = await sealed_headers(database, ledger, seq - 1, seq)
    return next((Mark(hash_, decode_header(sealed).recorded_at) for sealed, hash_ in found), None)


async def served(database: Database, ledger: str, keys: list[str]) -> dict[str, Served]:
    (rows,) = await database.read(
        """UNWIND $keys AS key
        MATCH (r:LedgerRequest {ledger: $ledger, key: key}) USING INDEX r:LedgerRequest(ledger, key)
        RETURN collect([r.key, r.digest, r.seq, r.result])""",
        {"ledger": ledger, "keys": keys},
    )
    return {row[0]: Served(*row) for row in rows}


async def tenant_with_key(database: Database, key_hash: str) -> str | None:
    (tenant_id,) = await database.read(
        "MATCH (e:LedgerEvent {key_hash: $hash}) USING INDEX e:LedgerEvent(key_hash) RETURN min(e.ledger)",
        {"hash": key_hash},
    )
    return tenant_id


async def set_vectors(database: Database, ledger: str, vectors: list[tuple[int, bytes]]) -> None:
    await database.run(
        """UNWIND $vectors AS row
        MATCH (e:LedgerEvent {ledger: $ledger, seq: row[0]}) USING INDEX e:LedgerEvent(ledger, seq)
        WHERE e.erased_by IS NULL SET e.embedding = row[1]""",
        {"ledger": ledger, "vectors": [[seq, vector or None] for seq, vector in vectors]},
        seconds=BULK_SECONDS,
    )


async def discard(database: Database, ledger: str) -> None:
    """Delete a run's ledger. The head goes last, so that an interrupted deletion is found again."""
    for match in (
        "MATCH (n:LedgerEvent) WHERE n.ledger = $ledger AND n.seq IS NOT NULL",
        "MATCH (n:LedgerRequest) WHERE n.ledger = $ledger AND n.key IS NOT NULL",
        "MATCH (n:LedgerHead {ledger: $ledger})",
    ):
        await delete_all(database, match, {"ledger": ledger})


async def delete_all(database: Database, match: LiteralString, parameters: dict[str, Any]) -> None:
    """Delete every `n`, in transactions small enough for any heap."""
    statement = match + " WITH n LIMIT 5000 DETACH DELETE n RETURN count(*)"
    while (await database.run(statement, parameters, seconds=BULK_SECONDS))[0]:
        pass
