"""A run's decisions as columns. As in its summary, a decision counts once with its copies and corrections."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from datetime import datetime
from operator import attrgetter

from ...schema.memories import Memory
from .columns import PayloadColumns, outcome_columns, struct_columns, with_payload
from .libraries import Columns

_OF_LATEST = (
    "text",
    "confidence",
    "status",
    "derived_from",
    "source",
    "session_id",
    "correlation_id",
    "payload",
)


def decision_columns(
    versions: Sequence[Memory], real_ids: Set[str], horizons: Iterable[str], payload: PayloadColumns
) -> Columns:
    """`versions` are oldest first. Decisions that began in the real data are left out."""
    by_id = {memory.memory_id: memory for memory in versions}
    lineages: dict[str, list[Memory]] = defaultdict(list)
    for memory in versions:
        first = memory
        while earlier := by_id.get(first.copy_of or "") or by_id.get(first.corrects or ""):
            first = earlier
        lineages[first.memory_id].append(memory)
    firsts = [
        memory for memory in versions if memory.memory_id in lineages and memory.memory_id not in real_ids
    ]
    rows = [lineages[first.memory_id] for first in firsts]
    latest = [max(row, key=_recency) for row in rows]
    outcomes = [
        sorted((one for memory in row for one in memory.outcomes), key=attrgetter("known_at")) for row in rows
    ]
    of_first, of_latest = struct_columns(Memory, firsts), struct_columns(Memory, latest)
    columns = {
        "memory_id": of_first["memory_id"],
        "decided_at": of_first["known_at"],
        "pool_id": of_first["pool_id"],
        "agent_id": of_first["agent_id"],
        "symbols": of_latest["symbols"],
        **outcome_columns(outcomes, horizons),
        **{name: of_latest[name] for name in _OF_LATEST},
    }
    return with_payload(columns, [memory.payload for memory in latest], payload)


def _recency(memory: Memory) -> tuple[bool, datetime]:
    """A correction may share its `known_at` with what it corrects."""
    return memory.corrected_by is None, memory.recorded_at
