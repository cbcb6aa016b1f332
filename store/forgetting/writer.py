"""Forgetting: the only write that changes the past. It is recorded in the tenant's main ledger.

A forget first surveys what it must erase, and then erases that in commits of a bounded size. Each commit also
looks for copies that were made since the survey.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, TypeVar, cast

import numpy as np
from msgspec import structs

from ...schema import limits
from ...schema.errors import Conflict, ServiceError
from ...schema.trust import Forget, ForgetMatching, Forgotten
from ..engine.draft import Batch, Draft, new_id
from ..engine.paging import numbered_by_page
from ..engine.scope import Layer, Scope, bind
from ..engine.snapshot import Snapshot
from ..format import events
from ..format.names import ERASURE_SHELF, run_ledger
from ..graph.head import settled_head
from ..graph.ledgers import content_sizes
from ..handles import WriteHandle
from ..ledger.tenant import Tenant
from ..pacing import paced
from ..projection.view import View
from ..recall.filters import matching
from ..recall.replies import visible
from ..spaces import EVERYWHERE
from ..trust.bulk_filters import require_constraint
from .previews import ForgetRequest
from .provenance import Provenance, SavedLinks
from .survey import Choice, Erasable, Erased, Survey, events_of

T = TypeVar("T")

# Neo4j holds the old content of all that a transaction erases in its heap.
_EVENTS_PER_COMMIT = 1_000
_BYTES_PER_COMMIT = limits.PAGE_BYTES
_MEASURED_AT_ONCE = 500

# Finds what a request names, given a view of all the tenant's memories at all times.
Chooser = Callable[[Draft, View], Awaitable[Choice]]


class _Step(NamedTuple):
    """The part of a survey that one commit erases."""

    survey: Survey
    batch: list[Erasable]
    is_first: bool


class ForgetWriter(WriteHandle):
    async def forget(self, request: Forget) -> Forgotten:
        async def choose(draft: Draft, everything: View) -> Choice:
            return Choice([visible(everything, request.memory_id).memory_id])

        return forgotten_of(await self._forget(choose, request))

    async def forget_matching(self, request: ForgetMatching) -> Forgotten:
        require_constraint(request, served=False)

        async def choose(draft: Draft, everything: View) -> Choice:
            ids = await _matching(await draft.snapshot(draft.at(draft.now)), request)
            for layer in await _run_layers(draft):
                scope = Scope(draft.scope.tenant, self.caller, (layer,))
                snapshot = await Snapshot.of(self._resources, scope)
                await snapshot.load()
                ids += await _matching(snapshot, request)
            return Choice(ids)

        return forgotten_of(await self._forget(choose, request))

    async def _forget(self, choose: Chooser, request: ForgetRequest) -> Erased:
        """Only the last commit records the idempotency key, so a retry resumes an interrupted forget."""
        if request.dry_run:
            return (await self._survey(choose, request)).result
        survey: Survey | None = None  # A retry that is answered from its idempotency key makes none.

        async def last_commit(draft: Draft) -> Erased:
            nonlocal survey
            # Asking for this result interrupts the plan, and the committer then checks the idempotency key.
            # So a retry of a finished forget is answered before anything more is erased.
            step = draft.prepared.result("erasure", partial(self._erase_up_to_last_step, choose, request))
            if isinstance(step, ServiceError):
                raise step
            survey = step.survey
            added = await _erase_step(draft, step)
            return structs.replace(survey.result, forgotten=survey.result.forgotten + added)

        await self._store.receipts.flush()
        result, commit = await self._commit(last_commit, cast(type[Erased | int], Erased | int))
        # Format 1 recorded two results: the number of entries, and then the rest.
        if isinstance(result, int):
            result = structs.replace((await self._commit(last_commit, Erased))[0], entries=result)
        if commit.scope.tenant.runs_in_use():
            # Without a survey, the runs' ledgers count as unread, so all of their memories are examined.
            heads = {commit.scope.tenant.main.name: commit.scope.top.cut}
            survey = replace(survey, result=result) if survey else Survey(request, result, heads, {}, {})
            survey.reached.update(dict.fromkeys(result.forgotten))
            await self._erase_what_runs_added(survey)
        if disk_cache := self._resources.disk_cache:
            await disk_cache.sweep(self.caller.tenant_id)
        await self._store.receipts.finish_erasures(self.caller.tenant_id)
        return result

    async def _erase_up_to_last_step(self, choose: Chooser, request: ForgetRequest) -> _Step | ServiceError:
        """Survey, and commit every step but the last, which is returned.

        A refusal is returned for the plan to raise, so that the committer first checks the idempotency key.
        """
        try:
            survey = await self._survey(choose, request)
        except ServiceError as error:
            return error
        batches = await self._batches(survey.events) or [[]]
        *steps, last = (_Step(survey, batch, is_first=number == 0) for number, batch in enumerate(batches))
        for step in steps:
            added, _ = await self._commit(partial(_erase_step, step=step), list[str], repeatable=True)
            survey.include(added)
        return last

    async def _erase_what_runs_added(self, survey: Survey) -> None:
        """A run has a ledger of its own, so it may have copied a memory while that was being erased."""
        # A new copy is erased even after a preview: with its original gone, no later forget could find it.
        # A new memory that only cites the original is kept, because the preview did not show it.
        cascade = survey.request.cascade and survey.request.preview_id is None

        async def find_added(draft: Draft) -> tuple[list[str], list[Erasable]]:
            for run_id in draft.scope.tenant.runs_in_use():
                await settled_head(self._store.database, run_ledger(self.caller.tenant_id, run_id))
            graph = await _provenance(draft)
            rows = await survey.added_since(graph, cascade=cascade)
            found = [event async for row in paced(rows) for event in events_of(graph.view, row)]
            async for row in paced((await graph.rows(survey.result.forgotten, erased=True)).values()):
                found += survey.later_events_about(graph.view, row)
            return [row.memory_id for row in rows], found

        while True:
            memory_ids, found = await self._read(find_added)
            await self._erase(found, survey.request.reason)
            if not memory_ids:
                return
            survey.include(memory_ids)

    async def _survey(self, choose: Chooser, request: ForgetRequest) -> Survey:
        async def work(draft: Draft) -> Survey:
            graph = await _provenance(draft)
            return await Survey.of(request, await choose(draft, graph.view), graph, draft.access)

        survey = await self._read(work)
        if not survey.is_as_previewed:
            raise _not_previewed(is_first=True)
        return survey

    async def _read(self, work: Callable[[Draft], Awaitable[T]]) -> T:
        """Run `work` at the database's head, outside the committer, on a draft that is never committed."""

        async def attempt(tenant: Tenant, is_retry: bool) -> T:
            await tenant.sync()
            head = tenant.main.head
            scope = (await bind(tenant, self.caller, None)).cut_at(top=head.seq)
            batch = Batch(tenant.main.name, head)
            return await work(Draft(self._resources, scope, batch, self._prepared, in_committer=False))

        return await self._store.tenants.attempt(self.caller.tenant_id, attempt)

    async def _erase(self, found: Sequence[Erasable], reason: str | None) -> None:
        for batch in await self._batches(found):
            plan = partial(_append_erasure, batch=batch, reason=reason)
            await self._commit(plan, type(None), repeatable=True)

    async def _batches(self, found: Sequence[Erasable]) -> list[list[Erasable]]:
        """One list for each commit, in order. Events that have already lost their content are left out."""
        unmeasured = [event.place async for event in paced(found) if event.size is None]
        measured: list[int] = []
        for start in range(0, len(unmeasured), _MEASURED_AT_ONCE):
            places = unmeasured[start : start + _MEASURED_AT_ONCE]
            measured += await content_sizes(self._store.database, places)
        sizes = iter(measured)
        remaining: list[tuple[Erasable, int]] = []
        async for event in paced(found):
            size = next(sizes) if event.size is None else event.size
            if size or event.size is not None:
                remaining.append((event, size))
        numbered = numbered_by_page(remaining, itemgetter(1), _BYTES_PER_COMMIT, _EVENTS_PER_COMMIT)
        batches = groupby(numbered, itemgetter(0))
        return [[event for _, (event, _) in batch] async for _, batch in paced(batches)]


def forgotten_of(erased: Erased) -> Forgotten:
    return Forgotten(**{name: getattr(erased, name) for name in Forgotten.__struct_fields__})


async def _erase_step(draft: Draft, step: _Step) -> list[str]:
    """Erase one batch, and whatever has been added since the survey. Returns the added memories' ids."""
    survey, batch, is_first = step
    graph = await _provenance(draft)
    new_rows = await survey.added_since(graph, cascade=survey.request.cascade)
    if new_rows and survey.request.preview_id is not None:
        raise _not_previewed(is_first=is_first)
    added = [event async for row in paced(new_rows) for event in events_of(graph.view, row)]
    async for event in paced(batch):
        added += survey.later_events_about(graph.view, event.row) if event.row else ()
    await _append_erasure(draft, [*batch, *added], survey.request.reason)
    return [row.memory_id for row in new_rows]


async def _append_erasure(draft: Draft, batch: Sequence[Erasable], reason: str | None) -> None:
    erased: dict[str, list[int]] = {}
    for ledger, seq in sorted({event.place for event in batch}):
        erased.setdefault(ledger, []).append(seq)
    if erased:
        ids = tuple(event.row.memory_id for event in reversed(batch) if event.row)
        data = events.Forgotten(erased=erased, memory_ids=ids, reason=reason)
        draft.append(data, ids[0] if len(ids) == 1 else new_id(), ERASURE_SHELF)


def _not_previewed(*, is_first: bool) -> Conflict:
    so_far = "Nothing was erased" if is_first else "Only part of what it showed was erased"
    return Conflict(
        f"This would erase something that the preview did not show as erased. {so_far}."
        " Preview again, with the options that you will confirm.",
        field="preview_id",
    )


async def _matching(snapshot: Snapshot, request: ForgetMatching) -> list[str]:
    view = snapshot.view
    snapshot.view = View(view.spaces, view.ever.as_of, view.valid_at)
    scan = snapshot.view.scan
    positions = np.flatnonzero(await matching(snapshot, request, served=False))
    return [scan.row(position).memory_id async for position in paced(positions.tolist())]


async def _run_layers(draft: Draft) -> tuple[Layer, ...]:
    tenant = draft.scope.tenant
    runs = [await tenant.run_ledger(run_id) for run_id in sorted(tenant.runs_in_use())]
    if runs:
        await tenant.sync(runs)
    return tuple(Layer(ledger, ledger.head.seq, (EVERYWHERE,)) for ledger in runs)


async def _provenance(draft: Draft) -> Provenance:
    return Provenance(await _everything(draft), await SavedLinks.of(draft))


async def _everything(draft: Draft) -> View:
    """One view of the real data and of every run, at all times. Their memories' ids never collide."""
    await draft.load()
    tenant, real = draft.scope.tenant, draft.at(draft.now).ever
    if not (layers := await _run_layers(draft)):
        return real
    spaces = await Scope(tenant, draft.caller, layers).load(draft.resources.embedder.dimensions)
    every_space = {*real.spaces, *spaces}
    merged = {space: [*real.spaces.get(space, ()), *spaces.get(space, ())] for space in every_space}
    return View(merged, real.as_of, real.valid_at)
