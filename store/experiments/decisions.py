"""A view's decisions and their outcomes, copied into columns that a worker thread may read.

A decision, its shared copies and its corrections count once. A withdrawn one still counts, or an agent could
clean its record by retracting its losses.
"""

from array import array
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...schema.errors import InvalidInput
from ...schema.fields import Agent
from ..pacing import off_loop, paced
from ..projection.columns import ELSEWHERE, KINDS, Column, EventColumn, Flag
from ..projection.scan import Scan
from ..projection.view import View
from ..search.arrays import Bools, Floats, Ints, run_starts

_AT_ONCE = 1_000
_HORIZONS_NAMED = 10


class Outcomes(NamedTuple):
    """The latest outcome of one horizon for some decisions, in the order of those."""

    decision: Ints
    posted_on: Ints  # The position, in the scan, of the version that it was posted on.
    decided_at: Ints
    settled_at: Ints
    value: Floats

    def at(self, chosen: Ints | Bools | slice) -> "Outcomes":
        return Outcomes._make(column[chosen] for column in self)


class Labels(NamedTuple):
    """Pairs of a number, such as a decision's, and an index into `names`."""

    owner: Ints
    label: Ints
    names: list[str]


@dataclass(frozen=True)
class Decisions:
    """Numbered in the order of time, and then of content, so that the order of writing changes no sum."""

    scan: Scan  # Only the event loop may read this.
    first: Ints  # The position of each one's first version.
    identity: Ints  # A hash of that version's id.
    decided_at: Ints
    order: Ints  # Of writing, across ledgers.
    agent: Ints  # An index into `agents`.
    agents: list[Agent]
    symbols: Labels  # Those of its latest version, sorted by decision.
    by_horizon: dict[str | None, Outcomes]  # The commonest first.
    settled: int

    def __len__(self) -> int:
        return len(self.first)

    def choose_horizon(self, wanted: str | None) -> str | None:
        if wanted is None:
            return next(iter(self.by_horizon), None)
        if self.by_horizon and (wanted or None) not in self.by_horizon:
            known = ", ".join(name or "(blank)" for name in list(self.by_horizon)[:_HORIZONS_NAMED])
            raise InvalidInput(f"No outcome has that horizon. Use one of: {known}.", field="horizon")
        return wanted or None

    def outcomes(self, horizon: str | None) -> Outcomes:
        none = np.empty(0, np.int64)
        return self.by_horizon.get(horizon) or Outcomes(none, none, none, none, np.empty(0))

    def symbols_of(self, decision: int) -> list[str]:
        start, end = self.symbols.owner.searchsorted([decision, decision + 1]).tolist()
        labels: list[int] = self.symbols.label[start:end].tolist()
        return sorted(self.symbols.names[label] for label in labels)


class _Rows(NamedTuple):
    """Columns over a scan."""

    flags: Ints
    known_at: Ints
    identity: Ints
    earlier: Ints
    corrected: Ints
    fingerprint: Ints
    order: Ints


class _Posted(NamedTuple):
    """Columns over every outcome inside the basis."""

    target: Ints
    known_at: Ints
    order: Ints
    bits: Ints
    horizon: Ints


async def decisions_in(view: View, *, of_run: bool) -> Decisions:
    """With `of_run`, only those that the run made or inherited, and none of the real data's."""
    if of_run:
        spaces = {space: [part for part in parts if part.depth] for space, parts in view.spaces.items()}
        view = View(spaces, view.as_of, view.valid_at)
    scan = view.scan
    copied = (Column.FLAGS, Column.KNOWN_AT, Column.ID, Column.EARLIER, Column.CORRECTED, Column.FINGERPRINT)
    columns = [scan[column].copy() async for column in paced(copied)]
    rows = _Rows._make([*columns, scan.order.whole().copy()])
    agents, authors = await _authors(scan)
    symbols = await labels_in(scan, "symbols")
    posted, horizons = await _posted(view)

    def assemble() -> Decisions:
        find = _finder(rows.identity)
        number, first, latest = _number(rows, find, view.as_of, whole_lineage=of_run)
        decided_at = rows.known_at[first]
        by_horizon, settled = _latest_outcomes(posted, horizons, find(posted.target), number, decided_at)
        return Decisions(
            scan=scan,
            first=first,
            identity=rows.identity[first],
            decided_at=decided_at,
            order=rows.order[first],
            agent=authors[first],
            agents=agents,
            symbols=_labels_of(latest, symbols, len(number)),
            by_horizon=by_horizon,
            settled=settled,
        )

    return await off_loop(assemble)


async def labels_in(scan: Scan, field: str) -> Labels:
    """Each position with each value that it has in a field."""
    positions, labels = array("q"), array("q")
    numbers: dict[str, int] = {}
    start = 0
    for part, rows in scan.picked:
        memories = part.projection.memories
        async for value in paced(memories.label_values(field)):
            for listed in memories.with_labels(field, [value]):
                found = np.array(listed, np.int64)
                found = found[found < len(rows)] + start
                positions.frombytes(found.tobytes())
                labels.frombytes(np.full_like(found, numbers.setdefault(value, len(numbers))).tobytes())
        start += len(rows)
    return Labels(as_ints(positions), as_ints(labels), list(numbers))


def as_ints(numbers: "array[int]") -> Ints:
    return np.frombuffer(numbers, np.int64)


async def in_chunks(numbers: Ints) -> AsyncIterator[list[int]]:
    """For a loop whose steps are too quick to be worth pacing one by one."""
    async for start in paced(range(0, len(numbers), _AT_ONCE)):
        yield numbers[start : start + _AT_ONCE].tolist()


def groups_of(keys: Ints) -> dict[int, Ints]:
    """For each distinct key, the indexes that have it, in order."""
    order = keys.argsort(kind="stable")
    starts = run_starts(keys[order])
    return dict(zip(keys[order[starts]].tolist(), np.split(order, starts[1:]), strict=False))


async def _authors(scan: Scan) -> tuple[list[Agent], Ints]:
    numbers: dict[Agent, int] = {}
    authors, start = np.zeros(len(scan), np.int64), 0
    for part, rows in scan.picked:
        async for author, listed in paced(part.projection.memories.by_author()):
            found = np.array(listed, np.int64)
            authors[found[found < len(rows)] + start] = numbers.setdefault(author, len(numbers))
        start += len(rows)
    return list(numbers), authors


async def _posted(view: View) -> tuple[_Posted, list[str | None]]:
    wanted = [EventColumn.TARGET_ID, EventColumn.KNOWN_AT, EventColumn.SEQ, EventColumn.VALUE]
    tables: list[Ints] = [np.empty((len(wanted), 0), np.int64)]
    numbers: dict[str | None, int] = {}
    horizons = array("q")
    async for part in paced(view.parts):
        events = part.projection.events
        table = events.outcome_columns()
        inside = (table[EventColumn.KNOWN_AT] <= view.as_of) & (table[EventColumn.SEQ] <= part.cut)
        target, known_at, seq, bits = (table[column][inside] for column in wanted)
        async for seqs in in_chunks(seq):
            horizons.extend(
                numbers.setdefault(cached.result.horizon, len(numbers)) if cached else ELSEWHERE  # Forgotten.
                for cached in map(events.result, seqs)
            )
        tables.append(np.stack([target, known_at, seq + part.first_order, bits]))
    return _Posted._make([*await off_loop(np.hstack, tables), as_ints(horizons)]), list(numbers)


def _finder(identities: Ints) -> Callable[[Ints], Ints]:
    """A function from hashes of ids to positions, or to ELSEWHERE."""
    order = identities.argsort()
    ordered = identities[order]

    def find(wanted: Ints) -> Ints:
        if not len(order):
            return np.full_like(wanted, ELSEWHERE)
        nearest = order.take(ordered.searchsorted(wanted), mode="clip")
        return np.where(identities[nearest] == wanted, nearest, ELSEWHERE)

    return find


def _number(
    rows: _Rows, find: Callable[[Ints], Ints], as_of: int, *, whole_lineage: bool
) -> tuple[Ints, Ints, Ints]:
    """Each position's decision or ELSEWHERE, and the positions of each decision's first and latest version.

    With `whole_lineage`, a copy or a correction of something outside these rows is left out.
    """
    root = np.arange(len(rows.order))
    derived = np.flatnonzero(rows.earlier)
    parent = find(rows.earlier[derived])
    # If a copy's source is hidden from this caller, follow the copy that it corrects instead.
    parent = np.where(parent == ELSEWHERE, find(rows.corrected[derived]), parent)
    root[derived] = np.where(parent == ELSEWHERE, derived, parent)
    while not np.array_equal(further := root[root], root):
        root = further

    is_decision = rows.flags & (Flag.KIND_BITS | Flag.ERASED) == KINDS.index("decision")
    is_decision &= rows.known_at <= as_of
    if whole_lineage:
        is_decision &= rows.earlier[root] == 0
    versions = np.flatnonzero(is_decision)
    versions = versions[np.lexsort((rows.order[versions], root[versions]))]
    starts = run_starts(root[versions])
    first, latest = versions[starts], versions[np.roll(starts, -1) - 1]
    in_time = np.lexsort((rows.order[first], rows.fingerprint[first], rows.known_at[first]))
    of_root = np.full_like(root, ELSEWHERE)
    of_root[root[first[in_time]]] = np.arange(len(first))
    return np.where(is_decision, of_root[root], ELSEWHERE), first[in_time], latest[in_time]


def _labels_of(positions: Ints, labels: Labels, size: int) -> Labels:
    """The labels at some positions, numbered by those."""
    index = np.full(size, ELSEWHERE)
    index[positions] = np.arange(len(positions))
    owner = index[labels.owner]
    kept = np.flatnonzero(owner != ELSEWHERE)
    kept = kept[owner[kept].argsort(kind="stable")]
    return Labels(owner[kept], labels.label[kept], labels.names)


def _latest_outcomes(
    posted: _Posted, horizons: list[str | None], position: Ints, number: Ints, decided_at: Ints
) -> tuple[dict[str | None, Outcomes], int]:
    """The outcomes by horizon, and how many decisions have any."""
    decision = np.append(number, ELSEWHERE)[position]  # ELSEWHERE, as an index, finds what is appended.
    kept = np.flatnonzero((decision != ELSEWHERE) & (posted.horizon != ELSEWHERE))
    key = posted.horizon * len(decided_at) + decision
    kept = kept[np.lexsort((posted.order[kept], posted.known_at[kept], key[kept]))]
    kept = kept[np.diff(key[kept], append=-1) != 0]
    every = Outcomes(
        decision=decision[kept],
        posted_on=position[kept],
        decided_at=decided_at[decision[kept]],
        settled_at=posted.known_at[kept],
        value=posted.bits[kept].view(np.float64),
    )
    groups = [(horizons[horizon], chosen) for horizon, chosen in groups_of(posted.horizon[kept]).items()]
    groups.sort(key=lambda group: (-len(group[1]), group[0] or ""))
    settled = int(np.count_nonzero(np.bincount(every.decision)))
    return {horizon: every.at(chosen) for horizon, chosen in groups}, settled
