"""Storing and listing receipts. They record reads, are not in any ledger, and are deleted after a time.

A page resumes by comparing lists. With OR, Neo4j would seek twice, and sort all the receipts for each page.
"""

from collections.abc import AsyncGenerator
from typing import Any, LiteralString, NamedTuple

import msgspec

from ...schema.basis import Basis
from ..times import NEVER
from .connection import Database
from .ledgers import delete_all
from .paging import first_page, length_of, page_size
from .receipt_erasure import INDEXED_RECEIPTS, UNFINISHED_IDS

_OF_TENANT = "MATCH (n:MemoryReceipt) WHERE n.tenant_id = $tenant"


def _ids_length(receipt: LiteralString) -> LiteralString:
    return f"36 * coalesce(size({receipt}.memory_ids), 0)"  # An id has 36 characters.


# Here `e` is a pair: a receipt, and whether its request is being erased.
# The list of one gives the receipt a variable, which a map projection needs.
_PAGE = first_page(
    length_of("e[0].request") + " + " + _ids_length("e[0]"),
    "[r IN [e[0]] | r {.*, request: CASE WHEN NOT e[1] THEN r.request END}][0]",
)
_BRIEF_PAGE = first_page(
    _ids_length("e"),
    "e {.receipt_id, .run_id, .pool_id, .agent_id, .shown_at, .after_seq, .memory_ids,"
    " basis: CASE WHEN e.after_seq IS NULL THEN e.basis END}",
)
_BRIEF_AT_ONCE = 200

LookupCounts = list[tuple[str, int, int | None]]  # A ledger, a seq, and that memory's `lookup_count`.


class Lookups(NamedTuple):
    """How much to add to one memory's `lookup_count`."""

    ledger: str
    seq: int
    memory_id: str
    counted: int


async def write(database: Database, receipts: list[dict[str, Any]], lookups: list[Lookups]) -> LookupCounts:
    """Safe to repeat: nothing is written or returned if the batch's first receipt is already stored."""
    row = await database.run_bulk(
        f"""WITH $receipts[0] AS first WHERE first IS NULL OR NOT EXISTS {{
            {INDEXED_RECEIPTS} WHERE r.tenant_id = first.tenant_id AND r.run_id = first.run_id
              AND r.shown_at = first.shown_at AND r.receipt_id = first.receipt_id
        }}
        CALL () {{
            UNWIND $lookups AS row
            MATCH (e:LedgerEvent {{ledger: row[0], seq: row[1]}}) USING INDEX SEEK e:LedgerEvent(ledger, seq)
            SET e.lookup_count = e.lookup_count + row[3]
            RETURN collect([row[0], row[1], e.lookup_count]) AS counts,
                collect(CASE WHEN e.erased_by IS NOT NULL OR e:Erasing THEN row[2] END) AS forgotten
        }}
        CALL (forgotten) {{
            UNWIND $receipts AS receipt CREATE (r:MemoryReceipt) SET r = receipt
            WITH r WHERE any(shown IN r.memory_ids WHERE shown IN forgotten) REMOVE r.request
        }}
        RETURN counts""",
        {"receipts": receipts, "lookups": [list(row) for row in lookups]},
    )
    return row[0] if row else []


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
    before_seq: int | None = None,
    limit: int,
) -> AsyncGenerator[list[dict[str, Any]]]:
    """Pages of at most `limit` receipts, newest first. `before` is a (`shown_at`, `receipt_id`).

    `before_seq` lets through the receipts of the first release, which have no `after_seq`.
    """
    more = True
    while more:
        rows, is_truncated = await database.read_bulk(
            f"""WITH {UNFINISHED_IDS} AS forgotten {INDEXED_RECEIPTS}
            WHERE r.tenant_id = $tenant AND r.run_id = $run AND r.shown_at >= $since AND r.shown_at <= $until
              AND [r.shown_at, r.receipt_id] < [$until, $receipt]
              AND ($pool IS NULL OR r.pool_id = $pool) AND ($agent IS NULL OR r.agent_id = $agent)
              AND ($memories IS NULL OR any(shown IN r.memory_ids WHERE shown IN $memories))
              AND coalesce(r.after_seq < $seq, true)
            WITH r, forgotten
            ORDER BY r.tenant_id DESC, r.run_id DESC, r.shown_at DESC, r.receipt_id DESC LIMIT $limit
            WITH [r, any(shown IN r.memory_ids WHERE shown IN forgotten)] AS e
            {_PAGE} RETURN rows, rest <> []""",
            {
                "tenant": tenant_id,
                "run": run_id,
                "since": since,
                "until": before[0],
                "receipt": before[1],
                "pool": pool_id,
                "agent": agent_id,
                "memories": memory_ids,
                "seq": before_seq,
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


async def brief_pages(
    database: Database, tenant_id: str, run_id: str, *, until: int
) -> AsyncGenerator[list[dict[str, Any]]]:
    """Who was shown which memories, oldest first, up to and including a time."""
    since, receipt_id, more = -NEVER, "", True
    while more:
        rows, is_truncated = await database.read_bulk(
            f"""{INDEXED_RECEIPTS}
            WHERE r.tenant_id = $tenant AND r.run_id = $run AND r.shown_at >= $since AND r.shown_at <= $until
              AND [r.shown_at, r.receipt_id] > [$since, $receipt]
            WITH r ORDER BY r.tenant_id, r.run_id, r.shown_at, r.receipt_id LIMIT $limit
            WITH r AS e {_BRIEF_PAGE} RETURN rows, rest <> []""",
            {
                "tenant": tenant_id,
                "run": run_id,
                "since": since,
                "until": until,
                "receipt": receipt_id,
                "limit": _BRIEF_AT_ONCE,
                **page_size(),
            },
        )
        more = is_truncated or len(rows) == _BRIEF_AT_ONCE
        if kept := [row for row in rows if row.get("receipt_id")]:
            yield kept
            since, receipt_id = kept[-1]["shown_at"], kept[-1]["receipt_id"]


def seq_of(receipt: dict[str, Any]) -> int:
    """The last event before a receipt. The first release kept only the basis, which gives a lower bound."""
    if (seq := receipt.get("after_seq")) is not None:
        return seq
    basis = msgspec.json.decode(receipt["basis"], type=Basis)
    return (basis.run_seq or 0) if receipt["run_id"] else basis.as_of_seq


async def drop_older(database: Database, tenant_id: str, before: int) -> None:
    match = f"{_OF_TENANT} AND n.run_id = '' AND n.shown_at < $before"
    await delete_all(database, match, {"tenant": tenant_id, "before": before})


async def drop_run(database: Database, tenant_id: str, run_id: str) -> None:
    match = f"{_OF_TENANT} AND n.run_id = $run AND n.shown_at IS NOT NULL"
    await delete_all(database, match, {"tenant": tenant_id, "run": run_id})
