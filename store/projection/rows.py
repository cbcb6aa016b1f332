"""References into a projection: the slice that one reader may see, one memory, and one event."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...schema.fields import Agent, Kind
from ..format.events import Header, MemoryStored
from ..search.arrays import Bools
from .columns import KINDS, Column, Flag
from .document_index import IndexedDocument
from .projection import Projection


@dataclass(frozen=True, slots=True, eq=False)
class ProjectionSlice:
    """A projection up to a seq. In a run, a space has several of these "parts": one for each ledger."""

    projection: Projection
    cut: int  # The last seq that counts.
    depth: int  # 0 for the real data, 1 for a run, 2 for a fork of that run, and so on.
    hidden: Bools | None = None  # For each of its rows, whether a run's `hide` takes it away.

    @property
    def count(self) -> int:
        return self.projection.memories.count_upto(self.cut)

    @property
    def first_order(self) -> int:
        """Added to a seq, this orders events across ledgers: a run's come after those that it starts from."""
        return self.depth << 48


class VisibleEvent(NamedTuple):
    """An event that is not a memory, with where it was found."""

    header: Header
    part: ProjectionSlice

    @property
    def when(self) -> tuple[int, int]:
        return self.header.known_at, self.part.first_order + self.header.seq


class MemoryRow(NamedTuple):
    part: ProjectionSlice
    number: int

    def cell(self, column: Column) -> int:
        return self.part.projection.memories.cell(column, self.number)

    @property
    def memory_id(self) -> str:
        return self.part.projection.memories.id_at(self.number)

    @property
    def ledger(self) -> str:
        return self.part.projection.ledger

    @property
    def space(self) -> str:
        return self.part.projection.space

    @property
    def author(self) -> Agent:
        return self.part.projection.memories.author_at(self.number)

    @property
    def seq(self) -> int:
        return self.part.projection.memories.cell(Column.SEQ, self.number)

    @property
    def known_at(self) -> int:
        return self.part.projection.memories.cell(Column.KNOWN_AT, self.number)

    @property
    def valid_from(self) -> int:
        return self.part.projection.memories.cell(Column.VALID_FROM, self.number)

    @property
    def fact(self) -> str | None:
        """The digest of its fact key."""
        return self.part.projection.memories.fact_at(self.number)

    @property
    def document(self) -> IndexedDocument | None:
        return self.part.projection.documents.at(self.number)

    def has(self, flag: int) -> bool:
        return self.cell(Column.FLAGS) & flag != 0

    @property
    def kind(self) -> Kind:
        return KINDS[self.part.projection.memories.cell(Column.FLAGS, self.number) & Flag.KIND_BITS]

    @property
    def is_erased(self) -> bool:
        return self.part.projection.memories.cell(Column.FLAGS, self.number) & Flag.ERASED != 0

    @property
    def is_hidden(self) -> bool:
        return self.part.hidden is not None and self.part.hidden.item(self.number)

    @property
    def lineage(self) -> MemoryStored | None:
        """The data of the event that stored this memory. It is kept only for a memory with parents."""
        return self.part.projection.memories.lineage_at(self.number)

    @property
    def when(self) -> tuple[int, int, int]:
        """A sort key on time and content. The order of writing only breaks ties between exact duplicates."""
        return self.known_at, self.cell(Column.FINGERPRINT), self.part.first_order + self.seq


def locate(parts: Iterable[ProjectionSlice], memory_id: str) -> MemoryRow | None:
    """A memory's row, even if it is forgotten or not yet known."""
    for part in parts:
        if (number := part.projection.memories.row_of(memory_id, part.cut)) is not None:
            return MemoryRow(part, number)
    return None


def place_of(row: MemoryRow, parts: Sequence[ProjectionSlice]) -> tuple[int, int]:
    """A memory's rank among a fact's versions for one period: `known_at`, then the order of writing.

    A correction takes the rank of the memory that it corrects. `parts` are those of the memory's space.
    """
    row = MemoryRow(row.part, row.cell(Column.ORIGIN))
    while row.lineage and row.lineage.ranks_as and (earlier := locate(parts, row.lineage.ranks_as)):
        row = MemoryRow(earlier.part, earlier.cell(Column.ORIGIN))
    return row.known_at, row.part.first_order + row.seq
