"""The connection to Neo4j: running statements and transactions, with time limits and retries."""

import asyncio
import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, LiteralString, Protocol, cast

from neo4j import AsyncDriver, AsyncGraphDatabase, AsyncSession, AsyncTransaction, exceptions

from ...schema.errors import DiskFull, StartupError
from . import errors
from .disk import has_room
from .errors import Disconnected, OutageTracker, explain_failed_connection
from .watchdog import PING_SECONDS, Watchdog

# Time limits for small and for bulk statements. They are long so that a busy server can still answer;
# the watchdog detects a server that does not answer at all.
POINT_SECONDS = 60.0
BULK_SECONDS = 120.0
# A prefix for statements whose index hints fix the plan. Replanning as the data grows would stall a request.
PLANNED_ONCE = "CYPHER replan=skip "
_ATTEMPTS = 4


@dataclass(frozen=True)
class Connection:
    uri: str
    user: str
    password: str = field(repr=False)
    database: str = "neo4j"
    folder: Path | None = None  # Neo4j's data folder, if this service runs Neo4j itself.


class Runner(Protocol):
    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        """The first row, or [] if there is none. Statements `collect` results into one row, for speed."""
        ...


def _as_sent(statement: LiteralString, parameters: dict[str, Any]) -> tuple[LiteralString, dict[str, Any]]:
    """Neo4j plans a statement again for each size of its parameters, but does not look inside a map."""
    if PLANNED_ONCE not in statement:
        return statement, parameters
    return _reading_one_map(statement), {"all": parameters}


@cache
def _reading_one_map(statement: LiteralString) -> LiteralString:
    return cast(LiteralString, re.sub(r"\$(?=\w)", "$all.", statement))


def _open_driver(connection: Connection) -> AsyncDriver:
    try:
        return AsyncGraphDatabase.driver(  # pyright: ignore[reportUnknownMemberType]
            connection.uri,
            auth=(connection.user, connection.password),
            connection_timeout=PING_SECONDS + 2,
            connection_acquisition_timeout=BULK_SECONDS,
            liveness_check_timeout=30,
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )
    except (exceptions.ConfigurationError, ValueError):
        raise StartupError("NEO4J_URI is not a Neo4j address. Write it as bolt://host:7687.") from None


class Database:
    """Every session is a write session, so that on a cluster the leader answers and no read is stale."""

    def __init__(self, connection: Connection) -> None:
        self._name = connection.database
        self._driver = _open_driver(connection)
        self._ping_driver = _open_driver(connection)  # Pings must not queue behind slow statements.
        self._watchdog = Watchdog(self._ping)
        self._folder = connection.folder
        self._outages = OutageTracker(connection.folder)

    def disk_state(self) -> str:
        return self._outages.disk_state()

    def has_room(self, needed: int = 0, *, urgent: bool = False) -> bool:
        return self._folder is None or has_room(self._folder, needed, urgent=urgent)

    def require_room(self, needed: int, *, urgent: bool = False) -> None:
        if not self.has_room(needed, urgent=urgent):
            raise DiskFull(errors.DISK_FULL)

    async def connect(self, *, restoring: bool = False) -> None:
        """Check the connection. Unless `restoring`, refuse a store whose restore was interrupted."""
        try:
            (is_unfinished,) = await self._run_once(
                "RETURN EXISTS { MATCH (s:MemoryStore) WHERE s.restoring }", {}, BULK_SECONDS
            )
        except (exceptions.DriverError, exceptions.Neo4jError, OSError, ValueError) as error:
            raise StartupError(explain_failed_connection(error, self._name, self._folder)) from None
        if is_unfinished and not restoring:
            raise StartupError("This store is only partly restored. Run `finagent-memory restore` again.")

    async def answers(self, seconds: float) -> bool:
        try:
            return bool(await self.read("RETURN 1", {}, seconds=seconds))
        except Disconnected:
            return False

    async def refuses_all(self, seconds: float) -> bool:
        """Whether Neo4j reports that the database is out of service. False if Neo4j does not answer."""
        try:
            await self._run_once("RETURN 1", {}, seconds)
        except exceptions.Neo4jError as error:
            return isinstance(error, exceptions.DatabaseError | exceptions.DatabaseUnavailable)
        except (exceptions.GqlError, OSError):
            pass
        return False

    async def close(self) -> None:
        await self._watchdog.close()
        await self._ping_driver.close()
        await self._driver.close()

    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        """Run one statement in a transaction of its own: one round trip, committed when this returns."""
        with self._outages.translate_errors():
            for attempt in range(1, _ATTEMPTS):
                try:
                    return await self._run_once(statement, parameters, seconds)
                except exceptions.Neo4jError as error:
                    if error.code not in (*errors.ROLLED_BACK, errors.ENTITY_NOT_FOUND):
                        raise
                    await asyncio.sleep(0.005 * attempt)
            return await self._run_once(statement, parameters, seconds)

    async def read(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        """Run a statement that is safe to repeat. Retried once, since a pooled connection may be dead."""
        with self._outages.translate_errors():
            try:
                return await self._run_once(statement, parameters, seconds)
            except errors.RETRYABLE_ON_READ:
                pass
            except exceptions.ClientError as error:
                if error.code != errors.ENTITY_NOT_FOUND:
                    raise
            return await self._run_once(statement, parameters, seconds)

    async def plan(self, statement: LiteralString, parameters: dict[str, Any]) -> None:
        """Have Neo4j keep a plan for the statement, without running it."""
        await self.read("EXPLAIN " + statement, parameters)

    async def run_bulk(self, statement: LiteralString, parameters: dict[str, Any]) -> list[Any]:
        return await self.run(statement, parameters, seconds=BULK_SECONDS)

    async def read_bulk(self, statement: LiteralString, parameters: dict[str, Any]) -> list[Any]:
        return await self.read(statement, parameters, seconds=BULK_SECONDS)

    @asynccontextmanager
    async def transaction(self) -> AsyncGenerator["Transaction"]:
        """Rolled back unless the caller commits it."""
        session = self._session()
        try:
            with self._outages.translate_errors():
                async with self._watchdog.limit(POINT_SECONDS):
                    # With a time limit, so that Neo4j frees its locks if this process freezes.
                    transaction = await session.begin_transaction(timeout=BULK_SECONDS)
            yield Transaction(self, transaction, self._watchdog, self._outages)
        finally:
            # A failure to close says nothing about the commit, and dropping the connection also rolls back.
            try:
                with suppress(exceptions.GqlError, OSError):
                    async with self._watchdog.limit(POINT_SECONDS):
                        await session.close()
            finally:
                session.cancel()

    def _session(self) -> AsyncSession:
        return self._driver.session(database=self._name)  # pyright: ignore[reportUnknownMemberType]

    async def _run_once(
        self, statement: LiteralString, parameters: dict[str, Any], seconds: float
    ) -> list[Any]:
        try:
            async with self._watchdog.limit(seconds), self._session() as session:
                row = await (await session.run(*_as_sent(statement, parameters))).single()
        except errors.CONNECTION_LOST:
            self._watchdog.expect_restart()
            raise
        return [] if row is None else row.values()

    async def _ping(self) -> None:
        with suppress(exceptions.GqlError, OSError, ValueError):
            await self._ping_driver.verify_connectivity()  # pyright: ignore[reportUnknownMemberType]


class Transaction:
    def __init__(
        self, database: Database, transaction: AsyncTransaction, watchdog: Watchdog, outages: OutageTracker
    ) -> None:
        self.database = database
        self.after_commit: Callable[[Database], Awaitable[None]] | None = None
        self._transaction = transaction
        self._watchdog = watchdog
        self._outages = outages

    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        with self._outages.translate_errors():
            async with self._watchdog.limit(seconds):
                row = await (await self._transaction.run(*_as_sent(statement, parameters))).single()
        return [] if row is None else row.values()

    async def commit(self) -> None:
        with self._outages.translate_errors():
            async with self._watchdog.limit(BULK_SECONDS):
                await self._transaction.commit()
        if self.after_commit:
            await self.after_commit(self.database)
