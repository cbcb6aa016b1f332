"""This process's cache of one ledger: its head, and the shelves that are loaded up to it."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, TypeVar, cast
from weakref import WeakValueDictionary

import structlog

from ..concurrency import SharedWork, detach
from ..format import chain
from ..format.chain import Head
from ..format.events import Event, Forgotten, Record
from ..format.names import GOVERNING_SHELVES, SPACE_SHELF, space_of_shelf
from ..graph import ledgers
from ..graph.connection import Database
from ..graph.head import is_indexed, settled_head
from ..graph.ledgers import Mark
from ..pacing import paced
from .cache import Budget, SavableShelf, Shelf
from .content import ContentCache, LedgerContent
from .disk_cache import LARGE_EVENTS, DiskCache

S = TypeVar("S", bound=Shelf)

_MARKS_KEPT = 1_024
_MARKS_PER_COMMIT = 64  # Its last ones. A basis seldom names the middle of a large commit.
_RELOAD_BEYOND = 100_000  # When more events behind than this, drop the caches rather than catch up.
_OWN_COMMIT_SECONDS = 0.25  # How long to wait for this process's own commit, rather than fetch its events.

log = structlog.get_logger()


class Stale(Exception):
    """A cache was behind the database, or no longer matches its history. The request must start again."""


class Caches(NamedTuple):
    """What all of a process's ledgers share."""

    budget: Budget
    contents: ContentCache
    disk: DiskCache | None


class Ledger:
    def __init__(
        self,
        name: str,
        head: Head,
        database: Database,
        caches: Caches,
        observe: Callable[[Record], Awaitable[None]],
    ) -> None:
        """`observe` is awaited for each governing event, just before the head moves past it."""
        self.name = name
        self.head = head
        self.committing: asyncio.Event | None = None  # Exists during a commit, and is set at its end.
        self.shared = False  # Whether another process wrote to it lately.
        self.pulled_upto = head.seq  # The events after this seq came from this process's own commits.
        self.dropped = False
        self.advanced = asyncio.Event()
        self.content = LedgerContent(caches.contents)
        self._database = database
        self._budget = caches.budget
        self._disk = caches.disk
        self._observe = observe
        # An evicted shelf stays here, and follows the head, while a request still holds it. Loading a second
        # copy would take more memory than the eviction freed.
        self._shelves = WeakValueDictionary[str, Shelf]()
        self._pinned: list[Shelf] = []
        # For each shelf that is being loaded: the events, and the seqs to erase, that arrived meanwhile.
        self._backlogs: dict[str, list[Event | int]] = {}
        self._spaces: set[str] = set()
        self.has_listed_spaces = head.seq == 0
        self._marks: OrderedDict[int, Mark] = OrderedDict()
        self._work = SharedWork()
        self._pulling = asyncio.Lock()
        self._advancing = asyncio.Lock()

    async def advance(self, records: Sequence[Record]) -> None:
        """Apply committed records. The caches advance only here, and only by events that follow the head.

        The slow part lets other requests run. The head then moves at once, so no read sees half a commit.
        """
        try:
            async with self._advancing:
                records = [record for record in records if record.header.seq > self.head.seq]
                await self._check_chain(records)
                async for record in paced(records):
                    self.content.keep_new(record)
                extended = await self._run_ahead(records, set())
                for record in records:
                    if record.header.shelf in GOVERNING_SHELVES:
                        await self._observe(record)
                self._move_head(records, await self._run_ahead(records, extended))
        except Stale:
            raise
        except BaseException as error:
            # Half an event may have been applied. The commit is durable, and fresh caches will load it.
            self.drop()
            if not isinstance(error, Exception):
                raise
            log.error("The caches could not apply an event", exc_info=error)
            raise Stale from None

    async def _check_chain(self, records: Sequence[Record]) -> None:
        head = self.head
        async for record in paced(records):
            if record.header.seq != head.seq + 1 or chain.link(head.hash, record.sealed) != record.hash:
                raise self._diverged()
            head = head.after(record)

    async def _run_ahead(self, records: Sequence[Record], extended: set[Shelf]) -> set[Shelf]:
        """Extend the shelves that may run ahead of the head, including any that are loaded meanwhile."""
        by_shelf: dict[str, list[Record]] = {}
        for record in records:
            by_shelf.setdefault(record.header.shelf, []).append(record)
        while waiting := [
            (shelf, events)
            for name, events in by_shelf.items()
            if (shelf := self._shelves.get(name)) and shelf.may_run_ahead and shelf not in extended
        ]:
            async for shelf, events in paced(waiting):
                await shelf.extend(events)
                extended.add(shelf)
        return extended

    def _move_head(self, records: Sequence[Record], extended: set[Shelf]) -> None:
        touched = set(extended)
        for record in records:
            header = record.header
            self.head = self.head.after(record)
            if header.seq > records[-1].header.seq - _MARKS_PER_COMMIT:
                self._cache_mark(header.seq, Mark(record.hash, header.recorded_at))
            if header.shelf.startswith(SPACE_SHELF):
                self._spaces.add(space_of_shelf(header.shelf))
            if (shelf := self._shelves.get(header.shelf)) is not None:
                if shelf not in extended:
                    shelf.apply(record)
                touched.add(shelf)
            elif header.shelf in self._backlogs:
                self._backlogs[header.shelf].append(record)
            if isinstance(header.data, Forgotten):  # It may erase what came just before it in this commit.
                erased_here = header.data.erased.get(self.name, ())
                self.erase([seq for seq in erased_here if seq >= records[0].header.seq])
        for shelf in touched:
            self._budget.remeasure(shelf)
        self.advanced.set()
        self.advanced = asyncio.Event()

    def erase(self, seqs: Sequence[int]) -> None:
        self.content.erase(seqs)
        for shelf in self._shelves.values():
            for seq in seqs:
                shelf.erase(seq)
        for backlog in self._backlogs.values():
            backlog += seqs

    async def erase_paced(self, seqs: Sequence[int]) -> None:
        self.content.erase(seqs)
        for backlog in self._backlogs.values():
            backlog += seqs
        async for shelf in paced(list(self._shelves.values())):
            async for seq in paced(shelf.among(seqs)):
                shelf.erase(seq)

    async def catch_up(self, found: Head, before: Head) -> None:
        """Move to a head `found` in the database by a query that was sent when ours was `before`."""
        if found.seq > self.head.seq and self.committing is not None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.committing.wait(), _OWN_COMMIT_SECONDS)
        if found.seq > self.head.seq and self._advancing.locked():
            async with self._advancing:  # The events are already here, so do not fetch them again.
                pass
        self.shared = found.seq > self.head.seq
        if found.seq > self.head.seq + _RELOAD_BEYOND:
            raise self._start_over()
        is_whole = not self.shared or await is_indexed(self._database, self.name, self.head.seq, found.seq)
        if is_whole and await self._advance_to(found, before):
            return
        # That head may have been read in mid-commit. Only one read under the lock proves a divergence.
        before = self.head
        if not await self._advance_to(await settled_head(self._database, self.name), before):
            raise self._diverged()

    async def mark(self, seq: int) -> Mark:
        """The hash and the time of the event at a seq, up to the head."""
        if seq == self.head.seq:
            return Mark(self.head.hash, self.head.recorded_at)
        mark = self._marks.get(seq) or await ledgers.mark(self._database, self.name, seq)
        if mark is None:
            raise self._diverged()
        self._cache_mark(seq, mark)
        return mark

    async def seq_at(self, recorded_at: int, upto: int) -> int:
        """The last seq, at most `upto`, that had been recorded by a time."""
        if (await self.mark(upto)).recorded_at <= recorded_at:
            return upto
        low, high = 0, upto
        while high - low > 1:
            middle = (low + high) // 2
            is_recorded = (await self.mark(middle)).recorded_at <= recorded_at
            low, high = (middle, high) if is_recorded else (low, middle)
        return low

    async def spaces(self) -> set[str]:
        """Every space with an event here."""
        if not self.has_listed_spaces:
            listing = partial(ledgers.shelf_names, self._database, self.name, SPACE_SHELF)
            names = await self._work.join(SPACE_SHELF, listing)
            self._spaces.update(space_of_shelf(name) for name in names)
            self.has_listed_spaces = True
        return self._spaces

    def loaded(self, shelf: str) -> Shelf | None:
        return self._shelves.get(shelf)

    def loaded_shelves(self) -> list[tuple[str, Shelf]]:
        return list(self._shelves.items())

    async def shelf(self, name: str, empty: Callable[[], S], *, pinned: bool = False) -> S:
        """The shelf, with at least every event up to the present head. A pinned one is never evicted."""
        wanted = self.head.seq
        while (shelf := self._shelves.get(name)) is None:
            shelf, loaded_upto = await self._work.join(name, partial(self._load, name, empty, pinned))
            if loaded_upto >= wanted:
                break
        if not pinned and not self.dropped:
            self._budget.keep(shelf)
        return cast(S, shelf)

    def drop(self) -> None:
        self.dropped = True
        for shelf in self._shelves.values():
            self._budget.remove(shelf)
        self._shelves.clear()
        self._pinned.clear()
        self.content.close()
        self.advanced.set()

    async def _advance_to(self, found: Head, before: Head) -> bool:
        """Fetch the events up to `found`. Returns whether that head is part of the cached history."""
        if found.seq > self.head.seq:
            # In a task of its own: if this request gave up half way, the caches would have to be dropped.
            await asyncio.shield(detach(self._pull(found.seq)))
        is_in_range = before.seq <= found.seq <= self.head.seq
        is_cached = is_in_range and (await self.mark(found.seq)).hash == found.hash
        if self.head.seq > found.seq:
            async with self._pulling:  # Between two pages of another pull, the head may be inside a commit.
                pass
        return is_cached

    async def _pull(self, upto: int) -> None:
        async with self._pulling:
            async for records in ledgers.records(self._database, self.name, self.head.seq, upto):
                self.pulled_upto = upto
                await self.advance(records)

    async def _load(self, name: str, empty: Callable[[], Shelf], pinned: bool) -> tuple[Shelf, int]:
        upto = self.head.seq
        backlog = self._backlogs[name] = []
        erasures = self.content.erasures
        try:
            disk = self._disk
            shelf, saved_upto = await disk.load(self.name, name, upto, empty) if disk else (empty(), 0)
            async for page in ledgers.shelf_pages(self._database, self.name, name, upto, after=saved_upto):
                await shelf.extend(page)
                await self.content.keep_page(page, erasures)
            while steps := backlog.copy():
                backlog.clear()
                await shelf.extend([step for step in steps if not isinstance(step, int)])
                async for seq in paced(step for step in steps if isinstance(step, int)):
                    shelf.erase(seq)
        finally:
            del self._backlogs[name]
        if self.dropped:
            raise Stale
        events = shelf.event_count if isinstance(shelf, SavableShelf) else 0
        if not saved_upto and events >= LARGE_EVENTS:
            log.info("Built a large projection from Neo4j", ledger=self.name, events=events)
        if saved_upto and self.content.has_room(events):  # The disk cache holds no content.
            detach(self.content.fill(ledgers.shelf_pages(self._database, self.name, name, saved_upto)))
        self._shelves[name] = shelf
        if pinned:
            self._pinned.append(shelf)
        else:
            self._budget.keep(shelf)
        return shelf, self.head.seq

    def _cache_mark(self, seq: int, mark: Mark) -> None:
        self._marks[seq] = mark
        self._marks.move_to_end(seq)
        if len(self._marks) > _MARKS_KEPT:
            self._marks.popitem(last=False)

    def _diverged(self) -> Stale:
        if not self.dropped:
            log.warning("The database no longer has the history that was cached. Loading it afresh")
        return self._start_over()

    def _start_over(self) -> Stale:
        self.drop()
        return Stale()
