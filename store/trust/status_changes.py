"""Plans that change what is believed about a memory. Each appends events; none edits anything."""

from typing import cast

import msgspec
import numpy as np

from ...schema import limits
from ...schema.errors import Conflict, Forbidden, NotFound
from ...schema.fields import PERSON_ROLES
from ...schema.filters import Filters
from ...schema.trust import Change, ReasonedChange, RejectMemory, VerifyMemory, Withdraw
from ..engine.draft import Draft
from ..format import events
from ..format.events import Content, Disputed, Held, MemoryStored, TombstoneLifted, Verified, stored_size
from ..pacing import paced
from ..projection.projection import Column
from ..projection.rows import MemoryRow
from ..projection.status import DISPUTED
from ..recall.filters import matching
from ..search.arrays import Ints
from ..storing.digests import digests_of
from ..storing.gate import is_protected, refuse_if_barred
from ..storing.tombstones import barring, find_tombstone, left_by_same_act
from .review_case import link_rivals, refuse_if_changed
from .target import Target, content_in, keeps_text
from .withdrawal import dispute_descendants, turn_down_share, withdraw

EXPIRED_AT_ONCE = 5_000


class ExpiredInCommit(msgspec.Struct, array_like=True):
    expired: int
    held: int  # The protected memories that were met, including those that earlier commits disputed.
    is_full: bool = False  # The commit could take no more, so others may be left.


async def retract(draft: Draft, request: Withdraw) -> None:
    target = await Target.of(draft, request, owned=True)
    if guarded := target.guarded():
        for row in dict.fromkeys((target.row, *guarded)):
            target.note(Disputed(), request.reason, row)
        return
    (event,) = await target.fetch()
    await withdraw(target, "retracted", request.reason, await _text_to_bar(target, content_in(event)))
    if request.cascade:
        await dispute_descendants(target)


async def dispute(draft: Draft, request: ReasonedChange) -> None:
    target = await Target.of(draft, request)
    if target.state.status == "pending":
        raise Conflict("This memory already waits for review.")
    target.note(Disputed(), request.reason)


async def expire(draft: Draft, request: Change) -> None:
    target = await Target.of(draft, request, owned=True)
    state = target.state
    if state.ends > target.known_at:
        _expire(draft, target.row, target.known_at, request.reason, state.vouched, state.status == "disputed")


async def expire_matching(draft: Draft, filters: Filters, reason: str | None) -> ExpiredInCommit:
    """Expire as many of the matching memories as one commit may hold."""
    await draft.load()
    now, committed = draft.now, await draft.snapshot(draft.searchable())
    latest = await draft.snapshot(draft.at(now))
    scan = latest.view.scan

    async def ids_by_payload() -> Ints:
        return committed.view.scan[Column.ID][await matching(committed, filters)]

    # Payloads must be fetched, which is done outside the committer. All else is judged here, on the latest.
    ids = draft.prepared.result("payload filter", ids_by_payload) if filters.payload else None
    mask = await matching(latest, msgspec.structs.replace(filters, payload=None))
    if ids is not None:
        mask &= np.isin(scan[Column.ID], ids)
    statuses = scan.statuses
    mask &= statuses.ends > now
    mask &= scan.mask(scan.by_authors(lambda author: draft.caller.is_person or draft.caller.acts_for(author)))
    expired = held = 0
    room = min(EXPIRED_AT_ONCE, limits.PAGE_BYTES // (stored_size(reason or "") + 1))
    full_at = draft.batch.head.seq + room
    async for position in paced(map(int, np.flatnonzero(mask))):
        if draft.batch.head.seq == full_at:
            return ExpiredInCommit(expired, held, is_full=True)
        vouched, disputed = statuses.vouched.item(position), statuses.status.item(position) == DISPUTED
        is_expired = _expire(draft, scan.row(position), now, reason, vouched, disputed)
        expired, held = expired + is_expired, held + (not is_expired)
    return ExpiredInCommit(expired, held)


async def verify(draft: Draft, request: VerifyMemory) -> None:
    target, content = await _for_verdict(draft, request)
    row, then = target.row, target.then
    refuse_if_barred(barring(draft, then.ever, row.author, row.space, digests_of(draft, content)), then)
    replaced = _awaiting_correction(target)
    if replaced is None:
        target.note(Verified(), request.reason)
        await link_rivals(target, row, content)
        return

    # A correction that was held takes effect now, in every space that it was written to.
    replacements: dict[str, str] = {}
    verified: list[MemoryRow] = []
    async for copy, _ in paced(target.copies()):
        corrected = target.corrected(copy)
        if corrected:
            replacements[corrected.memory_id] = copy.memory_id
        # Where it corrects a share that still waits, it waits in that share's place.
        if copy == row or not (corrected and _is_waiting_share(target, corrected)):
            target.note(Verified(), request.reason, copy)
            verified.append(copy)
    old = content_in((await target.fetch(replaced.row))[0])
    barred = None if keeps_text(draft, old, content) else old
    await withdraw(replaced, "corrected", request.reason, barred, replacements)
    if any(isinstance(data := seen.header.data, Held) and data.cascade for seen in then.changes(row)):
        await dispute_descendants(replaced)
    async for copy in paced(verified):
        await link_rivals(target, copy, content)


async def reject(draft: Draft, request: RejectMemory) -> None:
    target, content = await _for_verdict(draft, request)
    is_share = _is_waiting_share(target, target.row)
    if is_share:
        await turn_down_share(target, request.reason, content)
    else:
        await withdraw(target, "rejected", request.reason, await _text_to_bar(target, content))
    if request.cascade:
        await dispute_descendants(target, [target.row] if is_share else ())


async def lift(draft: Draft, tombstone_id: str, reason: str | None) -> None:
    """Also lifts those that the same act left in other spaces, which would bar the text just the same."""
    await draft.load()
    now = draft.now
    view = draft.at(now)
    chosen = await find_tombstone(view, tombstone_id)
    if chosen is None:
        raise NotFound("No such tombstone.", field="tombstone_id")
    left_by = chosen.header.actor
    by_a_person = left_by.role in PERSON_ROLES
    if not draft.caller.is_person and (by_a_person or not draft.caller.acts_for(left_by.agent)):
        raise Forbidden("Only whoever left this tombstone, or a reviewer, may lift it.")
    async for tombstone in paced(left_by_same_act(view, chosen)):
        if tombstone.lifted_at is None:
            draft.note(TombstoneLifted(), tombstone.header.subject, tombstone.space, now, reason)


def _expire(draft: Draft, row: MemoryRow, at: int, reason: str | None, vouched: bool, disputed: bool) -> bool:
    """False if the memory is protected, and so is left disputed instead."""
    if not (vouched and is_protected(draft, row.space, at)):
        draft.note(events.Expired(), row.memory_id, row.space, at, reason)
        return True
    if not disputed:
        draft.note(Disputed(), row.memory_id, row.space, at, reason or "Its author asked to expire it.")
    return False


async def _for_verdict(draft: Draft, request: VerifyMemory | RejectMemory) -> tuple[Target, Content]:
    target = await Target.of(draft, request)
    (event,) = await target.fetch()
    if draft.caller.agent in (cast(MemoryStored, event.header.data).author, event.header.actor.agent):
        raise Forbidden("A verdict must come from a person who did not write the memory.")
    await refuse_if_changed(target, request.seen_seq)
    return target, content_in(event)


def _is_waiting_share(target: Target, row: MemoryRow) -> bool:
    """A copy that waits while its source does not. The copies of a held correction all wait together."""
    source = target.then.find(row.lineage and row.lineage.copy_of)
    if source is None:
        return False
    own, of_source = target.then.states([row, source])
    return own.status == "pending" and of_source.status != "pending"


def _awaiting_correction(target: Target) -> Target | None:
    row = target.corrected()
    if row is None or target.state.status != "pending":
        return None
    state = target.then.state(row)
    if not state.is_withdrawn:
        return Target(target.draft, target.then, target.known_at, row, state)
    changes = (seen.header.data for seen in target.then.changes(row))
    if any(isinstance(data, events.Corrected) and data.other != target.row.memory_id for data in changes):
        raise Conflict("Another correction has since replaced the memory that this one corrects.")
    return None


async def _text_to_bar(target: Target, content: Content) -> Content | None:
    """Turning down a held correction that kept the text must not bar the text that still stands."""
    original = target.corrected()
    if original is None or target.then.state(original).is_withdrawn:
        return content
    old = content_in((await target.fetch(original))[0])
    return None if keeps_text(target.draft, old, content) else content
