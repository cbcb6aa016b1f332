"""Entries on their shelves: how they are named, written, cached and fetched.

Entries cannot be backdated, so on a shelf both `seq` and `known_at` only rise, and a basis cuts off a prefix.
A cache holds each entry's header and a small outline. Its content is fetched, under the scope's predicate.
"""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import AsyncGenerator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar, cast

import msgspec

from ...schema import limits
from ...schema.entries import EntryRead, EntryWrite
from ...schema.fields import Agent
from ..caller import Caller
from ..engine.draft import Draft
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

FORMAT = 1  # Of every entry's content.
_ENTRY_BYTES = 400
_VALUE_BYTES = 32  # About what each value of JSON adds once it is decoded.


@dataclass(slots=True, eq=False)
class Entry(Generic[T]):
    ledger: str
    shelf: str
    seq: int
    known_at: int
    subject: str
    outline: T
    is_erased: bool = False
    size: int = 0  # What it counts for in a page.

    @property
    def place(self) -> Place:
        return self.ledger, self.seq


class Log(Shelf, Generic[T]):
    """One shelf of one ledger. An entry that was forgotten keeps its place, with a blank outline."""

    may_run_ahead = True

    def __init__(self) -> None:
        self.entries: list[Entry[T]] = []
        self._bytes = _ENTRY_BYTES

    @property
    def nbytes(self) -> int:
        return self._bytes

    def grow(self, size: int) -> None:
        self._bytes += size

    def outline(self, header: Header, content: str | None) -> T:
        raise NotImplementedError

    def blank(self, outline: T) -> T:
        """The outline without all that came from the content."""
        return outline

    def apply(self, event: Event) -> None:
        header = event.header
        # The first entry's strings serve for all.
        named = self.entries[0] if self.entries else header
        outline = self.outline(header, event.content)
        self.entries.append(
            Entry(
                named.ledger,
                named.shelf,
                header.seq,
                header.known_at,
                header.subject,
                outline,
                is_erased=event.content is None,
                size=_size(event.content or ""),
            )
        )
        self.grow(_ENTRY_BYTES)

    def among(self, seqs: Sequence[int]) -> Sequence[int]:
        if len(seqs) <= len(self.entries):
            return seqs
        wanted = set(seqs)
        return [entry.seq for entry in self.entries if entry.seq in wanted]

    def erase(self, seq: int) -> None:
        if entry := self.find(seq):
            entry.outline, entry.is_erased = self.blank(entry.outline), True

    def find(self, seq: int) -> Entry[T] | None:
        index = bisect_left(self.entries, seq, key=attrgetter("seq"))
        return self.entries[index] if index < len(self.entries) and self.entries[index].seq == seq else None


def _size(content: str) -> int:
    values = sum(content.count(mark) for mark in ",{[")
    return _ENTRY_BYTES + stored_size(content) + _VALUE_BYTES * values


L = TypeVar("L", covariant=True)


class Layered(NamedTuple, Generic[L]):
    """A log as one layer of a scope reads it."""

    log: L
    depth: int
    cut: int


def count_within(entries: Sequence[Entry[T]], cut: int, as_of: int) -> int:
    return min(
        bisect_right(entries, cut, key=attrgetter("seq")),
        bisect_right(entries, as_of, key=attrgetter("known_at")),
    )


def latest_first(layers: Sequence[tuple[Sequence[Entry[T]], int]], as_of: int) -> Iterator[Entry[T]]:
    """The entries of several layers, each up to its cut, from the last to take effect back to the first."""
    walks = (
        map(entries.__getitem__, reversed(range(count_within(entries, cut, as_of))))
        for entries, cut in reversed(layers)
    )
    merged = heapq.merge(*walks, key=attrgetter("known_at"), reverse=True)
    return (entry for entry in merged if not entry.is_erased)


def count_fitting(sizes: Iterable[int], room: int) -> int:
    """How many of the first sizes fit in the room: at least one, if there is any."""
    count = 0
    for size in sizes:
        if (room := room - size) < 0 and count:
            break
        count += 1
    return count


def latest_fitting(entries: Sequence[Entry[T]], room: int) -> list[Entry[T]]:
    """As many of the last entries as fit in the room, in their order."""
    return list(entries[len(entries) - count_fitting((entry.size for entry in reversed(entries)), room) :])


async def logs_of(scope: Scope, shelf: str, kind: type[C]) -> list[Layered[C]]:
    """The shelf in each layer of the scope that may read it."""
    empty = cast("type[Log[object]]", kind)
    found = [
        Layered(await layer.ledger.shelf(shelf, empty), depth, layer.cut)
        for depth, layer in enumerate(scope.layers)
        if layer.covers(space_of_shelf(shelf))
    ]
    scope.tenant.budget.make_room([layered.log for layered in found])
    return cast("list[Layered[C]]", found)


async def contents(snapshot: Snapshot, entries: Sequence[Entry[T]], shape: type[C]) -> list[C]:
    """For at most about a page of entries."""
    return [content async for _, content in each_content(snapshot, entries, shape)]


async def each_content(
    snapshot: Snapshot, entries: Sequence[Entry[T]], shape: type[C]
) -> AsyncGenerator[tuple[Entry[T], C]]:
    """For any number of entries. They are fetched a few megabytes at a time."""
    start = 0
    while start < len(entries):
        sizes = (entries[index].size for index in range(start, len(entries)))
        group = entries[start : (start := start + count_fitting(sizes, limits.PAGE_BYTES // 4))]
        async for entry, stored in paced(zip(group, await _fetch(snapshot, group), strict=True)):
            yield entry, msgspec.json.decode(stored, type=shape)


async def _fetch(snapshot: Snapshot, entries: Sequence[Entry[T]]) -> list[str]:
    places = [(entry.ledger, entry.shelf, entry.seq) for entry in entries]
    found = await snapshot.events(places)
    gone = [entry for entry in entries if entry.place not in found]
    if gone:
        # Neo4j holds the truth: they were forgotten a moment ago, or removed there by hand.
        await snapshot.scope.tenant.sync()
        for layer in snapshot.scope.layers:
            layer.ledger.erase([entry.seq for entry in gone if entry.ledger == layer.ledger.name])
        raise Stale
    return [found[entry.place].content or "" for entry in entries]


async def are_stored(draft: Draft, entries: Iterable[Entry[T]], kind: type[Log[T]]) -> bool:
    """Whether none has been forgotten since it was read. What is made from entries must ask in its plan."""
    async for entry in paced(entries):
        log = await (await draft.scope.tenant.ledger(entry.ledger)).shelf(entry.shelf, kind)
        if (cached := log.find(entry.seq)) is None or cached.is_erased:
            return False
    return True


def write(draft: Draft, shelf: str, subject: str, kind: str, content: object, **labels: str | int) -> Header:
    data = EntryWritten(kind=kind, labels={"format": FORMAT, **labels})
    return draft.append(data, subject, shelf, content=content)


def data_of(header: Header) -> EntryWritten:
    return cast(EntryWritten, header.data)


def shelf_of(owner: Agent, topic: str) -> str:
    return f"{ENTRY_SHELF}{space_of(owner, 'private')}:{topic}"


def as_source(name: str) -> str:
    """How a memory names an entry among its sources. No reader is shown it; forgetting follows it."""
    return ENTRY_SHELF + name


def name_digest(access: Access, purpose: str, owner: Agent, name: str) -> str:
    """Stands for a name in a header, which is kept for ever and shown to reviewers."""
    return access.digest(purpose, f"{space_of(owner, 'private')}\0{name}")


def owner_named(caller: Caller, request: EntryRead | EntryWrite) -> Agent:
    if caller.role == "reviewer" and isinstance(request, EntryRead):
        return Agent(request.pool_id or caller.pool_id, request.agent_id or caller.agent_id)
    return caller.named(request.pool_id, request.agent_id)
