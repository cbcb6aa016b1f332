"""What one caller can see at one basis. Nothing outside a view's spaces and cuts can be reached from it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from .events import Header, Result
from .parts import Part, Row, Seen
from .scan import Sample, Scan
from .search.arrays import Ints
from .search.projection import CachedResult, Column, Projection
from .standing import State
from .times import NEVER


class View:
    def __init__(self, spaces: dict[str, list[Part]], as_of: int, valid_at: int) -> None:
        """Each space has one part for each ledger that writes in it, the real data first."""
        self.spaces = spaces
        self.as_of = as_of
        self.valid_at = valid_at

    def at(self, time: int) -> "View":
        return View(self.spaces, time, time)

    @property
    def ever(self) -> "View":
        """Without the cut-off in time. For a write's later effects, and never for a reply."""
        return self.at(NEVER - 1)

    @property
    def parts(self) -> Iterator[Part]:
        return (part for parts in self.spaces.values() for part in parts)

    @cached_property
    def scan(self) -> Scan:
        # On a twin: a cycle would keep its arrays until the garbage collector came by.
        return Scan(View(self.spaces, self.as_of, self.valid_at))

    def locate(self, memory_id: str, space: str | None = None) -> Row | None:
        """Its row, even if it is forgotten or not yet known."""
        for part in self.parts if space is None else self.spaces.get(space, ()):
            number = part.projection.row_of.get(memory_id)
            if number is not None and (row := Row(part, number)).seq <= part.cut:
                return row
        return None

    def find(self, memory_id: str | None) -> Row | None:
        row = None if memory_id is None else self.locate(memory_id)
        return row if row is not None and self.holds(row) else None

    def holds(self, row: Row) -> bool:
        return row.known_at <= self.as_of and not row.is_erased

    def sample(self, spaces: Iterable[str], pick: Callable[[Projection], Ints | Sequence[int]]) -> Sample:
        picks: list[tuple[Part, Ints]] = []
        for space in spaces:
            for part in self.spaces.get(space, ()):
                if len(listed := pick(part.projection)):
                    rows = np.array(listed, np.int64)
                    picks.append((part, rows[rows < part.count]))
        return Sample(self, picks)

    def versions(self, spaces: Iterable[str], fact: str) -> Sample:
        return self.sample(spaces, lambda projection: projection.versions.get(fact, ()))

    def place(self, row: Row) -> tuple[int, int]:
        """Where it stands among a fact's versions for one period: `known_at`, then the order of writing.

        A correction stands where the memory that it corrects stood.
        """
        row = Row(row.part, row.cell(Column.ORIGIN))
        while (
            row.lineage and row.lineage.corrects and (earlier := self.locate(row.lineage.corrects, row.space))
        ):
            row = Row(earlier.part, earlier.cell(Column.ORIGIN))
        return row.known_at, row.part.first_order + row.seq

    def state(self, row: Row) -> State:
        return self.states([row])[0]

    def states(self, rows: Sequence[Row]) -> list[State]:
        if "scan" in self.__dict__ and "standing" in self.scan.__dict__:
            return [self.scan.state(self.scan.position(row)) for row in rows]
        chosen: dict[Part, set[int]] = {}
        facts: dict[int, Row] = {}
        for row in rows:
            chosen.setdefault(row.part, set()).add(row.number)
            if fact := row.cell(Column.FACT):
                facts[fact] = row
        for row in facts.values():
            fact = row.part.projection.fact_of[row.cell(Column.FACT)]
            for part in self.spaces[row.space]:
                chosen.setdefault(part, set()).update(part.projection.versions.get(fact, ()))

        picks: list[tuple[Part, Ints]] = []
        starts: dict[Part, tuple[int, Ints]] = {}
        size = 0
        for part, numbers in chosen.items():
            ordered = np.array(sorted(numbers), np.int64)
            picks.append((part, ordered[ordered < part.count]))
            starts[part] = (size, ordered)
            size += len(picks[-1][1])
        sample = Sample(self, picks)
        return [
            sample.state(starts[row.part][0] + int(starts[row.part][1].searchsorted(row.number)))
            for row in rows
        ]

    def events(self, spaces: Iterable[str], pick: Callable[[Projection], Iterable[Header]]) -> list[Seen]:
        """The picked events that are inside the basis, in the order that they take effect."""
        found = [
            Seen(header, part)
            for space in spaces
            for part in self.spaces.get(space, ())
            for header in pick(part.projection)
            if header.seq <= part.cut and header.known_at <= self.as_of
        ]
        return sorted(found, key=lambda seen: seen.when) if len(found) > 1 else found

    def changes(self, row: Row) -> list[Seen]:
        memory_id = row.memory_id
        return self.events((row.space,), lambda projection: projection.changes.get(memory_id, ()))

    def links(self, row: Row) -> list[Seen]:
        memory_id = row.memory_id
        return self.events(self.spaces, lambda projection: projection.links.get(memory_id, ()))

    def settlements(self, row: Row) -> list[tuple[Seen, Result]]:
        """Every outcome that was posted, oldest first. A large one lacks its metrics and its lesson."""
        return [(seen, cached.result) for seen, cached in self._posted(row)]

    def outcomes(self, row: Row) -> list[tuple[Seen, CachedResult]]:
        """The latest outcome for each horizon, oldest first."""
        latest: dict[str | None, tuple[Seen, CachedResult]] = {}
        for seen, cached in self._posted(row):
            latest.pop(cached.result.horizon, None)
            latest[cached.result.horizon] = (seen, cached)
        return list(latest.values())

    def _posted(self, row: Row) -> list[tuple[Seen, CachedResult]]:
        memory_id = row.memory_id
        posted = self.events((row.space,), lambda projection: projection.outcomes.get(memory_id, ()))
        return [
            (seen, result) for seen in posted if (result := seen.part.projection.results.get(seen.header.seq))
        ]

    def children(self, memory_id: str) -> Iterator[Row]:
        """The visible memories that name it as a parent of any sort."""
        return (
            row
            for part in self.parts
            for postings in (part.projection.citations, part.projection.successors)
            for number in postings.get(memory_id, ())
            if (row := Row(part, number)).seq <= part.cut and self.holds(row)
        )
