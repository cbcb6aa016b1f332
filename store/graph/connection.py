"""The one driver, and what its failures mean to the rest of the service."""

import asyncio
import logging
import ssl
from collections.abc import AsyncGenerator, Generator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, LiteralString, Protocol, cast

import structlog
from neo4j import AsyncDriver, AsyncGraphDatabase, AsyncSession, AsyncTransaction, exceptions

from ...schema.errors import StartupError, Unavailable
from .watchdog import PING_SECONDS, Watchdog

# Generous, because a busy server should give slow answers. The watchdog notices one that gives none.
POINT_SECONDS = 60.0
BULK_SECONDS = 120.0
# For statements whose hints fix the plan. Planning again as the data grows would stall a request.
PLANNED_ONCE = "CYPHER replan=skip "
_ATTEMPTS = 4
_HUNG_UP = (exceptions.ServiceUnavailable, exceptions.SessionExpired)
# A DatabaseError is among these because a read can trip over a record that a commit is rewriting.
_WORTH_REPEATING = (*_HUNG_UP, exceptions.TransientError, exceptions.DatabaseError)
_UNREACHABLE = (*_WORTH_REPEATING, exceptions.ConnectionAcquisitionTimeoutError, OSError)
# The driver blames the client for these, but they come of a server that stops, starts or gives up.
_INTERRUPTED = (
    "Neo.ClientError.Transaction.Terminated",
    "Neo.ClientError.Transaction.LockClientStopped",
    "Neo.ClientError.Transaction.TransactionTimedOut",
    "Neo.ClientError.Database.DatabaseNotFound",
    "Neo.ClientError.Security.",
)
# Other passing errors leave the outcome open: a cluster may raise one for a commit that took effect.
_ROLLED_BACK = ("Neo.TransientError.Transaction.DeadlockDetected", "Neo.TransientError.Transaction.Outdated")

log = structlog.get_logger()
logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # It logs every connection that an outage breaks.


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


class _Outages:
    """Turns the driver's failures into ours, and logs where each spell of them begins and ends."""

    def __init__(self) -> None:
        self._is_on = False

    @contextmanager
    def translated(self) -> Generator[None]:
        try:
            yield
        except exceptions.ConstraintError:
            raise AlreadyExists from None
        except _UNREACHABLE as error:
            raise self._disconnected(error) from None
        except exceptions.ClientError as error:
            if error.code.startswith(_INTERRUPTED):
                raise self._disconnected(error) from None
            raise
        if self._is_on:
            self._is_on = False
            log.info("Neo4j answers again")

    def _disconnected(self, error: Exception) -> Disconnected:
        if not self._is_on:
            self._is_on = True
            cause = error.code if isinstance(error, exceptions.Neo4jError) else type(error).__name__
            log.warning("Neo4j is not answering", cause=cause)
        return Disconnected("The database is not answering. Try again shortly.")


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
        self._spare = _open_driver(connection)  # For pings, which must not queue behind slow statements.
        self._watchdog = Watchdog(self._ping)
        self._outages = _Outages()

    async def connect(self, *, restoring: bool = False) -> None:
        """Only a restore may open a store that an earlier one left unfinished."""
        try:
            (is_unfinished,) = await self._run_once(
                "RETURN EXISTS { MATCH (s:MemoryStore) WHERE s.restoring }", {}, BULK_SECONDS
            )
        except exceptions.AuthError:
            raise StartupError("Neo4j refused NEO4J_USER and NEO4J_PASSWORD.") from None
        except exceptions.ClientError as error:
            raise StartupError(f"Neo4j refused the database {self._name!r}: {error.code}.") from None
        except (exceptions.DriverError, exceptions.Neo4jError, OSError, ValueError) as error:
            if _blames_certificate(error):
                raise StartupError(
                    "Neo4j's certificate is not trusted, or is for another host."
                    " Name its authority's file in SSL_CERT_FILE."
                ) from None
            raise StartupError(
                "Neo4j is not answering. Check that it is running, and NEO4J_URI, with +s if it needs TLS."
            ) from None
        if is_unfinished and not restoring:
            raise StartupError("This store is only partly restored. Run `finagent-memory restore` again.")

    async def answers(self, seconds: float) -> bool:
        try:
            return bool(await self.read("RETURN 1", {}, seconds=seconds))
        except Disconnected:
            return False

    async def close(self) -> None:
        await self._watchdog.close()
        await self._spare.close()
        await self._driver.close()

    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        """Run one statement in a transaction of its own: one round trip, committed when this returns."""
        with self._outages.translated():
            for attempt in range(1, _ATTEMPTS):
                try:
                    return await self._run_once(statement, parameters, seconds)
                except exceptions.TransientError as error:
                    if error.code not in _ROLLED_BACK:
                        raise
                    await asyncio.sleep(0.005 * attempt)
            return await self._run_once(statement, parameters, seconds)

    async def read(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        """Run a statement that is safe to repeat. A pooled connection may have died with an old server."""
        with self._outages.translated():
            try:
                return await self._run_once(statement, parameters, seconds)
            except _WORTH_REPEATING:
                return await self._run_once(statement, parameters, seconds)

    @asynccontextmanager
    async def transaction(self) -> AsyncGenerator["Transaction"]:
        """Rolled back unless the caller commits it."""
        session = self._session()
        try:
            with self._outages.translated():
                async with self._watchdog.limit(POINT_SECONDS):
                    # With a time limit, so that Neo4j frees its locks if this process freezes.
                    transaction = await session.begin_transaction(timeout=BULK_SECONDS)
            yield Transaction(transaction, self._watchdog, self._outages)
        finally:
            # Failing to end it says nothing of its outcome, and hanging up rolls it back just as well.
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
                row = await (await session.run(statement, parameters)).single()
        except _HUNG_UP:
            self._watchdog.expect_restart()
            raise
        return [] if row is None else row.values()

    async def _ping(self) -> None:
        with suppress(exceptions.GqlError, OSError, ValueError):
            await self._spare.verify_connectivity()  # pyright: ignore[reportUnknownMemberType]


class Transaction:
    def __init__(self, transaction: AsyncTransaction, watchdog: Watchdog, outages: _Outages) -> None:
        self._transaction = transaction
        self._watchdog = watchdog
        self._outages = outages

    async def run(
        self, statement: LiteralString, parameters: dict[str, Any], *, seconds: float = POINT_SECONDS
    ) -> list[Any]:
        with self._outages.translated():
            async with self._watchdog.limit(seconds):
                row = await (await self._transaction.run(statement, parameters)).single()
        return [] if row is None else row.values()

    async def commit(self) -> None:
        with self._outages.translated():
            async with self._watchdog.limit(BULK_SECONDS):
                await self._transaction.commit()


def _blames_certificate(error: BaseException | None) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(_blames_certificate, cast(BaseExceptionGroup[BaseException], error).exceptions))
    return error is not None and (
        isinstance(error, ssl.SSLCertVerificationError) or _blames_certificate(error.__cause__)
    )
