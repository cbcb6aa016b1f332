"""Process traces."""

from ...schema import traces
from ...schema.entries import ForgottenEntries
from ...store.caller import Permission
from ...store.entries.forgetting import EntryForgetWriter
from ...store.entries.traces import TraceReader, TraceWriter
from ..operation import operation


@operation(post="/v1/traces", needs=Permission.WRITE, toolset="workspace", creates=True)
async def log_process(request: traces.LogProcess, writer: TraceWriter) -> traces.LoggedTrace:
    """Log one step of your work. Traces are listed, and never found by search."""
    return await writer.log(request)


@operation(post="/v1/traces/batch", needs=Permission.WRITE, for_agents=True, creates=True)
async def log_processes(request: traces.LogProcesses, writer: TraceWriter) -> traces.LoggedTraces:
    """Log many steps in order, all or none. The reply has one trace per input."""
    return traces.LoggedTraces(await writer.log_batch(request.traces))


@operation(get="/v1/traces", needs=Permission.READ, toolset="workspace", large_replies=True)
async def list_traces(request: traces.ListTraces, reader: TraceReader) -> traces.TracePage:
    """List traces by agent, process, run label and time, newest first."""
    return await reader.page(request)


@operation(get="/v1/traces/export", needs=Permission.READ, for_agents=True, large_replies=True)
async def export_traces(request: traces.ExportTraces, reader: TraceReader) -> traces.TraceLines:
    """Get the matching traces as JSON Lines, oldest first, up to 32 MiB."""
    return await reader.export(request)


@operation(post="/v1/traces/forget", needs=Permission.ADMINISTER)
async def forget_traces(request: traces.ForgetTraces, writer: EntryForgetWriter) -> ForgottenEntries:
    """Erase an agent's matching traces and the lessons that cite them, for good. Try `dry_run` first."""
    return await writer.forget_traces(request)
