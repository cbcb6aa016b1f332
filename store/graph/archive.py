"""The statements that only backups, the mirror and restores need."""

from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

from ..format.chain import Head
from .append import IdempotencyRecord
from .connection import Database
from .ledgers import REQUEST_PAGE, delete_all
from .paging import count_fitting, length_of, page_size

_ROWS_PER_PAGE = 1_000
_SEQS_PER_PAGE = 20_000


class StoreInfo(NamedTuple):
    schema: int
    model: str


async def store_info(database: Database) -> StoreInfo | None:
    statement = "MATCH (s:MemoryStore) WHERE s.model IS NOT NULL RETURN s.version, s.model LIMIT 1"
    row = await database.read(statement, {})
    return StoreInfo(*row) if row else None


async def heads_with_prefix(database: Database, prefix: str) -> dict[str, Head]:
    (rows,) = await database.read(
        """MATCH (h:LedgerHead) WHERE h.ledger STARTS WITH $prefix AND h.seq > 0
        RETURN collect([h.ledger, h.seq, h.hash, h.recorded_at, h.governed_at])""",
        {"prefix": prefix},
    )
    return {row[0]: Head(*row[1:]) for row in rows}


async def requests(database: Database, ledger: str) -> AsyncGenerator[list[IdempotencyRecord]]:
    after = ""
    while True:
        rows, is_truncated = await database.read_bulk(
            f"""MATCH (e:LedgerRequest) USING INDEX SEEK e:LedgerRequest(ledger, key)
            WHERE e.ledger = $ledger AND e.key > $after
            WITH e ORDER BY e.ledger, e.key LIMIT $limit {REQUEST_PAGE} RETURN rows, rest <> []""",
            {"ledger": ledger, "after": after, "limit": _ROWS_PER_PAGE, **page_size()},
        )
        yield [IdempotencyRecord(*row) for row in rows if None not in row]
        if (len(rows) < _ROWS_PER_PAGE and not is_truncated) or rows[-1][0] is None:
            return
        after = rows[-1][0]


async def lookup_counts(database: Database, ledger: str, upto: int) -> AsyncGenerator[list[list[int]]]:
    """Pairs of a memory's seq and how often it was shown."""
    for after in range(0, upto, _SEQS_PER_PAGE):
        (rows,) = await database.read_bulk(
            """MATCH (e:LedgerEvent) USING INDEX SEEK e:LedgerEvent(ledger, seq)
            WHERE e.ledger = $ledger AND e.seq > $after AND e.seq <= $upto AND e.lookup_count > 0
            RETURN collect([e.seq, e.lookup_count])""",
            {"ledger": ledger, "after": after, "upto": min(upto, after + _SEQS_PER_PAGE)},
        )
        yield rows


async def add_requests(database: Database, rows: list[dict[str, Any]]) -> None:
    await database.run_bulk("UNWIND $rows AS row CREATE (r:LedgerRequest) SET r = row", {"rows": rows})


async def add_receipts(database: Database, rows: list[dict[str, Any]]) -> None:
    await database.run_bulk("UNWIND $rows AS row CREATE (r:MemoryReceipt) SET r = row", {"rows": rows})


async def set_lookup_counts(database: Database, rows: list[dict[str, Any]]) -> None:
    """Works in pages, because Neo4j may load a node's content to change any of its properties."""
    while rows:
        (rows,) = await database.run_bulk(
            f"""UNWIND $rows AS row
            MATCH (e:LedgerEvent {{ledger: row.ledger, seq: row.seq}})
            USING INDEX SEEK e:LedgerEvent(ledger, seq)
            WHERE e.erased_by IS NULL
            WITH collect([e, row]) AS found WITH found, {count_fitting(length_of("e[0].content"))} AS fitting
            CALL (found, fitting) {{
                UNWIND found[..fitting] AS pair WITH pair[0] AS e, pair[1] AS row
                SET e.lookup_count = row.count
            }}
            RETURN [pair IN found[fitting..] | pair[1]]""",
            {"rows": rows, **page_size()},
        )


async def can_restore_into(database: Database) -> bool:
    """Whether the database holds no memories, or only what an interrupted restore left."""
    (free,) = await database.read(
        """RETURN EXISTS { MATCH (s:MemoryStore) WHERE s.restoring }
            OR NOT (EXISTS { MATCH (:LedgerHead) } OR EXISTS { MATCH (:Memory) })""",
        {},
    )
    return free


async def begin_restore(database: Database) -> None:
    """Delete what an interrupted restore left. Until `finish_restore`, only a restore can open the store."""
    await database.run("MATCH (s:MemoryStore) SET s.restoring = true", {})
    for match in (
        "MATCH (n:LedgerEvent)",
        "MATCH (n:LedgerRequest)",
        "MATCH (n:MemoryReceipt)",
        "MATCH (n:Agent) WHERE n.agent_key IS NOT NULL",
        "MATCH (n:LedgerHead)",
    ):
        await delete_all(database, match, {})


async def finish_restore(database: Database) -> None:
    await database.run("MATCH (s:MemoryStore) REMOVE s.restoring", {})
