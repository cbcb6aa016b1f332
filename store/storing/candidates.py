"""From a request for a new memory to a candidate for the gate, and from the gate's answer to the reply."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ...schema import limits
from ...schema.errors import Conflict, InvalidInput
from ...schema.memories import NewMemory, StoredMemory
from ..caller import Caller
from ..engine.draft import Draft
from ..engine.snapshot import Snapshot
from ..format.events import Content
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..recall.replies import render
from ..spaces import home_spaces, space_of
from ..times import NEVER
from .gate import Admitted, Candidate, check_period, check_sources


def check_size(value: Any, field: str) -> None:
    if value is not None and len(msgspec.json.encode(value)) > limits.PAYLOAD_BYTES:
        raise InvalidInput(f"{field} is larger than {limits.PAYLOAD_BYTES:,} bytes of JSON.", field=field)


def content_of(caller: Caller, memory: NewMemory) -> Content:
    """Also makes every check that needs no data, so that a bad request fails before it is embedded."""
    caller.named(memory.pool_id, memory.agent_id)
    if memory.visibility is None and caller.role == "ingester":
        raise InvalidInput("An ingester must state visibility: private, pool or tenant.", field="visibility")
    check_size(memory.payload, "payload")
    return unchecked_content(memory)


def unchecked_content(memory: NewMemory) -> Content:
    return Content(
        text=memory.text,
        summary=memory.summary,
        keywords=memory.keywords or [],
        symbols=memory.symbols or [],
        payload=memory.payload,
        source=memory.source,
        confidence=memory.confidence,
        fact_key=memory.fact_key,
        event_type=memory.event_type,
        log_level=memory.log_level,
        session_id=memory.session_id,
        correlation_id=memory.correlation_id,
    )


def spaces_for(caller: Caller, memories: Sequence[NewMemory]) -> set[str] | None:
    """The spaces that storing these needs: all that the caller reads only if one of them cites others."""
    if any(memory.derived_from for memory in memories):
        return None
    authors = {caller.named(memory.pool_id, memory.agent_id) for memory in memories}
    return {space for author in authors for space in home_spaces(author)}


def candidate_of(draft: Draft, memory: NewMemory, content: Content, vector: bytes | None) -> Candidate:
    author = draft.caller.named(memory.pool_id, memory.agent_id)
    known_at = draft.known_at(memory.known_at)
    valid_from, valid_to = (
        draft.time(memory.valid_from, "valid_from"),
        draft.time(memory.valid_to, "valid_to"),
    )
    if memory.fact_key and valid_from is None and known_at < draft.now:
        raise InvalidInput(
            "A backdated version of a fact must state valid_from, or a late revision of an old period would"
            " displace a newer one.",
            field="valid_from",
        )
    check_period(known_at if valid_from is None else valid_from, valid_to)
    return Candidate(
        author=author,
        space=space_of(author, memory.visibility or "private"),
        kind=memory.kind or "note",
        content=content,
        vector=vector,
        known_at=known_at,
        states_known_at=memory.known_at is not None,
        valid_from=valid_from,
        valid_to=valid_to,
        derived_from=check_sources(draft.at(known_at), memory.derived_from),
        review=memory.review,
    )


def written_row(view: View, memory_id: str) -> MemoryRow:
    """A memory that the caller has just written or changed, even if it becomes known only later."""
    row = view.locate(memory_id)
    if row is None or row.is_erased:
        raise Conflict("This request was carried out, and what it stored has since been forgotten.")
    return row


async def stored(
    snapshot: Snapshot, admitted: Sequence[Admitted], spaces: set[str] | None = None
) -> list[StoredMemory]:
    # A new memory has no children yet, so only a duplicate's track record can lie in other spaces.
    view = await snapshot.load(None if any(entry.duplicate for entry in admitted) else spaces)
    rows = [written_row(view, entry.memory_id) async for entry in paced(admitted)]

    def extras(index: int) -> dict[str, Any]:
        entry = admitted[index]
        return {
            "duplicate": entry.duplicate,
            "linked_memories": [other for other in entry.similar if view.find(other.memory_id)],
            "conflicts": [other for other in entry.conflicts if view.ever.find(other.memory_id)],
        }

    return await render(snapshot, rows, StoredMemory, extras, as_of=NEVER)
