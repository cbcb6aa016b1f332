"""A step of a backtest in one commit: decisions, outcomes and the clock's move. Then the next contexts."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from msgspec import Struct

from ...schema.basis import StatedBasis
from ...schema.errors import Conflict, Forbidden, ServiceError, errors_within
from ...schema.outcomes import RecordOutcome
from ...schema.search import Context, GetContext
from ...schema.steps import AgentResult, Step, TakeStep
from .. import times
from ..caller import Caller
from ..concurrency import started
from ..engine.committer import CommitResult
from ..engine.draft import Draft
from ..engine.scope import bind, clock_of, visible_run
from ..engine.snapshot import Snapshot
from ..handles import WriteHandle, hiding
from ..ledger.tenant import Tenant
from ..pacing import paced
from ..reader import Reader
from ..recall.replies import outcome_of
from ..storing.candidates import candidate_of, spaces_for
from ..storing.gate import Admitted, admit
from ..storing.outcomes import settle
from ..storing.replies import stored_memories
from ..storing.restatements.detection import load_for_gate
from ..storing.restatements.screening import screen_while_embedding
from .lifecycle import advance
from .step_parts import Part, parts_of

T = TypeVar("T")

_Queries = asyncio.Task[dict[str, bytes]]  # Embeds the step's queries while the step is written.


class _Written(Struct, array_like=True):
    """What one agent's part wrote. It is stored for retries, so the order of its fields is fixed."""

    decisions: list[Admitted]
    decided_at: int  # The run's seq just after them.
    outcomes: list[tuple[str, int]]  # Each one's decision and known_at.


class StepWriter(WriteHandle):
    async def take(self, request: TakeStep) -> Step:
        parts = await parts_of(self._resources, self.caller, request)
        contents = [content for part in parts for _, content in part.decisions]
        screen_while_embedding(self._prepared, parts[0].agent)
        async with started(self._embed_queries(parts)) as queries:
            vectors = await self._embed_and_analyse(contents) if contents else []
            plan = partial(_plan, request=request, parts=parts, vectors=vectors)
            (clock, written), commit = await self._commit(
                plan, tuple[int, list[_Written]], run_id=request.run_id
            )
            results = [
                await self._result(commit, *each, queries)
                async for each in paced(zip(parts, written, strict=True))
            ]
        return Step(times.to_datetime(clock), results)

    async def _embed_queries(self, parts: list[Part]) -> dict[str, bytes]:
        """One at a time, so that other callers' queries do not wait behind them all."""
        queries = dict.fromkeys(part.context.query for part in parts if part.context)
        return {query: await self._resources.embedder.embed_query(query) for query in queries}

    async def _result(
        self, commit: CommitResult, part: Part, written: _Written, queries: _Queries
    ) -> AgentResult:
        result = AgentResult([], [], None)
        if written.decisions:
            stored = partial(stored_memories, admitted=written.decisions, spaces=_spaces_for(part))
            result.decisions = await self._read(commit, part.agent, written.decided_at, stored, keep_own=True)
        async for (memory_id, known_at), (_, stated) in paced(
            zip(written.outcomes, part.outcomes, strict=True)
        ):
            result.outcomes.append(outcome_of(memory_id, known_at, stated))
        if part.context:
            with errors_within(f"{part.place}.context"):
                result.context = await self._context(commit, part.agent, part.context, queries)
        return result

    async def _context(
        self, commit: CommitResult, agent: Caller, request: GetContext, queries: _Queries
    ) -> Context:
        """It is read where the step ended, so a late retry sees nothing of the steps that followed."""
        call = replace(self._call, caller=agent, operation="get_context", request=request)

        async def embedded_early(query: str) -> bytes:
            return (await asyncio.shield(queries))[query]

        async def read(snapshot: Snapshot) -> Context:
            snapshot.embed_query = embedded_early
            context = await Reader(snapshot, call).context(request)
            # The commit has confirmed the run's head, and the tenant's keys, grants and erasures.
            for confirmed in snapshot.once_confirmed:
                confirmed()
            return context

        try:
            basis = StatedBasis(valid_at=request.valid_at)
            return await self._read(commit, agent, commit.scope.top.cut, read, basis, keep_own=False)
        except ServiceError as error:
            error.detail += " The step's writes and its move of the clock are stored."
            raise

    async def _read(
        self,
        commit: CommitResult,
        agent: Caller,
        seq: int,
        read: Callable[[Snapshot], Awaitable[T]],
        basis: StatedBasis | None = None,
        *,
        keep_own: bool,
    ) -> T:
        """Read as an agent, with the run's ledger and clock as they were at `seq`."""
        call = self._call

        async def attempt(tenant: Tenant, is_retry: bool) -> T:
            run = visible_run(tenant, agent, agent.run_id or "")
            ledger = await tenant.run_ledger(run.run_id)
            if is_retry or ledger.head.seq < seq:
                await tenant.sync([ledger])
            scope = (await bind(tenant, agent, run.run_id)).cut_at(top=seq)
            scope = replace(scope, clock=(await clock_of(ledger)).at(seq, run.data.clock))
            snapshot = await Snapshot.of(
                self._resources, scope, basis, records=commit.records, raw_json=call.raw_json
            )
            snapshot.large_reply_turn = call.large_reply_turn
            snapshot.hide = hiding(scope, keep_own=keep_own)
            return await read(snapshot)

        return await self._store.tenants.attempt(agent.tenant_id, attempt)


async def _plan(
    draft: Draft, request: TakeStep, parts: list[Part], vectors: list[bytes]
) -> tuple[int, list[_Written]]:
    run = visible_run(draft.scope.tenant, draft.caller, request.run_id)
    if run.settings.blind_key is not None:
        raise Forbidden("A step cannot be masked. In a blind run, make separate calls with the agents' keys.")
    is_finished = (await clock_of(draft.scope.top.ledger)).finish is not None
    if is_finished and any(part.decisions or part.outcomes for part in parts):
        raise Conflict("This run is finished, so it takes no decisions or outcomes. Fork it to go on.")
    written: list[_Written] = []
    start = 0
    async for part in paced(parts):
        written.append(await _write(draft, part, vectors[start : start + len(part.decisions)]))
        start += len(part.decisions)
    return draft.now if request.to is None else advance(draft, run, request.to), written


async def _write(step: Draft, part: Part, vectors: Sequence[bytes]) -> _Written:
    scope = await bind(step.scope.tenant, part.agent, part.agent.run_id)
    draft = Draft(step.resources, scope.cut_at(top=step.batch.base.seq), step.batch, step.prepared)
    draft.hide = step.hide

    decisions: list[Admitted] = []
    if part.decisions:
        await load_for_gate(draft, _spaces_for(part))
    async for index, (memory, content) in paced(enumerate(part.decisions)):
        with errors_within(f"{part.place}.decisions[{index}]"):
            decisions.append(admit(draft, candidate_of(draft, memory, content, vectors[index]), "merge"))
    written = _Written(decisions, draft.batch.head.seq, [])

    async for index, (outcome, result) in paced(enumerate(part.outcomes)):
        memory_id = outcome.memory_id or decisions[outcome.decision or 0].memory_id
        request = RecordOutcome(memory_id=memory_id, value=outcome.value, known_at=outcome.known_at)
        with errors_within(f"{part.place}.outcomes[{index}]"):
            written.outcomes.append((memory_id, await settle(draft, request, result)))
    return written


def _spaces_for(part: Part) -> set[str] | None:
    return spaces_for(part.agent, [memory for memory, _ in part.decisions])
