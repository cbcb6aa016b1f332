"""Many memories as flat columns, numbered by position, for masks and ranking."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...schema.fields import Agent
from ..search.arrays import Bools, Floats, Ints, among
from ..search.columns import NO_ROWS, Spliced
from ..search.passages import Passages
from ..search.ranking import Corpus
from ..spaces import enclosing
from .amendments import Pick, superseded_rows
from .columns import ELSEWHERE, Column, EventColumn, Flag
from .event_index import EventIndex
from .memory_index import MemoryIndex, Rows
from .projection import Projection
from .rows import MemoryRow, ProjectionSlice, place_of
from .status import CHANGE_CODES, CODE, ChangeColumns, MemoryColumns, State, Statuses, compute_statuses

Spaces = dict[str, list[ProjectionSlice]]

_LOOKED_UP_SINGLY = 200  # For more rows than this, joining whole tables is quicker.


class LatestOutcomes(NamedTuple):
    """Columns over a scan: each decision's latest outcome, of any horizon. They hold 0 for other rows."""

    is_settled: Bools
    known_at: Ints
    order: Ints
    value: Floats


class Sample:
    """Chosen rows of a view. Validity is right only if all of a fact's versions are chosen, or none."""

    def __init__(
        self, spaces: Spaces, as_of: int, valid_at: int, picks: Sequence[tuple[ProjectionSlice, Ints | slice]]
    ) -> None:
        self.spaces = spaces
        self.as_of = as_of
        self.valid_at = valid_at
        self._picks = picks
        self._sizes = [rows.stop if isinstance(rows, slice) else len(rows) for _, rows in picks]
        self._starts = [0, *accumulate(self._sizes)]
        self._columns: dict[Column, Spliced] = {}

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, column: Column) -> Ints:
        return self.column(column).whole()

    @property
    def picked(self) -> list[Pick]:
        """Each part with its chosen rows, in the order of their positions."""
        return [
            (part, np.arange(rows.stop) if isinstance(rows, slice) else rows) for part, rows in self._picks
        ]

    def column(self, column: Column) -> Spliced:
        if column not in self._columns:
            cells = [part.projection.memories.cells(column, rows) for part, rows in self._picks]
            self._columns[column] = Spliced(cells)
        return self._columns[column]

    def row(self, position: int) -> MemoryRow:
        pick = bisect_right(self._starts, position) - 1
        part, rows = self._picks[pick]
        offset = position - self._starts[pick]
        return MemoryRow(part, offset if isinstance(rows, slice) else rows.item(offset))

    def rows(self, positions: Ints) -> list[MemoryRow]:
        return [self.row(position) for position in positions.tolist()]

    def state(self, position: int) -> State:
        return self.statuses.of(position)

    @cached_property
    def order(self) -> Spliced:
        """The order of writing, across ledgers."""
        if not any(part.depth for part, _ in self._picks):
            return self.column(Column.SEQ)
        seqs = ((part.projection.memories.cells(Column.SEQ, rows), part) for part, rows in self._picks)
        return Spliced([seq + part.first_order if part.depth else seq for seq, part in seqs])

    @cached_property
    def known(self) -> Bools:
        known = self._not_after(Column.KNOWN_AT, self.as_of)
        for (part, rows), start, end in zip(self._picks, self._starts, self._starts[1:], strict=False):
            if part.hidden is not None:
                known[start:end] &= ~part.hidden[rows]
        return known

    @cached_property
    def present(self) -> Bools:
        """Known and not forgotten, whatever its status."""
        return self.known & ~self._flagged(Flag.ERASED)

    @cached_property
    def served(self) -> Bools:
        return self.present & self.statuses.served

    @cached_property
    def statuses(self) -> Statuses:
        statuses = self._statuses_without_amendments()
        if self._may_have(Flag.PASSAGE):
            amended = self._amended()
            statuses.validity[amended[statuses.has_served_status[amended]]] = CODE["superseded"]
        return statuses

    def _statuses_without_amendments(self) -> Statuses:
        valid_at = self.valid_at
        begins_when_known = valid_at == self.as_of and not self._may_have(Flag.HAS_VALID_FROM)
        may_lapse = self._may_have(Flag.HAS_VALID_TO)
        has_facts = any(part.projection.memories.has_facts for part, _ in self._picks)
        memories = MemoryColumns(
            known=self.known,
            begun=self.known if begins_when_known else self._not_after(Column.VALID_FROM, valid_at),
            lapsed=self._not_after(Column.VALID_TO, valid_at) if may_lapse else self._none(),
            pending=self._flagged(Flag.STORED_PENDING),
            corrected_by_person=self._flagged(Flag.BY_PERSON_CORRECTION),
            valid_to=self.column(Column.VALID_TO),
            fact=self.column(Column.FACT) if has_facts else None,
            precedence=self.precedence,
        )
        return compute_statuses(memories, self._changes(), valid_at)

    def _amended(self) -> Ints:
        """The positions of the passages whose document an amendment supersedes."""
        found = [NO_ROWS]
        for (part, rows), start in zip(self._picks, self._starts, strict=False):
            if not (documents := part.projection.documents).documents:
                continue
            parts = [
                each for space in enclosing(part.projection.space) for each in self.spaces.get(space, ())
            ]
            if not any(each.projection.documents.amendments for each in parts):
                continue
            old = superseded_rows(part, parts, documents.series_of(rows), self._in_force)
            if len(old):
                found.append(start + (old[old < rows.stop] if isinstance(rows, slice) else among(rows, old)))
        return np.concatenate(found)

    def _in_force(self, picks: Sequence[Pick]) -> Bools:
        sample = Sample(self.spaces, self.as_of, self.valid_at, picks)
        has_begun = sample[Column.VALID_FROM] <= self.valid_at
        return sample.known & has_begun & sample._statuses_without_amendments().has_served_status

    def precedence(self, positions: Ints) -> list[Ints]:
        """The keys that order versions of a fact, the last counting most. See `View.place`."""
        order = self.order[positions]
        known_at, place = self.column(Column.KNOWN_AT)[positions], order
        if self._may_have(Flag.CORRECTION):
            place = order.copy()
            corrections = np.flatnonzero(self.column(Column.FLAGS)[positions] & Flag.CORRECTION)
            picks = np.searchsorted(self._starts, positions[corrections], "right") - 1
            for pick in map(int, np.unique(picks)):
                part, chosen = self._picks[pick][0], corrections[picks == pick]
                memories, origins = part.projection.memories, self.column(Column.ORIGIN)[positions[chosen]]
                known_at[chosen] = memories.cells(Column.KNOWN_AT, origins)
                place[chosen] = memories.cells(Column.SEQ, origins) + part.first_order
                # These chains of corrections start in another ledger, as when a run corrects real data.
                for index in chosen[memories.cells(Column.FLAGS, origins) & Flag.CORRECTION != 0].tolist():
                    row = self.row(positions.item(index))
                    known_at[index], place[index] = place_of(row, self.spaces[row.space])
        return [order, place, known_at, self.column(Column.VALID_FROM)[positions]]

    def positions_of(self, ids: Ints) -> Ints:
        """The position of each memory, given its `Column.ID`; ELSEWHERE for one that is not among these."""
        found = np.full(len(ids), ELSEWHERE)
        if len(ids) and len(held := among(self[Column.ID], np.sort(ids))):
            held = held[self[Column.ID][held].argsort()]
            nearest = held.take(self[Column.ID][held].searchsorted(ids), mode="clip")
            np.copyto(found, nearest, where=self[Column.ID][nearest] == ids)
        return found

    def _may_have(self, flag: int) -> bool:
        return any(part.projection.memories.any_has(flag) for part, _ in self._picks)

    def _not_after(self, column: Column, time: int) -> Bools:
        return self.column(column).where(lambda times: times <= time)

    def _flagged(self, flag: int) -> Bools:
        if not self._may_have(flag):
            return self._none()
        return self.column(Column.FLAGS).where(lambda flags: flags & flag != 0)

    def _none(self) -> Bools:
        return np.zeros(len(self), np.bool_)

    def _changes(self) -> ChangeColumns | None:
        if len(self) > _LOOKED_UP_SINGLY:
            columns = self._events(EventIndex.change_columns)
            return ChangeColumns(*columns) if len(columns[0]) else None
        found: list[tuple[int, int, int, int]] = []
        for (part, rows), start in zip(self._picks, self._starts, strict=False):
            numbers: Iterable[int] = range(rows.stop) if isinstance(rows, slice) else rows.tolist()
            for layer in self.spaces[part.projection.space]:
                memories, events = part.projection.memories, layer.projection.events
                found += (
                    (position, header.known_at, layer.first_order + header.seq, code)
                    for position, number in enumerate(numbers if events.has_changes else (), start)
                    for header in events.changes(memories.id_at(number))
                    if header.seq <= layer.cut and header.known_at <= self.as_of
                    if (code := CHANGE_CODES.get(type(header.data))) is not None
                )
        return ChangeColumns(*np.array(found, np.int64).T) if found else None

    def _events(self, columns_of: Callable[[EventIndex], Ints]) -> Ints:
        """The events inside the basis that concern these rows: position, `known_at`, order and value."""
        found: list[Ints] = [np.empty((len(EventColumn), 0), np.int64)]
        for space in dict.fromkeys(part.projection.space for part, _ in self._picks):
            for part in self.spaces[space]:
                if not (table := columns_of(part.projection.events)).size:
                    continue
                inside = (table[EventColumn.KNOWN_AT] <= self.as_of) & (table[EventColumn.SEQ] <= part.cut)
                cells = table[:, np.flatnonzero(inside)]
                cells[EventColumn.SEQ] += part.first_order
                cells[EventColumn.TARGET] = self._positions_in(part, cells[EventColumn.TARGET])
                found.append(cells)
        cells = np.concatenate(found, axis=1)
        targets = cells[EventColumn.TARGET]
        unplaced = np.flatnonzero(targets == ELSEWHERE)
        targets[unplaced] = self.positions_of(cells[EventColumn.TARGET_ID, unplaced])
        columns = [EventColumn.TARGET, EventColumn.KNOWN_AT, EventColumn.SEQ, EventColumn.VALUE]
        return cells[columns][:, targets != ELSEWHERE]

    def _positions_in(self, part: ProjectionSlice, rows: Ints) -> Ints:
        """The positions of a part's rows, or ELSEWHERE for those that must be looked up by id."""
        return np.full(len(rows), ELSEWHERE)


class Scan(Sample):
    """Every row of a view."""

    def __init__(self, spaces: Spaces, as_of: int, valid_at: int) -> None:
        picks = [
            (part, slice(0, count)) for parts in spaces.values() for part in parts if (count := part.count)
        ]
        super().__init__(spaces, as_of, valid_at, picks)
        self._start_of = {part: start for (part, _), start in zip(self._picks, self._starts, strict=False)}

    def position(self, row: MemoryRow) -> int:
        return self._start_of[row.part] + row.number

    def _look_up(self, rows_in: Callable[[MemoryIndex], Iterable[Rows]]) -> Ints:
        """The positions of the rows that `rows_in` finds in each part."""
        found: list[Ints] = []
        for (part, _), start, size in zip(self._picks, self._starts, self._sizes, strict=False):
            for listed in rows_in(part.projection.memories):
                rows = np.array(listed, np.int64)
                found.append(rows[rows < size] + start)
        return np.concatenate(found) if found else NO_ROWS

    def by_authors(self, wanted: Callable[[Agent], bool]) -> Ints:
        return self._look_up(lambda index: (rows for author, rows in index.by_author() if wanted(author)))

    def labelled(self, field: str, *values: str) -> Ints:
        if field in ("agent_id", "pool_id"):
            return self.by_authors(lambda author: getattr(author, field) in values)
        return self._look_up(lambda index: index.with_labels(field, values))

    def citing(self, memory_ids: Sequence[str]) -> Ints:
        """The positions of the rows that have any of these in `derived_from`, visible or not."""
        return self._look_up(lambda index: filter(None, map(index.citing, memory_ids)))

    @cached_property
    def outcomes(self) -> LatestOutcomes:
        posted = self._events(EventIndex.outcome_columns)
        posted = posted[:, ~np.isnan(posted[-1].copy().view(np.float64))]
        positions, *columns = posted[:, np.lexsort((posted[2], posted[1]))]
        latest = np.zeros((len(columns), len(self)), np.int64)
        for kept, column in zip(latest, columns, strict=True):
            kept[positions] = column  # Where a position repeats, numpy keeps the last value.
        return LatestOutcomes(self.mask(positions), latest[0], latest[1], latest[2].view(np.float64))

    @cached_property
    def originals(self) -> Ints | None:
        """At each settled position, the earliest visible memory that it copies or corrects, or itself.

        None if every settled memory is its own original.
        """
        earlier = self.column(Column.EARLIER)
        settled = np.flatnonzero(self.outcomes.is_settled)
        if not len(following := settled[earlier[settled] != 0]):
            return None
        first = np.arange(len(self))
        while len(following):
            found = self.positions_of(earlier[first[following]])
            # If a copy's source is hidden from this caller, follow the copy that it corrects instead.
            hidden = (found == ELSEWHERE) | ~self.present[found]
            found[hidden] = self.positions_of(self.column(Column.CORRECTED)[first[following[hidden]]])
            is_visible = (found != ELSEWHERE) & self.present[found]
            following = following[is_visible]
            first[following] = found[is_visible]
            following = following[earlier[first[following]] != 0]
        return first

    def in_parts(self, wanted: Callable[[ProjectionSlice], bool]) -> Bools:
        chosen = np.array([wanted(part) for part, _ in self._picks], np.bool_)
        return np.repeat(chosen, self._sizes)

    def split(self, mask: Bools) -> list[tuple[Projection, Bools]]:
        """Each projection, with the slice of a mask that covers its rows."""
        spans = zip(self._picks, self._starts, self._starts[1:], strict=False)
        return [(part.projection, mask[start:end]) for (part, _), start, end in spans]

    def mask(self, positions: Ints | list[int]) -> Bools:
        mask = self._none()
        mask[positions] = True
        return mask

    def corpus(self, visible: Bools) -> Corpus:
        indexes = [part.projection.search_index for part, _ in self._picks]
        return Corpus(
            parts=[(index, size) for index, size in zip(indexes, self._sizes, strict=True) if index],
            visible=visible,
            known_at=self.column(Column.KNOWN_AT),
            valid_from=self.column(Column.VALID_FROM),
            session=self.column(Column.SESSION),
            order=self.order,
            tiebreak=self.column(Column.FINGERPRINT),
            labelled=self.labelled,
        )

    def passages(self, visible: Bools) -> Passages | None:
        """None if no passage is visible."""
        if not self._may_have(Flag.PASSAGE) or not (shown := visible & self._flagged(Flag.PASSAGE)).any():
            return None
        parts = [
            part.projection.documents.for_ranking(start, size)
            for (part, _), start, size in zip(self._picks, self._starts, self._sizes, strict=False)
            if part.projection.documents.documents
        ]
        return Passages(parts, shown)

    def _positions_in(self, part: ProjectionSlice, rows: Ints) -> Ints:
        return np.where(rows == ELSEWHERE, ELSEWHERE, rows + self._start_of.get(part, 0))
