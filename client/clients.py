"""The sync and async clients. The methods that they share are declared once, in `operations`."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from ..schema.experiments import Comparison
from ..schema.runs import Run
from .arguments import When
from .calls import Call, operation, play, play_async
from .connection import AsyncConnection, SyncConnection
from .directories import SyncReport
from .feed import AsyncEventStream, EventStream, WatchQuery
from .grid import Backtest, Grid, Sweep
from .operations.access import AccessOperations
from .operations.audit import AuditOperations
from .operations.consolidation import ConsolidationOperations
from .operations.documents import DocumentOperations
from .operations.experiments import AnyRun, ExperimentOperations, run_ids
from .operations.instruments import InstrumentOperations
from .operations.memories import MemoryOperations
from .operations.runs import RunOperations
from .operations.search import SearchOperations
from .operations.sessions import SessionOperations
from .operations.traces import TraceOperations
from .operations.trust import TrustOperations
from .operations.workspace import WorkspaceOperations
from .run_options import Isolation, RunOptions
from .runs import OpeningRun, RunHandle


class Operations(
    MemoryOperations,
    SearchOperations,
    DocumentOperations,
    InstrumentOperations,
    TrustOperations,
    RunOperations,
    ExperimentOperations,
    AccessOperations,
    AuditOperations,
    SessionOperations,
    WorkspaceOperations,
    TraceOperations,
    ConsolidationOperations,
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
        **options: Unpack[RunOptions],
    ) -> RunHandle:
        """Start a backtest. With `discard`, a `with` block that ends without an error deletes it."""
        run = self.create_run(name, clock=clock, as_of_seq=as_of_seq, fork_from=fork_from, **options)
        return RunHandle(self, run, discard=discard)

    def open_run(self, run_id: str) -> RunHandle:
        """Get a handle on an existing run, at its current clock."""
        return RunHandle(self, self.get_run(run_id))

    def compare(self, *runs: AnyRun | Iterable[AnyRun], horizon: str | None = None) -> Comparison:
        """Compare each later run with the first. Give ids, handles or `Run`s, or a list of them."""
        return self.compare_runs(run_ids(runs), horizon=horizon)

    def grid(
        self,
        experiment: str,
        backtest: Backtest,
        params: Grid,
        *,
        clock: When,
        as_of_seq: int | None = None,
        workers: int = 4,
        **isolation: Unpack[Isolation],
    ) -> list[Run]:
        """Call `backtest(run, params)` in threads, with a new run for each set of params, and finish each.

        `params` is a list of dicts, or a dict of lists whose every combination is tried. A param that is
        named like an option, such as `no_lessons` or `hide`, sets that option too. Called again, this skips
        the finished runs, and deletes and redoes the others. If any run fails, the first error is raised
        once all have ended.
        """
        return Sweep(self, experiment, clock, as_of_seq, isolation).run(backtest, params, workers)

    def watch(self, **query: Unpack[WatchQuery]) -> EventStream:
        """Follow the events that this key may read. The stream reconnects without missing any."""
        return EventStream(self, **query)

    def sync(self, *, keep_local: Collection[Path] = (), keep_remote: Collection[Path] = ()) -> SyncReport:
        """Sync each folder from `get_agent_data_directory` with its workspace on the server.

        A file that changed on both sides is left alone and reported, unless it is in one of the two lists.
        """
        return play(self.directories.sync(keep_local, keep_remote), self.send)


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
        **options: Unpack[RunOptions],
    ) -> OpeningRun:
        """Start a backtest. With `discard`, an `async with` block that ends without an error deletes it."""
        run = self.create_run(name, clock=clock, as_of_seq=as_of_seq, fork_from=fork_from, **options)
        return OpeningRun(self, run, discard=discard)

    def open_run(self, run_id: str) -> OpeningRun:
        """Get a handle on an existing run, at its current clock."""
        return OpeningRun(self, self.get_run(run_id), discard=False)

    async def compare(self, *runs: AnyRun | Iterable[AnyRun], horizon: str | None = None) -> Comparison:
        """Compare each later run with the first. Give ids, handles or `Run`s, or a list of them."""
        return await self.compare_runs(run_ids(runs), horizon=horizon)

    def watch(self, **query: Unpack[WatchQuery]) -> AsyncEventStream:
        """Follow the events that this key may read. The stream reconnects without missing any."""
        return AsyncEventStream(self, **query)

    async def sync(
        self, *, keep_local: Collection[Path] = (), keep_remote: Collection[Path] = ()
    ) -> SyncReport:
        """Sync each folder from `get_agent_data_directory` with its workspace on the server."""
        return await play_async(self.directories.sync(keep_local, keep_remote), self.send)
