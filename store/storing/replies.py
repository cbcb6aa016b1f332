"""The reply to a write: the memories that it stored or changed."""

from collections.abc import Sequence
from typing import Any

from ...schema.errors import Conflict
from ...schema.memories import StoredMemory
from ..engine.snapshot import Snapshot
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..recall.replies import render
from ..times import NEVER
from .gate import Admitted


def written_row(view: View, memory_id: str) -> MemoryRow:
    """A memory that the caller has just written or changed, even if it becomes known only later."""
    row = view.locate(memory_id)
    if row is None or row.is_erased:
        raise Conflict("This request was carried out, and what it stored has since been forgotten.")
    return row


async def stored_memories(
    snapshot: Snapshot, admitted: Sequence[Admitted], spaces: set[str] | None = None
) -> list[StoredMemory]:
    # A new memory has no children yet, so only a duplicate's track record can depend on other spaces.
    # What it restates may be in a granted pool.
    view = await snapshot.load(None if any(one.duplicate or one.restates for one in admitted) else spaces)
    rows = [written_row(view, entry.memory_id) async for entry in paced(admitted)]

    def extras(index: int) -> dict[str, Any]:
        entry = admitted[index]
        return {
            "duplicate": entry.duplicate,
            "linked_memories": [other for other in entry.similar if view.find(other.memory_id)],
            "conflicts": [other for other in entry.conflicts if view.ever.find(other.memory_id)],
            "restates": [memory_id for memory_id in entry.restates if view.ever.find(memory_id)],
        }

    return await render(snapshot, rows, StoredMemory, extras, as_of=NEVER)
