"""A ledger's head node, and the lock on it."""

from ..format.chain import Head, genesis
from .connection import BULK_SECONDS, PLANNED_ONCE, Database, Runner
from .errors import Disconnected

_OPEN = "MERGE (h:LedgerHead {ledger: $ledger}) ON CREATE SET h.seq = 0, h.hash = $hash, h.governed_at = 0"
# Setting a property from itself takes the lock before anything is read, so the values read are the latest.
LOCK = "MATCH (h:LedgerHead {ledger: $ledger}) USING INDEX SEEK h:LedgerHead(ledger) SET h.seq = h.seq + 0\n"
_READ_LOCKED = f"{PLANNED_ONCE}{LOCK}RETURN h.seq, h.hash, coalesce(h.recorded_at, 0), h.governed_at"
_COUNT_INDEXED = f"""{PLANNED_ONCE}MATCH (e:LedgerEvent) USING INDEX SEEK e:LedgerEvent(ledger, seq)
WHERE e.ledger = $ledger AND e.seq > $after AND e.seq <= $upto
WITH e.shelf AS shelf, count(*) AS by_seq
CALL (shelf) {{
    MATCH (e:LedgerEvent) USING INDEX SEEK e:LedgerEvent(ledger, shelf, seq)
    WHERE e.ledger = $ledger AND e.shelf = shelf AND e.seq > $after AND e.seq <= $upto
    RETURN count(*) AS by_shelf
}}
RETURN sum(by_seq), sum(by_shelf)"""


async def open_ledger(runner: Runner, ledger: str) -> None:
    await runner.run(_OPEN, {"ledger": ledger, "hash": genesis(ledger).hash})


async def close_if_empty(runner: Runner, ledger: str) -> None:
    await runner.run(f"{LOCK}WITH h WHERE h.seq = 0 DELETE h", {"ledger": ledger})


async def lock_head(runner: Runner, ledger: str) -> Head:
    """Wait for any commit under way, and return the head. In a transaction, the lock is held until its end.

    Neo4j applies a commit piece by piece, so without the lock a head can be visible before its events.
    """
    row = await runner.run(_READ_LOCKED, {"ledger": ledger}, seconds=BULK_SECONDS)
    # The head may have been deleted while this waited for its lock.
    return Head(*row) if row and None not in row else genesis(ledger)


async def settled_head(database: Database, ledger: str) -> Head:
    """A head whose events can all be read."""
    if not database.has_room():
        # Take the lock in a transaction that is rolled back, which writes nothing to the disk.
        async with database.transaction() as transaction:
            return await lock_head(transaction, ledger)
    try:
        return await lock_head(database, ledger)
    except Disconnected:  # The pooled connection may date from before a restart of Neo4j.
        return await lock_head(database, ledger)


async def is_indexed(database: Database, ledger: str, after: int, upto: int) -> bool:
    """Whether every event in a range is visible in both indexes that events are read through."""
    parameters = {"ledger": ledger, "after": after, "upto": upto}
    return await database.read_bulk(_COUNT_INDEXED, parameters) == [upto - after] * 2
