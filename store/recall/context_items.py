"""From a memory to what a context shows of it."""

from collections.abc import Iterator
from zoneinfo import ZoneInfo

from ...schema.memories import Memory
from ..search.prompt import ContextItem


def context_item(
    memory: Memory, zone: ZoneInfo, focus: float = 0.0, *, name_fact: bool = False
) -> ContextItem:
    place = memory.document
    fact = [f"fact {memory.fact_key}"] if name_fact and memory.fact_key else []
    return ContextItem(
        memory.text,
        memory.kind,
        memory.status,
        memory.validity,
        memory.known_at.astimezone(zone),
        memory.source,
        "; ".join([*fact, *_record_of(memory)]) or None,
        title=place.title if place else None,
        page=place.page if place else None,
        section=place.section if place else None,
        focus=focus,
        symbols=[*memory.symbols, *(linked.symbol for linked in memory.instruments)],
    )


def _record_of(memory: Memory) -> Iterator[str]:
    for outcome in memory.outcomes:
        yield f"outcome {outcome.value:+.4g}" + (f" ({outcome.horizon})" if outcome.horizon else "")
    if (record := memory.track_record).decisions:
        yield f"cited by {record.decisions} settled: {record.wins} won, {record.losses} lost"
    if memory.outcomes and (lesson := memory.outcomes[-1].lesson):
        yield f"lesson: {lesson}"
