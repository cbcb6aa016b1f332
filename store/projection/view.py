"""What one caller can see at one basis. Nothing outside a view's spaces and cuts can be reached from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from ..format.events import Corrected, Header, Result
from ..search.arrays import Ints
from ..times import NEVER
from .event_index import CachedResult, EventIndex
from .memory_index import MemoryIndex, Rows
from .rows import MemoryRow, ProjectionSlice, VisibleEvent, locate, place_of
from .scan import Sample, Scan
from .status import State


class View:
    def __init__(self, spaces: dict[str, list[ProjectionSlice]], as_of: int, valid_at: int) -> None:
        """Each space has one part for each ledger that writes in it, the real data first."""
        self.spaces = spaces
        self.as_of = as_of
        self.valid_at = valid_at

    def at(self, time: int) -> "View":
        return View(self.spaces, time, time)

    @property
    def ever(self) -> "View":
        """This view with no cut-off in time. Use it to plan a write's later effects, never for a reply."""
        return self.at(NEVER - 1)

    @property
    def parts(self) -> Iterator[ProjectionSlice]:
        return (part for parts in self.spaces.values() for part in parts)

    @cached_property
    def scan(self) -> Scan:
        return Scan(self.spaces, self.as_of, self.valid_at)

    def locate(self, memory_id: str, space: str | None = None) -> MemoryRow | None:
        """A memory's row, even if it is forgotten or not yet known."""
        return locate(self.parts if space is None else self.spaces.get(space, ()), memory_id)

    def find(self, memory_id: str | None) -> MemoryRow | None:
        """A memory's row, if the memory is visible."""
        row = None if memory_id is None else self.locate(memory_id)
        return row if row is not None and self.holds(row) else None

    def holds(self, row: MemoryRow) -> bool:
        return row.known_at <= self.as_of and not row.is_erased and not row.is_hidden

    def sample(self, spaces: Iterable[str], pick: Callable[[MemoryIndex], Ints | Rows]) -> Sample:
        picks: list[tuple[ProjectionSlice, Ints]] = []
        for space in spaces:
            for part in self.spaces.get(space, ()):
                if len(listed := pick(part.projection.memories)):
                    rows = np.array(listed, np.int64)
                    picks.append((part, rows[rows < part.count]))
        return Sample(self.spaces, self.as_of, self.valid_at, picks)

    def versions(self, spaces: Iterable[str], fact: str) -> Sample:
        return self.sample(spaces, lambda memories: memories.versions(fact))

    def passages(self, document_ids: Iterable[str], spaces: Iterable[str] | None = None) -> Sample:
        ids = sorted(document_ids)
        within = self.spaces if spaces is None else spaces
        return self.sample(within, lambda memories: [row for each in ids for row in memories.passages(each)])

    def place(self, row: MemoryRow) -> tuple[int, int]:
        return place_of(row, self.spaces[row.space])

    def state(self, row: MemoryRow) -> State:
        return self.states([row])[0]

    def states(self, rows: Sequence[MemoryRow]) -> list[State]:
        if "scan" in self.__dict__ and "statuses" in self.scan.__dict__:  # Already computed for every row.
            return [self.scan.state(self.scan.position(row)) for row in rows]
        chosen: dict[ProjectionSlice, set[int]] = {}
        facts: set[tuple[str, str]] = set()
        for row in rows:
            chosen.setdefault(row.part, set()).add(row.number)
            if fact := row.fact:
                facts.add((row.space, fact))
        for space, fact in facts:  # A version's validity depends on all the other versions.
            for part in self.spaces[space]:
                chosen.setdefault(part, set()).update(part.projection.memories.versions(fact))

        picks: list[tuple[ProjectionSlice, Ints]] = []
        starts: dict[ProjectionSlice, tuple[int, Ints]] = {}
        size = 0
        for part, numbers in chosen.items():
            ordered = np.array(sorted(numbers), np.int64)
            picks.append((part, ordered[ordered < part.count]))
            starts[part] = (size, ordered)
            size += len(picks[-1][1])
        sample = Sample(self.spaces, self.as_of, self.valid_at, picks)
        return [
            sample.state(starts[row.part][0] + int(starts[row.part][1].searchsorted(row.number)))
            for row in rows
        ]

    def events(
        self, spaces: Iterable[str], pick: Callable[[EventIndex], Iterable[Header]]
    ) -> list[VisibleEvent]:
        """The picked events that are inside the basis, in the order that they take effect."""
        found = [
            VisibleEvent(header, part)
            for space in spaces
            for part in self.spaces.get(space, ())
            for header in pick(part.projection.events)
            if header.seq <= part.cut and header.known_at <= self.as_of
        ]
        return sorted(found, key=lambda seen: seen.when) if len(found) > 1 else found

    def changes(self, row: MemoryRow) -> list[VisibleEvent]:
        memory_id = row.memory_id
        return self.events((row.space,), lambda events: events.changes(memory_id))

    def correction(self, row: MemoryRow) -> MemoryRow | None:
        changes = (seen.header.data for seen in self.changes(row))
        return self.find(next((data.other for data in changes if isinstance(data, Corrected)), None))

    def links(self, row: MemoryRow) -> list[VisibleEvent]:
        memory_id = row.memory_id
        return self.events(self.spaces, lambda events: events.links(memory_id))

    def settlements(self, row: MemoryRow) -> list[tuple[VisibleEvent, Result]]:
        """Every outcome that was posted, oldest first. A large one lacks its metrics and its lesson."""
        return [(seen, cached.result) for seen, cached in self._posted(row)]

    def outcomes(self, row: MemoryRow) -> list[tuple[VisibleEvent, CachedResult]]:
        """The latest outcome for each horizon, oldest first."""
        latest: dict[str | None, tuple[VisibleEvent, CachedResult]] = {}
        for seen, cached in self._posted(row):
            latest.pop(cached.result.horizon, None)
            latest[cached.result.horizon] = (seen, cached)
        return list(latest.values())

    def _posted(self, row: MemoryRow) -> list[tuple[VisibleEvent, CachedResult]]:
        memory_id = row.memory_id
        posted = self.events((row.space,), lambda events: events.outcomes(memory_id))
        return [
            (seen, result)
            for seen in posted
            if (result := seen.part.projection.events.result(seen.header.seq))
        ]

    def children(self, memory_id: str) -> Iterator[MemoryRow]:
        """The visible memories that name this one as a parent of any sort."""
        return (
            row
            for part in self.parts
            for number in part.projection.memories.children(memory_id)
            if (row := MemoryRow(part, number)).seq <= part.cut and self.holds(row)
        )
