"""Expiring old memories that are rarely looked up."""

from ...schema import limits
from ...schema.errors import Forbidden
from ...schema.filters import Filters
from ...schema.memories import ListMemories
from ...schema.trust import Expired
from .. import times
from ..reader import Reader
from ..writer import Writer


class PruneWriter(Writer):
    async def prune(self, max_age_days: float, min_lookup_count: int) -> Expired:
        """Memories with a fact_key are kept: reads by key count no lookups, and old facts may be current."""
        if self.caller.run_id:
            raise Forbidden("A run does not count lookups, so it cannot prune. Use expire_memories.")

        async def choose(reader: Reader) -> list[str]:
            before = times.show(times.to_micros(reader.basis.as_of) - int(max_age_days * times.DAY))
            request = ListMemories(known_before=before, limit=limits.PAGE_SIZE)
            chosen: list[str] = []
            while True:
                page = await reader.page(request)
                chosen += (
                    memory.memory_id
                    for memory in page.memories
                    if memory.fact_key is None and (memory.lookup_count or 0) < min_lookup_count
                )
                if page.next_cursor is None:
                    return chosen
                request.cursor = page.next_cursor

        await self._store.receipts.flush()  # Lookups are counted when their receipts are written.
        chosen = await Reader.perform(self._call, choose)
        if not chosen:
            return Expired(0, 0)
        reason = f"Pruned: older than {max_age_days:g} days, with fewer than {min_lookup_count} lookups."
        return await self.expire_matching(Filters(memory_id=chosen), reason)
