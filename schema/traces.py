"""The steps that an agent logs as it works."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct

from . import limits
from .basis import Basis, Read
from .entries import EntryWrite, ForgetEntries, HappenedAt
from .fields import Cursor, Id, Ids, Label, Labels, Limit, Names, Request, Time

RunLabels = Annotated[Labels, Meta(description="Only traces whose metadata has one of these as run_id.")]
RunOrLabel = Annotated[Id, Meta(description="A run to read in; any other value is a metadata_run_id.")]
KnownAfter = Annotated[Time, Meta(description="Logged at or after this time.")]
KnownBefore = Annotated[Time, Meta(description="Logged before this time.")]
Layout = Literal["traces", "mindx"]

# JSON allows these in a string, but some readers end a line at them.
_LINE_BREAKS = {chr(code).encode(): b"\\u%04x" % code for code in (0x85, 0x2028, 0x2029)}


class LogProcess(EntryWrite, kw_only=True):
    process_name: Annotated[Label, Meta(description="Such as bdi_planning.")]
    data: Annotated[Any, Meta(description="Any JSON: the state or the decision.")] = None
    metadata: Annotated[dict[str, Any], Meta(description="A run_id here is only a label.")] | None = None
    timestamp: HappenedAt | None = None


class LoggedTrace(Struct, kw_only=True):
    trace_id: str
    agent_id: str
    pool_id: str
    known_at: datetime


class LogProcesses(Request, kw_only=True):
    traces: Annotated[list[LogProcess], Meta(min_length=1, max_length=limits.BATCH_SIZE)]

    free_json_values: ClassVar[int] = limits.BATCH_VALUES


class LoggedTraces(Struct):
    traces: list[LoggedTrace]


class Trace(LoggedTrace, kw_only=True):
    process_name: str
    data: Any
    metadata: dict[str, Any]
    timestamp: datetime


class TraceQuery(Read, kw_only=True):
    """`as_of_seq` is a position in the ledger of entries, not in the ledger of memories."""

    run_id: RunOrLabel | None = None
    agent_id: Names | None = None
    pool_id: Names | None = None
    process_name: Labels | None = None
    metadata_run_id: RunLabels | None = None
    known_after: KnownAfter | None = None
    known_before: KnownBefore | None = None


class ListTraces(TraceQuery, kw_only=True):
    order: Literal["newest", "oldest"] = "newest"
    limit: Limit = 100
    cursor: Cursor | None = None


class TracePage(Struct):
    traces: list[Trace]
    next_cursor: str | None
    basis: Basis


class ExportTraces(TraceQuery, kw_only=True):
    layout: Annotated[Layout, Meta(description="mindx has the keys of process_trace.jsonl.")] = "traces"


class TraceLines(Struct):
    body: bytes
    content_type: str


class ForgetTraces(ForgetEntries, kw_only=True):
    """With no filter, this erases all of the agent's traces."""

    trace_id: Ids | None = None
    process_name: Labels | None = None
    metadata_run_id: RunLabels | None = None
    known_after: KnownAfter | None = None
    known_before: KnownBefore | None = None


def json_line(trace: Trace, layout: Layout = "traces") -> bytes:
    mindx = {
        "timestamp_utc": trace.timestamp,
        "process_name": trace.process_name,
        "metadata": trace.metadata,
        "process_data": trace.data,
        "memory_id": trace.trace_id,
    }
    line = msgspec.json.encode(trace if layout == "traces" else mindx)
    for line_break, escaped in _LINE_BREAKS.items():
        line = line.replace(line_break, escaped)
    return line + b"\n"
