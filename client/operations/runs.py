"""Backtests by id. `MemoryClient.run` wraps these in a handle."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from ...schema.blinding import Masked
from ...schema.memories import StoredBatch, StoredMemory
from ...schema.runs import Run, Runs
from ...schema.steps import Step
from ..arguments import AgentFields, Idempotent, Promoting, When
from ..calls import Call, operation
from ..paged import whole
from ..run_options import CreatingRun
from ..wire import segment


def _all_runs(pages: list[Runs]) -> list[Run]:
    return [run for page in pages for run in page.runs]


class RunOperations:
    @operation
    def create_run(
        self,
        name: str,
        *,
        clock: When | None = None,
        as_of_seq: int | None = None,
        fork_from: str | None = None,
        **options: Unpack[CreatingRun],
    ) -> Call[Run]:
        """Start a backtest at `clock`, or fork one."""
        fields = {"name": name, "clock": clock, "as_of_seq": as_of_seq, "fork_from": fork_from, **options}
        return Call("POST", "/v1/runs", Run, fields)

    @whole(_all_runs)
    def list_runs(
        self,
        *,
        experiment: str | None = None,
        params: Mapping[str, Any] | None = None,
        finished: bool | None = None,
        cursor: str | None = None,
    ) -> Call[Runs]:
        """List your runs, newest first. Reviewers and admins see everyone's."""
        fields = {"experiment": experiment, "params": params, "finished": finished, "cursor": cursor}
        return Call("GET", "/v1/runs", Runs, fields)

    @operation
    def get_run(self, run_id: str) -> Call[Run]:
        """Get a run, with the time on its clock."""
        return Call("GET", f"/v1/runs/{segment(run_id)}", Run)

    @operation
    def move_clock(self, run_id: str, to: When, **options: Unpack[Idempotent]) -> Call[Run]:
        """Move a run's clock forward. A bare date is that day's start."""
        return Call("POST", f"/v1/runs/{segment(run_id)}/clock", Run, {"to": to, **options})

    @operation
    def take_step(
        self,
        run_id: str,
        agents: Iterable[AgentFields | Mapping[str, Any]],
        *,
        to: When | None = None,
        **options: Unpack[Idempotent],
    ) -> Call[Step]:
        """Store agents' decisions and outcomes, and move the clock, all or none. Then get their contexts."""
        fields = {"agents": list(agents), "to": to, **options}
        return Call("POST", f"/v1/runs/{segment(run_id)}/steps", Step, fields)

    @operation
    def finish_run(self, run_id: str, **options: Unpack[Idempotent]) -> Call[Run]:
        """Move a run's clock past the outcomes already posted, and end its keys' writing."""
        return Call("POST", f"/v1/runs/{segment(run_id)}/finish", Run, options)

    @operation
    def mask(self, run_id: str, value: Any) -> Call[Any]:
        """Put a blind run's aliases and days in place of real names and dates, in a text or any JSON."""
        call = Call("POST", f"/v1/runs/{segment(run_id)}/mask", Masked, {"value": value})
        return call.then(lambda reply: reply.value)

    @operation
    def unmask(self, run_id: str, value: Any) -> Call[Any]:
        """Put symbols and dates in place of a blind run's aliases and days."""
        call = Call("POST", f"/v1/runs/{segment(run_id)}/unmask", Masked, {"value": value})
        return call.then(lambda reply: reply.value)

    @operation
    def promote_run(self, run_id: str, **choice: Unpack[Promoting]) -> Call[list[StoredMemory]]:
        """Copy a run's memories into the real data, known from now."""
        path = f"/v1/runs/{segment(run_id)}/promote"
        return Call("POST", path, StoredBatch, choice).then(lambda batch: batch.memories)

    @operation
    def delete_run(self, run_id: str, **options: Unpack[Idempotent]) -> Call[Run]:
        """Discard a run with all that it wrote, and invalidate its keys."""
        return Call("DELETE", f"/v1/runs/{segment(run_id)}", Run, options)
