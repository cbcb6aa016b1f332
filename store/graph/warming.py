"""Having Neo4j plan statements before a request needs them. A new plan takes up to a second."""

import asyncio
import secrets
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, LiteralString

from ..concurrency import started
from . import ledgers, receipts
from .connection import POINT_SECONDS, Connection, Database, Transaction
from .head import is_indexed

_NO_LEDGER = "/"  # No tenant can have this name.
_CREATE_STRAY = "CREATE (r:LedgerRequest {ledger: $ledger, key: $key})-[:CREATED_BY]->(r)"
_DELETE_STRAYS = "MATCH (r:LedgerRequest) WHERE r.ledger = $ledger AND r.key IS NOT NULL DETACH DELETE r"


class _Rehearsal(Database):
    """Runs every statement in one transaction, and queues each new one to be planned."""

    def __init__(self, connection: Connection, transaction: Transaction) -> None:
        super().__init__(replace(connection, folder=None))  # It needs no room on the disk.
        self.unplanned: asyncio.Queue[tuple[LiteralString, dict[str, Any]] | None] = asyncio.Queue()
        self._transaction = transaction
        self._seen: set[str] = set()
        self._turn = asyncio.Lock()
        self._has_ended = False

    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        if statement not in self._seen:
            self._seen.add(statement)
            self.unplanned.put_nowait((statement, parameters))
        async with self._turn:
            if self._has_ended:
                raise asyncio.CancelledError
            return await self._transaction.run(statement, parameters, seconds=seconds)

    read = run

    async def close(self) -> None:
        """If the rehearsal was cut short, the store's own tasks may still be loading something."""
        self._has_ended = True
        async with self._turn:
            await super().close()

    def _session(self) -> Any:
        raise RuntimeError("A rehearsal must stay in its own transaction.")


@asynccontextmanager
async def rehearsal(database: Database, connection: Connection) -> AsyncGenerator[Database]:
    """A database whose writes nobody else sees. They are rolled back at the end.

    Neo4j keeps separate plans for a transaction that has written. So each statement is also planned outside.
    """

    async def plan_each(stage: _Rehearsal) -> None:
        while unplanned := await stage.unplanned.get():
            await database.plan(*unplanned)

    async with database.transaction() as transaction:
        stage = _Rehearsal(connection, transaction)
        try:
            async with started(plan_each(stage)) as planning:
                yield stage
                stage.unplanned.put_nowait(None)
                await planning
        finally:
            await stage.close()


async def commit_and_undo(database: Database) -> None:
    """Neo4j's first commit loads its code for logs, indexes and edges, which a rollback never reaches.

    The node is in no ledger, so no read or backup finds it. If a crash leaves it, the next start removes it.
    """
    if database.has_room():
        await database.run(_CREATE_STRAY, {"ledger": _NO_LEDGER, "key": secrets.token_hex(200)})
        await database.run(_DELETE_STRAYS, {"ledger": _NO_LEDGER})


async def plan_the_fetch(database: Database) -> None:
    """A rehearsal finds its hits in the cache of content. A search of a large store does not."""
    await ledgers.fetch(database, [ledgers.Wanted(_NO_LEDGER, 1, ["shelf"], [1])], 0, [], vectors=False)


async def plan_other_statements(database: Database) -> None:
    """Those of receipts, retries, past reads and catching up with a replica. They find and write nothing."""
    await receipts.write(database, [], [])
    await ledgers.idempotency_records(database, _NO_LEDGER, ["key"])
    await ledgers.sealed_header(database, _NO_LEDGER, 1)
    await is_indexed(database, _NO_LEDGER, 0, 1)
    async for _ in ledgers.records(database, _NO_LEDGER, 0, 1):
        pass
    await ledgers.header_page(database, _NO_LEDGER, 0, 1)
    await ledgers.headers_at(database, [(_NO_LEDGER, 1)])
