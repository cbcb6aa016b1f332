"""Bringing a store up to this code's schema, and recording which model made its vectors."""

from typing import LiteralString, cast

from neo4j import exceptions

from ...schema import graph
from ...schema.errors import StartupError
from .connection import Database


async def migrate(database: Database) -> None:
    (version,) = await database.read("MATCH (s:MemoryStore) RETURN coalesce(max(s.version), 0)", {})
    if version > len(graph.MIGRATIONS):
        raise StartupError(
            f"This store has schema version {version}, newer than the {len(graph.MIGRATIONS)} that this"
            " release knows. Upgrade finagent-memory."
        )
    for number, statements in enumerate(graph.MIGRATIONS[version:], start=version + 1):
        for statement in statements:
            await _apply(database, cast(LiteralString, statement))
        await database.run("CALL db.awaitIndexes(3600)", {}, seconds=3600)
        await database.run(
            "MERGE (s:MemoryStore {name: 'finagent-memory'})"
            " SET s.version = CASE WHEN s.version > $number THEN s.version ELSE $number END",
            {"number": number},
        )


async def _apply(database: Database, statement: LiteralString) -> None:
    try:
        await database.run_bulk(statement, {})
    except exceptions.ClientError as error:
        # Another replica got there first, or an adopted graph has the same index under another name.
        if "AlreadyExists" not in error.code:
            raise StartupError(f"Neo4j refused a schema change ({error.code}): {statement}") from None


async def claim_model(database: Database, model: str) -> str:
    """The model whose vectors the store holds. A new store takes the one given."""
    (held,) = await database.run(
        "MATCH (s:MemoryStore) SET s.model = coalesce(s.model, $model) RETURN s.model", {"model": model}
    )
    return held


async def set_model(database: Database, model: str) -> None:
    """Also starts a new `generation`, even if the model stays the same."""
    statement = "MATCH (s:MemoryStore) SET s.model = $model, s.generation = randomUUID()"
    await database.run(statement, {"model": model})


async def generation(database: Database) -> str:
    """Changes with each `reembed` and `restore`, which can change what is stored under the same hashes."""
    (found,) = await database.read("MATCH (s:MemoryStore) RETURN coalesce(max(s.generation), '')", {})
    return found
