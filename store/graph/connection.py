"""The one driver, and what its failures mean to the rest of the service."""

import asyncio
import logging
import ssl
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, LiteralString, Protocol, cast

import structlog
from neo4j import AsyncDriver, AsyncGraphDatabase, AsyncSession, AsyncTransaction, exceptions

from ...schema.errors import DiskFull, StartupError, Unavailable
from .disk import has_room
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
# Another transaction deleted a node that the statement had found, as when a run is discarded.
_VANISHED = "Neo.ClientError.Statement.EntityNotFound"
# Neo4j has no code for a full disk, nor for the state that one leaves it in. Only its messages tell.
_NO_SPACE = ("No space left on device", "not enough space on the disk", "quota exceeded")
_PANICKED = ("critical error", "Could not append transaction")
_DISK_FULL = "The database's disk is full. The service carries on by itself once its operator has made room."

log = structlog.get_logger()
logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # It logs every connection that an outage breaks.


@dataclass(frozen=True)
class Connection:
    uri: str
    user: str
    password: str = field(repr=False)
    database: str = "neo4j"
    folder: Path | None = None  # Where Neo4j keeps its files, if it is the service's own.


class Disconnected(Unavailable):
    """Neo4j did not answer. A write that was under way may or may not have committed."""


class _StoppedByFullDisk(Disconnected, DiskFull): ...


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

    def __init__(self, folder: Path | None) -> None:
        self.has_panicked = False  # Then Neo4j refuses everything until it is restarted.
        self._folder = folder
        self._blamed_disk = False
        self._is_on = False

    def is_disk_full(self) -> bool:
        return self._blamed_disk if self._folder is None else not has_room(self._folder)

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
            self._is_on = self.has_panicked = self._blamed_disk = False
            log.info("Neo4j answers again")

    def _disconnected(self, error: Exception) -> Disconnected:
        if not self._is_on:
            self._is_on = True
            cause = error.code if isinstance(error, exceptions.Neo4jError) else type(error).__name__
            log.warning("Neo4j is not answering", cause=cause)
        said = _messages(error)
        self._blamed_disk |= any(sign in said for sign in _NO_SPACE)
        self.has_panicked |= any(sign in said for sign in _PANICKED)
        if self._folder is not None:
            if self.is_disk_full():
                return _StoppedByFullDisk(_DISK_FULL)
        elif self._blamed_disk:
            return _StoppedByFullDisk("Neo4j's disk is full. Its operator must make room and restart it.")
        elif self.has_panicked:
            return Disconnected(
                "Neo4j has stopped after a critical error, most often a full disk."
                " Its operator must check the disk and restart it."
            )
        return Disconnected("The database is not answering. Try again shortly.")


def _messages(error: BaseException | None) -> str:
    return "" if error is None else f"{error} {_messages(error.__cause__)}"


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
        self._folder = connection.folder
        self._outages = _Outages(connection.folder)

    def disk_state(self) -> str:
        """For /health. The disk of a Neo4j elsewhere is known only through its errors."""
        if self._outages.is_disk_full():
            return "full: writes are refused until there is room"
        if self._folder is not None:
            return "ok"
        return (
            "perhaps full: Neo4j has stopped after a critical error" if self._outages.has_panicked else "off"
        )

    def has_room(self, needed: int = 0, *, urgent: bool = False) -> bool:
        return self._folder is None or has_room(self._folder, needed, urgent=urgent)

    def require_room(self, needed: int, *, urgent: bool = False) -> None:
        if not self.has_room(needed, urgent=urgent):
            raise DiskFull(_DISK_FULL)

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
            if not self.has_room():
                raise StartupError(f"The disk of {self._folder} is full. Make room on it.") from None
            if any(sign in _messages(error) for sign in _PANICKED):
                raise StartupError(
                    "Neo4j has stopped after a critical error. See whether its disk is full, and restart it."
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

    async def refuses_all(self, seconds: float) -> bool:
        """Whether the server says that the database is out of service. Silence does not count."""
        try:
            await self._run_once("RETURN 1", {}, seconds)
        except exceptions.Neo4jError as error:
            return isinstance(error, exceptions.DatabaseError | exceptions.DatabaseUnavailable)
        except (exceptions.GqlError, OSError):
            pass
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
                except exceptions.Neo4jError as error:
                    if error.code not in (*_ROLLED_BACK, _VANISHED):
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
                pass
            except exceptions.ClientError as error:
                if error.code != _VANISHED:
                    raise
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
            yield Transaction(self, transaction, self._watchdog, self._outages)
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
    def __init__(
        self, database: Database, transaction: AsyncTransaction, watchdog: Watchdog, outages: _Outages
    ) -> None:
        self.database = database
        self.after_commit: Callable[[Database], Awaitable[None]] | None = None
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
        if self.after_commit:
            await self.after_commit(self.database)


def _blames_certificate(error: BaseException | None) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(_blames_certificate, cast(BaseExceptionGroup[BaseException], error).exceptions))
    return error is not None and (
        isinstance(error, ssl.SSLCertVerificationError) or _blames_certificate(error.__cause__)
    )
