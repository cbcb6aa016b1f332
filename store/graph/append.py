"""Appending to a ledger. One statement does a compare-and-set on the head, and writes the nodes and edges.

A large commit sends that statement several times in one transaction, each time with the next events. The
driver serialises parameters on the event loop, so one large statement would hold up every other request.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, LiteralString, NamedTuple

from msgspec.structs import replace

from ...schema.fields import Agent
from ..format.chain import Head
from ..format.events import Forgotten, Linked, MemoryStored, Record
from ..format.names import ACCESS_SHELF, ERASURE_SHELF, is_main_ledger, tenant_of
from ..spaces import space_of
from . import erasure, receipt_erasure
from .connection import BULK_SECONDS, PLANNED_ONCE, POINT_SECONDS, Database, Runner, Transaction
from .head import LOCK, close_if_empty, open_ledger
from .nodes import is_real_memory, properties_of
from .paging import batches, page_size

_STATEMENT_EVENTS = 500
_STATEMENT_CHARS = 1_000_000
_PIECE_CHARS = 4_000_000  # More than any memory holds. A longer content is always the last of its statement.
_EXTEND_CONTENT = """MATCH (e:LedgerEvent {ledger: $ledger, seq: $seq})
    USING INDEX SEEK e:LedgerEvent(ledger, seq)
    SET e.content = e.content + $piece"""
_DISK_BYTES_PER_CHAR = 5  # A text is stored twice, in the store and again in its log, with some overhead.


class IdempotencyRecord(NamedTuple):
    """What is stored of a request that had an idempotency key, to answer its retries."""

    key: str
    digest: str
    seq: int
    result: str


_MOVE_HEAD = """WITH h WHERE h.hash = $expected
MATCH (t:LedgerHead {ledger: $tenant}) USING INDEX SEEK t:LedgerHead(ledger)
WHERE $governed_at < 0 OR t.governed_at = $governed_at
SET h.seq = $head[0], h.hash = $head[1], h.recorded_at = $head[2], h.governed_at = $head[3] WITH h
"""

# Sets the times of the memory `m`, and links it to its author `a`.
_SET_TIMES = """
    SET m.timestamp = datetime({epochSeconds: row[1], nanosecond: row[2]}),
        m.created_at = datetime({epochMillis: row[3]}), m.lookup_count = coalesce(m.lookup_count, 0)
    CREATE (m)-[:CREATED_BY]->(a)"""
_MERGE_AUTHORS = """ AS author
    MERGE (a:Agent {agent_key: author[0]})
    ON CREATE SET a.tenant_id = $tenant, a.pool_id = author[1], a.agent_id = author[2]
    WITH a, author UNWIND author[3] AS row"""

_STEPS: dict[str, LiteralString] = {
    "events": "UNWIND $events AS row CREATE (e:LedgerEvent) SET e = row",
    "memories": f"UNWIND $memories{_MERGE_AUTHORS} CREATE (m:LedgerEvent:Memory) SET m = row[0]{_SET_TIMES}",
    "adopted": f"""UNWIND $adopted{_MERGE_AUTHORS}
        MERGE (m:Memory {{memory_id: row[0].memory_id}}) WITH a, row, m
        CALL (m) {{ WITH m WHERE m:LedgerEvent CREATE (:Memory {{memory_id: m.memory_id}}) }}
        SET m:LedgerEvent, m += row[0]{_SET_TIMES}""",
    "similar": """UNWIND $similar AS pair
        MATCH (a:Memory {memory_id: pair[0]}) USING INDEX SEEK a:Memory(memory_id)
        MATCH (b:Memory {memory_id: pair[1]}) USING INDEX SEEK b:Memory(memory_id)
        CREATE (a)-[:SIMILAR_TO]->(b)""",
    "edges": """UNWIND $edges AS edge
        MATCH (a:Memory {memory_id: edge[0]}) USING INDEX SEEK a:Memory(memory_id)
        MATCH (b:Memory {memory_id: edge[1]}) USING INDEX SEEK b:Memory(memory_id)
        CREATE (a)-[:$(edge[2]) {seq: edge[3]}]->(b)""",
    "erasures": erasure.ERASE_EVENTS,
    "forgotten": receipt_erasure.BEGIN,
    "requests": """UNWIND $requests AS r
        CREATE (:LedgerRequest {ledger: $ledger, key: r[0], digest: r[1], seq: r[2], result: r[3]})""",
}

# A commit uses the first set that has all the steps it needs. Neo4j plans each set slowly, so there are few.
_STEP_SETS = (
    ("events", "requests"),
    ("events", "memories", "similar", "edges", "requests"),
    ("events", "erasures", "forgotten", "requests"),
    tuple(_STEPS),
)


async def append(
    runner: Database | Transaction,
    ledger: str,
    expected: Head,
    records: Sequence[Record],
    requests: Sequence[IdempotencyRecord] = (),
    *,
    governed_at: int | None = None,
) -> bool:
    """Write all or nothing. False if the head is not `expected`, or the tenant's `governed_at` differs.

    After False, the caller must not commit its transaction. Raises `AlreadyExists` if an idempotency key or
    an adopted memory's id is taken, and `DiskFull` before writing anything.
    """
    database = runner if isinstance(runner, Database) else runner.database
    # Revoking a key, deleting a run and forgetting must still work when the disk is nearly full.
    is_urgent = any(record.header.shelf in (ACCESS_SHELF, ERASURE_SHELF) for record in records)
    database.require_room(_DISK_BYTES_PER_CHAR * sum(map(record_length, records)), urgent=is_urgent)
    # With no events, one statement is still needed for the idempotency records.
    parts = list(batches(records, record_length, _STATEMENT_EVENTS, _STATEMENT_CHARS)) or [[]]

    async def write(target: Runner) -> bool:
        head = expected
        for part in parts:
            part_requests = requests if part is parts[-1] else ()
            # The driver packs a parameter in one step, so a long content is sent in pieces.
            content = part[-1].content or "" if part else ""
            if len(content) > _PIECE_CHARS:
                part = [*part[:-1], replace(part[-1], content=content[:_PIECE_CHARS])]
            if not (head := await _append_part(target, ledger, head, part, part_requests, governed_at)):
                return False
            for start in range(_PIECE_CHARS, len(content), _PIECE_CHARS):
                piece = content[start : start + _PIECE_CHARS]
                await target.run(_EXTEND_CONTENT, {"ledger": ledger, "seq": head.seq, "piece": piece})
        return True

    if expected.seq == 0:
        await open_ledger(runner, ledger)
    is_one_statement = len(parts) == 1 and sum(map(record_length, records)) <= _PIECE_CHARS
    if is_one_statement or isinstance(runner, Transaction):
        written = await write(runner)
    else:
        async with runner.transaction() as transaction:
            if written := await write(transaction):
                await transaction.commit()
    if not written and expected.seq == 0 and governed_at is not None:
        await close_if_empty(runner, ledger)  # If the run was deleted, nothing else removes this head.

    if any(isinstance(record.header.data, Forgotten) for record in records):
        if isinstance(runner, Transaction):
            runner.after_commit = erasure.finish
        else:  # Even if nothing was written: this may be the retry of a commit that took effect.
            await erasure.finish(runner)
    return written


def record_length(record: Record) -> int:
    return len(record.sealed) + len(record.content or "")


async def _append_part(
    runner: Runner,
    ledger: str,
    expected: Head,
    records: Sequence[Record],
    requests: Sequence[IdempotencyRecord],
    governed_at: int | None,
) -> Head | None:
    """The new head, or None if nothing was written."""
    head = reduce(Head.after, records, expected)
    rows = _rows_by_step(records, requests)
    needed = {name for name in rows if rows[name]}
    step_names = next(names for names in _STEP_SETS if needed.issubset(names))
    steps = "".join(f"CALL () {{ {_STEPS[name]} }}\n" for name in step_names)
    parameters = {
        "ledger": ledger,
        "tenant": tenant_of(ledger),
        "expected": expected.hash,
        "governed_at": -1 if governed_at is None else governed_at,
        "head": list(head),
        **{name: rows[name] for name in step_names},
        **page_size(),
    }
    seconds = BULK_SECONDS if len(records) > 100 or rows["erasures"] else POINT_SECONDS
    statement = f"{PLANNED_ONCE}{LOCK}{_MOVE_HEAD}{steps}RETURN h.seq"
    return head if await runner.run(statement, parameters, seconds=seconds) else None


def _rows_by_step(records: Sequence[Record], requests: Sequence[IdempotencyRecord]) -> dict[str, list[Any]]:
    rows: dict[str, list[Any]] = {name: [] for name in _STEPS}
    by_author: dict[tuple[str, str, Agent], list[Any]] = {}
    for record in records:
        header, data = record.header, record.header.data
        properties = properties_of(record)
        if isinstance(data, MemoryStored) and is_real_memory(record):
            seconds, micros = divmod(header.known_at, 1_000_000)
            # For an adopted node keep the nulls: they clear old values where the record has none.
            stated = properties if data.adopted else _without_nulls(properties)
            group = ("adopted" if data.adopted else "memories", header.ledger, data.author)
            row = [stated, seconds, micros * 1000, header.recorded_at // 1000]
            by_author.setdefault(group, []).append(row)
            rows["similar"] += ([header.subject, other] for other in data.similar)
            rows["edges"] += ([header.subject, other, "DERIVED_FROM", header.seq] for other in data.parents)
            continue
        rows["events"].append(_without_nulls(properties))
        if isinstance(data, Linked) and is_main_ledger(header.ledger):
            rows["edges"].append([header.subject, data.target, data.relationship, header.seq])
        elif isinstance(data, Forgotten):
            rows["erasures"] += ([ledger, seqs, header.seq] for ledger, seqs in data.erased.items())
            rows["forgotten"] += data.memory_ids
    for (step, tenant_id, author), memories in by_author.items():
        key = f"{tenant_id}/{space_of(author, 'private')}"
        rows[step].append([key, author.pool_id, author.agent_id, memories])
    rows["requests"] = [list(request) for request in requests]
    return rows


def _without_nulls(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value is not None}
