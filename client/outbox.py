"""Writes that are queued on disk while the server is unavailable.

Each write keeps the idempotency key of its first attempt, and leaves the queue only once the server has
answered. The next write is not sent before that. So a crash, or two processes delivering at once, can only
repeat a request that the server recognises: every write is stored once and in order, with no lock held over
the network.
"""

import hashlib
import logging
import sqlite3
import time
from collections.abc import Generator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

import msgspec

from ..schema.errors import Overloaded, Problem, ServiceError, Unauthenticated, Unavailable
from .calls import Call, Script
from .errors import UnexpectedReply
from .wire import frozen, header_safe, to_json

T = TypeVar("T")

_AWAY = (Unavailable, Overloaded)
# These errors are not caused by the write's content, so the write stays in the queue.
_NOT_ITS_FAULT = (*_AWAY, Unauthenticated, UnexpectedReply)
_SLOW_SECONDS = 1
_REST_PER_SECOND_LOST = 5
_LONGEST_REST_SECONDS = 60
_LOCK_SECONDS = 30
_FORMAT = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS writes (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    sender TEXT NOT NULL,
    request BLOB NOT NULL,
    refusal BLOB
);
CREATE INDEX IF NOT EXISTS waiting ON writes (sender, number) WHERE refusal IS NULL;
"""

log = logging.getLogger(__name__)


class OutboxFailed(ServiceError):
    """The outbox cannot be read or written. A write that raises this was not queued."""

    code = "outbox_failed"


class Queued(msgspec.Struct, kw_only=True):
    """What a write returns in place of its reply: it is on the disk, and not yet known to be stored."""

    idempotency_key: str
    queued_at: datetime
    method: str
    path: str
    fields: dict[str, Any]
    content: bytes | None
    headers: dict[str, str]
    refusal: Problem | None = None  # Set if the server refused it on delivery.

    def __repr__(self) -> str:
        return f"<Queued {self.method} {self.path} {self.idempotency_key}>"


@dataclass
class Delivery:
    delivered: int = 0
    refused: list[Queued] = field(default_factory=list[Queued])


class Outbox:
    """One key's queue in a folder. Threads, processes and other keys may share the folder."""

    def __init__(self, folder: Path, key: str | None) -> None:
        self._file = folder.expanduser().absolute() / "outbox.sqlite3"
        self._sender = _fingerprint(key)
        self._rests_until = 0.0
        with self._opened(create=True) as database:
            database.executescript(_FORMAT)

    def waiting(self) -> list[Queued]:
        """What is still to be delivered, oldest first."""
        return [queued for _, queued in self._select("refusal IS NULL")]

    def refused(self) -> list[Queued]:
        """What the server refused on delivery. It is kept, with its `refusal`, until you discard it."""
        return [queued for _, queued in self._select("refusal IS NOT NULL")]

    def discard(self, *writes: Queued) -> None:
        keys = {queued.idempotency_key for queued in writes}
        for number, queued in self._select("TRUE"):
            if queued.idempotency_key in keys:
                self._remove(number)

    def take_over(self, old_key: str) -> None:
        """Deliver, under this key, what was queued under an earlier key of the same agent."""
        self._change("UPDATE writes SET sender = ? WHERE sender = ?", self._sender, _fingerprint(old_key))

    def send(self, call: Call[T]) -> Script[T]:
        """Deliver queued writes, then send the call. If it `can_wait`, queue it instead of retrying."""
        if not call.can_wait:
            yield from self.deliver()
            return (yield call)
        queued = _as_queued(call)
        if time.monotonic() >= self._rests_until:
            with self._resting_if_away():
                yield from self.deliver(retries=0)
                return (yield replace(call, fields=_keyed(queued), retries=0))
        self._change("INSERT INTO writes (sender, request) VALUES (?, ?)", self._sender, to_json(queued))
        return cast(T, queued)

    def try_to_deliver(self) -> Script[None]:
        if time.monotonic() >= self._rests_until:
            yield from self.deliver(retries=0)

    def deliver(self, retries: int | None = None) -> Script[Delivery]:
        delivery = Delivery()
        while found := self._select("refusal IS NULL", limit=1):
            ((number, queued),) = found
            call = Call(queued.method, queued.path, object, _keyed(queued), queued.content, queued.headers)
            try:
                yield replace(call, retries=retries)
            except _NOT_ITS_FAULT:
                raise
            except ServiceError as error:
                queued.refusal = error.problem()
                self._change(
                    "UPDATE writes SET refusal = ? WHERE number = ?", to_json(queued.refusal), number
                )
                log.warning("A queued write was refused (%s). outbox.refused() holds it.", error.code)
                delivery.refused.append(queued)
            else:
                self._remove(number)
                self._rests_until = 0.0
                delivery.delivered += 1
        return delivery

    @contextmanager
    def _resting_if_away(self) -> Generator[None]:
        """After a slow failure, such as a timeout, queue writes for a while without trying the server."""
        started = time.monotonic()
        try:
            yield
        except _AWAY as error:
            now = time.monotonic()
            if now - started >= _SLOW_SECONDS:
                self._rests_until = now + min(_REST_PER_SECOND_LOST * (now - started), _LONGEST_REST_SECONDS)
            if not self._select("refusal IS NULL", limit=1):
                log.warning("Writes are going to the outbox (%s).", error.code)

    def _select(self, condition: str, limit: int = -1) -> list[tuple[int, Queued]]:
        query = f"SELECT number, request, refusal FROM writes WHERE sender = ? AND {condition}"
        with self._opened() as database:
            rows = database.execute(f"{query} ORDER BY number LIMIT ?", (self._sender, limit)).fetchall()
        found: list[tuple[int, Queued]] = []
        for number, request, refusal in rows:
            queued = msgspec.json.decode(request, type=Queued)
            queued.refusal = msgspec.json.decode(refusal or b"null", type=Problem | None)
            found.append((number, queued))
        return found

    def _remove(self, number: int) -> None:
        self._change("DELETE FROM writes WHERE number = ?", number)

    def _change(self, statement: str, *values: object) -> None:
        with self._opened() as database:
            database.executescript("PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON")
            database.execute(statement, values)

    @contextmanager
    def _opened(self, *, create: bool = False) -> Generator[sqlite3.Connection]:
        """Open a new SQLite connection for each use, which is safe across threads and forks."""
        try:
            if create and not self._file.exists():
                self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._file.touch(mode=0o600)
            with closing(sqlite3.connect(self._file, _LOCK_SECONDS, isolation_level=None)) as database:
                yield database
        except (OSError, sqlite3.Error) as error:
            raise OutboxFailed(f"The outbox {self._file} cannot be used: {error}.") from None


def _as_queued(call: Call[Any]) -> Queued:
    fields = frozen(call.fields)
    return Queued(
        idempotency_key=header_safe(fields.pop("idempotency_key", uuid4().hex), "idempotency_key"),
        queued_at=datetime.now(UTC),
        method=call.method,
        path=call.path,
        fields=fields,
        content=call.content,
        headers=dict(call.headers),
    )


def _keyed(queued: Queued) -> dict[str, Any]:
    return {**queued.fields, "idempotency_key": queued.idempotency_key}


def _fingerprint(key: str | None) -> str:
    return hashlib.sha256(f"outbox {(key or '').strip()}".encode()).hexdigest()
