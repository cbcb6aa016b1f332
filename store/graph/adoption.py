"""The statements that read a graph of the FinAgent memory service, and convert or copy it."""

import base64
import math
from collections.abc import AsyncGenerator
from typing import Any, LiteralString, NamedTuple, cast

from neo4j.time import Date, DateTime, Duration, Time

from .connection import Database
from .paging import first_page, length_of, page_size

# Quotation marks inside a header's JSON strings are escaped, so no user's value can match this.
_WAS_ADOPTED = """m.header CONTAINS '"adopted":true'"""
_MATCH_ENDS = """MATCH (a:Memory:LedgerEvent {memory_id: edge[0]})
    MATCH (b:Memory:LedgerEvent {memory_id: edge[1]})"""

# The three full-text indexes are unused here and slow every write. The last refuses long lists of keywords.
_HARMFUL_INDEXES = (
    "memory_content_index",
    "memory_search_index",
    "memory_content_search",
    "memory_keyword_index",
)


class OldNode(NamedTuple):
    element_id: str
    labels: list[str]
    properties: dict[str, Any]


class OldEdge(NamedTuple):
    element_id: str
    start: str  # This and `end` are element ids.
    end: str
    type: str
    properties: dict[str, Any]


Triple = tuple[str, str, str]  # Two memory ids, and the type of an edge from the first to the second.


async def _read_value(database: Database, statement: LiteralString, **parameters: object) -> Any:
    (rows,) = await database.read_bulk(statement, parameters)
    return rows


async def identity(database: Database) -> str:
    """The database's id, which shows whether two addresses lead to the same database."""
    return await _read_value(database, "CALL db.info() YIELD id RETURN id")


async def has_memories_in_a_ledger(database: Database) -> bool:
    return await _read_value(database, "RETURN EXISTS { MATCH (:Memory:LedgerEvent) }")


async def count_unadopted(database: Database) -> int:
    return await _read_value(database, "MATCH (m:Memory) WHERE NOT m:LedgerEvent RETURN count(m)")


async def repeated_id(database: Database) -> object:
    """An id that several old nodes share, or None."""
    return await _read_value(
        database,
        """MATCH (m:Memory) WHERE NOT m:LedgerEvent AND m.memory_id IS NOT NULL
        WITH m.memory_id AS id, count(*) AS holders WHERE holders > 1 RETURN min(id)""",
    )


async def old_memories(database: Database) -> list[str]:
    """The element ids of the memories that this service did not write, adopted or not, oldest first."""
    return await _read_value(
        database,
        f"""MATCH (m:Memory) WHERE NOT m:LedgerEvent OR {_WAS_ADOPTED}
        WITH m ORDER BY toStringOrNull(m.timestamp) RETURN collect(elementId(m))""",
    )


async def other_nodes(database: Database) -> list[str]:
    """The element ids of agents, strategies and users' own nodes."""
    return await _read_value(
        database,
        """MATCH (n)
        WHERE NOT n:Memory|MemoryStore|MemoryReceipt|ReceiptErasure|LedgerEvent|LedgerHead|LedgerRequest
        RETURN collect(elementId(n))""",
    )


async def nodes(database: Database, element_ids: list[str]) -> AsyncGenerator[list[OldNode]]:
    length: LiteralString = f"""CASE WHEN e:LedgerEvent THEN 0 ELSE reduce(total = 0, key IN keys(e) |
        total + CASE WHEN e[key] IS :: LIST<ANY> THEN 16 * size(e[key]) ELSE {length_of("e[key]")} END) END"""
    row = "[elementId(e), labels(e), CASE WHEN e:LedgerEvent THEN e {.memory_id} ELSE properties(e) END]"
    while element_ids:
        rows, element_ids = await database.read_bulk(
            f"""UNWIND $ids AS id MATCH (e) WHERE elementId(e) = id
            {first_page(length, row)} RETURN rows, [e IN rest | elementId(e)]""",
            {"ids": element_ids, **page_size()},
        )
        yield [OldNode(*row) for row in rows]


async def edges_from(database: Database, element_ids: list[str]) -> list[OldEdge]:
    rows = await _read_value(
        database,
        """UNWIND $ids AS id MATCH (a)-[r]->(b) WHERE elementId(a) = id
        RETURN collect([elementId(r), id, elementId(b), type(r), properties(r)])""",
        ids=element_ids,
    )
    return [OldEdge(*row) for row in rows]


async def pools_of_agents(database: Database) -> dict[str, str]:
    """The pool of each agent id, as the original service's set-up script recorded it on `:Agent` nodes."""
    rows = await _read_value(
        database,
        """MATCH (a:Agent) WHERE a.agent_key IS NULL AND a.agent_id IS NOT NULL AND a.pool_id IS NOT NULL
        RETURN collect([toStringOrNull(a.agent_id), toStringOrNull(a.pool_id)])""",
    )
    return dict(rows)


async def tenants_holding(database: Database, memory_ids: list[str]) -> dict[str, str]:
    rows = await _read_value(
        database,
        "MATCH (m:Memory:LedgerEvent) WHERE m.memory_id IN $ids RETURN collect([m.memory_id, m.ledger])",
        ids=memory_ids,
    )
    return dict(rows)


async def edges_in_a_ledger(database: Database, edges: list[Triple]) -> set[Triple]:
    rows = await _read_value(
        database,
        f"""UNWIND $edges AS edge {_MATCH_ENDS}
        WHERE EXISTS {{ (a)-[r]->(b) WHERE type(r) = toUpper(edge[2]) AND r.seq IS NOT NULL }}
        RETURN collect(edge)""",
        edges=edges,
    )
    return {(source, target, kind) for source, target, kind in rows}


async def merge_duplicate_edges(database: Database, edges: list[Triple]) -> None:
    """Appending a link creates an edge. If an old edge exists too, give it the seq and drop the new one."""
    await database.run_bulk(
        f"""UNWIND $edges AS edge {_MATCH_ENDS}
        MATCH (a)-[drawn]->(b) WHERE type(drawn) = edge[2] AND keys(drawn) = ['seq']
        MATCH (a)-[old]->(b) WHERE type(old) = edge[2] AND old.seq IS NULL
        SET old.seq = drawn.seq WITH DISTINCT drawn DELETE drawn""",
        {"edges": edges},
    )


async def copy_memories(database: Database, memories: list[OldNode]) -> None:
    await database.run_bulk(
        """UNWIND $rows AS row MERGE (m:Memory {memory_id: row[2].memory_id})
        WITH m, row WHERE NOT m:LedgerEvent SET m:$(row[1]), m += row[2]""",
        {"rows": [list(node) for node in memories]},
    )


async def prepare_for_copies(database: Database) -> None:
    statement = "CREATE INDEX adopted_from_idx IF NOT EXISTS FOR (n:Adopted) ON (n.adopted_from)"
    await database.run_bulk(statement, {})
    await database.run("CALL db.awaitIndexes(3600)", {}, seconds=3600)


async def copy_others(database: Database, others: list[OldNode]) -> None:
    """Each copy stores its original's element id in `adopted_from`, so a rerun does not copy it again."""
    await database.run_bulk(
        """UNWIND $rows AS row
        WITH row WHERE NOT EXISTS { (:Adopted {adopted_from: row[0]}) }
        CREATE (n:Adopted) SET n:$(row[1] + 'Adopted'), n += row[2], n.adopted_from = row[0]""",
        {"rows": [list(node) for node in others]},
    )


async def copy_edges(database: Database, edges: list[OldEdge], memory_ids: dict[str, str]) -> None:
    """`memory_ids` names the adopted memories by element id. An edge to a node with no copy is left out."""
    await database.run_bulk(
        """UNWIND $rows AS row
        OPTIONAL MATCH (a1:Memory {memory_id: row[5]}) OPTIONAL MATCH (a2:Adopted {adopted_from: row[1]})
        OPTIONAL MATCH (b1:Memory {memory_id: row[6]}) OPTIONAL MATCH (b2:Adopted {adopted_from: row[2]})
        WITH row, coalesce(a1, a2) AS a, coalesce(b1, b2) AS b WHERE a IS NOT NULL AND b IS NOT NULL
        WITH row, a, b WHERE NOT EXISTS { (a)-[r]->(b) WHERE r.adopted_from = row[0] }
        CREATE (a)-[r:$(row[3])]->(b) SET r += row[4], r.adopted_from = row[0]""",
        {"rows": [[*edge, memory_ids.get(edge.start), memory_ids.get(edge.end)] for edge in edges]},
    )


async def agent_constraints(database: Database) -> list[str]:
    """The constraints that allow one `:Agent` of each id. Here an id is unique only within its pool."""
    return await _read_value(
        database,
        """SHOW CONSTRAINTS YIELD name, labelsOrTypes, properties, ownedIndex
        WHERE labelsOrTypes = ['Agent'] AND properties = ['agent_id'] AND ownedIndex IS NOT NULL
        RETURN collect(name)""",
    )


async def drop_agent_constraints(database: Database) -> list[str]:
    names = await agent_constraints(database)
    for name in names:
        await database.run_bulk("DROP CONSTRAINT $name IF EXISTS", {"name": name})
    if names:  # Replace the index that was dropped with the constraint.
        await database.run_bulk("CREATE INDEX agent_id_idx IF NOT EXISTS FOR (a:Agent) ON (a.agent_id)", {})
    return names


async def harmful_indexes(database: Database) -> list[str]:
    statement = "SHOW INDEXES YIELD name WHERE name IN $names RETURN collect(name)"
    return await _read_value(database, statement, names=_HARMFUL_INDEXES)


async def drop_harmful_indexes(database: Database) -> list[str]:
    names = await harmful_indexes(database)
    for name in names:
        await database.run_bulk("DROP INDEX $name IF EXISTS", {"name": name})
    return names


def as_json(value: object) -> Any:
    """Convert a Neo4j value, or decoded JSON, to the types that a payload may have."""
    if isinstance(value, DateTime | Date | Time | Duration):
        return value.iso_format()
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, list | tuple):  # A point is a tuple.
        return [as_json(item) for item in cast("list[object]", value)]
    if isinstance(value, dict):
        return {name: as_json(item) for name, item in cast("dict[str, object]", value).items()}
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, str | int) else str(value)
