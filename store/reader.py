"""Every read of memories, bound to one caller and one basis. There is no unscoped read to call."""

from collections.abc import Callable
from functools import partial

from ..schema.memories import ListMemories, Memories, MemoryAtBasis, MemoryPage
from ..schema.relationships import GetRelated, Related, RelatedMemory
from ..schema.search import Context, GetContext, Search, SearchResults
from ..schema.statistics import GetStatistics, GetTimeline, GetTrending, Statistics, Timeline, Trending
from ..schema.trust import History, ListTombstones, TombstonePage
from .engine.cursors import cursor_key, write_cursor
from .engine.paging import page_after
from .handles import Call, ReadHandle
from .pacing import paced
from .projection.rows import MemoryRow
from .recall import listing, search, statistics
from .recall.history import history
from .recall.lineage import descendants
from .recall.neighbours import CONTRADICTS, linked, similar
from .recall.replies import render, visible
from .store import Health
from .storing.tombstones import all_tombstones, fact_digest


class Reader(ReadHandle):
    # This and `book_for` are kept because a release made them public. Nothing in the service uses them.
    book = "memories"

    @classmethod
    def book_for(cls, call: Call) -> str:
        return cls._ledger_kind_for(call)

    async def get(self, memory_id: str) -> MemoryAtBasis:
        view = await self._snapshot.load()
        rows = [visible(view, memory_id)]
        return (await render(self._snapshot, rows, MemoryAtBasis, lambda _: {"basis": self.basis}))[0]

    async def page(self, request: ListMemories) -> MemoryPage:
        return await listing.page(self._snapshot, request)

    async def facts(self, fact_key: str, *, series: bool = False, cursor: str | None = None) -> Memories:
        view = await self._snapshot.load()
        fact = fact_digest(self._snapshot.scope.tenant.access, fact_key) or ""
        rows = listing.fact_rows(view, fact, series=series)
        sign = 1 if series else -1
        return await self._memories(rows, lambda row: [sign * n for n in (row.valid_from, *row.when)], cursor)

    async def search(self, request: Search) -> SearchResults:
        rows, results = await search.search(self._snapshot, request)
        self._leave_receipt(rows)
        return results

    async def context(self, request: GetContext) -> Context:
        rows, context = await search.context(self._snapshot, request)
        self._leave_receipt(rows)
        return context

    async def related(self, request: GetRelated) -> Related:
        view = await self._snapshot.load()
        scan, row = view.scan, visible(view, request.memory_id)
        (event,) = await self._snapshot.memories([row], vectors=True)
        served = scan.served  # Computed first, so that `view.state` below reuses the statuses.
        # A new version supersedes the one that it contradicts, and a reviewer needs to see the two together.
        edges = [
            edge
            async for edge in paced(await linked(view, row))
            if (state := view.state(edge.other)).is_served
            or (edge.relationship == CONTRADICTS and state.validity == "superseded")
        ]
        stated = {(edge.other, edge.relationship) for edge in edges}
        close = similar(view, served, event.vector, row)
        edges += (edge for edge in close if (edge.other, edge.relationship) not in stated)
        if request.relationship_type:
            wanted = {name.upper() for name in request.relationship_type}
            edges = [edge for edge in edges if edge.relationship in wanted]
        rows = [edge.other for edge in edges[: request.limit]]
        shown, next_cursor = await page_after(view, rows, lambda index: [index], request.cursor, self.basis)
        edges = edges[shown.start : shown.stop]
        memories = await render(self._snapshot, [edge.other for edge in edges])
        related = [
            RelatedMemory(
                memory=memory,
                relationship_type=edge.relationship,
                direction=edge.direction,
                similarity=edge.similarity,
            )
            for edge, memory in zip(edges, memories, strict=True)
        ]
        return Related(related, self.basis, next_cursor)

    async def derived(self, memory_id: str, *, cursor: str | None = None) -> Memories:
        view = await self._snapshot.load()
        rows = await descendants(view, [visible(view, memory_id).memory_id])
        return await self._memories(rows, lambda row: list(row.when), cursor)

    async def history(self, memory_id: str, *, cursor: str | None = None) -> History:
        return await history(self._snapshot, visible(await self._snapshot.load(), memory_id), cursor)

    async def tombstones(self, request: ListTombstones) -> TombstonePage:
        before: tuple[int, int] | None = cursor_key(request.cursor, tuple[int, int])
        tombstones = [
            tombstone
            async for tombstone in all_tombstones(await self._snapshot.load())
            if (request.include_lifted or tombstone.lifted_at is None)
            and request.memory_id in (None, tombstone.data.memory_id)
            and (before is None or tombstone.seen.when < before)
        ]
        tombstones.sort(key=lambda tombstone: tombstone.seen.when, reverse=True)
        shown = tombstones[: request.limit]
        cursor = write_cursor(self.basis, list(shown[-1].seen.when)) if len(tombstones) > len(shown) else None
        return TombstonePage([tombstone.shown() for tombstone in shown], cursor, self.basis)

    async def statistics(self, request: GetStatistics) -> Statistics:
        return await statistics.statistics(self._snapshot, request)

    async def trending(self, request: GetTrending) -> Trending:
        return await statistics.trending(self._snapshot, request)

    async def timeline(self, request: GetTimeline) -> Timeline:
        return await statistics.timeline(self._snapshot, request)

    async def health(self) -> Health:
        return await self._call.store.health()

    async def _memories(
        self, rows: list[MemoryRow], key: Callable[[MemoryRow], list[int]], cursor: str | None
    ) -> Memories:
        view = self._snapshot.view
        shown, next_cursor = await page_after(view, rows, lambda index: key(rows[index]), cursor, self.basis)
        memories = await render(self._snapshot, rows[shown.start : shown.stop])
        return Memories(memories, self.basis, next_cursor)

    def _leave_receipt(self, rows: list[MemoryRow]) -> None:
        call = self._call
        receipt = (self._snapshot.scope, call.operation, call.request, self.basis, rows)
        self._snapshot.once_confirmed.append(partial(call.store.receipts.add, *receipt))
