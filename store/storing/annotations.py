"""Plans that attach something to memories: an edge, or a decision's outcome."""

from ...schema import limits
from ...schema.errors import Forbidden, InvalidInput
from ...schema.outcomes import RecordOutcome
from ...schema.relationships import Link
from ..engine.draft import Draft
from ..format.events import Linked, Result, Settled, encode, stored_size
from ..format.names import SPACE_SHELF
from ..recall.replies import visible
from ..spaces import home_spaces, narrowest, space_of

# The service's own edge to a memory's author.
_RESERVED = "CREATED_BY"


async def link(draft: Draft, request: Link) -> tuple[int, bool]:
    """When the edge became known, and whether it was already there."""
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
    may_write = space in home_spaces(caller.agent) or any(
        end.space == space and caller.acts_for(end.author) for end in (source, target)
    )
    if request.visibility or not may_write:
        space = space_of(caller.agent, request.visibility or "private")
    for header, part in then.links(source):
        if header.data == data and header.subject == source.memory_id and part.projection.space == space:
            return header.known_at, True
    draft.note(data, source.memory_id, space, known_at)
    return known_at, False


async def settle(draft: Draft, request: RecordOutcome, result: Result) -> int:
    """When the outcome becomes known."""
    await draft.load()
    known_at = draft.known_at(request.known_at)
    decision = visible(draft.at(max(known_at, draft.now)), request.memory_id)
    if not (draft.caller.acts_for(decision.author) or (draft.scope.run and not draft.caller.run_id)):
        raise Forbidden("Only a decision's author, its coordinator or an admin may record its outcome.")
    if decision.kind != "decision":
        raise InvalidInput(f"Only a decision has outcomes, and this is a {decision.kind}.", field="memory_id")
    if known_at < decision.known_at:
        raise InvalidInput("An outcome cannot be known before its decision.", field="known_at")
    # Every read of a decision shows all its outcomes, so together they must fit in a page.
    others = [
        one for _, one in draft.at(draft.now).ever.outcomes(decision) if one.result.horizon != result.horizon
    ]
    if sum(one.size for one in others) + stored_size(encode(result)) > limits.PAGE_BYTES:
        raise InvalidInput(
            f"A decision's outcomes may take at most {limits.PAGE_BYTES:,} bytes together."
            " Send smaller metrics, or replace the outcome of a horizon that it already has.",
            field="metrics",
        )
    draft.append(
        Settled(), decision.memory_id, SPACE_SHELF + decision.space, known_at=known_at, content=result
    )
    return known_at
