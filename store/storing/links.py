"""Storing a link between two memories."""

from ...schema.errors import InvalidInput
from ...schema.relationships import Link
from ..engine.draft import Draft
from ..format.events import Linked
from ..recall.replies import visible
from ..spaces import home_spaces, narrowest, space_of

# The service's own edge to a memory's author.
_RESERVED = "CREATED_BY"


async def link(draft: Draft, request: Link) -> tuple[int, bool]:
    """Returns when the link became known, and whether it was already there."""
    await draft.load()
    known_at = draft.known_at(request.known_at)
    then, caller = draft.at(known_at), draft.caller
    source = visible(then, request.source_memory_id, "source_memory_id")
    target = visible(then, request.target_memory_id, "target_memory_id")
    data = Linked(target=target.memory_id, relationship=request.relationship_type.upper())
    if source == target:
        raise InvalidInput("A memory cannot be linked to itself.", field="target_memory_id")
    if data.relationship == _RESERVED:
        raise InvalidInput(f"{_RESERVED} is reserved. Choose another type.", field="relationship_type")

    space = narrowest(source.space, target.space)
    owns_an_end = any(end.space == space and caller.acts_for(end.author) for end in (source, target))
    may_write = owns_an_end or space in home_spaces(caller.agent)
    if request.visibility or not may_write:
        space = space_of(caller.agent, request.visibility or "private")
    for header, part in then.links(source):
        if header.data == data and header.subject == source.memory_id and part.projection.space == space:
            return header.known_at, True
    draft.note(data, source.memory_id, space, known_at)
    return known_at, False
