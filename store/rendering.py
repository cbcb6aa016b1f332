"""From rows to the memories that a caller is shown. A reference appears only if its other end is visible."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

from ..schema.errors import NotFound
from ..schema.memories import Memory
from ..schema.outcomes import Outcome
from .events import Corrected, MemoryStored, Result, decode_content
from .graph.ledgers import Fetched
from .parts import Row
from .snapshot import Snapshot
from .spaces import visibility_of
from .standing import State
from .times import optional_datetime, to_datetime
from .track_records import track_record
from .view import View

M = TypeVar("M", bound=Memory)


def visible(view: View, memory_id: str, field: str = "memory_id") -> Row:
    row = view.find(memory_id)
    if row is None:
        raise NotFound("No such memory.", field=field)
    return row


async def render(snapshot: Snapshot, view: View, rows: Sequence[Row]) -> list[Memory]:
    events = await snapshot.memories(rows)
    return [
        build(Memory, snapshot, view, row, event, state)
        for row, event, state in zip(rows, events, view.states(rows), strict=True)
    ]


def build(
    shape: type[M], snapshot: Snapshot, view: View, row: Row, event: Fetched, state: State, **more: Any
) -> M:
    header, content = event.header, decode_content(event.content or "")
    facts = cast(MemoryStored, header.facts)
    known_at = to_datetime(header.known_at)
    return shape(
        memory_id=header.subject,
        agent_id=facts.author.agent_id,
        pool_id=facts.author.pool_id,
        visibility=visibility_of(row.space),
        text=content.text,
        summary=content.summary,
        keywords=content.keywords,
        symbols=content.symbols,
        kind=facts.kind,
        payload=content.payload,
        source=content.source,
        derived_from=[parent for parent in facts.derived_from if view.find(parent)],
        confidence=content.confidence,
        fact_key=content.fact_key,
        event_type=content.event_type,
        log_level=content.log_level,
        session_id=content.session_id,
        correlation_id=content.correlation_id,
        valid_from=known_at if facts.valid_from is None else to_datetime(facts.valid_from),
        valid_to=optional_datetime(facts.valid_to),
        known_at=known_at,
        recorded_at=to_datetime(header.recorded_at),
        seq=header.seq,
        status=state.status,
        validity=state.validity,
        written_by=None if header.actor.agent == facts.author else header.actor.agent,
        copy_of=if_visible(view, facts.copy_of),
        corrects=if_visible(view, facts.corrects),
        corrected_by=_replacement(view, row) if state.status == "corrected" else None,
        outcomes=_outcomes(view, row) if facts.kind == "decision" else [],
        track_record=track_record(view, header.subject),
        lookup_count=event.lookup_count if snapshot.is_present else None,
        **more,
    )


def outcome_of(memory_id: str, known_at: int, result: Result) -> Outcome:
    return Outcome(
        memory_id=memory_id,
        value=result.value,
        known_at=to_datetime(known_at),
        horizon=result.horizon,
        metrics=result.metrics,
        lesson=result.lesson,
    )


def if_visible(view: View, memory_id: str | None) -> str | None:
    return memory_id if view.find(memory_id) else None


def _outcomes(view: View, row: Row) -> list[Outcome]:
    """The latest for each horizon, oldest first."""
    latest: dict[str | None, Outcome] = {}
    for seen, result in view.settlements(row):
        latest.pop(result.horizon, None)
        latest[result.horizon] = outcome_of(row.memory_id, seen.header.known_at, result)
    return list(latest.values())


def _replacement(view: View, row: Row) -> str | None:
    changes = (seen.header.facts for seen in view.changes(row))
    return if_visible(view, next((facts.other for facts in changes if isinstance(facts, Corrected)), None))
