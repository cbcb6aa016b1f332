"""From rows to the memories that a caller is shown. A reference appears only if its other end is visible."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import msgspec

from ...schema.errors import NotFound
from ...schema.memories import Memory, PlaceInDocument
from ...schema.outcomes import Outcome
from ..engine.snapshot import Snapshot
from ..format.events import Content, MemoryStored, Mend, Mended, Note, Result, decode_content, skim_content
from ..format.passages import Place
from ..graph.ledgers import Fetched
from ..ledger.ledger import Stale
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.status import State
from ..projection.view import View
from ..spaces import visibility_of
from ..times import optional_datetime, to_datetime
from .about import instruments_of, known_master
from .track_records import track_record

M = TypeVar("M", bound=Memory)


class _RawResult(Result):
    metrics: msgspec.Raw = msgspec.Raw()  # pyright: ignore[reportIncompatibleVariableOverride]


def visible(view: View, memory_id: str, field: str = "memory_id") -> MemoryRow:
    if (row := view.find(memory_id)) is None:
        raise NotFound("No such memory.", field=field)
    return row


async def render(
    snapshot: Snapshot,
    rows: Sequence[MemoryRow],
    shape: type[M] = Memory,
    extras: Callable[[int], dict[str, Any]] = lambda index: {},
    *,
    as_of: int | None = None,
) -> list[M]:
    """Fetch these memories, which must fit in a page. `extras` gives the fields that `shape` adds."""
    events = await snapshot.memories(rows, as_of=as_of)
    memories: list[M] = []
    states = snapshot.view.states(rows)
    known = await known_master(snapshot, snapshot.view.as_of)
    decode = skim_content if snapshot.raw_json else decode_content
    async for index, (row, event, state) in paced(enumerate(zip(rows, events, states, strict=True))):
        outcomes = await _outcomes(snapshot, row) if row.kind == "decision" else []
        content = decode(event.content or "")
        instruments = [] if known.is_empty else await instruments_of(snapshot, known, row, content)
        more = {"outcomes": outcomes, "instruments": instruments, **extras(index)}
        memories.append(_build(shape, snapshot, row, event, content, state, **more))
    return memories


def _build(
    shape: type[M],
    snapshot: Snapshot,
    row: MemoryRow,
    event: Fetched,
    stored: Content,
    state: State,
    **more: Any,
) -> M:
    header, view = event.header, snapshot.view
    content = msgspec.structs.asdict(stored)
    data = cast(MemoryStored, header.data)
    known_at = to_datetime(header.known_at)
    correction = view.correction(row) if state.status == "corrected" else None
    return shape(
        memory_id=header.subject,
        agent_id=data.author.agent_id,
        pool_id=data.author.pool_id,
        visibility=visibility_of(row.space),
        kind=data.kind,
        derived_from=[parent for parent in data.derived_from if view.find(parent)],
        valid_from=known_at if data.valid_from is None else to_datetime(data.valid_from),
        valid_to=optional_datetime(data.valid_to),
        known_at=known_at,
        recorded_at=to_datetime(header.recorded_at),
        seq=header.seq,
        status=state.status,
        validity=state.validity,
        written_by=None if header.actor.agent == data.author else header.actor.agent,
        copy_of=if_visible(view, data.copy_of),
        corrects=if_visible(view, data.corrects),
        corrected_by=correction.memory_id if correction else None,
        track_record=track_record(view, header.subject),
        lookup_count=event.lookup_count if snapshot.is_present else None,
        document=_place_in_document(data, content.pop("place")),
        **content,
        **more,
    )


def _place_in_document(data: MemoryStored, place: Place | None) -> PlaceInDocument | None:
    if data.document is None or place is None:
        return None
    return PlaceInDocument(
        document_id=data.document,
        title=place.title,
        page=place.page,
        section=place.section,
        position=place.position,
    )


def outcome_of(memory_id: str, known_at: int, result: Result) -> Outcome:
    return Outcome(memory_id=memory_id, known_at=to_datetime(known_at), **msgspec.structs.asdict(result))


def reason_in(event: Fetched | None) -> str | None:
    """The reason that was given for a change to a memory. A mend's also says what it changed."""
    if event is None:
        return None
    if not isinstance(event.header.data, Mended):
        return msgspec.json.decode(event.content or "", type=Note).reason
    mend = msgspec.json.decode(event.content or "", type=Mend)
    change = f"{'Added' if mend.action == 'add' else 'Removed'} {mend.instrument_id}"
    return f"{change}: {mend.reason}" if mend.reason else f"{change}, as on its original."


def if_visible(view: View, memory_id: str | None) -> str | None:
    return memory_id if view.find(memory_id) else None


async def _outcomes(snapshot: Snapshot, row: MemoryRow) -> list[Outcome]:
    posted = snapshot.view.outcomes(row)
    large = [seen.header for seen, cached in posted if not cached.is_whole]
    fetched = await snapshot.events((header.ledger, header.shelf, header.seq) for header in large)
    if len(fetched) < len(large):  # Forgotten a moment ago.
        await snapshot.scope.tenant.sync(layer.ledger for layer in snapshot.scope.layers)
        for seen, cached in posted:
            if not cached.is_whole and (seen.header.ledger, seen.header.seq) not in fetched:
                seen.part.projection.erase(seen.header.seq)
        raise Stale
    outcomes: list[Outcome] = []
    async for (header, _), cached in paced(posted):
        result = cached.result
        if event := fetched.get((header.ledger, header.seq)):
            shape = _RawResult if snapshot.raw_json else Result
            result = msgspec.json.decode(event.content or "", type=shape)
            result.metrics = None if result.metrics == msgspec.Raw() else result.metrics
        if (run := snapshot.scope.run) and run.settings.no_lessons and snapshot.scope.caller.run_id:
            result = msgspec.structs.replace(result, lesson=None)
        outcomes.append(outcome_of(row.memory_id, header.known_at, result))
    return outcomes
