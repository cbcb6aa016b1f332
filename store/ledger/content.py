"""A bounded cache of memories' content, so that a search need not fetch its hits from Neo4j.

Content never changes. It can only be forgotten, and a read confirms the ledger's head before it answers, so
by then this process has applied every forget and dropped what it erased.
"""

from collections import OrderedDict
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress

from msgspec import Struct

from ..format.events import Event, MemoryStored, decode_header, encode, stored_size
from ..graph.ledgers import Fetched
from ..pacing import paced

_ENTRY_BYTES = 260  # What Python adds to the two strings.
_LARGEST_ENTRY = 32_000  # Beside the cost of sending anything larger, a round trip is small.
_KEPT_WHEN_FULL = 0.95
_SHORT_MEMORY_BYTES = 750


class _Entry(Struct, gc=False):
    header: str
    content: str
    lookup_count: int | None
    size: int


class ContentCache:
    """The limit that all ledgers share. The one that holds most gives way, so an import evicts its own."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.ledgers: set[LedgerContent] = set()

    def make_room(self) -> None:
        while self.used > self.limit:
            largest = max(self.ledgers, key=lambda ledger: ledger.used)
            largest.shrink_to(largest.used * _KEPT_WHEN_FULL)


class LedgerContent:
    """One ledger's part of the cache, by seq, the least recently used first."""

    def __init__(self, cache: ContentCache) -> None:
        self.used = 0
        self.erasures = 0  # If this rises during a fetch, what was fetched may have been forgotten since.
        self._last_erased = 0
        self._cache = cache
        self._entries: OrderedDict[int, _Entry] = OrderedDict()
        cache.ledgers.add(self)

    def has_room(self, memories: int) -> bool:
        """Whether so many short ones would fit without evicting any."""
        return self._cache.used + memories * _SHORT_MEMORY_BYTES < self._cache.limit * _KEPT_WHEN_FULL

    def get(self, seq: int) -> Fetched | None:
        if (entry := self._entries.get(seq)) is None:
            return None
        self._entries.move_to_end(seq)
        return Fetched(decode_header(entry.header), entry.content, None, entry.lookup_count)

    def keep_new(self, event: Event) -> None:
        """For an event that follows the head. The forget of a run's event may have been applied before it."""
        data = event.header.data
        # An adopted node has a count of its own, which is not in the event.
        if isinstance(data, MemoryStored) and not data.adopted and event.header.seq > self._last_erased:
            self._keep(event, 0)

    def keep_fetched(self, event: Fetched, erasures_before: int) -> None:
        """`erasures_before` is the value that `erasures` had before the fetch."""
        if isinstance(event.header.data, MemoryStored) and erasures_before == self.erasures:
            self._keep(event, event.lookup_count)

    async def keep_page(self, page: Sequence[Fetched], erasures_before: int) -> None:
        """For a page of a shelf that is being loaded. It evicts nothing that reads have asked for."""
        async for event in paced(page):
            if not self.has_room(1):
                return
            self.keep_fetched(event, erasures_before)

    async def fill(self, pages: AsyncGenerator[list[Fetched]]) -> None:
        """Read a shelf for its content alone. If that fails, searches fetch what they need."""
        erasures, unread = self.erasures, self._cache.limit
        with suppress(Exception):
            async with aclosing(pages):
                async for page in pages:
                    await self.keep_page(page, erasures)
                    if (unread := unread - sum(len(event.content or "") for event in page)) < 0:
                        return

    def set_lookup_count(self, seq: int, count: int | None) -> None:
        if entry := self._entries.get(seq):
            entry.lookup_count = count

    def erase(self, seqs: Sequence[int]) -> None:
        self.erasures += 1
        self._last_erased = max(self._last_erased, max(seqs, default=0))
        for seq in self._entries.keys() & seqs:
            self._remove(seq)

    def shrink_to(self, size: float) -> None:
        while self.used > size:
            self._remove(next(iter(self._entries)))

    def close(self) -> None:
        self._cache.ledgers.discard(self)
        self._entries.clear()
        self._add_bytes(-self.used)

    def _keep(self, event: Event, lookup_count: int | None) -> None:
        content = event.content
        if content is None or len(content) > _LARGEST_ENTRY or self not in self._cache.ledgers:
            return
        header = encode(event.header)
        size = _ENTRY_BYTES + len(header) + stored_size(content)
        self._remove(event.header.seq)
        self._entries[event.header.seq] = _Entry(header, content, lookup_count, size)
        self._add_bytes(size)
        self._cache.make_room()

    def _remove(self, seq: int) -> None:
        if entry := self._entries.pop(seq, None):
            self._add_bytes(-entry.size)

    def _add_bytes(self, size: int) -> None:
        self.used += size
        self._cache.used += size
