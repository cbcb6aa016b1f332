"""From a request for a new memory to a candidate for the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from ...schema import limits
from ...schema.errors import InvalidInput
from ...schema.fields import Agent, Kind, Status
from ...schema.memories import NewMemory
from ..caller import Caller
from ..engine.draft import Draft, new_id
from ..format.events import Content
from ..projection.view import View
from ..spaces import home_spaces, space_of


@dataclass(slots=True, kw_only=True)
class Candidate:
    """A memory that has not yet passed the gate. `MemoryStored` explains the fields that the two share."""

    author: Agent
    space: str
    kind: Kind
    content: Content
    vector: bytes | None
    known_at: int
    states_known_at: bool = False
    valid_from: int | None = None
    valid_to: int | None = None
    undated: bool = False
    derived_from: tuple[str, ...] = ()
    review: bool = False
    # By id, the status of memories with the same text whose dispute or wait for review this one inherits.
    takes_over: dict[str, Status] = field(default_factory=dict[str, Status])
    copy_of: str | None = None
    corrects: str | None = None
    promoted_from: str | None = None
    in_place_of: str | None = None
    text_from: str | None = None
    first_known_at: int | None = None
    generated: bool = False
    adopted: bool = False
    document: str | None = None
    amends: str | None = None
    original: str | None = None
    memory_id: str = field(default_factory=new_id)


def check_size(value: Any, name: str) -> None:
    if value is not None and len(msgspec.json.encode(value)) > limits.PAYLOAD_BYTES:
        raise InvalidInput(f"{name} is larger than {limits.PAYLOAD_BYTES:,} bytes of JSON.", field=name)


def content_of(caller: Caller, memory: NewMemory) -> Content:
    """Also makes every check that needs no data, so that a bad request fails before it is embedded."""
    caller.named(memory.pool_id, memory.agent_id)
    if memory.visibility is None and caller.role == "ingester":
        raise InvalidInput("An ingester must state visibility: private, pool or tenant.", field="visibility")
    check_size(memory.payload, "payload")
    return unchecked_content(memory)


def unchecked_content(memory: NewMemory) -> Content:
    stated = {name: getattr(memory, name, None) for name in Content.__struct_fields__}
    return Content(**{name: value for name, value in stated.items() if value is not None})


def spaces_for(caller: Caller, memories: Sequence[NewMemory]) -> set[str] | None:
    """The spaces that storing these needs: all that the caller reads only if one of them cites others."""
    if any(memory.derived_from for memory in memories):
        return None
    authors = {caller.named(memory.pool_id, memory.agent_id) for memory in memories}
    return {space for author in authors for space in home_spaces(author)}


def candidate_of(draft: Draft, memory: NewMemory, content: Content, vector: bytes | None) -> Candidate:
    author = draft.caller.named(memory.pool_id, memory.agent_id)
    known_at = draft.known_at(memory.known_at)
    valid_from = draft.time(memory.valid_from, "valid_from")
    valid_to = draft.time(memory.valid_to, "valid_to")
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


def check_period(valid_from: int, valid_to: int | None) -> None:
    if valid_to is not None and valid_to <= valid_from:
        raise InvalidInput("valid_to must be after valid_from, which defaults to known_at.", field="valid_to")


def check_sources(then: View, derived_from: list[str] | None) -> tuple[str, ...]:
    if not derived_from:
        return ()
    # A reviewer may read thousands of spaces, so each is asked once, and not once for every id.
    wanted = set(derived_from)
    spaces = {
        part.projection.memories.id_at(number): part.projection.space
        for part in then.parts
        for number in part.projection.memories.with_ids(wanted)
    }
    for index, memory_id in enumerate(derived_from):
        row = then.locate(memory_id, spaces[memory_id]) if memory_id in spaces else None
        if row is None or not then.holds(row):
            raise InvalidInput(
                f"derived_from[{index}] is not a memory that this key could read at known_at.",
                field="derived_from",
            )
    return tuple(dict.fromkeys(derived_from))
