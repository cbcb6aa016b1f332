"""Keeping today's instruments and links in Neo4j, in the background, for users' own queries.

A pass goes from the progress that Neo4j records to the present. Doing any part of it twice is harmless, so
one that is interrupted is simply made again, by any replica.
"""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from time import monotonic
from typing import Any, TypeVar

import numpy as np

from .. import times
from ..concurrency import left_for_a_later_pass
from ..format.names import INSTRUMENT_SHELF, SPACE_SHELF, space_of_shelf
from ..graph.instruments import Lease, LeaseLost, Progress, shelves_written, tenants_behind
from ..ledger.tenant import Tenant
from ..pacing import paced
from ..projection.columns import Column
from ..projection.instrument_history import InstrumentHistory, company_of
from ..projection.links import linked_ids
from ..projection.master import KnownMaster, Master
from ..projection.projection import Projection
from ..projection.rows import MemoryRow, ProjectionSlice
from ..projection.view import View
from ..times import NEVER
from .draft import new_id
from .resources import Resources

T = TypeVar("T")

_PASS_SECONDS = 2
_PASSES_PER_SWEEP = 30  # A sweep asks Neo4j for tenants that were left behind, as by a restart or a restore.
_ROWS_AT_ONCE = 200
_REST_PER_SECOND_OF_WORK = 3
_LONGEST_REST_SECONDS = 2
_RELEASE_SECONDS = 1  # After a failure or at shutdown. A lease that is not released expires.
_PROPERTIES = ("symbol", "cik", "isin", "figi", "cusip", "company_id", "sector", "exchange")
_FAILURE = "The instruments in Neo4j could not be updated"


class InstrumentGraph:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._reached: dict[str, Progress] = {}
        self._passing = asyncio.Lock()

    async def keep_up(self) -> None:
        for passes in count():
            await asyncio.sleep(_PASS_SECONDS)
            behind = {tenant_id for tenant_id, seq in self._heads() if self._is_behind(tenant_id, seq)}
            if passes % _PASSES_PER_SWEEP == 0:
                with left_for_a_later_pass(_FAILURE, LeaseLost):
                    behind.update(await tenants_behind(self._resources.database, times.now()))
            for tenant_id in sorted(behind):
                with left_for_a_later_pass(_FAILURE, LeaseLost):
                    await self.update(tenant_id)

    async def update(self, tenant_id: str) -> bool:
        """Bring one tenant up to date. False if another process is doing so."""
        lease = Lease(self._resources.database, tenant_id, new_id())
        async with self._passing:
            if (progress := await lease.claim()) is None:
                return False
            try:
                attempt = partial(self._pass, lease, progress)
                progress = await self._resources.tenants.attempt(tenant_id, attempt)
            except BaseException:
                with suppress(Exception):  # It must not replace a cancellation, or shutdown would never end.
                    await asyncio.wait_for(lease.release(progress), _RELEASE_SECONDS)
                raise
            await lease.release(progress)
            self._reached[tenant_id] = progress
        return True

    def _heads(self) -> Iterator[tuple[str, int]]:
        """Of the tenants whose master is in use here. Finding them costs no statement."""
        for tenant in self._resources.tenants.all_cached():
            if isinstance(master := tenant.main.loaded(INSTRUMENT_SHELF), Master) and master.versions:
                yield tenant.tenant_id, tenant.main.head.seq

    def _is_behind(self, tenant_id: str, seq: int) -> bool:
        reached = self._reached.get(tenant_id)
        return reached is None or reached.seq != seq or reached.due_at <= times.now()

    async def _pass(self, lease: Lease, since: Progress, tenant: Tenant, is_retry: bool) -> Progress:
        await tenant.sync()
        return await _Pass(self._resources, lease, tenant, since).run()


class _Pass:
    def __init__(self, resources: Resources, lease: Lease, tenant: Tenant, since: Progress) -> None:
        self._resources = resources
        self._lease = lease
        self._tenant = tenant
        self._main = tenant.main
        self._since = since
        self._cut = tenant.main.head.seq
        self._now = max(times.now(), tenant.main.head.recorded_at, since.known_at)
        self._is_due = since.due_at <= self._now  # Something written earlier has become known, or has begun.
        self._due_at = NEVER if self._is_due else since.due_at

    async def run(self) -> Progress:
        master, since = await Master.of(self._tenant), self._since
        known = master.at(self._cut, self._now)
        changed = set(master.ids_in(known.edition, but_not=master.at(since.seq, since.known_at).edition))
        await self._write_instruments(known, known.ids() if self._is_due else sorted(changed))
        self._look_again_at(master.next_known_after(self._now))
        if changed or self._is_due or not since.seq:
            spaces = sorted(await self._main.spaces())
        else:
            shelves = await shelves_written(self._resources.database, self._main.name, since.seq, self._cut)
            spaces = [space_of_shelf(shelf) for shelf in shelves if shelf.startswith(SPACE_SHELF)]
        words = await _words_affected(master, changed)
        for space in spaces:
            await self._write_edges(known, space, words)
        return Progress(self._cut, self._now, self._due_at)

    async def _write_instruments(self, known: KnownMaster, ids: list[str]) -> None:
        async for batch in _batches_with_rests(ids):
            properties = {each: self._properties(known[each]) async for each in paced(batch)}
            await self._lease.set_instruments(properties)

    def _properties(self, history: InstrumentHistory) -> dict[str, Any]:
        for each in history.periods:
            self._look_again_at(each.start, each.listing.valid_to or NEVER)
        period = history.at(self._now)
        listing, ends = period.listing, history.delisted_at(period)
        return {name: getattr(listing, name) for name in _PROPERTIES} | {
            "name": next(iter(listing.names), None),
            "names": history.names,
            "symbols": history.symbols,
            "delisted": ends is not None and ends <= self._now,
        }

    async def _write_edges(self, known: KnownMaster, space: str, words: Collection[str]) -> None:
        projection = await Projection.of(self._main, space, self._resources.embedder.dimensions)
        self._tenant.make_room([projection])
        part = ProjectionSlice(projection, self._cut, 0)
        view = View({space: [part]}, self._now, self._now)
        revisited = await self._may_have_changed(part, words)
        async for batch in _batches_with_rests(sorted(revisited.union(self._newly_known(part)))):
            links: dict[str, list[str]] = {}
            async for number in paced(batch):
                if view.holds(row := MemoryRow(part, number)):
                    ids = list(await linked_ids(view, known, row))
                    if ids or number in revisited:
                        links[row.memory_id] = ids
            if links:
                await self._lease.set_edges(links)

    def _newly_known(self, part: ProjectionSlice) -> list[int]:
        memories = part.projection.memories
        known_at = memories.column(Column.KNOWN_AT)[: part.count]
        self._look_again_at(int(known_at.min(where=known_at > self._now, initial=NEVER)))
        is_new = known_at > self._since.known_at
        is_new[memories.count_upto(self._since.seq) :] = True
        return np.flatnonzero(is_new).tolist()

    async def _may_have_changed(self, part: ProjectionSlice, words: Collection[str]) -> set[int]:
        """The rows that have a word of a changed instrument, or whose links were mended."""
        projection, since = part.projection, self._since
        rows: set[int] = set()
        if words:
            keys = await projection.mentions.keys_under(words, 0, len(projection.mentions.keys))
            rows.update(np.unique(await projection.mentions.rows_with(keys, 0, part.count)).tolist())
        async for memory_id, mends in paced(list(projection.events.mended.items())):
            self._look_again_at(*(mend.known_at for mend in mends))
            is_changed = any(mend.seq > since.seq or mend.known_at > since.known_at for mend in mends)
            if (words or is_changed) and (row := projection.memories.row_of(memory_id, part.cut)) is not None:
                rows.add(row)
        return rows

    def _look_again_at(self, *moments: int) -> None:
        self._due_at = min([self._due_at, *(moment for moment in moments if moment > self._now)])


async def _batches_with_rests(items: Sequence[T]) -> AsyncIterator[Sequence[T]]:
    """Leaves most of the event loop and of Neo4j to requests, and rests longer when they are busy."""
    worked = 0.0
    for start in range(0, len(items), _ROWS_AT_ONCE):
        await asyncio.sleep(min(_REST_PER_SECOND_OF_WORK * worked, _LONGEST_REST_SECONDS))
        began = monotonic()
        yield items[start : start + _ROWS_AT_ONCE]
        worked = monotonic() - began


async def _words_affected(master: Master, changed: Collection[str]) -> set[str]:
    """A name links every share class, so the words of a changed instrument's other classes count too."""
    words: set[str] = set()
    async for instrument_id in paced(changed):
        companies = {company_of(instrument_id, version.listing) for version in master.versions[instrument_id]}
        for company in companies - words:
            words |= master.words_of(master.under(company))
    return words
