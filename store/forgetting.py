"""Erasure: the one thing that changes the past. It is an event of the tenant's ledger, whatever it erases."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

import numpy as np

from ..schema.basis import StatedBasis
from ..schema.trust import Forget, ForgetMatching, Forgotten
from . import events
from .basis import resolve
from .chain import run_ledger, tenant_of
from .draft import Draft, new_id
from .events import ERASURE_SHELF, Header, Held, MemoryStored, Record, StatusChange, Verified
from .filtering import matching, require_some
from .graph.head import settled_head
from .lineage import descend, descendants
from .parts import Row
from .rendering import visible
from .scope import Layer, Scope
from .snapshot import Place, Snapshot
from .spaces import EVERYWHERE
from .view import View
from .writing import WriteHandle

_ERASED_PER_EVENT = 1_000

Choice = Callable[[Draft, View], Awaitable[list[Row]]]


class Eraser(WriteHandle):
    async def forget(self, request: Forget) -> Forgotten:
        async def choose(draft: Draft, everything: View) -> list[Row]:
            return [visible(everything, request.memory_id)]

        return await self._forget(choose, request)

    async def forget_matching(self, request: ForgetMatching) -> Forgotten:
        require_some(request)

        async def choose(draft: Draft, everything: View) -> list[Row]:
            rows = await _matching(await draft.snapshot(), draft.at(draft.now), request)
            for layer in await _run_layers(draft):
                scope = Scope(draft.scope.tenant, self.caller, (layer,))
                moment = await resolve(scope, StatedBasis(), self._store.timezone, self._store.ranker)
                snapshot = Snapshot(self._store, moment)
                rows += await _matching(snapshot, await snapshot.view(), request)
            return rows

        return await self._forget(choose, request)

    async def _forget(self, choose: Choice, request: Forget | ForgetMatching) -> Forgotten:
        erased: set[Place] = set()

        async def plan(draft: Draft) -> Forgotten:
            everything = await _everything(draft)
            doomed = _reach(everything, await choose(draft, everything), request.cascade)
            left = [row for row in descendants(everything, doomed) if row.memory_id not in doomed]
            rows = sorted(doomed.values(), key=lambda row: row.when)
            for start in range(0, 0 if request.dry_run else len(rows), _ERASED_PER_EVENT):
                chunk = rows[start : start + _ERASED_PER_EVENT]
                if places := {place for row in chunk for place in _holding(everything, row)} - erased:
                    erase(
                        draft, places, request.reason, [row.memory_id for row in chunk if not row.is_erased]
                    )
            return Forgotten(
                [row.memory_id for row in rows], [row.memory_id for row in left], request.dry_run
            )

        async def again(draft: Draft, everything: View) -> list[Row]:
            return list(filter(None, map(everything.locate, result.forgotten)))

        await self._store.receipts.flush()
        result, done = await self._commit(plan, Forgotten, repeatable=request.dry_run)
        # A run has a ledger of its own, so it may have copied the content while this was being committed.
        while (done.records or done.is_replay) and (runs := done.scope.tenant.runs_in_use()):
            erased.update(_erased_by(done.records))
            for run_id in runs:
                await settled_head(self._store.database, run_ledger(self.caller.tenant_id, run_id))
            choose = again
            result, done = await self._commit(plan, Forgotten, repeatable=True)
        return result


def erase(draft: Draft, places: Iterable[Place], reason: str | None, memory_ids: Sequence[str] = ()) -> None:
    """Append the event that erases these events' content, in any of the tenant's ledgers."""
    erased: dict[str, list[int]] = {}
    for ledger, seq in sorted(set(places)):
        erased.setdefault(ledger, []).append(seq)
    facts = events.Forgotten(erased=erased, memory_ids=tuple(memory_ids), reason=reason)
    draft.append(facts, memory_ids[0] if len(memory_ids) == 1 else new_id(), ERASURE_SHELF)


def _erased_by(records: Iterable[Record]) -> Iterator[Place]:
    for facts in (record.header.facts for record in records):
        if isinstance(facts, events.Forgotten):
            yield from ((ledger, seq) for ledger, seqs in facts.erased.items() for seq in seqs)


async def _matching(snapshot: Snapshot, view: View, request: ForgetMatching) -> list[Row]:
    scan = View(view.spaces, view.ever.as_of, view.valid_at).scan
    return scan.rows(np.flatnonzero(await matching(snapshot, scan, request, served=False)))


async def _run_layers(draft: Draft) -> tuple[Layer, ...]:
    tenant = draft.scope.tenant
    runs = [await tenant.run_ledger(run_id) for run_id in sorted(tenant.runs_in_use())]
    if runs:
        await tenant.sync(runs)
    return tuple(Layer(ledger, ledger.head.seq, (EVERYWHERE,)) for ledger in runs)


async def _everything(draft: Draft) -> View:
    """The real data at all times, with every run laid over it at once: their ids do not collide."""
    await draft.load()
    tenant, real = draft.scope.tenant, draft.at(draft.now).ever
    if not (layers := await _run_layers(draft)):
        return real
    spaces = await Scope(tenant, draft.caller, layers).load(draft.store.embedder.dimensions)
    merged = {
        space: [*real.spaces.get(space, ()), *spaces.get(space, ())] for space in {*real.spaces, *spaces}
    }
    return View(merged, real.as_of, real.valid_at)


def _reach(view: View, chosen: list[Row], cascade: bool) -> dict[str, Row]:
    """The chosen memories, all that holds the same content, and with `cascade` all that descends."""

    def follows(child: MemoryStored, parent_id: str) -> bool:
        return (
            cascade or child.generated or parent_id in (child.copy_of, child.promoted_from, child.text_from)
        )

    doomed: dict[str, Row] = {}
    while chosen:
        doomed.update((row.memory_id, row) for row in chosen)
        # An original may be gone with its run while other copies of it remain.
        originals = {
            origin
            for row in chosen
            if row.lineage
            for origin in filter(None, (row.lineage.copy_of, row.lineage.promoted_from))
        }
        found = [*filter(None, map(view.find, originals))]
        found += descend(
            view, originals, lambda child, parent_id: parent_id in (child.copy_of, child.promoted_from)
        )
        found += descend(view, [row.memory_id for row in chosen], follows)
        chosen = [row for row in found if row.memory_id not in doomed]
    return doomed


def _holding(view: View, row: Row) -> Iterator[Place]:
    """Once a memory is erased, only a run can have added to what was said about it."""
    return (
        (ledger, seq)
        for ledger, seq in _places(view, row)
        if not row.is_erased or (ledger != tenant_of(ledger) and (ledger, seq) != (row.ledger, row.seq))
    )


def _places(view: View, row: Row) -> Iterator[Place]:
    """The memory, its outcomes, and every reason that was given about it."""
    yield row.ledger, row.seq
    headers: list[Header] = [seen.header for seen in view.changes(row)]
    headers += (seen.header for seen, _ in view.settlements(row))
    if corrected := view.find(row.lineage and row.lineage.corrects):
        about_it = (seen.header for seen in view.changes(corrected))
        headers += (
            h for h in about_it if isinstance(h.facts, StatusChange) and h.facts.other == row.memory_id
        )
    for correction in view.children(row.memory_id):
        if correction.lineage and correction.lineage.corrects == row.memory_id:
            about_it = (seen.header for seen in view.changes(correction))
            headers += (header for header in about_it if isinstance(header.facts, Held | Verified))
    spaces = [part.projection for part in view.spaces[row.space]]
    for tombstone_id in (left for space in spaces for left in space.tombstones_of.get(row.memory_id, ())):
        headers += (lift for space in spaces for lift in space.lifts.get(tombstone_id, ()))
    yield from ((header.ledger, header.seq) for header in headers if header.digest)
