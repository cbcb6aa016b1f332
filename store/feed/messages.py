"""From headers to what one subscriber is told. A header names things that it may not see, so none is sent."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import msgspec

from ...schema import limits
from ...schema.feed import FeedEvent, Watch
from ...schema.fields import SERVED_STATUSES
from ...schema.memories import Memory
from ..caller import Permission
from ..engine.paging import reply_size
from ..engine.snapshot import Snapshot
from ..format import events
from ..format.events import Header, Note
from ..format.names import CLOCK_SHELF, GOVERNING_SHELVES, SPACE_SHELF, space_of_shelf
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..recall.replies import if_visible, render
from ..times import to_datetime
from .cursor import Position

_SERVED = SERVED_STATUSES


async def count_fitting(snapshot: Snapshot, request: Watch, headers: Sequence[Header]) -> int:
    """How many of these events one batch can tell of, given the size of the memories that it carries."""
    size, view = 0, None
    for count, header in enumerate(headers):
        if (memory_id := _memory_id(header)) and _is_wanted(snapshot, request, header):
            view = view or await snapshot.load()
            size += reply_size(view, row) if (row := view.find(memory_id)) else 0
            if count and size > limits.PAGE_BYTES:
                return count
    return len(headers)


async def tell(
    snapshot: Snapshot, request: Watch, reached: Sequence[tuple[Header, Position]]
) -> list[FeedEvent]:
    wanted = [(header, position) for header, position in reached if _is_wanted(snapshot, request, header)]
    headers = [header for header, _ in wanted]
    about = await _memories(snapshot, [header for header in headers if _memory_id(header)])
    noted = [h for h in headers if h.digest and isinstance(h.data, events.StatusChange | events.Shared)]
    notes = await snapshot.events((header.ledger, header.shelf, header.seq) for header in noted)

    told: list[FeedEvent] = []
    for header, position in wanted:
        place = (header.ledger, header.seq)
        memory, other = about.get(place, (None, None))
        if (memory is None and _memory_id(header)) or not _passes(request, memory):
            continue
        note = notes.get(place)
        told.append(
            FeedEvent(
                id=str(position),
                seq=header.seq,
                type=header.data.type,
                known_at=to_datetime(header.known_at),
                recorded_at=to_datetime(header.recorded_at),
                actor=header.actor.agent,
                subject=header.subject,
                memory_id=memory and memory.memory_id,
                fact_key=memory and memory.fact_key,
                status=memory and memory.status,
                memory=memory if memory and memory.status in _SERVED else None,
                other_memory_id=other,
                reason=note and msgspec.json.decode(note.content or "", type=Note).reason,
                facts=_data(header),
            )
        )
    return told


def _is_wanted(snapshot: Snapshot, request: Watch, header: Header) -> bool:
    return (not request.type or header.data.type in request.type) and _is_readable(snapshot, header)


def _is_readable(snapshot: Snapshot, header: Header) -> bool:
    scope = snapshot.scope
    if header.shelf.startswith(SPACE_SHELF):
        space = space_of_shelf(header.shelf)
        return any(layer.ledger.name == header.ledger and layer.covers(space) for layer in scope.layers)
    if scope.run:
        return header.shelf == CLOCK_SHELF and header.ledger == scope.top.ledger.name
    return header.shelf in GOVERNING_SHELVES and scope.caller.may(Permission.AUDIT)


async def _memories(
    snapshot: Snapshot, headers: list[Header]
) -> dict[tuple[str, int], tuple[Memory, str | None]]:
    """For each event whose ends are visible: its memory, and the other one that it names."""
    if not headers:
        return {}
    view = await snapshot.load()
    rows: dict[tuple[str, int], tuple[MemoryRow, str | None]] = {}
    for header in headers:
        row, other = view.find(_memory_id(header)), _other(view, header)
        if row and (other or not isinstance(header.data, events.Linked | events.Shared)):
            rows[header.ledger, header.seq] = row, other
    distinct = list(dict.fromkeys(row for row, _ in rows.values()))
    memories = dict(zip(distinct, await render(snapshot, distinct), strict=True))
    return {place: (memories[row], other) for place, (row, other) in rows.items()}


def _memory_id(header: Header) -> str | None:
    if isinstance(header.data, events.TombstoneLeft):
        return header.data.memory_id
    return header.subject if header.data.type.startswith("memory.") else None


def _other(view: View, header: Header) -> str | None:
    match data := header.data:
        case events.MemoryStored():
            return if_visible(view, data.corrects) or if_visible(view, data.copy_of)
        case events.StatusChange() | events.Shared():
            return if_visible(view, data.other)
        case events.Linked():
            return if_visible(view, data.target)
        case _:
            return None


def _data(header: Header) -> dict[str, Any] | None:
    if isinstance(header.data, events.Linked):
        return {"relationship_type": header.data.relationship}
    if header.shelf == CLOCK_SHELF or header.shelf not in GOVERNING_SHELVES:
        return None
    data = cast(dict[str, Any], msgspec.to_builtins(header.data))
    del data["type"]
    return data


def _passes(request: Watch, memory: Memory | None) -> bool:
    held: Mapping[str, Sequence[str | None]] = {}
    if memory:
        names = ("memory_id", "kind", "fact_key", "agent_id", "pool_id")
        held = {name: [getattr(memory, name)] for name in names} | {"symbols": memory.symbols}
    return all(
        not (wanted := getattr(request, name)) or not set(wanted).isdisjoint(held.get(name, ()))
        for name in ("memory_id", "kind", "symbols", "fact_key", "agent_id", "pool_id")
    )
