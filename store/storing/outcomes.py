"""Storing a decision's outcome."""

from ...schema import limits
from ...schema.errors import Forbidden, InvalidInput
from ...schema.outcomes import RecordOutcome
from ..engine.draft import Draft
from ..format.events import Result, Settled, encode, stored_size
from ..format.names import SPACE_SHELF
from ..recall.replies import visible


async def settle(draft: Draft, request: RecordOutcome, result: Result) -> int:
    """Returns when the outcome becomes known."""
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
    recorded = draft.at(draft.now).ever.outcomes(decision)
    others = [one for _, one in recorded if one.result.horizon != result.horizon]
    if sum(one.size for one in others) + stored_size(encode(result)) > limits.PAGE_BYTES:
        raise InvalidInput(
            f"A decision's outcomes may take at most {limits.PAGE_BYTES:,} bytes together."
            " Send smaller metrics, or replace the outcome of a horizon that it already has.",
            field="metrics",
        )
    shelf = SPACE_SHELF + decision.space
    draft.append(Settled(), decision.memory_id, shelf, known_at=known_at, content=result)
    return known_at
