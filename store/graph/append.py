"""The one statement that adds to a ledger: a compare-and-set on its head, with all that the events cause.

A large commit sends that statement several times in one transaction, each time with the next events. The
driver packs a statement on the event loop, so one large statement would hold up every other request.
"""

from collections.abc import Iterator, Sequence
from typing import Any, LiteralString, NamedTuple

from ...schema.fields import Agent
from ..format.chain import Head
from ..format.events import Forgotten, Linked, MemoryStored, Record
from ..format.names import ACCESS_SHELF, ERASURE_SHELF, is_main_ledger, tenant_of
from ..spaces import space_of
from . import erasure
from .connection import BULK_SECONDS, PLANNED_ONCE, POINT_SECONDS, Database, Runner, Transaction
from .head import LOCK, close_if_empty, open_ledger
from .nodes import is_real_memory, properties_of
from .paging import page_size

_STATEMENT_EVENTS = 500
_STATEMENT_CHARS = 1_000_000
_DISK_BYTES_PER_CHAR = 5  # A text is stored twice, in the store and again in its log, with some overhead.


class IdempotencyRecord(NamedTuple):
    """What is kept of a request that had an idempotency key."""

    key: str
    digest: str
    seq: int
    result: str


_MOVE_HEAD = """WITH h WHERE h.hash = $expected
MATCH (t:LedgerHead {ledger: $tenant}) USING INDEX t:LedgerHead(ledger)
WHERE $governed_at < 0 OR t.governed_at = $governed_at
SET h.seq = $head[0], h.hash = $head[1], h.recorded_at = $head[2], h.governed_at = $head[3] WITH h
"""

_DATED = """
    SET m.timestamp = datetime({epochSeconds: row[1], nanosecond: row[2]}),
        m.created_at = datetime({epochMillis: row[3]}), m.lookup_count = coalesce(m.lookup_count, 0)
    CREATE (m)-[:CREATED_BY]->(a)"""
_AUTHORS = """ AS author
    MERGE (a:Agent {agent_key: author[0]})
    ON CREATE SET a.tenant_id = $tenant, a.pool_id = author[1], a.agent_id = author[2]
    WITH a, author UNWIND author[3] AS row"""

_STEPS: dict[str, LiteralString] = {
    "events": "UNWIND $events AS row CREATE (e:LedgerEvent) SET e = row",
    "memories": f"UNWIND $memories{_AUTHORS} CREATE (m:LedgerEvent:Memory) SET m = row[0]{_DATED}",
    "adopted": f"""UNWIND $adopted{_AUTHORS}
        MERGE (m:Memory {{memory_id: row[0].memory_id}}) WITH a, row, m
        CALL (m) {{ WITH m WHERE m:LedgerEvent CREATE (:Memory {{memory_id: m.memory_id}}) }}
        SET m:LedgerEvent, m += row[0]{_DATED}""",
    "similar": """UNWIND $similar AS pair
        MATCH (a:Memory {memory_id: pair[0]}) USING INDEX a:Memory(memory_id)
        MATCH (b:Memory {memory_id: pair[1]}) USING INDEX b:Memory(memory_id)
        CREATE (a)-[:SIMILAR_TO]->(b)""",
    "edges": """UNWIND $edges AS edge
        MATCH (a:Memory {memory_id: edge[0]}) USING INDEX a:Memory(memory_id)
        MATCH (b:Memory {memory_id: edge[1]}) USING INDEX b:Memory(memory_id)
        CREATE (a)-[:$(edge[2]) {seq: edge[3]}]->(b)""",
    "erasures": erasure.ERASE_EVENTS,
    "forgotten": erasure.ERASE_REQUESTS,
    "requests": """UNWIND $requests AS r
        CREATE (:LedgerRequest {ledger: $ledger, key: r[0], digest: r[1], seq: r[2], result: r[3]})""",
}

# A commit takes the first of these that covers it. Each costs Neo4j a slow planning, so there are few.
_SHAPES = (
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
    """Write all or nothing. False if the head has moved, or the tenant's `governed_at` is another.

    After False, a transaction that the caller gave must not be committed. Raises `AlreadyExists` if one of
    the idempotency keys, or an adopted memory's id, is taken, and `DiskFull` before writing anything.
    """
    database = runner if isinstance(runner, Database) else runner.database
    # Revoking a key, deleting a run and forgetting must not have to wait for a larger disk.
    is_urgent = any(record.header.shelf in (ACCESS_SHELF, ERASURE_SHELF) for record in records)
    database.require_room(_DISK_BYTES_PER_CHAR * sum(map(_length, records)), urgent=is_urgent)
    parts = list(_parts(records))

    async def write(within: Runner) -> bool:
        head = expected
        for part in parts:
            served = requests if part is parts[-1] else ()
            if not (head := await _append_part(within, ledger, head, part, served, governed_at)):
                return False
        return True

    if expected.seq == 0:
        await open_ledger(runner, ledger)
    if len(parts) == 1 or isinstance(runner, Transaction):
        written = await write(runner)
    else:
        async with runner.transaction() as transaction:
            if written := await write(transaction):
                await transaction.commit()
    if not written and expected.seq == 0 and governed_at is not None:
        await close_if_empty(runner, ledger)  # Its run may be deleted, and then nothing else would.

    if any(isinstance(record.header.data, Forgotten) for record in records):
        if isinstance(runner, Transaction):
            runner.after_commit = erasure.finish
        else:  # Even if nothing was written: this may be the retry of a commit that took effect.
            await erasure.finish(runner)
    return written


def _length(record: Record) -> int:
    return len(record.sealed) + len(record.content or "")


def _parts(records: Sequence[Record]) -> Iterator[list[Record]]:
    """The events of each statement. Without any events there is still one, for the idempotency keys."""
    part: list[Record] = []
    length = 0
    for record in records:
        if len(part) == _STATEMENT_EVENTS or length >= _STATEMENT_CHARS:
            yield part
            part, length = [], 0
        part.append(record)
        length += _length(record)
    yield part


async def _append_part(
    runner: Runner,
    ledger: str,
    expected: Head,
    records: Sequence[Record],
    requests: Sequence[IdempotencyRecord],
    governed_at: int | None,
) -> Head | None:
    """The new head, or None if nothing was written."""
    head = expected
    for record in records:
        head = head.after(record)
    rows = _rows(records, requests)
    shape = next(shape for shape in _SHAPES if all(name in shape for name in rows if rows[name]))
    steps = "".join(f"CALL () {{ {_STEPS[name]} }}\n" for name in shape)
    parameters = {
        "ledger": ledger,
        "tenant": tenant_of(ledger),
        "expected": expected.hash,
        "governed_at": -1 if governed_at is None else governed_at,
        "head": list(head),
        **{name: rows[name] for name in shape},
        **page_size(),
    }
    seconds = BULK_SECONDS if len(records) > 100 or rows["erasures"] else POINT_SECONDS
    statement = f"{PLANNED_ONCE}{LOCK}{_MOVE_HEAD}{steps}RETURN h.seq"
    return head if await runner.run(statement, parameters, seconds=seconds) else None


def _rows(records: Sequence[Record], requests: Sequence[IdempotencyRecord]) -> dict[str, list[Any]]:
    rows: dict[str, list[Any]] = {name: [] for name in _STEPS}
    by_author: dict[tuple[str, str, Agent], list[Any]] = {}
    for record in records:
        header, data = record.header, record.header.data
        properties = properties_of(record)
        if isinstance(data, MemoryStored) and is_real_memory(record):
            seconds, micros = divmod(header.known_at, 1_000_000)
            # An adopted node may hold an old value where the record has none.
            stated = properties if data.adopted else _present(properties)
            group = ("adopted" if data.adopted else "memories", header.ledger, data.author)
            by_author.setdefault(group, []).append(
                [stated, seconds, micros * 1000, header.recorded_at // 1000]
            )
            rows["similar"] += ([header.subject, other] for other in data.similar)
            rows["edges"] += ([header.subject, other, "DERIVED_FROM", header.seq] for other in data.parents)
            continue
        rows["events"].append(_present(properties))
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


def _present(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value is not None}
