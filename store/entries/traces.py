"""Process traces. They are never embedded, and are filtered by their headers alone."""

import heapq
import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar
from zoneinfo import ZoneInfo

from msgspec import Struct, structs

from ...schema import limits
from ...schema import traces as api
from ...schema.errors import NotFound, TooLarge, errors_within
from ...schema.fields import PRINTABLE, Agent
from ...schema.traces import Trace, TraceQuery
from .. import times
from ..caller import Caller
from ..engine.cursors import cursor_key, write_cursor
from ..engine.draft import Draft, new_id
from ..format.events import Header
from ..format.names import ENTRY_SHELF, space_of_shelf
from ..graph import ledgers
from ..handles import Call, ReadHandle, WriteHandle
from ..ledger.access import Access
from ..pacing import paced
from ..spaces import owner_of
from . import log
from .log import Entry, LayerLog, Log

T = TypeVar("T")

TRACES = "traces"
_EXPORTED_AT_ONCE = 1_000

Position = tuple[int, int, int]  # known_at, the layer's depth, and seq.
_Written = tuple[str, int]  # A trace's id and known_at, which are kept for retries.


class StoredTrace(Struct, omit_defaults=True):
    process_name: str
    data: Any = None
    metadata: dict[str, Any] = {}
    timestamp: int | None = None


class TraceLabels(NamedTuple):
    """Digests of a trace's process name and run label."""

    process: str
    run: str


TraceEntry = Entry[TraceLabels]
PositionedEntry = tuple[Position, TraceEntry]


class TraceLog(Log[TraceLabels]):
    def parse_info(self, header: Header, content: str | None) -> TraceLabels:
        labels = log.labels_of(header)
        return TraceLabels(*(sys.intern(str(labels.get(name, ""))) for name in TraceLabels._fields))


class TraceFilter:
    """A request's filters, as they apply to headers."""

    def __init__(self, access: Access, request: TraceQuery | api.ForgetTraces, zone: ZoneInfo) -> None:
        self._processes = _digests(access, "process", request.process_name)
        self._runs = _digests(access, "run label", request.metadata_run_id)
        after = times.parse_optional(request.known_after, "known_after", zone)
        before = times.parse_optional(request.known_before, "known_before", zone)
        self.start = -times.NEVER if after is None else after
        self.end = times.NEVER if before is None else before

    def matches(self, entry: TraceEntry) -> bool:
        return (
            self.start <= entry.known_at < self.end
            and (self._processes is None or entry.info.process in self._processes)
            and (self._runs is None or entry.info.run in self._runs)
        )


class _NewTrace(NamedTuple):
    owner: Agent
    stored: StoredTrace

    @classmethod
    def of(cls, caller: Caller, request: api.LogProcess, zone: ZoneInfo) -> Self:
        metadata = request.metadata or {}
        owner = _owner(caller, request, metadata.get("agent_id"))
        timestamp = times.parse_optional(request.timestamp, "timestamp", zone)
        return cls(owner, StoredTrace(request.process_name, request.data, metadata, timestamp))

    async def write(self, draft: Draft) -> _Written:
        labels = {"process": draft.access.digest("process", self.stored.process_name)}
        if (run_label := self.stored.metadata.get("run_id")) is not None:
            labels["run"] = draft.access.digest("run label", str(run_label))
        header = log.write(draft, log.shelf_of(self.owner, TRACES), new_id(), "trace", self.stored, **labels)
        return header.subject, header.known_at

    def logged(self, trace_id: str, known_at: int) -> api.LoggedTrace:
        return api.LoggedTrace(
            trace_id=trace_id,
            agent_id=self.owner.agent_id,
            pool_id=self.owner.pool_id,
            known_at=times.to_datetime(known_at),
        )


class TraceWriter(WriteHandle):
    _ledger_kind = "entries"

    async def log(self, request: api.LogProcess) -> api.LoggedTrace:
        trace = _NewTrace.of(self.caller, request, self._resources.timezone)
        written, _ = await self._commit(trace.write, _Written)
        return trace.logged(*written)

    async def log_batch(self, requests: Sequence[api.LogProcess]) -> list[api.LoggedTrace]:
        traces: list[_NewTrace] = []
        async for index, request in paced(enumerate(requests)):
            with errors_within(f"traces[{index}]"):
                traces.append(_NewTrace.of(self.caller, request, self._resources.timezone))

        async def plan(draft: Draft) -> list[_Written]:
            return [await trace.write(draft) async for trace in paced(traces)]

        written, _ = await self._commit(plan, list[_Written])
        return [trace.logged(*one) async for trace, one in paced(zip(traces, written, strict=True))]


class TraceReader(ReadHandle):
    _ledger_kind = "entries"

    @classmethod
    async def perform(cls, call: Call, work: Callable[[Self], Awaitable[T]]) -> T:
        """A `run_id` that names none of the caller's runs filters by the `run_id` in traces' metadata."""
        try:
            return await super().perform(call, work)
        except NotFound:
            request = call.request
            if not isinstance(request, TraceQuery) or request.run_id is None or request.run_seq is not None:
                raise
            return await super().perform(replace(call, request=structs.replace(request, run_id=None)), work)

    async def page(self, request: api.ListTraces) -> api.TracePage:
        after: Position | None = cursor_key(request.cursor, Position)
        matching = await self._matching(request, newest_first=request.order == "newest", after=after)
        found = await _take(matching, request.limit + 1)
        sizes = (entry.size for _, entry in found[: request.limit])
        shown = found[: log.count_fitting(sizes, limits.PAGE_BYTES)]
        cursor = write_cursor(self.basis, list(shown[-1][0])) if len(found) > len(shown) else None
        traces = [trace async for _, trace in self._traces([entry for _, entry in shown])]
        return api.TracePage(traces, cursor, self.basis)

    async def export(self, request: api.ExportTraces) -> api.TraceLines:
        body = bytearray()
        matching = await self._matching(request, newest_first=False)
        while found := await _take(matching, _EXPORTED_AT_ONCE):
            async for _, trace in self._traces([entry for _, entry in found]):
                body += api.json_line(trace, request.layout)
                if len(body) > limits.BODY_BYTES:
                    raise TooLarge(
                        f"These traces take more than {limits.BODY_BYTES:,} bytes. Narrow the filters, or use"
                        " `finagent-memory traces export`, which has no limit."
                    )
        return api.TraceLines(bytes(body), "application/x-ndjson")

    async def latest(
        self, request: TraceQuery, limit: int, room: int, condense: Callable[[Trace], T]
    ) -> list[tuple[TraceEntry, T]]:
        """The newest `limit` traces that fit in `room` bytes, oldest first, each reduced by `condense`."""
        found = await _take(await self._matching(request, newest_first=True), limit)
        entries = log.latest_fitting([entry for _, entry in reversed(found)], room)
        return [(entry, condense(trace)) async for entry, trace in self._traces(entries)]

    async def _matching(
        self, request: TraceQuery, *, newest_first: bool, after: Position | None = None
    ) -> AsyncGenerator[PositionedEntry]:
        snapshot = self._snapshot
        if request.run_id is not None and request.run_id != self.basis.run_id:
            run_labels = [request.run_id, *(request.metadata_run_id or ())]
            request = structs.replace(request, metadata_run_id=run_labels)
        trace_filter = TraceFilter(snapshot.scope.tenant.access, request, snapshot.resources.timezone)
        walks = [
            _walk(layer_log, trace_filter, snapshot.as_of, newest_first, after)
            for shelf in await self._shelves(request)
            for layer_log in await log.logs_of(snapshot.scope, shelf, TraceLog)
        ]
        merged = heapq.merge(*walks, key=lambda found: found[0], reverse=newest_first)
        return (
            found
            async for found in paced(merged)
            if not found[1].is_erased and trace_filter.matches(found[1])
        )

    async def _shelves(self, request: TraceQuery) -> list[str]:
        caller, scope = self.caller, self._snapshot.scope
        pools = request.pool_id or (None if caller.is_person else [caller.pool_id])
        reads_others = caller.is_person or caller.role == "coordinator"
        agents = request.agent_id or (None if reads_others else [caller.agent_id])
        if pools and agents and len(pools) == 1:
            return [log.shelf_of(Agent(pools[0], agent), TRACES) for agent in set(agents)]
        names: set[str] = set()
        for layer in scope.layers:
            names.update(await ledgers.shelf_names(scope.tenant.database, layer.ledger.name, ENTRY_SHELF))
        owners = {name: _owner_of_shelf(name) for name in names if name.endswith(f":{TRACES}")}
        return [
            name
            for name, owner in owners.items()
            if owner.pool_id in (pools or [owner.pool_id]) and owner.agent_id in (agents or [owner.agent_id])
        ]

    async def _traces(self, entries: list[TraceEntry]) -> AsyncGenerator[tuple[TraceEntry, Trace]]:
        async for entry, stored in log.each_content(self._snapshot, entries, StoredTrace):
            trace = Trace(
                trace_id=entry.subject,
                agent_id=(owner := _owner_of_shelf(entry.shelf)).agent_id,
                pool_id=owner.pool_id,
                known_at=times.to_datetime(entry.known_at),
                process_name=stored.process_name,
                data=stored.data,
                metadata=stored.metadata,
                timestamp=times.to_datetime(entry.known_at if stored.timestamp is None else stored.timestamp),
            )
            yield entry, trace


async def _take(matching: AsyncGenerator[PositionedEntry], count: int) -> list[PositionedEntry]:
    taken: list[PositionedEntry] = []
    while len(taken) < count and (found := await anext(matching, None)):
        taken.append(found)
    return taken


def _walk(
    layer_log: LayerLog[TraceLog],
    trace_filter: TraceFilter,
    as_of: int,
    newest_first: bool,
    after: Position | None,
) -> Iterator[PositionedEntry]:
    """The entries in the filter's time range and past the cursor. Its other conditions are not applied."""
    entries = layer_log.log.entries

    def position(entry: TraceEntry) -> Position:
        return entry.known_at, layer_log.depth, entry.seq

    start = bisect_left(entries, (trace_filter.start, 0, 0), key=position)
    stop = log.count_visible(entries, layer_log.cut, min(as_of, trace_filter.end))
    if after and newest_first:
        stop = min(stop, bisect_left(entries, after, key=position))
    elif after:
        start = max(start, bisect_right(entries, after, key=position))
    for index in reversed(range(start, stop)) if newest_first else range(start, stop):
        yield position(entries[index]), entries[index]


def _owner(caller: Caller, request: api.LogProcess, stated_id: object) -> Agent:
    """mindX gives the owner as `metadata.agent_id`. That counts only if the caller may act for the agent."""
    if request.agent_id is None and isinstance(stated_id, str) and len(stated_id) <= limits.NAME_CHARS:
        stated = Agent(request.pool_id or caller.pool_id, stated_id)
        if re.search(PRINTABLE, stated_id) and caller.acts_for(stated):
            return stated
    return caller.named(request.pool_id, request.agent_id)


def _owner_of_shelf(shelf: str) -> Agent:
    pool_id, agent_id = owner_of(space_of_shelf(shelf))
    return Agent(pool_id or "", agent_id or "")


def _digests(access: Access, purpose: str, names: Iterable[str] | None) -> set[str] | None:
    return {access.digest(purpose, name) for name in names} if names else None
