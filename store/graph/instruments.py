"""`:Instrument` nodes and `ABOUT` edges. They are derived, and only users' own queries read them.

Each tenant has an `:InstrumentSync` node that says how far they are up to date, and which process is working
on them. Every write checks that under the node's lock, so a slow replica cannot undo a newer one's work.
"""

from typing import Any, LiteralString, NamedTuple

from ..format.names import INSTRUMENT_SHELF
from ..times import NEVER
from .connection import Database

_LEASE_MILLISECONDS = 60_000

_LOCK = "MATCH (s:InstrumentSync {tenant_id: $tenant}) SET s.seq = s.seq + 0 WITH s"
_AS_OWNER: LiteralString = f"{_LOCK} WHERE s.owner = $owner SET s.renewed_at = timestamp() WITH s"

_CLAIM = """MERGE (s:InstrumentSync {tenant_id: $tenant})
    ON CREATE SET s.seq = 0, s.known_at = -$never, s.due_at = $never
    SET s.seq = s.seq + 0 WITH s
    WHERE s.owner IS NULL OR s.renewed_at < timestamp() - $lease
    SET s.owner = $owner, s.renewed_at = timestamp() RETURN s.seq, s.known_at, s.due_at"""

_SET_INSTRUMENTS: LiteralString = f"""{_AS_OWNER} CALL () {{
    UNWIND $rows AS row MERGE (i:Instrument {{instrument_key: row.instrument_key}}) SET i += row
}} RETURN true"""

# Only a memory whose edges change is locked, because a commit that links to it must wait for that lock.
# It is locked before it is checked, so that no edge is added to one that is being forgotten.
_SET_EDGES: LiteralString = f"""{_AS_OWNER} CALL () {{
    UNWIND $rows AS row MATCH (m:Memory {{memory_id: row[0]}}) USING INDEX SEEK m:Memory(memory_id)
    WITH m, row[1] AS keys,
        [(m)-[:ABOUT]->(i:Instrument) WHERE i.instrument_key IS NOT NULL | i.instrument_key] AS held
    WHERE size(held) <> size(keys) OR any(key IN keys WHERE NOT key IN held)
    SET m.seq = m.seq + 0 WITH m, keys WHERE m.erased_by IS NULL AND NOT m:Erasing
    CALL (m, keys) {{
        MATCH (m)-[edge:ABOUT]->(i:Instrument)
        WHERE i.instrument_key IS NOT NULL AND NOT i.instrument_key IN keys DELETE edge
    }}
    UNWIND keys AS key MATCH (i:Instrument {{instrument_key: key}}) MERGE (m)-[:ABOUT]->(i)
}} RETURN true"""

_BEHIND = """MATCH (h:LedgerHead) WHERE NOT h.ledger CONTAINS '/'
    CALL (h) {
        MATCH (e:LedgerEvent) USING INDEX SEEK e:LedgerEvent(ledger, shelf, seq)
        WHERE e.ledger = h.ledger AND e.shelf = $shelf AND e.seq > 0 RETURN e LIMIT 1
    }
    OPTIONAL MATCH (s:InstrumentSync {tenant_id: h.ledger})
    WITH h, s WHERE s IS NULL OR s.seq < h.seq OR s.due_at <= $now RETURN collect(h.ledger)"""


class Progress(NamedTuple):
    """The graph shows the ledger up to `seq`, as known at `known_at`. That holds until `due_at`."""

    seq: int
    known_at: int
    due_at: int


class LeaseLost(Exception):
    """Another process has taken over the tenant's nodes and edges."""


class Lease(NamedTuple):
    database: Database
    tenant_id: str
    owner: str

    async def claim(self) -> Progress | None:
        """None if another process holds the lease."""
        row = await self._run(_CLAIM, never=NEVER, lease=_LEASE_MILLISECONDS)
        return Progress(*row) if row else None

    async def release(self, progress: Progress) -> None:
        statement: LiteralString = f"{_AS_OWNER} SET s += $progress REMOVE s.owner RETURN true"
        await self._run_as_owner(statement, progress=progress._asdict())

    async def set_instruments(self, properties: dict[str, dict[str, Any]]) -> None:
        rows = [
            {"instrument_key": self._key(each), "tenant_id": self.tenant_id, "instrument_id": each, **values}
            for each, values in properties.items()
        ]
        await self._run_as_owner(_SET_INSTRUMENTS, rows=rows)

    async def set_edges(self, links: dict[str, list[str]]) -> None:
        """For each memory's id, the ids of all its instruments."""
        rows = [[memory_id, [self._key(each) for each in ids]] for memory_id, ids in links.items()]
        await self._run_as_owner(_SET_EDGES, rows=rows)

    def _key(self, instrument_id: str) -> str:
        return f"{self.tenant_id}/{instrument_id}"

    async def _run_as_owner(self, statement: LiteralString, **parameters: Any) -> None:
        if not await self._run(statement, **parameters):
            raise LeaseLost

    async def _run(self, statement: LiteralString, **parameters: Any) -> list[Any]:
        self.database.require_room(0)
        return await self.database.run_bulk(
            statement, {"tenant": self.tenant_id, "owner": self.owner, **parameters}
        )


async def tenants_behind(database: Database, now: int) -> list[str]:
    """The tenants that have a master, and whose nodes and edges may be out of date."""
    (tenant_ids,) = await database.read_bulk(_BEHIND, {"shelf": INSTRUMENT_SHELF, "now": now})
    return tenant_ids


async def shelves_written(database: Database, ledger: str, after: int, upto: int) -> list[str]:
    (shelves,) = await database.read_bulk(
        """MATCH (e:LedgerEvent) USING INDEX SEEK e:LedgerEvent(ledger, seq)
        WHERE e.ledger = $ledger AND e.seq > $after AND e.seq <= $upto RETURN collect(DISTINCT e.shelf)""",
        {"ledger": ledger, "after": after, "upto": upto},
    )
    return shelves
