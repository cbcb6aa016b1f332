"""Many memories as flat columns, numbered by position, for masks and ranking."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from ..schema.fields import Agent
from .parts import Part, Row
from .search.columns import NO_ROWS, Ints
from .search.projection import ELSEWHERE, ERASED, PENDING, Column, Projection
from .search.ranking import Corpus
from .standing import CHANGE_CODES, STATUSES, VALIDITIES, Bools, Changes, Memories, Standing, State, judge

if TYPE_CHECKING:
    from .view import View


def _joined(arrays: Sequence[Ints]) -> Ints:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays) if arrays else NO_ROWS


class Sample:
    """Chosen rows of a view. Standing is right only if a fact's versions are all chosen, or none."""

    def __init__(self, view: "View", picks: Sequence[tuple[Part, Ints | slice]]) -> None:
        self.view = view
        self._picks = picks
        self._sizes = [rows.stop if isinstance(rows, slice) else len(rows) for _, rows in picks]
        self._starts = [0, *accumulate(self._sizes)]
        self._columns: dict[Column, Ints] = {}

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, column: Column) -> Ints:
        if column not in self._columns:
            cells = [part.projection.table.cells[column, rows] for part, rows in self._picks]
            self._columns[column] = _joined(cells)
        return self._columns[column]

    def row(self, position: int) -> Row:
        pick = bisect_right(self._starts, position) - 1
        part, rows = self._picks[pick]
        offset = position - self._starts[pick]
        return Row(part, offset if isinstance(rows, slice) else rows.item(offset))

    def rows(self, positions: Ints) -> list[Row]:
        return [self.row(position) for position in positions.tolist()]

    def state(self, position: int) -> State:
        status, validity, ends, vouched = (column.item(position) for column in self.standing)
        return State(STATUSES[status], VALIDITIES[validity], ends, bool(vouched))

    @cached_property
    def order(self) -> Ints:
        if not any(part.depth for part, _ in self._picks):
            return self[Column.SEQ]
        return self[Column.SEQ] + np.repeat([part.first_order for part, _ in self._picks], self._sizes)

    @cached_property
    def known(self) -> Bools:
        return self[Column.KNOWN_AT] <= self.view.as_of

    @cached_property
    def present(self) -> Bools:
        """Known and not forgotten, whatever its status."""
        return self.known & (self[Column.FLAGS] & ERASED == 0)

    @cached_property
    def served(self) -> Bools:
        return self.present & self.standing.served

    @cached_property
    def standing(self) -> Standing:
        memories = Memories(
            self.known,
            self[Column.KNOWN_AT],
            self[Column.VALID_FROM],
            self[Column.VALID_TO],
            self[Column.FACT],
            self.order,
            self[Column.FLAGS] & PENDING,
        )
        return judge(memories, self._changes(), self.view.valid_at)

    def _changes(self) -> Changes | None:
        found: list[tuple[int, int, int, int]] = []
        for (part, rows), start in zip(self._picks, self._starts, strict=False):
            ids, layers = part.projection.ids, self.view.spaces[part.projection.space]
            changed = [layer.projection.changes for layer in layers if layer.projection.changes]
            numbers: Iterable[int] = range(rows.stop) if isinstance(rows, slice) else rows.tolist()
            for position, number in enumerate(numbers if changed else (), start):
                if any(ids[number] in changes for changes in changed):
                    found += (
                        (position, *seen.when, code)
                        for seen in self.view.changes(Row(part, number))
                        if (code := CHANGE_CODES.get(type(seen.header.facts))) is not None
                    )
        return Changes(*np.array(found, np.int64).T) if found else None


class Scan(Sample):
    """Every row of a view."""

    def __init__(self, view: "View") -> None:
        super().__init__(view, [(part, slice(0, count)) for part in view.parts if (count := part.count)])
        self._start_of = {part: start for (part, _), start in zip(self._picks, self._starts, strict=False)}

    def position(self, row: Row) -> int:
        return self._start_of[row.part] + row.number

    def posted(self, postings: Callable[[Projection], Iterable[Sequence[int]]]) -> Ints:
        """The positions of the rows that each projection lists."""
        found: list[Ints] = []
        for (part, _), start, size in zip(self._picks, self._starts, self._sizes, strict=False):
            for listed in postings(part.projection):
                rows = np.array(listed, np.int64)
                found.append(rows[rows < size] + start)
        return _joined(found)

    def by_authors(self, wanted: Callable[[Agent], bool]) -> Ints:
        return self.posted(
            lambda space: (rows for author, rows in space.by_author.values() if wanted(author))
        )

    def labelled(self, field: str, value: str) -> Ints:
        if field == "agent_name":
            return self.by_authors(lambda author: author.agent_id.lower() == value)
        if field in ("agent_id", "pool_id"):
            return self.by_authors(lambda author: getattr(author, field) == value)
        return self.posted(lambda space: [rows] if (rows := space.labels.get(field, {}).get(value)) else ())

    def in_parts(self, wanted: Callable[[Part], bool]) -> Bools:
        chosen = np.array([wanted(part) for part, _ in self._picks], np.bool_)
        return np.repeat(chosen, self._sizes)

    def split(self, mask: Bools) -> list[tuple[Projection, Bools]]:
        """Each projection, with the stretch of a mask that covers its rows."""
        spans = zip(self._picks, self._starts, self._starts[1:], strict=False)
        return [(part.projection, mask[start:end]) for (part, _), start, end in spans]

    def mask(self, positions: Ints | list[int]) -> Bools:
        mask = np.zeros(len(self), np.bool_)
        mask[positions] = True
        return mask

    def corpus(self, visible: Bools) -> Corpus:
        indexes = [part.projection.index for part, _ in self._picks]
        return Corpus(
            parts=[(index, size) for index, size in zip(indexes, self._sizes, strict=True) if index],
            visible=visible,
            known_at=self[Column.KNOWN_AT],
            valid_from=self[Column.VALID_FROM],
            session=self[Column.SESSION],
            order=self.order,
            tiebreak=self[Column.FINGERPRINT],
            labelled=self.labelled,
        )

    def _changes(self) -> Changes | None:
        found: list[Ints] = []
        for part in self.view.parts:
            table = part.projection.change_table
            if not table.count:
                continue
            inside = np.flatnonzero((table.column(1) <= self.view.as_of) & (table.column(2) <= part.cut))
            cells = table.cells[:, inside]
            elsewhere = np.flatnonzero(cells[0] == ELSEWHERE)
            cells[0] += self._start_of.get(part, 0)
            cells[2] += part.first_order
            for change in elsewhere.tolist():
                memory_id = part.projection.change_targets[inside.item(change)]
                row = self.view.locate(memory_id, part.projection.space)
                cells[0, change] = ELSEWHERE if row is None else self.position(row)
            found.append(cells[:, cells[0] != ELSEWHERE])
        return Changes(*np.concatenate(found, axis=1)) if found else None
