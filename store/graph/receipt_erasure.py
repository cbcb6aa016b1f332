"""Erasing the request from each receipt that showed a forgotten memory, since the query may quote it.

No index finds those receipts, and a tenant may have millions. So the commit that forgets only lists the
memories in a `ReceiptErasure` node, and the receipts are searched afterwards, page by page, while other
writes go on. Until then, reads leave those requests out. A receipt that is written later makes its own check.
"""

from operator import itemgetter
from typing import LiteralString

from ..times import NEVER
from .connection import Database
from .paging import batches, count_fitting, length_of, page_size

_SEARCHED_AT_ONCE = 20_000
_IDS_AT_ONCE = 50_000

# A step of the commit that forgets.
BEGIN: LiteralString = """WITH $forgotten AS memory_ids WHERE memory_ids <> []
    CREATE (:ReceiptErasure {erasure_id: randomUUID(), tenant_id: $tenant, memory_ids: memory_ids})"""


def _memory_ids(condition: LiteralString) -> LiteralString:
    return f"COLLECT {{ MATCH (e:ReceiptErasure) WHERE {condition} UNWIND e.memory_ids AS id RETURN id }}"


# Cypher for the ids of the forgotten memories whose receipts may still hold a request.
UNFINISHED_IDS = _memory_ids("e.tenant_id = $tenant")

INDEXED_RECEIPTS = "MATCH (r:MemoryReceipt) USING INDEX SEEK r:MemoryReceipt(tenant_id, run_id, shown_at)"
_OF_TENANT: LiteralString = f"""{INDEXED_RECEIPTS}
    WHERE r.tenant_id = $tenant"""
_ERASURES = "MATCH (e:ReceiptErasure {tenant_id: $tenant}) RETURN collect([e.erasure_id, size(e.memory_ids)])"
_NEXT_RUN: LiteralString = f"""{_OF_TENANT} AND r.run_id > $run AND r.shown_at IS NOT NULL
    WITH r ORDER BY r.tenant_id, r.run_id, r.shown_at LIMIT 1 RETURN r.run_id"""
# A page ends with all the receipts of its last time, because the index does not order those.
_ERASE_PAGE: LiteralString = f"""{_OF_TENANT} AND r.run_id = $run AND r.shown_at > $after
    WITH r ORDER BY r.tenant_id, r.run_id, r.shown_at LIMIT $limit
    WITH CASE WHEN count(*) < $limit THEN $never ELSE max(r.shown_at) END AS until
    CALL (until) {{
        WITH {_memory_ids("e.erasure_id IN $erasures")} AS forgotten
        {_OF_TENANT} AND r.run_id = $run AND r.shown_at > $after AND r.shown_at <= until
          AND any(shown IN r.memory_ids WHERE shown IN forgotten) AND r.request IS NOT NULL
        WITH r LIMIT $limit RETURN collect(r) AS found
    }}
    WITH until, found, {count_fitting(length_of("e.request"))} AS fitting
    FOREACH (r IN found[..fitting] | REMOVE r.request)
    RETURN until, fitting = size(found) AND fitting < $limit"""


async def unfinished_tenants(database: Database) -> list[str]:
    return (await database.read("MATCH (e:ReceiptErasure) RETURN collect(DISTINCT e.tenant_id)", {}))[0]


async def finish(database: Database, tenant_id: str) -> None:
    """Finish the erasures that have begun so far. Safe to repeat, and to run on several replicas at once."""
    (rows,) = await database.read_bulk(_ERASURES, {"tenant": tenant_id})
    begun = [row for row in rows if None not in row]  # Another replica may finish one while it is read.
    for erasures in batches(begun, itemgetter(1), _IDS_AT_ONCE, _IDS_AT_ONCE):
        ids = [erasure_id for erasure_id, _ in erasures]
        run = [""]  # The live receipts come first.
        while run:
            await _erase_in_run(database, tenant_id, run[0], ids)
            run = await database.read(_NEXT_RUN, {"tenant": tenant_id, "run": run[0]})
        await database.run_bulk("MATCH (e:ReceiptErasure) WHERE e.erasure_id IN $ids DELETE e", {"ids": ids})


async def _erase_in_run(database: Database, tenant_id: str, run_id: str, erasure_ids: list[str]) -> None:
    place = {"tenant": tenant_id, "run": run_id, "erasures": erasure_ids}
    bounds = {"limit": _SEARCHED_AT_ONCE, "never": NEVER, **page_size()}
    after = -NEVER
    while after < NEVER:
        until, is_done = await database.run_bulk(_ERASE_PAGE, {**place, **bounds, "after": after})
        if is_done:
            after = until
