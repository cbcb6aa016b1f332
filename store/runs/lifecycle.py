"""The reader and the writer of runs."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from ...schema.errors import Forbidden, InvalidInput
from ...schema.memories import StoredMemory
from ...schema.runs import PARAMS_BYTES, CreateRun, ListRuns, MoveClock, Promote, Run, Runs
from .. import times
from ..caller import Caller
from ..engine.cursors import cursor_key, write_cursor
from ..engine.draft import Draft, new_id
from ..engine.paging import pages
from ..engine.scope import clock_of, own_ledger, owns, visible_run
from ..format.events import ClockMoved, Header, RunCreated, RunDeleted, RunFinished, encode, stored_size
from ..format.names import ACCESS_SHELF, CLOCK_SHELF, run_ledger, run_of
from ..format.runs import RunSettings
from ..graph import ledgers, receipts
from ..handles import ReadHandle, WriteHandle
from ..ledger.access import RunState
from ..ledger.tenant import Tenant
from ..pacing import paced
from ..projection.columns import EventColumn
from ..recall.payload_filter import Test, compile_filter
from ..storing.gate import Admitted
from ..storing.replies import stored_memories
from .isolation import with_isolation
from .promotion import promote

_RUN_BYTES = 500  # What a reply adds to a run's settings.


class RunReader(ReadHandle):
    async def one(self, run_id: str) -> Run:
        tenant = self._snapshot.scope.tenant
        run = _as_shown_to(self.caller, visible_run(tenant, self.caller, run_id))
        return (await _with_clocks(tenant, [run]))[0]

    async def all(self, request: ListRuns | None = None) -> Runs:
        tenant, caller, wanted = self._snapshot.scope.tenant, self.caller, request or ListRuns()
        has_params = _params_filter(wanted.params)
        (before,) = cursor_key(wanted.cursor, tuple[int]) or (times.NEVER,)
        visible = [
            _as_shown_to(caller, run)
            for run in reversed(tenant.access.runs.values())
            if run.created_at < before
            and (run.run_id == caller.run_id or caller.is_person or owns(caller, run))
        ]
        matching = [
            run
            async for run in paced(visible)
            if wanted.experiment in (None, run.settings.experiment) and has_params(run.settings.params)
        ]
        page = next(pages(matching, lambda run: _RUN_BYTES + len(encode(run.settings))), matching)
        cursor = write_cursor(None, [page[-1].created_at]) if len(page) < len(matching) else None
        runs = await _with_clocks(tenant, page)
        return Runs([run for run in runs if wanted.finished in (None, run.finished_at is not None)], cursor)


class RunWriter(WriteHandle):
    async def create(self, request: CreateRun) -> Run:
        _check_size(request.params)

        async def plan(draft: Draft) -> Run:
            parent_id = request.fork_from
            data = await (_fork(draft, request, parent_id) if parent_id else _new_run(draft, request))
            settings = with_isolation(_description(draft, request), draft, request)
            header = draft.append(data, new_id(), ACCESS_SHELF, content=settings)
            return run_reply(RunState.of(header, data, settings), data.clock, None)

        return (await self._commit(plan, Run))[0]

    async def move_clock(self, request: MoveClock) -> Run:
        async def plan(draft: Draft) -> Run:
            run = visible_run(draft.scope.tenant, self.caller, request.run_id)
            to = advance(draft, run, request.to)
            reply = run_reply(run, to, (await clock_of(draft.scope.top.ledger)).finish)
            return replace(reply, params=None)  # Or every step would store them again, for its retries.

        reply, commit = await self._commit(plan, Run, run_id=request.run_id)
        return replace(reply, params=commit.scope.run and commit.scope.run.settings.params)

    async def finish(self, run_id: str) -> Run:
        async def plan(draft: Draft) -> Run:
            run = visible_run(draft.scope.tenant, self.caller, run_id)
            if not owns(self.caller, run):
                raise Forbidden("Only a run's owner finishes it.")
            to = await _when_all_is_settled(draft)
            if to > draft.now:
                draft.append(ClockMoved(to=to), run_id, CLOCK_SHELF, known_at=to)
            finish = (await clock_of(draft.scope.top.ledger)).finish
            return run_reply(run, to, finish or draft.append(RunFinished(), run_id, CLOCK_SHELF, known_at=to))

        return (await self._commit(plan, Run, run_id=run_id))[0]

    async def promote(self, request: Promote) -> list[StoredMemory]:
        admitted, commit = await self._commit(partial(promote, request=request), list[Admitted])
        return await self._answer(commit, lambda snapshot: stored_memories(snapshot, admitted))

    async def delete(self, run_id: str) -> Run:
        async def plan(draft: Draft) -> Run:
            tenant = draft.scope.tenant
            (run,) = await _with_clocks(tenant, [visible_run(tenant, self.caller, run_id)])
            draft.append(RunDeleted(), run_id, ACCESS_SHELF)
            return run

        run, _ = await self._commit(plan, Run)
        await self._store.receipts.flush()
        await receipts.drop_run(self._store.database, self.caller.tenant_id, run_id)
        await self._store.tenants.attempt(self.caller.tenant_id, lambda tenant, _: _discard_unused(tenant))
        return run


def advance(draft: Draft, run: RunState, stated: str) -> int:
    """Move the clock, and return its new time. This must be the plan's last event."""
    if not owns(draft.caller, run):
        raise Forbidden("Only a run's owner moves its clock.")
    to = times.parse(stated, "to", draft.resources.timezone)
    if to < draft.now:
        raise InvalidInput(
            f"The clock is at {times.show(draft.now)}, and only moves forward. Fork to go back.", field="to"
        )
    if to > draft.now:
        draft.append(ClockMoved(to=to), run.run_id, CLOCK_SHELF, known_at=to)
    return to


async def _discard_unused(tenant: Tenant) -> None:
    """Delete the ledgers of deleted runs that no fork reads, including any that a crash left behind."""
    prefix = run_ledger(tenant.tenant_id, "")
    names = await ledgers.ledger_names(tenant.database, prefix)
    await tenant.sync()  # After the listing, so that every run listed is known to be live or deleted.
    in_use = tenant.runs_in_use()
    for name in names:
        if run_of(name) not in in_use:
            await ledgers.discard(tenant.database, name)
            tenant.close_ledger(name)


def _check_size(params: Any) -> None:
    if stored_size(encode(params)) > PARAMS_BYTES:
        raise InvalidInput(
            f"params must be at most {PARAMS_BYTES:,} bytes as JSON. Give a large value by its name or hash.",
            field="params",
        )


def _params_filter(wanted: dict[str, Any] | None) -> Test:
    _check_size(wanted)
    try:
        return compile_filter(wanted or {})
    except InvalidInput as error:
        raise InvalidInput(error.detail.replace("payload", "params"), field="params") from None


def _description(draft: Draft, request: CreateRun) -> RunSettings:
    parent = draft.access.runs[request.fork_from].settings if request.fork_from else RunSettings()
    params = parent.params if request.params is None else request.params
    return RunSettings(experiment=request.experiment or parent.experiment, params=params)


def _as_shown_to(caller: Caller, run: RunState) -> RunState:
    """What the owner wrote about a blind run may hold real names and dates, so its keys get none of it."""
    if caller.run_id is None or run.settings.blind_key is None:
        return run
    return dataclasses.replace(run, settings=replace(run.settings, experiment=None, params=None, hide=()))


async def _when_all_is_settled(draft: Draft) -> int:
    """The clock, or the later time at which the last outcome posted in the run becomes known."""
    await draft.load()
    latest = draft.now
    for part in draft.at(draft.now).parts:
        if part.depth:
            posted = part.projection.events.outcome_columns()
            is_forgotten = np.isnan(posted[EventColumn.VALUE].view(np.float64))
            counts = (posted[EventColumn.SEQ] <= part.cut) & ~is_forgotten
            latest = int(posted[EventColumn.KNOWN_AT, counts].max(initial=latest))
    return latest


async def _new_run(draft: Draft, request: CreateRun) -> RunCreated:
    tenant, head = draft.scope.tenant, draft.batch.base.seq
    clock = draft.time(request.clock, "clock")
    if clock is None or request.name is None:
        missing = "clock" if clock is None else "name"
        raise InvalidInput(f"{missing} is required, unless the run is a fork.", field=missing)
    if (request.as_of_seq or 0) > head:
        raise InvalidInput(f"as_of_seq is beyond {head}, where the ledger ends.", field="as_of_seq")
    entries = await own_ledger(tenant, None, "entries")
    await tenant.sync([entries])
    if request.as_of_seq is None:
        return RunCreated(name=request.name, clock=clock, as_of_seq=head, entry_seq=entries.head.seq)
    pinned_at = (await tenant.main.mark(request.as_of_seq)).recorded_at
    entry_seq = await entries.seq_at(pinned_at, entries.head.seq)
    return RunCreated(name=request.name, clock=clock, as_of_seq=request.as_of_seq, entry_seq=entry_seq)


async def _fork(draft: Draft, request: CreateRun, parent_id: str) -> RunCreated:
    """A fork inherits what its parent and earlier ancestors wrote up to the fork's clock."""
    tenant = draft.scope.tenant
    parent = visible_run(tenant, draft.caller, parent_id, "fork_from")
    if request.as_of_seq not in (None, parent.data.as_of_seq):
        raise InvalidInput("A fork has its parent's as_of_seq. Leave as_of_seq out.", field="as_of_seq")
    own = await tenant.run_ledger(parent_id)
    await tenant.sync([own])
    head = own.head.seq
    clock = draft.time(request.clock, "clock")
    if clock is None:
        clock = (await clock_of(own)).at(head, parent.data.clock)

    inherits: list[tuple[str, int]] = []
    for run_id, upto in (*parent.data.inherits, (parent_id, head)):
        if draft.access.start_of_run[run_id] <= clock:
            ledger = await tenant.run_ledger(run_id)
            if ledger.head.seq < upto:
                await tenant.sync([ledger])
            if cut := (await clock_of(ledger)).last_seq_within(clock, upto):
                inherits.append((run_id, cut))
    return RunCreated(
        name=request.name or parent.data.name,
        clock=clock,
        as_of_seq=parent.data.as_of_seq,
        entry_seq=parent.data.entry_seq,
        fork_from=parent_id,
        inherits=tuple(inherits),
    )


async def _with_clocks(tenant: Tenant, runs: list[RunState]) -> list[Run]:
    own = [await tenant.run_ledger(run.run_id) for run in runs]
    await tenant.sync(own)
    replies: list[Run] = []
    for run, ledger in zip(runs, own, strict=True):
        clock = await clock_of(ledger)
        replies.append(run_reply(run, clock.at(ledger.head.seq, run.data.clock), clock.finish))
    return replies


def run_reply(run: RunState, clock: int, finish: Header | None) -> Run:
    return Run(
        run_id=run.run_id,
        name=run.data.name,
        owner=run.owner,
        clock=times.to_datetime(clock),
        started_at=times.to_datetime(run.data.clock),
        as_of_seq=run.data.as_of_seq,
        fork_from=run.data.fork_from,
        created_at=times.to_datetime(run.created_at),
        hide=list(run.settings.hide),
        no_lessons=run.settings.no_lessons,
        blind=run.settings.blind_key is not None,
        experiment=run.settings.experiment,
        params=run.settings.params,
        finished_at=times.optional_datetime(finish.recorded_at if finish else None),
    )
