"""What follows when a memory is corrected, retracted or rejected."""

from collections.abc import Sequence

from ...schema.fields import Withdrawal
from ..engine.draft import new_id
from ..format.events import Content, Disputed, Rejected
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..recall.lineage import descend, descendants, family
from ..spaces import home_spaces
from ..storing.conflicts import same_text
from ..storing.digests import digests_of, digests_of_stored
from ..storing.gate import WITHDRAWALS
from ..storing.tombstones import barring, tombstone_for
from .target import Target, may_change

_JUDGED_AT_ONCE = 100


async def withdraw(
    target: Target,
    cause: Withdrawal,
    reason: str | None,
    barred: Content | None,
    replacements: dict[str, str] | None = None,
) -> None:
    """Reach every copy, even one that becomes known later, and leave a tombstone in each space reached."""
    draft, reached = target.draft, set[str]()
    digests = barred and digests_of(draft, barred)
    async for row in paced(family(target.then.ever, target.row)):
        at = max(target.known_at, row.known_at)
        if target.then.at(at).state(row).is_withdrawn:
            continue
        data = WITHDRAWALS[cause](other=(replacements or {}).get(row.memory_id))
        draft.note(data, row.memory_id, row.space, at, reason)
        if digests and row.space not in reached:
            reached.add(row.space)
            draft.note(tombstone_for(row.memory_id, digests, cause), new_id(), row.space, at)
    if barred is not None:
        await _withdraw_restatements(target, barred)


async def turn_down_share(target: Target, reason: str, content: Content) -> None:
    """Reject a copy that waits, with any correction of it that waits too, and spare the other copies."""
    draft, share, ever = target.draft, target.row, target.then.ever
    digests = digests_of(draft, content)
    followers = descend(ever, [share.memory_id], lambda child, parent_id: child.corrects == parent_id)
    async for row in paced([share, *followers]):
        at = max(target.known_at, row.known_at)
        if ever.at(at).state(row).status == "pending":
            draft.note(Rejected(), row.memory_id, row.space, at, reason)
    # A copy that is already served in this space must stay correctable, so then the text is not barred.
    if not any(row.space == share.space and state.has_served_status for row, state in target.copies()):
        tombstone = tombstone_for(share.memory_id, digests, "rejected", this_space_only=True)
        draft.note(tombstone, new_id(), share.space, target.known_at)
        await _withdraw_restatements(target, content)


async def dispute_descendants(target: Target, withdrawn: Sequence[MemoryRow] = ()) -> None:
    """Dispute all that was derived from the withdrawn memories: by default, the target and its copies."""
    then = target.then
    roots = {row.memory_id for row in withdrawn or family(then, target.row)}
    rows = [
        row for row in await descendants(then, roots) if not (row.lineage and row.lineage.corrects in roots)
    ]
    for start in range(0, len(rows), _JUDGED_AT_ONCE):
        some = rows[start : start + _JUDGED_AT_ONCE]
        async for row, state in paced(zip(some, then.states(some), strict=True)):
            if state.status in ("active", "verified"):
                target.note(Disputed(other=target.row.memory_id), None, row)


async def _withdraw_restatements(target: Target, barred: Content) -> None:
    """What is already stored but becomes known later would have been refused, had it come in order."""
    draft, ever = target.draft, target.then.ever
    traits = draft.prepared.analysis(barred)
    rows = [
        row
        async for row in paced(same_text(ever, home_spaces(target.row.author), traits, after=target.known_at))
        if not ever.at(row.known_at).state(row).is_withdrawn
        and (draft.caller.is_person or (may_change(draft, row) and not ever.state(row).vouched))
    ]
    async for row, digests in paced(digests_of_stored(draft, rows).items()):
        tombstones = barring(draft, ever.at(row.known_at), row.author, row.space, digests)
        if tombstone := next((tombstone for tombstone in tombstones if tombstone.lifted_at is None), None):
            draft.note(WITHDRAWALS[tombstone.data.cause](), row.memory_id, row.space, row.known_at)
