"""Turning ledger events into the messages that one subscriber receives.

Headers are never sent as they are, because a header may name things that the subscriber may not see.
"""

from collections.abc import Sequence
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
from ..format.events import Header
from ..format.names import CLOCK_SHELF, GOVERNING_SHELVES, SPACE_SHELF, space_of_shelf
from ..graph.ledgers import Fetched
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..recall.about import known_master
from ..recall.naming import candidates
from ..recall.replies import if_visible, reason_in, render
from ..times import to_datetime
from .cursor import FeedCursor

_MEMORY_FILTERS = ("memory_id", "kind", "symbols", "fact_key", "agent_id", "pool_id")
_WITH_REASONS = (events.StatusChange, events.Shared, events.Mended)


async def count_fitting(snapshot: Snapshot, request: Watch, headers: Sequence[Header]) -> int:
    """How many of these events fit in one batch, counting the size of the memories sent with them."""
    size, view = 0, None
    for count, header in enumerate(headers):
        if (memory_id := _memory_id(header)) and _is_wanted(snapshot, request, header):
            view = view or await snapshot.load()
            size += reply_size(view, row) if (row := view.find(memory_id)) else 0
            if count and size > limits.PAGE_BYTES:
                return count
    return len(headers)


async def to_feed_events(
    snapshot: Snapshot, request: Watch, ready: Sequence[tuple[Header, FeedCursor]]
) -> list[FeedEvent]:
    wanted = [(header, cursor) for header, cursor in ready if _is_wanted(snapshot, request, header)]
    headers = [header for header, _ in wanted]
    memories = await _memories(snapshot, [header for header in headers if _memory_id(header)])
    with_notes = [h for h in headers if h.digest and isinstance(h.data, _WITH_REASONS)]
    notes = await snapshot.events((header.ledger, header.shelf, header.seq) for header in with_notes)
    about = await _instruments_wanted(snapshot, request.about) if request.about and wanted else None

    messages: list[FeedEvent] = []
    for header, cursor in wanted:
        key = (header.ledger, header.seq)
        memory, other = memories.get(key, (None, None))
        if (memory is None and _memory_id(header)) or not _matches_filters(request, memory):
            continue
        if about is not None and about.isdisjoint(_instruments_concerned(header, memory, notes.get(key))):
            continue
        messages.append(
            FeedEvent(
                id=str(cursor),
                seq=header.seq,
                type=header.data.type,
                known_at=to_datetime(header.known_at),
                recorded_at=to_datetime(header.recorded_at),
                actor=header.actor.agent,
                subject=header.subject,
                memory_id=memory and memory.memory_id,
                fact_key=memory and memory.fact_key,
                status=memory and memory.status,
                memory=memory if memory and memory.status in SERVED_STATUSES else None,
                other_memory_id=other,
                reason=reason_in(notes.get(key)),
                facts=_facts(header),
            )
        )
    return messages


async def _instruments_wanted(snapshot: Snapshot, about: Sequence[str]) -> set[str]:
    """A name that has become ambiguous since the stream began means all its candidates."""
    known = await known_master(snapshot)
    return {
        each.instrument_id
        async for wanted in paced(about)
        for candidate in candidates(known, wanted, snapshot.valid_at)
        for each in known.share_classes(candidate.company)
    }


def _instruments_concerned(header: Header, memory: Memory | None, note: Fetched | None) -> list[str]:
    if isinstance(header.data, events.InstrumentRecorded):
        return [header.subject]
    linked = [link.instrument_id for link in memory.instruments] if memory else []
    if note and isinstance(header.data, events.Mended):  # Those who follow it must hear of its removal.
        linked.append(msgspec.json.decode(note.content or "", type=events.Mend).instrument_id)
    return linked


def _is_wanted(snapshot: Snapshot, request: Watch, header: Header) -> bool:
    if isinstance(header.data, events.InstrumentRecorded):  # An import would flood those who did not ask.
        return header.data.type in (request.type or ())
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
    """By (ledger, seq): the event's memory, and the id of any other memory that the event names.

    An event is left out if its memory is hidden, or if it is a link or a share whose other memory is.
    """
    if not headers:
        return {}
    view = await snapshot.load()
    rows: dict[tuple[str, int], tuple[MemoryRow, str | None]] = {}
    for header in headers:
        row, other = view.find(_memory_id(header)), _other_memory_id(view, header)
        if row and (other or not isinstance(header.data, events.Linked | events.Shared)):
            rows[header.ledger, header.seq] = row, other
    distinct = list(dict.fromkeys(row for row, _ in rows.values()))
    memories = dict(zip(distinct, await render(snapshot, distinct), strict=True))
    return {key: (memories[row], other) for key, (row, other) in rows.items()}


def _memory_id(header: Header) -> str | None:
    if isinstance(header.data, events.TombstoneLeft):
        return header.data.memory_id
    return header.subject if header.data.type.startswith("memory.") else None


def _other_memory_id(view: View, header: Header) -> str | None:
    match data := header.data:
        case events.MemoryStored():
            return if_visible(view, data.corrects) or if_visible(view, data.copy_of)
        case events.StatusChange() | events.Shared():
            return if_visible(view, data.other)
        case events.Linked():
            return if_visible(view, data.target)
        case _:
            return None


def _facts(header: Header) -> dict[str, Any] | None:
    if isinstance(header.data, events.Linked):
        return {"relationship_type": header.data.relationship}
    if header.shelf == CLOCK_SHELF or header.shelf not in GOVERNING_SHELVES:
        return None
    data = cast(dict[str, Any], msgspec.to_builtins(header.data))
    del data["type"]
    return data


def _matches_filters(request: Watch, memory: Memory | None) -> bool:
    for name in _MEMORY_FILTERS:
        if wanted := getattr(request, name):
            if memory is None:
                return False
            values = memory.symbols if name == "symbols" else [getattr(memory, name)]
            if set(wanted).isdisjoint(values):
                return False
    return True
