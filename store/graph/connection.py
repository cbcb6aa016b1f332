"""The one driver, and what its failures mean to the rest of the service."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any, LiteralString, Protocol

from neo4j import AsyncGraphDatabase, AsyncTransaction, exceptions

from ...schema.errors import StartupError, Unavailable

POINT_SECONDS = 15.0
BULK_SECONDS = 120.0
# For statements whose hints fix the plan. Planning again as the data grows would stall a request.
PLANNED_ONCE = "CYPHER replan=skip "
_ATTEMPTS = 4
_UNREACHABLE = (
    exceptions.ServiceUnavailable,
    exceptions.SessionExpired,
    exceptions.ConnectionAcquisitionTimeoutError,
    exceptions.DatabaseUnavailable,
    exceptions.DatabaseError,
    exceptions.NotALeader,
    exceptions.AuthError,
    OSError,
)


@dataclass(frozen=True)
class Connection:
    uri: str
    user: str
    password: str = field(repr=False)
    database: str = "neo4j"


class Disconnected(Unavailable):
    """Neo4j did not answer. A write that was under way may or may not have committed."""


class AlreadyExists(Exception):
    """A uniqueness constraint refused the statement, so nothing was written."""


class Runner(Protocol):
    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        """The first row of the result, or an empty list. Statements `collect` their rows: that is faster."""
        ...


@contextmanager
def _translated() -> Generator[None]:
    try:
        yield
    except exceptions.ConstraintError:
        raise AlreadyExists from None
    except (*_UNREACHABLE, exceptions.TransientError):
        raise Disconnected("The database is not answering. Try again shortly.") from None


class Database:
    """Every session is a write session, so that on a cluster the leader answers and no read is stale."""

    def __init__(self, connection: Connection) -> None:
        self._name = connection.database
        try:
            self._driver = AsyncGraphDatabase.driver(  # pyright: ignore[reportUnknownMemberType]
                connection.uri,
                auth=(connection.user, connection.password),
                connection_timeout=3,
                connection_acquisition_timeout=10,
                liveness_check_timeout=30,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (exceptions.ConfigurationError, ValueError):
            raise StartupError("NEO4J_URI is not a Neo4j address. Write it as bolt://host:7687.") from None

    async def connect(self, *, restoring: bool = False) -> None:
        """Only a restore may open a store that an earlier one left unfinished."""
        try:
            async with self._driver.session(database=self._name) as session:  # pyright: ignore[reportUnknownMemberType]
                result = await session.run("MATCH (s:MemoryStore) WHERE s.restoring RETURN s.name")
                is_unfinished = bool(await result.values())
        except exceptions.AuthError:
            raise StartupError("Neo4j refused NEO4J_USER and NEO4J_PASSWORD.") from None
        except exceptions.ClientError as error:
            raise StartupError(f"Neo4j refused the database {self._name!r}: {error.code}.") from None
        except (exceptions.DriverError, exceptions.Neo4jError, OSError, ValueError):
            raise StartupError("Neo4j is not answering. Check NEO4J_URI, and that it is running.") from None
        if is_unfinished and not restoring:
            raise StartupError("This store is only partly restored. Run `finagent-memory restore` again.")

    async def answers(self, seconds: float) -> bool:
        try:
            return bool(await self.read("RETURN 1", {}, seconds=seconds))
        except Disconnected:
            return False

    async def close(self) -> None:
        await self._driver.close()

    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        """Run one statement in a transaction of its own: one round trip, committed when this returns."""
        with _translated():
            for attempt in range(1, _ATTEMPTS):
                try:
                    return await self._run_once(statement, parameters, seconds)
                except exceptions.TransientError:  # Rolled back, as after a deadlock.
                    await asyncio.sleep(0.005 * attempt)
            return await self._run_once(statement, parameters, seconds)

    async def read(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        """Run a statement that is safe to repeat. A pooled connection may have died with an old server."""
        with _translated():
            try:
                return await self._run_once(statement, parameters, seconds)
            except (exceptions.ServiceUnavailable, exceptions.SessionExpired, exceptions.TransientError):
                return await self._run_once(statement, parameters, seconds)

    async def _run_once(
        self, statement: LiteralString, parameters: dict[str, Any], seconds: float
    ) -> list[Any]:
        async with asyncio.timeout(seconds), self._driver.session(database=self._name) as session:  # pyright: ignore[reportUnknownMemberType]
            row = await (await session.run(statement, parameters)).single()
        return [] if row is None else row.values()

    @asynccontextmanager
    async def transaction(self) -> AsyncGenerator["Transaction"]:
        """Rolled back unless the caller commits it."""
        with _translated():
            async with self._driver.session(database=self._name) as session:  # pyright: ignore[reportUnknownMemberType]
                async with asyncio.timeout(POINT_SECONDS):
                    transaction = await session.begin_transaction()
                yield Transaction(transaction)


class Transaction:
    def __init__(self, transaction: AsyncTransaction) -> None:
        self._transaction = transaction

    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        with _translated():
            async with asyncio.timeout(seconds):
                row = await (await self._transaction.run(statement, parameters)).single()
        return [] if row is None else row.values()

    async def commit(self) -> None:
        with _translated():
            async with asyncio.timeout(BULK_SECONDS):
                await self._transaction.commit()
