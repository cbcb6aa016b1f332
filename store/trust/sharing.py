"""Sharing a memory, which writes a copy of it into a wider space."""

from ...schema.errors import Conflict, Forbidden, InvalidInput
from ...schema.fields import SERVED_VALIDITIES
from ...schema.trust import ShareMemory
from ..engine.draft import Draft
from ..format.events import Corrected, Rejected, Retracted, Shared
from ..spaces import WIDTH, space_of, visibility_of
from ..storing.gate import Admitted, admit
from ..storing.restatements.detection import catch_up
from .inheritance import candidate_from, inherit_later_withdrawals, set_stated_period
from .target import Target


async def share(draft: Draft, request: ShareMemory) -> Admitted:
    target = await Target.of(draft, request)
    row, state = target.row, target.state
    if not draft.caller.acts_for(row.author):
        raise Forbidden("Only its author may share this memory.")
    if not state.has_served_status:
        raise Conflict("This memory waits for review, so it cannot be shared yet.")
    current = visibility_of(row.space)
    visibility = request.visibility or ("pool" if current == "private" else "tenant")
    if WIDTH[visibility] <= WIDTH[current]:
        raise InvalidInput(f"visibility must be wider than the memory's own, {current}.", field="visibility")

    (event,) = await target.fetch()
    candidate = candidate_from(row, state, event, target.known_at)
    candidate.space = space_of(row.author, visibility)
    candidate.copy_of, candidate.review = row.memory_id, request.review
    candidate.content.fact_key = request.fact_key or candidate.content.fact_key
    set_stated_period(draft, candidate, request)
    if not (request.fact_key or request.valid_from or request.valid_to):
        validities = (*SERVED_VALIDITIES, state.validity)
        for other, other_state in target.copies():
            if other.space == candidate.space and other_state.validity in validities:
                return Admitted(other.memory_id, duplicate=True)

    await catch_up(draft)
    admitted = admit(draft, candidate, "keep")
    target.note(Shared(other=candidate.memory_id), request.reason)
    inherit_later_withdrawals(target, row, candidate, (Corrected, Retracted, Rejected))
    return admitted
