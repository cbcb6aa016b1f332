"""Every read of memories, bound to one caller and one basis. There is no unscoped read to call."""

from functools import partial

from ..schema.memories import ListMemories, Memories, MemoryAtBasis, MemoryPage
from ..schema.relationships import GetRelated, Related, RelatedMemory
from ..schema.search import Context, GetContext, Search, SearchResults
from ..schema.statistics import GetStatistics, GetTimeline, GetTrending, Statistics, Timeline, Trending
from ..schema.trust import History, ListTombstones, TombstonePage
from . import listing, recall, statistics
from .basis import cursor_key, write_cursor
from .health import Health
from .history import history
from .lineage import descendants
from .neighbours import CONTRADICTS, linked, similar
from .parts import Row
from .rendering import build, render, visible
from .snapshot import ReadHandle
from .tombstones import Marker, all_markers, fact_digest


class Reader(ReadHandle):
    async def get(self, memory_id: str) -> MemoryAtBasis:
        view = await self._snapshot.view()
        row = visible(view, memory_id)
        (event,) = await self._snapshot.memories([row])
        return build(MemoryAtBasis, self._snapshot, view, row, event, view.state(row), basis=self.basis)

    async def page(self, request: ListMemories) -> MemoryPage:
        return await listing.page(self._snapshot, request)

    async def facts(self, fact_key: str, *, series: bool = False) -> Memories:
        view = await self._snapshot.view()
        fact = fact_digest(self._snapshot.scope.tenant.access, fact_key) or ""
        rows = listing.fact_rows(view, fact, series=series)
        return Memories(await render(self._snapshot, view, rows), self.basis)

    async def search(self, request: Search) -> SearchResults:
        found = await recall.search(self._snapshot, request, explain=request.explain)
        self._leave_receipt([row for row, _ in found])
        return SearchResults([result for _, result in found], self.basis)

    async def context(self, request: GetContext) -> Context:
        rows, context = await recall.context(self._snapshot, request)
        self._leave_receipt(rows)
        return context

    async def related(self, request: GetRelated) -> Related:
        view = await self._snapshot.view()
        scan, row = view.scan, visible(view, request.memory_id)
        (event,) = await self._snapshot.memories([row], vectors=True)
        # A new version supersedes the one that it contradicts, and a reviewer needs to see the two together.
        edges = [
            edge
            for edge in linked(view, row)
            if (state := view.state(edge.other)).is_served
            or (edge.relationship == CONTRADICTS and state.validity == "superseded")
        ]
        stated = {(edge.other, edge.relationship) for edge in edges}
        close = similar(view, scan.served, event.vector, row)
        edges += (edge for edge in close if (edge.other, edge.relationship) not in stated)
        if request.relationship_type:
            wanted = {name.upper() for name in request.relationship_type}
            edges = [edge for edge in edges if edge.relationship in wanted]
        edges = edges[: request.limit]
        memories = await render(self._snapshot, view, [edge.other for edge in edges])
        related = [
            RelatedMemory(
                memory=memory,
                relationship_type=edge.relationship,
                direction=edge.direction,
                similarity=edge.similarity,
            )
            for edge, memory in zip(edges, memories, strict=True)
        ]
        return Related(related, self.basis)

    async def derived(self, memory_id: str) -> Memories:
        view = await self._snapshot.view()
        rows = descendants(view, [visible(view, memory_id).memory_id])
        return Memories(await render(self._snapshot, view, rows), self.basis)

    async def history(self, memory_id: str) -> History:
        view = await self._snapshot.view()
        return await history(self._snapshot, view, visible(view, memory_id))

    async def tombstones(self, request: ListTombstones) -> TombstonePage:
        before: tuple[int, int] | None = cursor_key(request.cursor, tuple[int, int])

        def is_wanted(marker: Marker) -> bool:
            return (
                (request.include_lifted or marker.lifted_at is None)
                and request.memory_id in (None, marker.facts.memory_id)
                and (before is None or marker.seen.when < before)
            )

        markers = list(filter(is_wanted, reversed(all_markers(await self._snapshot.view()))))
        shown = markers[: request.limit]
        cursor = write_cursor(self.basis, list(shown[-1].seen.when)) if len(markers) > len(shown) else None
        return TombstonePage([marker.shown() for marker in shown], cursor, self.basis)

    async def statistics(self, request: GetStatistics) -> Statistics:
        return await statistics.statistics(self._snapshot, request)

    async def trending(self, request: GetTrending) -> Trending:
        return await statistics.trending(self._snapshot, request)

    async def timeline(self, request: GetTimeline) -> Timeline:
        return await statistics.timeline(self._snapshot, request)

    async def health(self) -> Health:
        return await self._snapshot.store.health()

    def _leave_receipt(self, rows: list[Row]) -> None:
        snapshot = self._snapshot
        snapshot.once_confirmed.append(partial(snapshot.store.receipts.add, self._call, snapshot, rows))
