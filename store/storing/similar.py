"""Finding a new memory's nearest neighbours. That scans every vector, so it is done outside the committer."""

import asyncio
from collections.abc import Awaitable
from functools import partial

from ...schema.memories import Neighbour
from ..caller import Caller
from ..engine.draft import Draft
from ..engine.preparation import Unprepared
from ..engine.resources import Resources
from ..engine.scope import bind
from ..format.chain import Head
from ..ledger.tenant import Tenant
from ..projection.view import View
from ..recall.neighbours import most_similar


class NeighbourSearch:
    """It finds none until it is run."""

    def __init__(
        self, resources: Resources, caller: Caller, spaces: set[str] | None, vectors: Awaitable[list[bytes]]
    ) -> None:
        """`spaces` is None for all that the caller reads. `vectors` are the new memory's."""
        self._resources = resources
        self._caller = caller
        self._spaces = spaces
        self._vectors = vectors
        self._found: list[Neighbour] = []
        self._found_at: Head | None = None
        self._runs = 0

    async def run(self) -> None:
        """Scan the caches as they are. The masks are made while the text is still being embedded."""
        self._runs += 1
        await self._resources.tenants.attempt(self._caller.tenant_id, self._scan)

    def still_served(self, draft: Draft) -> list[Neighbour]:
        """Check them at the head that the write is planned on. The draft must have loaded their spaces."""
        if self._found_at is None or self._found_at == draft.batch.base:
            return self._found
        # The scan may have missed what another replica acknowledged before this request. A second one cannot.
        if draft.scope.top.ledger.pulled_upto > self._found_at.seq and self._runs == 1:
            raise Unprepared(self.run)
        view = draft.searchable()
        rows = {row: one for one in self._found if (row := view.find(one.memory_id))}
        states = view.states(list(rows))
        return [one for one, state in zip(rows.values(), states, strict=True) if state.is_served]

    async def _scan(self, tenant: Tenant, is_retry: bool) -> None:
        head, scope = tenant.main.head, await bind(tenant, self._caller, None)
        spaces, now = await scope.load(self._resources.embedder.dimensions, self._spaces), scope.now()
        scan = View(spaces, now, now).scan
        corpus = scan.corpus(scan.served)
        is_large = corpus.is_large
        find = partial(most_similar, corpus, (await self._vectors)[0])
        if is_large:
            async with self._resources.large_scans:
                close = await asyncio.to_thread(find)
        else:
            close = find()
        self._found = [Neighbour(scan.row(position).memory_id, cosine) for position, cosine in close]
        self._found_at = head
