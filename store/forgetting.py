"""Erasure: the one thing that changes the past. It is an event of the tenant's ledger, whatever it erases."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence

import numpy as np

from ..schema.trust import Forget, ForgetMatching, Forgotten
from . import events
from .draft import Draft, new_id
from .events import ERASURE_SHELF, Header, MemoryStored, StatusChange
from .filtering import matching, require_some
from .lineage import descend, descendants
from .parts import Row
from .rendering import visible
from .scope import Layer, Scope
from .snapshot import Place
from .spaces import EVERYWHERE
from .view import View
from .writing import WriteHandle

_ERASED_PER_EVENT = 1_000


class Eraser(WriteHandle):
    async def forget(self, request: Forget) -> Forgotten:
        async def choose(draft: Draft, everything: View) -> list[Row]:
            return [visible(everything, request.memory_id)]

        return await self._forget(choose, request)

    async def forget_matching(self, request: ForgetMatching) -> Forgotten:
        require_some(request)

        async def choose(draft: Draft, everything: View) -> list[Row]:
            real = draft.at(draft.now)
            scan = View(real.spaces, real.ever.as_of, real.valid_at).scan
            return scan.rows(
                np.flatnonzero(await matching(await draft.snapshot(), scan, request, served=False))
            )

        return await self._forget(choose, request)

    async def _forget(
        self, choose: Callable[[Draft, View], Awaitable[list[Row]]], request: Forget | ForgetMatching
    ) -> Forgotten:
        async def plan(draft: Draft) -> Forgotten:
            everything = await _everything(draft)
            doomed = _reach(everything, await choose(draft, everything), request.cascade)
            left = [row for row in descendants(everything, doomed) if row.memory_id not in doomed]
            rows = sorted(doomed.values(), key=lambda row: row.when)
            for start in range(0, 0 if request.dry_run else len(rows), _ERASED_PER_EVENT):
                chunk = rows[start : start + _ERASED_PER_EVENT]
                places = [place for row in chunk for place in _places(everything, row)]
                erase(draft, places, request.reason, [row.memory_id for row in chunk])
            return Forgotten(
                [row.memory_id for row in rows], [row.memory_id for row in left], request.dry_run
            )

        await self._store.receipts.flush()
        return (await self._commit(plan, Forgotten, repeatable=request.dry_run))[0]


def erase(draft: Draft, places: Iterable[Place], reason: str | None, memory_ids: Sequence[str] = ()) -> None:
    """Append the event that erases these events' content, in any of the tenant's ledgers."""
    erased: dict[str, list[int]] = {}
    for ledger, seq in sorted(set(places)):
        erased.setdefault(ledger, []).append(seq)
    facts = events.Forgotten(erased=erased, memory_ids=tuple(memory_ids), reason=reason)
    draft.append(facts, memory_ids[0] if len(memory_ids) == 1 else new_id(), ERASURE_SHELF)


async def _everything(draft: Draft) -> View:
    """The real data at all times, with every run laid over it at once: their ids do not collide."""
    await draft.load()
    tenant, real = draft.scope.tenant, draft.at(draft.now).ever
    runs = [await tenant.run_ledger(run_id) for run_id in sorted(tenant.runs_in_use())]
    if not runs:
        return real
    await tenant.sync(runs)
    layers = tuple(Layer(ledger, ledger.head.seq, (EVERYWHERE,)) for ledger in runs)
    spaces = await Scope(tenant, draft.caller, layers).load(draft.store.embedder.dimensions)
    merged = {
        space: [*real.spaces.get(space, ()), *spaces.get(space, ())] for space in {*real.spaces, *spaces}
    }
    return View(merged, real.as_of, real.valid_at)


def _reach(view: View, chosen: list[Row], cascade: bool) -> dict[str, Row]:
    """The chosen memories, all that holds the same content, and with `cascade` all that descends."""

    def follows(child: MemoryStored, parent_id: str) -> bool:
        return cascade or child.generated or parent_id in (child.copy_of, child.promoted_from)

    doomed: dict[str, Row] = {}
    while chosen:
        doomed.update((row.memory_id, row) for row in chosen)
        # An original may be gone with its run while other copies of it remain.
        originals = {
            origin
            for row in chosen
            if row.lineage and (origin := row.lineage.copy_of or row.lineage.promoted_from)
        }
        found = [*filter(None, map(view.find, originals))]
        found += descend(
            view, originals, lambda child, parent_id: parent_id in (child.copy_of, child.promoted_from)
        )
        found += descend(view, [row.memory_id for row in chosen], follows)
        chosen = [row for row in found if row.memory_id not in doomed]
    return doomed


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
    yield from ((header.ledger, header.seq) for header in headers if header.digest)
