"""A memory's history: its storing, its status changes, its mended links and its outcomes."""

from bisect import bisect_right
from typing import cast

from ...schema import limits
from ...schema.trust import History, HistoryEvent
from ..engine.cursors import cursor_key, write_cursor
from ..engine.snapshot import Snapshot
from ..format.events import Header, MemoryStored, Settled, Shared, StatusChange
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.status import CHANGE_CODES, status_after
from ..times import to_datetime
from .replies import if_visible, reason_in


async def history(snapshot: Snapshot, row: MemoryRow, cursor: str | None) -> History:
    view = snapshot.view
    (stored,) = await snapshot.memories([row])
    data = cast(MemoryStored, stored.header.data)
    settlements = view.settlements(row)
    values = {seen.when: result.value for seen, result in settlements}
    timeline = sorted([*view.changes(row), *(seen for seen, _ in settlements)], key=lambda seen: seen.when)
    after: tuple[int, int] | None = cursor_key(cursor, tuple[int, int])
    start = 0 if after is None else bisect_right(timeline, after, key=lambda seen: seen.when)
    page = timeline[start : start + limits.PAGE_SIZE]
    with_notes = (h for h, _ in page if h.digest and not isinstance(h.data, Settled))
    notes = await snapshot.events((h.ledger, h.shelf, h.seq) for h in with_notes)
    codes = [CHANGE_CODES[type(h.data)] for h, _ in timeline[:start] if isinstance(h.data, StatusChange)]

    def history_event(header: Header, other: str | None, value: float | None = None) -> HistoryEvent:
        return HistoryEvent(
            type=header.data.type,
            known_at=to_datetime(header.known_at),
            recorded_at=to_datetime(header.recorded_at),
            seq=header.seq,
            actor=header.actor.agent,
            reason=reason_in(notes.get((header.ledger, header.seq))),
            status=status_after(data.pending, codes),
            other_memory_id=if_visible(view, other),
            value=value,
        )

    events = [history_event(stored.header, data.copy_of or data.corrects)] if after is None else []
    async for seen in paced(page):
        change = seen.header.data
        if isinstance(change, StatusChange):
            codes.append(CHANGE_CODES[type(change)])
        other = change.other if isinstance(change, StatusChange | Shared) else None
        # A copy that has since been forgotten is not mentioned.
        if not isinstance(change, Shared) or view.find(other):
            events.append(history_event(seen.header, other, values.get(seen.when)))
    has_more = start + len(page) < len(timeline)
    next_cursor = write_cursor(snapshot.basis, list(page[-1].when)) if has_more else None
    return History(row.memory_id, events, snapshot.basis, next_cursor)
