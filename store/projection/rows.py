"""A projection as far as one reader may take it, and a memory's place in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...schema.fields import Agent, Kind
from ..format.events import Header, MemoryStored
from .projection import ERASED, HAS_SYMBOLS, KIND_BITS, KINDS, Column, Projection


@dataclass(frozen=True, slots=True, eq=False)
class ProjectionSlice:
    projection: Projection
    cut: int  # The last seq that counts.
    depth: int  # 0 for the real data; each run lies one deeper than what it is laid over.

    @property
    def count(self) -> int:
        return self.projection.rows_upto(self.cut)

    @property
    def first_order(self) -> int:
        """Added to a seq, this orders events across ledgers: a run's come after all that it lies over."""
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
        return self.part.projection.table.cells.item(column, self.number)

    @property
    def memory_id(self) -> str:
        return self.part.projection.ids[self.number]

    @property
    def ledger(self) -> str:
        return self.part.projection.ledger

    @property
    def space(self) -> str:
        return self.part.projection.space

    @property
    def author(self) -> Agent:
        return self.part.projection.authors[self.number]

    @property
    def seq(self) -> int:
        return self.cell(Column.SEQ)

    @property
    def known_at(self) -> int:
        return self.cell(Column.KNOWN_AT)

    @property
    def valid_from(self) -> int:
        return self.cell(Column.VALID_FROM)

    @property
    def has_symbols(self) -> bool:
        return bool(self.cell(Column.FLAGS) & HAS_SYMBOLS)

    @property
    def kind(self) -> Kind:
        return KINDS[self.cell(Column.FLAGS) & KIND_BITS]

    @property
    def is_erased(self) -> bool:
        return bool(self.cell(Column.FLAGS) & ERASED)

    @property
    def lineage(self) -> MemoryStored | None:
        """Its facts, if it has parents."""
        return self.part.projection.lineage.get(self.number)

    @property
    def when(self) -> tuple[int, int, int]:
        """A sort key on time and content. The order of writing only parts exact twins."""
        return self.known_at, self.cell(Column.FINGERPRINT), self.part.first_order + self.seq


def locate(parts: Iterable[ProjectionSlice], memory_id: str) -> MemoryRow | None:
    """A memory's row, even if it is forgotten or not yet known."""
    for part in parts:
        number = part.projection.row_of.get(memory_id)
        if number is not None and (row := MemoryRow(part, number)).seq <= part.cut:
            return row
    return None


def place_of(row: MemoryRow, parts: Sequence[ProjectionSlice]) -> tuple[int, int]:
    """Where a memory stands among a fact's versions for one period: `known_at`, then the order of writing.

    A correction stands where the memory that it corrects stood. `parts` are those of the memory's space.
    """
    row = MemoryRow(row.part, row.cell(Column.ORIGIN))
    while row.lineage and row.lineage.corrects and (earlier := locate(parts, row.lineage.corrects)):
        row = MemoryRow(earlier.part, earlier.cell(Column.ORIGIN))
    return row.known_at, row.part.first_order + row.seq
