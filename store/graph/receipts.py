"""Storing and listing receipts. They record reads, are not in any ledger, and are deleted after a time."""

from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

from ..times import NEVER
from .connection import Database
from .ledgers import delete_all
from .paging import first_page, length_of, page_size

_INDEXED = "MATCH (r:MemoryReceipt) USING INDEX r:MemoryReceipt(tenant_id, run_id, shown_at)"
_OF_TENANT = "MATCH (n:MemoryReceipt) WHERE n.tenant_id = $tenant"
_PAGE = first_page(
    length_of("e.request") + " + 36 * coalesce(size(e.memory_ids), 0)",  # An id has 36 characters.
    "e {.*, request: CASE WHEN NOT e:ErasingRequest THEN e.request END}",
)


class Lookups(NamedTuple):
    """How much to add to one memory's `lookup_count`."""

    ledger: str
    seq: int
    memory_id: str
    counted: int


async def write(database: Database, receipts: list[dict[str, Any]], lookups: list[Lookups]) -> None:
    """Safe to repeat: nothing is written if the batch's first receipt is already stored."""
    await database.run_bulk(
        f"""WITH $receipts[0] AS first WHERE first IS NULL OR NOT EXISTS {{
            {_INDEXED} WHERE r.tenant_id = first.tenant_id AND r.run_id = first.run_id
              AND r.shown_at = first.shown_at AND r.receipt_id = first.receipt_id
        }}
        CALL () {{
            UNWIND $lookups AS row
            MATCH (e:LedgerEvent {{ledger: row[0], seq: row[1]}}) USING INDEX e:LedgerEvent(ledger, seq)
            SET e.lookup_count = e.lookup_count + row[3]
            WITH e, row WHERE e.erased_by IS NOT NULL OR e:Erasing RETURN collect(row[2]) AS forgotten
        }}
        UNWIND $receipts AS receipt CREATE (r:MemoryReceipt) SET r = receipt
        WITH r, forgotten WHERE any(shown IN r.memory_ids WHERE shown IN forgotten) REMOVE r.request""",
        {"receipts": receipts, "lookups": [list(row) for row in lookups]},
    )


async def pages(
    database: Database,
    tenant_id: str,
    run_id: str,
    *,
    since: int = -NEVER,
    before: tuple[int, str] = (NEVER, ""),
    pool_id: str | None = None,
    agent_id: str | None = None,
    memory_ids: list[str] | None = None,
    limit: int,
) -> AsyncGenerator[list[dict[str, Any]]]:
    """Pages of at most `limit` receipts, newest first. `before` is a (`shown_at`, `receipt_id`)."""
    more = True
    while more:
        rows, is_truncated = await database.read_bulk(
            f"""{_INDEXED}
            WHERE r.tenant_id = $tenant AND r.run_id = $run AND r.shown_at >= $since AND r.shown_at <= $until
              AND (r.shown_at < $until OR r.receipt_id < $receipt)
              AND ($pool IS NULL OR r.pool_id = $pool) AND ($agent IS NULL OR r.agent_id = $agent)
              AND ($memories IS NULL OR any(shown IN r.memory_ids WHERE shown IN $memories))
            WITH r ORDER BY r.tenant_id DESC, r.run_id DESC, r.shown_at DESC, r.receipt_id DESC LIMIT $limit
            WITH r AS e {_PAGE} RETURN rows, rest <> []""",
            {
                "tenant": tenant_id,
                "run": run_id,
                "since": since,
                "until": before[0],
                "receipt": before[1],
                "pool": pool_id,
                "agent": agent_id,
                "memories": memory_ids,
                "limit": limit,
                **page_size(),
            },
        )
        more = is_truncated or len(rows) == limit
        # A receipt without an id was deleted while the statement ran.
        kept = [{k: v for k, v in row.items() if v is not None} for row in rows if row.get("receipt_id")]
        if kept:
            yield kept
            before = kept[-1]["shown_at"], kept[-1]["receipt_id"]


async def drop_older(database: Database, tenant_id: str, before: int) -> None:
    match = f"{_OF_TENANT} AND n.run_id = '' AND n.shown_at < $before"
    await delete_all(database, match, {"tenant": tenant_id, "before": before})


async def drop_run(database: Database, tenant_id: str, run_id: str) -> None:
    match = f"{_OF_TENANT} AND n.run_id = $run AND n.shown_at IS NOT NULL"
    await delete_all(database, match, {"tenant": tenant_id, "run": run_id})
