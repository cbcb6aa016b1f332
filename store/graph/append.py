"""The one statement that adds to a ledger: a compare-and-set on its head, with all that the events cause."""

from collections.abc import Sequence
from typing import Any, LiteralString, NamedTuple

from ...schema.fields import Agent
from ..chain import Head, tenant_of
from ..events import Forgotten, Linked, MemoryStored, Record
from ..spaces import space_of
from .connection import BULK_SECONDS, PLANNED_ONCE, POINT_SECONDS, Runner
from .head import LOCK, open_ledger
from .nodes import is_real_memory, properties_of


class Served(NamedTuple):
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
    "erasures": """UNWIND $erasures AS erasure UNWIND erasure[1] AS seq
        MATCH (e:LedgerEvent {ledger: erasure[0], seq: seq}) USING INDEX e:LedgerEvent(ledger, seq)
        WHERE e.content IS NOT NULL OR e.erased_by IS NULL
        WITH e, e {.ledger, .seq, .shelf, .known_at, .header, .hash, .memory_id,
                   erased_by: erasure[2]} AS kept
        SET e = kept""",
    # A query that found a memory may well quote it.
    "forgotten": """MATCH (r:MemoryReceipt) USING INDEX r:MemoryReceipt(tenant_id, run_id, shown_at)
        WHERE r.tenant_id = $tenant AND r.run_id IS NOT NULL AND r.shown_at IS NOT NULL
          AND any(shown IN r.memory_ids WHERE shown IN $forgotten)
        REMOVE r.request""",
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
    runner: Runner,
    ledger: str,
    expected: Head,
    records: Sequence[Record],
    requests: Sequence[Served] = (),
    *,
    governed_at: int | None = None,
) -> bool:
    """Write all or nothing. False if the head has moved, or the tenant's `governed_at` is another.

    Raises `AlreadyExists` if one of the idempotency keys, or an adopted memory's id, is taken.
    """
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
    }
    if expected.seq == 0:
        await open_ledger(runner, ledger)
    seconds = BULK_SECONDS if len(records) > 100 or rows["erasures"] else POINT_SECONDS
    return bool(
        await runner.run(f"{PLANNED_ONCE}{LOCK}{_MOVE_HEAD}{steps}RETURN h.seq", parameters, seconds=seconds)
    )


def _rows(records: Sequence[Record], requests: Sequence[Served]) -> dict[str, list[Any]]:
    rows: dict[str, list[Any]] = {name: [] for name in _STEPS}
    by_author: dict[tuple[str, str, Agent], list[Any]] = {}
    for record in records:
        header, facts = record.header, record.header.facts
        properties = properties_of(record)
        if isinstance(facts, MemoryStored) and is_real_memory(record):
            seconds, micros = divmod(header.known_at, 1_000_000)
            # An adopted node may hold an old value where the record has none.
            stated = properties if facts.adopted else _present(properties)
            group = ("adopted" if facts.adopted else "memories", header.ledger, facts.author)
            by_author.setdefault(group, []).append(
                [stated, seconds, micros * 1000, header.recorded_at // 1000]
            )
            rows["similar"] += ([header.subject, other] for other in facts.similar)
            rows["edges"] += ([header.subject, other, "DERIVED_FROM", header.seq] for other in facts.parents)
            continue
        rows["events"].append(_present(properties))
        if isinstance(facts, Linked) and header.ledger == tenant_of(header.ledger):
            rows["edges"].append([header.subject, facts.target, facts.relationship, header.seq])
        elif isinstance(facts, Forgotten):
            rows["erasures"] += ([ledger, seqs, header.seq] for ledger, seqs in facts.erased.items())
            rows["forgotten"] += facts.memory_ids
    for (step, tenant_id, author), memories in by_author.items():
        key = f"{tenant_id}/{space_of(author, 'private')}"
        rows[step].append([key, author.pool_id, author.agent_id, memories])
    rows["requests"] = [list(request) for request in requests]
    return rows


def _present(properties: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in properties.items() if value is not None}
