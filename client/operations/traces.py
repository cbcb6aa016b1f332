"""Process traces."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from ...schema.entries import ForgottenEntries
from ...schema.traces import Layout, LoggedTrace, LoggedTraces, Trace, TracePage
from ..arguments import EntryWriting, Idempotent, TraceFields, TraceForgetting, TraceListing, TraceQuery, When
from ..calls import Call, Pages, listing, operation, write


class TraceOperations:
    @write
    def log_process(
        self,
        process_name: str,
        data: Any = None,
        metadata: Mapping[str, Any] | None = None,
        *,
        timestamp: When | None = None,
        **options: Unpack[EntryWriting],
    ) -> Call[LoggedTrace]:
        """Log one step of an agent's work. Traces are listed, and never found by search."""
        fields = {"process_name": process_name, "data": data, "metadata": metadata, "timestamp": timestamp}
        return Call("POST", "/v1/traces", LoggedTrace, {**fields, **options})

    @write
    def log_processes(
        self, traces: Iterable[TraceFields | Mapping[str, Any]], **options: Unpack[Idempotent]
    ) -> Call[list[LoggedTrace]]:
        """Log up to 5,000 steps in order, all or none. Each has the arguments of `log_process`."""
        call = Call("POST", "/v1/traces/batch", LoggedTraces, {"traces": list(traces), **options})
        return call.then(lambda batch: batch.traces)

    @operation
    def list_traces(self, **query: Unpack[TraceListing]) -> Call[TracePage]:
        """Get one page of the traces that match, newest first."""
        return Call("GET", "/v1/traces", TracePage, query)

    @listing
    def iter_traces(self, **query: Unpack[TraceListing]) -> Pages[Trace]:
        """Iterate over all the traces that match. `limit` is the size of a page."""
        return Pages(Call("GET", "/v1/traces", TracePage, query), lambda page: page.traces)

    @operation
    def export_traces(self, *, layout: Layout | None = None, **query: Unpack[TraceQuery]) -> Call[bytes]:
        """Get the traces that match as JSON Lines, oldest first, up to 32 MiB."""
        return Call("GET", "/v1/traces/export", bytes, {"layout": layout, **query})

    @operation
    def forget_traces(self, **choice: Unpack[TraceForgetting]) -> Call[ForgottenEntries]:
        """Erase an agent's matching traces, and the lessons that cite them, permanently."""
        return Call("POST", "/v1/traces/forget", ForgottenEntries, choice)
