"""Backtests."""

from ...schema.memories import StoredBatch
from ...schema.runs import CreateRun, ListRuns, MoveClock, OneRun, Promote, Run, Runs
from ...schema.steps import Step, TakeStep
from ...store.caller import Permission
from ...store.runs.lifecycle import RunReader, RunWriter
from ...store.runs.steps import StepWriter
from ..operation import operation


@operation(post="/v1/runs", needs=Permission.RUN, creates=True)
async def create_run(request: CreateRun, writer: RunWriter) -> Run:
    """Start a backtest, or fork one. Nothing is copied. Make its keys with `run_id` on /v1/api-keys."""
    return await writer.create(request)


@operation(get="/v1/runs", needs=Permission.READ)
async def list_runs(request: ListRuns, reader: RunReader) -> Runs:
    """List your runs, newest first. Reviewers and admins see everyone's."""
    return await reader.all(request)


@operation(get="/v1/runs/{run_id}", needs=Permission.READ)
async def get_run(request: OneRun, reader: RunReader) -> Run:
    """Get a run, with the time on its clock."""
    return await reader.one(request.run_id)


@operation(post="/v1/runs/{run_id}/clock", needs=Permission.RUN)
async def move_clock(request: MoveClock, writer: RunWriter) -> Run:
    """Move the clock of a run of yours forward."""
    return await writer.move_clock(request)


@operation(post="/v1/runs/{run_id}/steps", needs=Permission.WRITE, creates=True, raw_json=True)
async def take_step(request: TakeStep, writer: StepWriter) -> Step:
    """Store decisions and outcomes, and move the clock, all or none. Then get the next contexts."""
    return await writer.take(request)


@operation(post="/v1/runs/{run_id}/finish", needs=Permission.RUN)
async def finish_run(request: OneRun, writer: RunWriter) -> Run:
    """Move the clock past the outcomes already posted, and end its keys' writing. Safe to repeat."""
    return await writer.finish(request.run_id)


@operation(
    post="/v1/runs/{run_id}/promote", needs=Permission.RUN, creates=True, raw_json=True, large_replies=True
)
async def promote_run(request: Promote, writer: RunWriter) -> StoredBatch:
    """Copy a run's memories into the real data, known from now, through the write gate and review."""
    return StoredBatch(await writer.promote(request))


@operation(delete="/v1/runs/{run_id}", needs=Permission.RUN)
async def delete_run(request: OneRun, writer: RunWriter) -> Run:
    """Discard a run with all that it wrote, and end its keys. Its forks keep what they inherited."""
    return await writer.delete(request.run_id)
