"""Memories by filter and by fact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...schema.memories import ListMemories, MemoryPage
from ..engine.cursors import bad_cursor, cursor_key, write_cursor
from ..engine.paging import first_page
from ..engine.snapshot import Snapshot
from ..projection.columns import Column
from ..projection.rows import MemoryRow
from ..projection.scan import Sample, Scan
from ..projection.status import all_but_greatest
from ..projection.view import View
from ..search.arrays import Bools, Ints
from .filters import matching
from .replies import render

Keys = list[NDArray[Any]]


async def page(snapshot: Snapshot, request: ListMemories) -> MemoryPage:
    view = await snapshot.load()
    positions = np.flatnonzero(await matching(snapshot, request))
    keys = _sort_keys(view.scan, positions, request)
    chosen = first(keys, request.limit + 1, cursor_key(request.cursor, list[int | float]))
    rows = await first_page(view, view.scan.rows(positions[chosen[: request.limit]]))
    next_cursor = None
    if len(rows) < len(chosen):
        next_cursor = write_cursor(snapshot.basis, [key.item(chosen[len(rows) - 1]) for key in keys])
    return MemoryPage(await render(snapshot, rows), len(positions), next_cursor, snapshot.basis)


def newest_keys(scan: Scan, positions: Ints) -> Keys:
    columns = (scan.column(Column.KNOWN_AT), scan.column(Column.FINGERPRINT), scan.order)
    return [-column[positions] for column in columns]


def first(keys: Keys, limit: int, after: list[int | float] | None = None) -> Ints:
    """The indexes of the least `limit` items, in order, among those that sort after a key."""
    candidates = np.arange(len(keys[0]))
    if after is not None:
        if len(after) != len(keys):
            raise bad_cursor()
        later = np.zeros(len(candidates), np.bool_)
        for key, value in zip(reversed(keys), reversed(after), strict=True):
            later = (key > value) | ((key == value) & later)
        candidates = np.flatnonzero(later)
    if len(candidates) > limit:
        leading = keys[0][candidates]
        candidates = candidates[leading <= np.partition(leading, limit - 1)[limit - 1]]
    return candidates[np.lexsort([key[candidates] for key in reversed(keys)])[:limit]]


def _sort_keys(scan: Scan, positions: Ints, request: ListMemories) -> Keys:
    keys = newest_keys(scan, positions)
    # Within one session or one fact, the order of writing breaks ties between equal `known_at`s.
    if len(request.session_id or ()) == 1 or len(request.fact_key or ()) == 1:
        del keys[1]
    if request.order in ("newest", "oldest"):
        return keys if request.order == "newest" else [-key for key in keys]
    latest = scan.outcomes
    unsettled = (~latest.is_settled[positions]).astype(np.int64)
    if request.order == "settled":
        return [unsettled, -latest.known_at[positions], *keys]
    values = latest.value[positions]
    return [unsettled, -values if request.order == "best_outcome" else values, *keys]


def fact_rows(view: View, fact: str, *, series: bool) -> list[MemoryRow]:
    versions = view.versions(view.spaces, fact)
    statuses = versions.statuses
    if not series:
        return _by_period(versions, versions.served & statuses.with_validity("current"))[::-1]

    # A period whose latest version was expired or forgotten is left empty: no older version comes back.
    latest = versions.known & statuses.has_served_status
    served = np.flatnonzero(latest)
    periods = [versions[Column.VALID_FROM][served], versions[Column.FACT][served]]
    latest[all_but_greatest(served, versions.precedence(served), periods)] = False
    ends = statuses.ends
    removed = (ends < versions[Column.VALID_TO]) & (ends <= view.valid_at)
    return _by_period(versions, latest & versions.present & ~removed)


def _by_period(versions: Sample, chosen: Bools) -> list[MemoryRow]:
    positions = np.flatnonzero(chosen)
    columns = (Column.FINGERPRINT, Column.KNOWN_AT, Column.VALID_FROM)
    keys = [versions.order[positions], *(versions[column][positions] for column in columns)]
    return versions.rows(positions[np.lexsort(keys)])
