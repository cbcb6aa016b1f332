"""Erasure: the one thing that changes the past. It is an event of the tenant's ledger, whatever it erases.

A forget surveys what it must erase, and then erases that in commits of a bounded size. Each commit also
looks for copies that were made since the survey.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

import numpy as np
from msgspec import structs

from ...schema import limits
from ...schema.errors import Conflict, ServiceError
from ...schema.trust import Forget, ForgetMatching, Forgotten
from ..engine.draft import Batch, Draft, new_id
from ..engine.scope import Layer, Scope, bind
from ..engine.snapshot import Snapshot
from ..format import events
from ..format.names import ERASURE_SHELF, run_ledger
from ..graph.head import settled_head
from ..graph.sizes import content_sizes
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

Chooser = Callable[[Draft, View], Awaitable[Choice]]


class ForgetWriter(WriteHandle):
    async def forget(self, request: Forget) -> Forgotten:
        async def choose(draft: Draft, everything: View) -> Choice:
            return Choice([visible(everything, request.memory_id).memory_id])

        return _reply(await self._forget(choose, request))

    async def forget_matching(self, request: ForgetMatching) -> Forgotten:
        require_constraint(request, served=False)

        async def choose(draft: Draft, everything: View) -> Choice:
            ids = await _matching(await draft.snapshot(draft.at(draft.now)), request)
            for layer in await _run_layers(draft):
                snapshot = await Snapshot.of(
                    self._resources, Scope(draft.scope.tenant, self.caller, (layer,))
                )
                await snapshot.load()
                ids += await _matching(snapshot, request)
            return Choice(ids)

        return _reply(await self._forget(choose, request))

    async def _forget(self, choose: Chooser, request: ForgetRequest) -> Erased:
        if request.dry_run:
            return (await self._survey(choose, request)).result
        survey: Survey | None = None

        async def erase_all_but_the_last() -> Callable[[Draft], Awaitable[list[str]]] | ServiceError:
            nonlocal survey
            try:
                survey = await self._survey(choose, request)
            except ServiceError as error:
                return error
            *first, last = await self._batches(survey.events) or [[]]
            for number, batch in enumerate(first):
                plan = partial(_erase_surveyed, survey=survey, batch=batch, is_first=not number)
                survey.include((await self._commit(plan, list[str], repeatable=True))[0])
            return partial(_erase_surveyed, survey=survey, batch=last, is_first=not first)

        async def finish(draft: Draft) -> Erased:
            # Only the committer knows whether a retry was already served, so it starts the work and refuses.
            erase_the_last = draft.prepared.result("erasure", erase_all_but_the_last)
            if isinstance(erase_the_last, ServiceError):
                raise erase_the_last
            latecomers, result = await erase_the_last(draft), cast(Survey, survey).result
            return structs.replace(result, forgotten=result.forgotten + latecomers)

        await self._store.receipts.flush()
        result, commit = await self._commit(finish, cast(type[Erased | int], Erased | int))
        if isinstance(result, int):  # An earlier release stored the number of entries, and then the rest.
            result = structs.replace((await self._commit(finish, Erased))[0], entries=result)
        if commit.scope.tenant.runs_in_use():
            # A retry that was answered from its key has no survey, so it looks through all that runs hold.
            heads = {commit.scope.tenant.main.name: commit.scope.top.cut}
            survey = replace(survey, result=result) if survey else Survey(request, result, heads, {}, {})
            survey.reached.update(dict.fromkeys(result.forgotten))
            await self._erase_what_runs_added(survey)
        return result

    async def _erase_what_runs_added(self, survey: Survey) -> None:
        """A run has a ledger of its own, so it may have copied a memory while that was being erased."""
        # The original is gone, so a copy could never be previewed. What only cites it is left, if unseen.
        cascade = survey.request.cascade and survey.request.preview_id is None

        async def look(draft: Draft) -> tuple[list[str], list[Erasable]]:
            for run_id in draft.scope.tenant.runs_in_use():
                await settled_head(self._store.database, run_ledger(self.caller.tenant_id, run_id))
            graph = await _provenance(draft)
            rows = await survey.latecomers(graph, cascade=cascade)
            found = [event async for row in paced(rows) for event in events_of(graph.view, row)]
            async for row in paced((await graph.rows(survey.result.forgotten, erased=True)).values()):
                found += survey.later_remarks(graph.view, row)
            return [row.memory_id for row in rows], found

        while True:
            memory_ids, found = await self._read(look)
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
            return await work(
                Draft(
                    self._resources, scope, Batch(tenant.main.name, head), self._prepared, in_committer=False
                )
            )

        return await self._store.tenants.attempt(self.caller.tenant_id, attempt)

    async def _erase(self, found: Sequence[Erasable], reason: str | None) -> None:
        for batch in await self._batches(found):
            await self._commit(
                partial(_append_erasure, batch=batch, reason=reason), type(None), repeatable=True
            )

    async def _batches(self, found: Sequence[Erasable]) -> list[list[Erasable]]:
        """One list for each commit, in order. Events that have already lost their content are left out."""
        unmeasured = [event.place async for event in paced(found) if event.size is None]
        measured: list[int] = []
        for start in range(0, len(unmeasured), _MEASURED_AT_ONCE):
            places = unmeasured[start : start + _MEASURED_AT_ONCE]
            measured += await content_sizes(self._store.database, places)
        sizes = iter(measured)
        batches: list[list[Erasable]] = []
        used = 0
        async for event in paced(found):
            size = next(sizes) if event.size is None else event.size
            if event.size is None and not size:
                continue
            used += size
            if not batches or len(batches[-1]) == _EVENTS_PER_COMMIT or used > _BYTES_PER_COMMIT:
                batches.append([])
                used = size
            batches[-1].append(event)
        return batches


def _reply(erased: Erased) -> Forgotten:
    return Forgotten(**{name: getattr(erased, name) for name in Forgotten.__struct_fields__})


async def _erase_surveyed(draft: Draft, survey: Survey, batch: list[Erasable], is_first: bool) -> list[str]:
    """Erase one batch, with all that has been added since the survey. Returns the added memories."""
    graph = await _provenance(draft)
    latecomers = await survey.latecomers(graph, cascade=survey.request.cascade)
    if latecomers and survey.request.preview_id is not None:
        raise _not_previewed(is_first=is_first)
    added = [event async for row in paced(latecomers) for event in events_of(graph.view, row)]
    async for event in paced(batch):
        added += survey.later_remarks(graph.view, event.row) if event.row else ()
    await _append_erasure(draft, [*batch, *added], survey.request.reason)
    return [row.memory_id for row in latecomers]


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
    """The real data at all times, with every run laid over it at once: their ids do not collide."""
    await draft.load()
    tenant, real = draft.scope.tenant, draft.at(draft.now).ever
    if not (layers := await _run_layers(draft)):
        return real
    spaces = await Scope(tenant, draft.caller, layers).load(draft.resources.embedder.dimensions)
    merged = {
        space: [*real.spaces.get(space, ()), *spaces.get(space, ())] for space in {*real.spaces, *spaces}
    }
    return View(merged, real.as_of, real.valid_at)
