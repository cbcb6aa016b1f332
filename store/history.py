"""One memory's story."""

from typing import cast

import msgspec

from ..schema.trust import History, HistoryEvent
from .events import Header, MemoryStored, Note, Shared, StatusChange
from .parts import Row
from .rendering import if_visible
from .snapshot import Snapshot
from .standing import CHANGE_CODES, status_after
from .times import to_datetime
from .view import View


async def history(snapshot: Snapshot, view: View, row: Row) -> History:
    (stored,) = await snapshot.memories([row])
    facts = cast(MemoryStored, stored.header.facts)
    changes = view.changes(row)
    notes = await snapshot.events((h.ledger, h.shelf, h.seq) for h, _ in changes if h.digest)
    settlements = view.settlements(row)
    values = {seen.when: result.value for seen, result in settlements}
    codes: list[int] = []

    def told(header: Header, other: str | None, value: float | None = None) -> HistoryEvent:
        note = notes.get((header.ledger, header.seq))
        return HistoryEvent(
            type=header.facts.type,
            known_at=to_datetime(header.known_at),
            recorded_at=to_datetime(header.recorded_at),
            seq=header.seq,
            actor=header.actor.agent,
            reason=note and msgspec.json.decode(note.content or "", type=Note).reason,
            status=status_after(facts.pending, codes),
            other_memory_id=if_visible(view, other),
            value=value,
        )

    events = [told(stored.header, facts.copy_of or facts.corrects)]
    for seen in sorted([*changes, *(seen for seen, _ in settlements)], key=lambda seen: seen.when):
        change = seen.header.facts
        if isinstance(change, StatusChange):
            codes.append(CHANGE_CODES[type(change)])
        other = change.other if isinstance(change, StatusChange | Shared) else None
        # A copy that has since been forgotten is not mentioned.
        if not isinstance(change, Shared) or view.find(other):
            events.append(told(seen.header, other, values.get(seen.when)))
    return History(row.memory_id, events, snapshot.basis)
