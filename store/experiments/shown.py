"""What agents were shown, from their receipts, and where two runs first differ in that."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from ...schema.experiments import Divergence
from ...schema.fields import Agent
from .. import times
from ..engine.scope import Scope, clock_of
from ..format.names import run_of
from ..graph import receipts
from ..pacing import paced
from ..projection.columns import Column
from ..projection.view import View

_IDS_LISTED = 100
_SEQS_PER_LEDGER = 1 << 48  # As in `ProjectionSlice.first_order`.


class Showing(NamedTuple):
    agent: Agent
    at: int
    after: int  # The last event before it, in the order of writing across ledgers.
    is_exact: bool  # Otherwise `after` is only a lower bound.
    memory_ids: list[str]


class _Step(NamedTuple):
    at: int
    shown: dict[Agent, dict[int, str]]  # An id for each fingerprint.


async def showings(scope: Scope, until: int) -> AsyncGenerator[Showing]:
    """Oldest first. A fork has those of the steps that it inherited, and a run has none after its finish."""
    tenant = scope.tenant
    for depth, layer in list(enumerate(scope.layers))[1 if scope.run else 0 :]:
        finish = (await clock_of(layer.ledger)).finish if scope.run else None
        last = min(layer.cut, finish.seq - 1) if finish else layer.cut
        is_inherited = scope.run is not None and layer is not scope.top
        end = min(until, scope.run.data.clock) if scope.run and is_inherited else until
        pages = receipts.brief_pages(tenant.database, tenant.tenant_id, run_of(layer.ledger.name), until=end)
        async with aclosing(pages):
            async for page in pages:
                async for row in paced(page):
                    if (seq := receipts.seq_of(row)) <= last:
                        yield Showing(
                            agent=Agent(row["pool_id"], row["agent_id"]),
                            at=row["shown_at"],
                            after=depth * _SEQS_PER_LEDGER + seq,
                            is_exact=row.get("after_seq") is not None,
                            memory_ids=row["memory_ids"],
                        )


async def first_divergence(baseline: tuple[Scope, View], other: tuple[Scope, View]) -> Divergence | None:
    """Within the times that both clocks have reached. It compares content, as each run has its own ids."""
    until = min(baseline[1].as_of, other[1].as_of)
    async with aclosing(_steps(*baseline, until)) as ours, aclosing(_steps(*other, until)) as theirs:
        while True:
            left, right = await anext(ours), await anext(theirs)
            if (at := min(left.at, right.at)) == times.NEVER:
                return None
            if found := _divergence(at, *(step.shown if step.at == at else {} for step in (left, right))):
                return found


async def _steps(scope: Scope, view: View, until: int) -> AsyncGenerator[_Step]:
    """The times at which anything was shown, and then an empty step at NEVER."""
    step = None
    async with aclosing(showings(scope, until)) as every:
        async for showing in every:
            rows = filter(None, map(view.find, showing.memory_ids))
            if contents := {row.cell(Column.FINGERPRINT): row.memory_id for row in rows}:
                if step and step.at != showing.at:
                    yield step
                    step = None
                step = step or _Step(showing.at, {})
                step.shown.setdefault(showing.agent, {}).update(contents)
    if step:
        yield step
    yield _Step(times.NEVER, {})


def _divergence(at: int, *sides: dict[Agent, dict[int, str]]) -> Divergence | None:
    for agent in sorted({agent for side in sides for agent in side}, key=lambda a: (a.pool_id, a.agent_id)):
        ours, theirs = (side.get(agent, {}) for side in sides)
        if ours.keys() != theirs.keys():
            return Divergence(
                at=times.to_datetime(at),
                pool_id=agent.pool_id,
                agent_id=agent.agent_id,
                only_in_baseline=[ours[content] for content in ours if content not in theirs][:_IDS_LISTED],
                only_in_run=[theirs[content] for content in theirs if content not in ours][:_IDS_LISTED],
            )
    return None
