"""Translating the driver's exceptions into the service's errors."""

import logging
import ssl
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import structlog
from neo4j import exceptions

from ...schema.errors import DiskFull, Unavailable
from .disk import has_room

CONNECTION_LOST = (exceptions.ServiceUnavailable, exceptions.SessionExpired)
# A read can raise DatabaseError when it meets a record that a commit is rewriting.
RETRYABLE_ON_READ = (*CONNECTION_LOST, exceptions.TransientError, exceptions.DatabaseError)
_UNREACHABLE = (*RETRYABLE_ON_READ, exceptions.ConnectionAcquisitionTimeoutError, OSError)
# Classed as client errors, but caused by a server that is stopping, starting or timing out.
_INTERRUPTED = (
    "Neo.ClientError.Transaction.Terminated",
    "Neo.ClientError.Transaction.LockClientStopped",
    "Neo.ClientError.Transaction.TransactionTimedOut",
    "Neo.ClientError.Database.DatabaseNotFound",
    "Neo.ClientError.Security.",
)
# Only these prove a rollback: a cluster may raise other transient errors for a commit that took effect.
ROLLED_BACK = ("Neo.TransientError.Transaction.DeadlockDetected", "Neo.TransientError.Transaction.Outdated")
# Another transaction deleted a node that the statement had found, as when a run is deleted.
ENTITY_NOT_FOUND = "Neo.ClientError.Statement.EntityNotFound"
_OUT_OF_MEMORY = "Neo.TransientError.General.MemoryPoolOutOfMemoryError"
# Neo4j has no error code for a full disk, or for the panic that follows one, so match its messages.
_NO_SPACE_MESSAGES = ("No space left on device", "not enough space on the disk", "quota exceeded")
_PANIC_MESSAGES = ("critical error", "Could not append transaction")
DISK_FULL = "The database's disk is full. The service resumes by itself once its operator has made room."

log = structlog.get_logger()
logging.getLogger("neo4j").setLevel(logging.CRITICAL)  # The driver logs each connection broken by an outage.


class Disconnected(Unavailable):
    """Neo4j did not answer. A write that was under way may or may not have committed."""


class _StoppedByFullDisk(Disconnected, DiskFull): ...


class OutOfMemory(Disconnected):
    """Neo4j ended a transaction that did not fit in its heap beside the others."""


class AlreadyExists(Exception):
    """A uniqueness constraint refused the statement, so nothing was written."""


class OutageTracker:
    """Translates the errors of statements, and logs when each outage begins and ends."""

    def __init__(self, folder: Path | None) -> None:
        """Without a `folder` Neo4j is external, and the state of its disk is known only from its errors."""
        self._folder = folder
        self._in_outage = False
        self._reported_no_space = False
        self._has_panicked = False  # After a panic, Neo4j refuses everything until it is restarted.

    def disk_state(self) -> str:
        """The disk's entry in /health."""
        if self._is_disk_full():
            return "full: writes are refused until there is room"
        if self._folder is not None:
            return "ok"
        return "perhaps full: Neo4j has stopped after a critical error" if self._has_panicked else "off"

    @contextmanager
    def translate_errors(self) -> Generator[None]:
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
        if self._in_outage:
            self._in_outage = self._has_panicked = self._reported_no_space = False
            log.info("Neo4j answers again")

    def _is_disk_full(self) -> bool:
        return self._reported_no_space if self._folder is None else not has_room(self._folder)

    def _disconnected(self, error: Exception) -> Disconnected:
        if isinstance(error, exceptions.Neo4jError) and error.code == _OUT_OF_MEMORY:
            log.warning("Neo4j's heap is too small for the transactions under way")
            return OutOfMemory(
                "Neo4j ran out of memory. If that goes on, send less at a time, or have its operator"
                " enlarge its heap (MEMORY_NEO4J_HEAP)."
            )
        if not self._in_outage:
            self._in_outage = True
            cause = error.code if isinstance(error, exceptions.Neo4jError) else type(error).__name__
            log.warning("Neo4j is not answering", cause=cause)
        self._reported_no_space |= _mentions(error, _NO_SPACE_MESSAGES)
        self._has_panicked |= _mentions(error, _PANIC_MESSAGES)
        if self._folder is not None:
            if self._is_disk_full():
                return _StoppedByFullDisk(DISK_FULL)
        elif self._reported_no_space:
            return _StoppedByFullDisk("Neo4j's disk is full. Its operator must make room and restart it.")
        elif self._has_panicked:
            return Disconnected(
                "Neo4j has stopped after a critical error, most often a full disk."
                " Its operator must check the disk and restart it."
            )
        return Disconnected("The database is not answering. Try again shortly.")


def explain_failed_connection(error: Exception, database: str, folder: Path | None) -> str:
    """Why the first statement failed, and what the operator can do about it."""
    if isinstance(error, exceptions.AuthError):
        return "Neo4j refused NEO4J_USER and NEO4J_PASSWORD."
    if isinstance(error, exceptions.ClientError):
        return f"Neo4j refused the database {database!r}: {error.code}."
    if _is_certificate_error(error):
        return (
            "Neo4j's certificate is not trusted, or is for another host."
            " Name its authority's file in SSL_CERT_FILE."
        )
    if folder is not None and not has_room(folder):
        return f"The disk of {folder} is full. Make room on it."
    if _mentions(error, _PANIC_MESSAGES):
        return "Neo4j has stopped after a critical error. See whether its disk is full, and restart it."
    return "Neo4j is not answering. Check that it is running, and NEO4J_URI, with +s if it needs TLS."


def _mentions(error: BaseException | None, phrases: tuple[str, ...]) -> bool:
    """Whether the message of the error, or of one of its causes, contains one of the phrases."""
    return error is not None and (
        any(phrase in str(error) for phrase in phrases) or _mentions(error.__cause__, phrases)
    )


def _is_certificate_error(error: BaseException | None) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return any(map(_is_certificate_error, cast(BaseExceptionGroup[BaseException], error).exceptions))
    return error is not None and (
        isinstance(error, ssl.SSLCertVerificationError) or _is_certificate_error(error.__cause__)
    )
