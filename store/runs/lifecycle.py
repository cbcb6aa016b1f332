"""The reader and the writer of runs."""

from functools import partial

from ...schema.errors import Forbidden, InvalidInput
from ...schema.memories import StoredMemory
from ...schema.runs import CreateRun, MoveClock, Promote, Run, Runs
from .. import times
from ..engine.draft import Draft, new_id
from ..engine.scope import clock_of, own_ledger, owns, visible_run
from ..format.events import ClockMoved, RunCreated, RunDeleted
from ..format.names import ACCESS_SHELF, CLOCK_SHELF, run_ledger, run_of
from ..format.runs import RunSettings
from ..graph import ledgers, receipts
from ..handles import ReadHandle, WriteHandle
from ..ledger.access import RunState
from ..ledger.tenant import Tenant
from ..storing.gate import Admitted
from ..storing.replies import stored_memories
from .isolation import with_isolation
from .promotion import promote


class RunReader(ReadHandle):
    async def one(self, run_id: str) -> Run:
        tenant = self._snapshot.scope.tenant
        return (await _with_clocks(tenant, [visible_run(tenant, self.caller, run_id)]))[0]

    async def all(self) -> Runs:
        tenant, caller = self._snapshot.scope.tenant, self.caller
        runs = [
            run
            for run in reversed(tenant.access.runs.values())
            if run.run_id == caller.run_id or caller.is_person or owns(caller, run)
        ]
        return Runs(await _with_clocks(tenant, runs))


class RunWriter(WriteHandle):
    async def create(self, request: CreateRun) -> Run:
        async def plan(draft: Draft) -> Run:
            parent_id = request.fork_from
            data = await (_fork(draft, request, parent_id) if parent_id else _new_run(draft, request))
            settings = with_isolation(RunSettings(), draft, request)
            header = draft.append(data, new_id(), ACCESS_SHELF, content=settings)
            return _run_reply(RunState.of(header, data, settings), data.clock)

        return (await self._commit(plan, Run))[0]

    async def move_clock(self, request: MoveClock) -> Run:
        async def plan(draft: Draft) -> Run:
            run = visible_run(draft.scope.tenant, self.caller, request.run_id)
            if not owns(self.caller, run):
                raise Forbidden("Only a run's owner moves its clock.")
            to = times.parse(request.to, "to", self._resources.timezone)
            if to < draft.now:
                raise InvalidInput(
                    f"The clock is at {times.show(draft.now)}, and only moves forward. Fork to go back.",
                    field="to",
                )
            if to > draft.now:
                draft.append(ClockMoved(to=to), run.run_id, CLOCK_SHELF, known_at=to)
            return _run_reply(run, to)

        return (await self._commit(plan, Run, run_id=request.run_id))[0]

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
    return [
        _run_reply(run, (await clock_of(ledger)).at(ledger.head.seq, run.data.clock))
        for run, ledger in zip(runs, own, strict=True)
    ]


def _run_reply(run: RunState, clock: int) -> Run:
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
        blind=run.settings.blind_key is not None,
    )
