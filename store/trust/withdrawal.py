"""What follows when a memory is corrected, retracted or rejected."""

from collections.abc import Collection, Sequence

from ...schema.fields import Withdrawal
from ..engine.draft import new_id
from ..format.events import Content, Disputed, Rejected
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..recall.lineage import descend, descendants, family
from ..spaces import home_spaces
from ..storing.conflicts import same_claims
from ..storing.digests import digests_of, digests_of_stored
from ..storing.gate import WITHDRAWALS
from ..storing.tombstones import barring, tombstone_for
from .target import Target, may_change

_STATES_AT_ONCE = 100


async def withdraw(
    target: Target,
    cause: Withdrawal,
    reason: str | None,
    barred: Content | None,
    replacements: dict[str, str] | None = None,
) -> None:
    """Withdraw every copy, even one that becomes known later. If `barred`, leave a tombstone in its space."""
    draft, spaces_with_tombstone = target.draft, set[str]()
    digests = barred and digests_of(draft, barred)
    async for row in paced(family(target.view.ever, target.row)):
        at = max(target.known_at, row.known_at)
        if target.view.at(at).state(row).is_withdrawn:
            continue
        data = WITHDRAWALS[cause](other=(replacements or {}).get(row.memory_id))
        draft.note(data, row.memory_id, row.space, at, reason)
        if digests and row.space not in spaces_with_tombstone:
            spaces_with_tombstone.add(row.space)
            draft.note(tombstone_for(row.memory_id, digests, cause), new_id(), row.space, at)
    if barred is not None:
        await _withdraw_later_repeats_of(target, barred)


async def reject_share(target: Target, reason: str, content: Content) -> None:
    """Reject a pending copy and its pending corrections. The memory's other copies are not affected."""
    draft, share, ever = target.draft, target.row, target.view.ever
    digests = digests_of(draft, content)
    corrections = descend(ever, [share.memory_id], lambda child, parent_id: child.corrects == parent_id)
    async for row in paced([share, *corrections]):
        at = max(target.known_at, row.known_at)
        if ever.at(at).state(row).status == "pending":
            draft.note(Rejected(), row.memory_id, row.space, at, reason)
    # A copy that is already served in this space must stay correctable, so then the text is not barred.
    if not any(row.space == share.space and state.has_served_status for row, state in target.copies()):
        tombstone = tombstone_for(share.memory_id, digests, "rejected", this_space_only=True)
        draft.note(tombstone, new_id(), share.space, target.known_at)
        await _withdraw_later_repeats_of(target, content)


async def dispute_descendants(target: Target, withdrawn: Sequence[MemoryRow] = ()) -> None:
    """Dispute all that was derived from the withdrawn memories: by default, the target and its copies."""
    view = target.view
    roots = {row.memory_id for row in withdrawn or family(view, target.row)}
    derived = await descendants(view, roots)
    rows = [row for row in derived if not (row.lineage and row.lineage.corrects in roots)]
    for start in range(0, len(rows), _STATES_AT_ONCE):
        chunk = rows[start : start + _STATES_AT_ONCE]
        async for row, state in paced(zip(chunk, view.states(chunk), strict=True)):
            if state.status in ("active", "verified"):
                target.note(Disputed(other=target.row.memory_id), None, row)


async def _withdraw_later_repeats_of(target: Target, barred: Content) -> None:
    text = target.draft.prepared.analysis(barred)
    await withdraw_later_repeats(target, [text.claim], text.wording)


async def withdraw_later_repeats(target: Target, claims: Collection[int], wording: int = 0) -> None:
    """Withdraw the stored memories that this request's tombstones bar, and that become known after those.

    They would have been refused if the writes had arrived in the order of their `known_at`. `claims` and
    `wording` are those of the barred texts, and only narrow the search.
    """
    draft, ever = target.draft, target.view.ever
    home = home_spaces(target.row.author)
    rows = [
        row
        async for row in paced(same_claims(ever, home, claims, wording, after=target.known_at))
        if not ever.at(row.known_at).state(row).is_withdrawn
        and (draft.caller.is_person or (may_change(draft, row.author) and not ever.state(row).vouched))
    ]
    async for row, digests in paced(digests_of_stored(draft, rows).items()):
        tombstones = barring(draft, ever.at(row.known_at), row.author, row.space, digests)
        if tombstone := next((each for each in tombstones if each.seen.header.actor is draft.actor), None):
            draft.note(WITHDRAWALS[tombstone.data.cause](), row.memory_id, row.space, row.known_at)
