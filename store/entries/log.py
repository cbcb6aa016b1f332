"""How entries are named, written, cached and fetched.

Entries cannot be backdated, so on a shelf both `seq` and `known_at` only rise, and those visible at a basis
are a prefix of the shelf. Only each entry's header and a few details are cached. Its content is fetched from
Neo4j, which checks the caller's scope again.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar, cast

import msgspec

from ...schema.entries import EntryRead, EntryWrite
from ...schema.fields import Agent
from ..caller import Caller
from ..engine.draft import Draft
from ..engine.paging import numbered_by_page, pages
from ..engine.scope import Scope
from ..engine.snapshot import Place, Snapshot
from ..format.events import EntryWritten, Event, Header, stored_size
from ..format.names import ENTRY_SHELF, space_of_shelf
from ..ledger.access import Access
from ..ledger.cache import Shelf
from ..ledger.ledger import Stale
from ..pacing import paced
from ..spaces import space_of

T = TypeVar("T")
C = TypeVar("C")

FORMAT = 1  # The version of the format of every entry's content.
_ENTRY_BYTES = 400  # About what a cached entry takes in memory.
_VALUE_BYTES = 32  # About what each value of JSON adds once it is decoded.


@dataclass(slots=True, eq=False)
class Entry(Generic[T]):
    ledger: str
    shelf: str
    seq: int
    known_at: int
    subject: str
    info: T  # The details that are cached. Each kind of log has its own.
    is_erased: bool = False
    size: int = 0  # Its estimated bytes once decoded, for bounding a page.

    @property
    def place(self) -> Place:
        return self.ledger, self.seq


class Log(Shelf, Generic[T]):
    """The cached entries of one shelf of one ledger. A forgotten entry stays in the list, marked erased."""

    may_run_ahead = True

    def __init__(self) -> None:
        self.entries: list[Entry[T]] = []
        self._bytes = _ENTRY_BYTES

    @property
    def nbytes(self) -> int:
        return self._bytes

    def grow(self, size: int) -> None:
        self._bytes += size

    def parse_info(self, header: Header, content: str | None) -> T:
        raise NotImplementedError

    def erase_info(self, info: T) -> T:
        """Drop whatever came from a forgotten entry's content, and return what is left of its info."""
        return info

    def apply(self, event: Event) -> None:
        header = event.header
        # Reuse the first entry's strings, to save memory.
        first = self.entries[0] if self.entries else header
        info = self.parse_info(header, event.content)
        entry = Entry(first.ledger, first.shelf, header.seq, header.known_at, header.subject, info)
        entry.is_erased, entry.size = event.content is None, _size(event.content or "")
        self.entries.append(entry)
        self.grow(_ENTRY_BYTES)

    def among(self, seqs: Sequence[int]) -> Sequence[int]:
        if len(seqs) <= len(self.entries):
            return seqs
        wanted = set(seqs)
        return [entry.seq for entry in self.entries if entry.seq in wanted]

    def erase(self, seq: int) -> None:
        if entry := self.find(seq):
            entry.info, entry.is_erased = self.erase_info(entry.info), True

    def find(self, seq: int) -> Entry[T] | None:
        index = bisect_left(self.entries, seq, key=attrgetter("seq"))
        return self.entries[index] if index < len(self.entries) and self.entries[index].seq == seq else None


def _size(content: str) -> int:
    values = sum(content.count(mark) for mark in ",{[")
    return _ENTRY_BYTES + stored_size(content) + _VALUE_BYTES * values


L = TypeVar("L", covariant=True)


class LayerLog(NamedTuple, Generic[L]):
    """A log in one layer of a scope: the real data, or a run."""

    log: L
    depth: int  # The layer's index in the scope.
    cut: int  # The last `seq` that may be read.


def count_visible(entries: Sequence[Entry[T]], cut: int, as_of: int) -> int:
    written = bisect_right(entries, cut, key=attrgetter("seq"))
    return min(written, bisect_right(entries, as_of, key=attrgetter("known_at")))


def latest_first(layers: Sequence[tuple[Sequence[Entry[T]], int]], as_of: int) -> Iterator[Entry[T]]:
    """The visible entries of several layers, newest first. Each layer is its entries and its cut."""
    walks = (
        map(entries.__getitem__, reversed(range(count_visible(entries, cut, as_of))))
        for entries, cut in reversed(layers)
    )
    merged = heapq.merge(*walks, key=attrgetter("known_at"), reverse=True)
    return (entry for entry in merged if not entry.is_erased)


def count_fitting(sizes: Iterable[int], room: int) -> int:
    """How many of the first sizes add up to at most `room`. The first is counted even if it is larger."""
    numbered = numbered_by_page(sizes, int, room)
    return sum(1 for _ in takewhile(lambda each: each[0] == 0, numbered))


def latest_fitting(entries: Sequence[Entry[T]], room: int) -> list[Entry[T]]:
    """As many of the last entries as fit in the room, in their order."""
    return list(entries[len(entries) - count_fitting((entry.size for entry in reversed(entries)), room) :])


async def logs_of(scope: Scope, shelf: str, kind: type[C]) -> list[LayerLog[C]]:
    """The shelf's log in each layer of the scope in which the caller may read it."""
    empty = cast("type[Log[object]]", kind)
    found = [
        LayerLog(await layer.ledger.shelf(shelf, empty), depth, layer.cut)
        for depth, layer in enumerate(scope.layers)
        if layer.covers(space_of_shelf(shelf))
    ]
    scope.tenant.make_room(layer_log.log for layer_log in found)
    return cast("list[LayerLog[C]]", found)


async def contents(snapshot: Snapshot, entries: Sequence[Entry[T]], shape: type[C]) -> list[C]:
    """Fetch and decode the entries' content all at once. For more than about a page, use `each_content`."""
    return [content async for _, content in each_content(snapshot, entries, shape)]


async def each_content(
    snapshot: Snapshot, entries: Sequence[Entry[T]], shape: type[C]
) -> AsyncGenerator[tuple[Entry[T], C]]:
    """Fetch and decode the content of any number of entries, a quarter of a page at a time."""
    for group in pages(entries, lambda entry: 4 * entry.size):
        async for entry, stored in paced(zip(group, await _fetch(snapshot, group), strict=True)):
            yield entry, msgspec.json.decode(stored, type=shape)


async def _fetch(snapshot: Snapshot, entries: Sequence[Entry[T]]) -> list[str]:
    places = [(entry.ledger, entry.shelf, entry.seq) for entry in entries]
    found = await snapshot.events(places)
    if gone := [entry for entry in entries if entry.place not in found]:
        # They were just forgotten, or deleted from Neo4j by hand. Update the caches and retry the read.
        await snapshot.scope.tenant.sync()
        for layer in snapshot.scope.layers:
            layer.ledger.erase([entry.seq for entry in gone if entry.ledger == layer.ledger.name])
        raise Stale
    return [found[entry.place].content or "" for entry in entries]


async def are_stored(draft: Draft, entries: Iterable[Entry[T]], kind: type[Log[T]]) -> bool:
    """Whether none of the entries was forgotten since it was read.

    A plan that stores something derived from entries must check this, or it could outlive its source.
    """
    async for entry in paced(entries):
        log = await (await draft.scope.tenant.ledger(entry.ledger)).shelf(entry.shelf, kind)
        if (cached := log.find(entry.seq)) is None or cached.is_erased:
            return False
    return True


def write(draft: Draft, shelf: str, subject: str, kind: str, content: object, **labels: str | int) -> Header:
    data = EntryWritten(kind=kind, labels={"format": FORMAT, **labels})
    return draft.append(data, subject, shelf, content=content)


def labels_of(header: Header) -> Mapping[str, str | int]:
    return cast(EntryWritten, header.data).labels


def shelf_of(owner: Agent, topic: str) -> str:
    return f"{ENTRY_SHELF}{space_of(owner, 'private')}:{topic}"


def as_source(name: str) -> str:
    """The id of an entry in a memory's `derived_from`. It is hidden from readers, and used by forgetting."""
    return ENTRY_SHELF + name


def name_digest(access: Access, purpose: str, owner: Agent, name: str) -> str:
    """Headers hold this digest in place of the name, as they are never erased and reviewers see them."""
    return access.digest(purpose, f"{space_of(owner, 'private')}\0{name}")


def requested_owner(caller: Caller, request: EntryRead | EntryWrite) -> Agent:
    """The agent whose entries the request is about. A reviewer may read any agent's."""
    if caller.role == "reviewer" and isinstance(request, EntryRead):
        return Agent(request.pool_id or caller.pool_id, request.agent_id or caller.agent_id)
    return caller.named(request.pool_id, request.agent_id)
