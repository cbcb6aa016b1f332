"""The two clients. All that they can do is declared once, in `operations`."""

from collections.abc import Mapping
from typing import Any

from .arguments import When
from .calls import Call, operation
from .connection import AsyncConnection, SyncConnection
from .operations.access import AccessOperations
from .operations.audit import AuditOperations
from .operations.memories import MemoryOperations
from .operations.runs import RunOperations
from .operations.search import SearchOperations
from .operations.trust import TrustOperations
from .runs import OpeningRun, RunHandle


class Operations(
    MemoryOperations,
    SearchOperations,
    TrustOperations,
    RunOperations,
    AccessOperations,
    AuditOperations,
):
    @operation
    def request(
        self,
        method: str,
        path: str,
        fields: Mapping[str, Any] | None = None,
        *,
        reply: Any = Any,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        idempotency_key: str | None = None,
    ) -> Call[Any]:
        """Call any route, with this client's key, retries and errors.

        `fields` go in the query string of a GET or DELETE, or beside raw `content`; otherwise they are the
        JSON body. `reply` is a type that msgspec can decode, `bytes` or `httpx.Response`; by default, JSON.
        """
        fields = {"idempotency_key": idempotency_key, **(fields or {})}
        return Call(method.upper(), "/" + path.lstrip("/"), reply, fields, content, headers or {})

    @operation
    def health(self) -> Call[dict[str, Any]]:
        """Get the server's health. Raises `Unavailable` if its database is down."""
        return Call("GET", "/health", dict[str, Any])


class MemoryClient(SyncConnection, Operations):
    """The blocking client. Threads may share one."""

    def run(
        self,
        name: str,
        *,
        clock: When | None = None,
        as_of_seq: int | None = None,
        fork_from: str | None = None,
        discard: bool = False,
    ) -> RunHandle:
        """Start a backtest. With `discard`, a `with` block that ends without an error deletes it."""
        run = self.create_run(name, clock=clock, as_of_seq=as_of_seq, fork_from=fork_from)
        return RunHandle(self, run, discard=discard)

    def open_run(self, run_id: str) -> RunHandle:
        """Take up an existing run where its clock stands."""
        return RunHandle(self, self.get_run(run_id))


class AsyncMemoryClient(AsyncConnection, Operations):
    """The same operations for asyncio: await each call, and use `async for` and `async with`."""

    def run(
        self,
        name: str,
        *,
        clock: When | None = None,
        as_of_seq: int | None = None,
        fork_from: str | None = None,
        discard: bool = False,
    ) -> OpeningRun:
        """Start a backtest. With `discard`, an `async with` block that ends without an error deletes it."""
        run = self.create_run(name, clock=clock, as_of_seq=as_of_seq, fork_from=fork_from)
        return OpeningRun(self, run, discard=discard)

    def open_run(self, run_id: str) -> OpeningRun:
        """Take up an existing run where its clock stands."""
        return OpeningRun(self, self.get_run(run_id), discard=False)
