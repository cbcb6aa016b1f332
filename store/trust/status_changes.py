"""Retracting, disputing, expiring, verifying and rejecting memories, and lifting tombstones."""

from contextlib import suppress
from functools import partial
from typing import cast

import msgspec
import numpy as np

from ...schema import limits
from ...schema.errors import Conflict, Forbidden, InvalidInput, NotFound
from ...schema.fields import PERSON_ROLES
from ...schema.filters import Filters
from ...schema.trust import Change, ReasonedChange, RejectMemory, VerifyMemory, Withdraw
from ..engine.draft import Draft
from ..engine.snapshot import Snapshot
from ..format import events
from ..format.events import Content, Disputed, Held, MemoryStored, TombstoneLifted, Verified, stored_size
from ..pacing import paced
from ..projection.columns import Column
from ..projection.rows import MemoryRow
from ..projection.status import StatusCode
from ..recall.about import about_filter
from ..recall.filters import matching
from ..recall.lineage import family
from ..search.arrays import Ints
from ..spaces import narrowest
from ..storing.digests import digests_of
from ..storing.review import is_protected
from ..storing.tombstones import barring, find_tombstone, left_by_same_act, refuse_if_barred
from .review_case import link_contradictions, refuse_if_changed
from .target import Target, content_of_event, keeps_text, may_change
from .withdrawal import dispute_descendants, reject_share, withdraw

EXPIRED_AT_ONCE = 5_000


class ExpiredInCommit(msgspec.Struct, array_like=True):
    expired: int
    held: int  # Protected memories that matched, including those that earlier commits disputed.
    is_full: bool = False  # The commit reached its limit, so more memories may match.


async def retract(draft: Draft, request: Withdraw) -> None:
    target = await Target.of(draft, request, owned=True)
    if protected := target.protected_copies():
        for row in dict.fromkeys((target.row, *protected)):
            target.note(Disputed(), request.reason, row)
        return
    (event,) = await target.fetch()
    await withdraw(target, "retracted", request.reason, await _text_to_bar(target, content_of_event(event)))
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

    if filters.about:  # The first look-up of a company reads the whole index. Later ones read what is new.
        draft.load_outside_committer("about", partial(_look_up, committed, filters.about))
    # Payloads must be fetched, so match them outside the committer. Other filters use the latest state.
    ids = draft.prepared.result("payload filter", ids_by_payload) if filters.payload else None
    mask = await matching(latest, msgspec.structs.replace(filters, payload=None))
    if ids is not None:
        mask &= np.isin(scan[Column.ID], ids)
    statuses = scan.statuses
    mask &= statuses.ends > now
    mask &= scan.mask(scan.by_authors(partial(may_change, draft)))
    expired = held = 0
    room = min(EXPIRED_AT_ONCE, limits.PAGE_BYTES // (stored_size(reason or "") + 1))
    full_at = draft.batch.head.seq + room
    async for position in paced(map(int, np.flatnonzero(mask))):
        if draft.batch.head.seq == full_at:
            return ExpiredInCommit(expired, held, is_full=True)
        vouched = statuses.vouched.item(position)
        disputed = statuses.status.item(position) == StatusCode.DISPUTED.value
        is_expired = _expire(draft, scan.row(position), now, reason, vouched, disputed)
        expired, held = expired + is_expired, held + (not is_expired)
    return ExpiredInCommit(expired, held)


async def _look_up(snapshot: Snapshot, about: list[str]) -> None:
    with suppress(InvalidInput):  # The plan refuses an ambiguous name itself.
        await about_filter(snapshot, about)


async def verify(draft: Draft, request: VerifyMemory) -> None:
    target, content = await _load_for_verdict(draft, request)
    row, view = target.row, target.view
    refuse_if_barred(barring(draft, view.ever, row.author, row.space, digests_of(draft, content)), view)
    replaced = _replaced_once_verified(target)
    if replaced is None:
        target.note(Verified(), request.reason)
        await link_contradictions(target, row, content)
        return

    # A correction that was held for review takes effect now, in every space that it was written to.
    replacements: dict[str, str] = {}
    verified: list[MemoryRow] = []
    async for copy, _ in paced(target.copies()):
        if corrected := target.original(copy):
            replacements[corrected.memory_id] = copy.memory_id
        # A copy that corrects a share still waiting for review keeps waiting, in place of that share.
        if copy == row or not (corrected and _is_waiting_share(target, corrected)):
            target.note(Verified(), request.reason, copy)
            verified.append(copy)
    old = content_of_event((await target.fetch(replaced.row))[0])
    barred = None if keeps_text(draft, old, content) else old
    await withdraw(replaced, "corrected", request.reason, barred, replacements)
    if any(isinstance(data := seen.header.data, Held) and data.cascade for seen in view.changes(row)):
        await dispute_descendants(replaced)
    async for copy in paced(verified):
        await link_contradictions(target, copy, content)


async def reject(draft: Draft, request: RejectMemory) -> None:
    target, content = await _load_for_verdict(draft, request)
    is_share = _is_waiting_share(target, target.row)
    if is_share:
        await reject_share(target, request.reason, content)
    else:
        await withdraw(target, "rejected", request.reason, await _text_to_bar(target, content))
    if request.cascade:
        await dispute_descendants(target, [target.row] if is_share else ())


async def lift(draft: Draft, tombstone_id: str, reason: str | None) -> None:
    """Also lifts the tombstones that the same change left in other spaces, as they bar the same text."""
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


async def _load_for_verdict(draft: Draft, request: VerifyMemory | RejectMemory) -> tuple[Target, Content]:
    target = await Target.of(draft, request)
    (event,) = await target.fetch()
    if draft.caller.agent in (cast(MemoryStored, event.header.data).author, event.header.actor.agent):
        raise Forbidden("A verdict must come from a person who did not write the memory.")
    await refuse_if_changed(target, request.seen_seq)
    return target, content_of_event(event)


def _is_waiting_share(target: Target, row: MemoryRow) -> bool:
    """Whether it is pending while a narrower copy is not. A held correction's copies are all pending."""
    narrower = [one for one in family(target.view, row) if narrowest(row.space, one.space) != row.space]
    own, *others = target.view.states([row, *narrower])
    return own.status == "pending" and any(other.status != "pending" for other in others)


def _replaced_once_verified(target: Target) -> Target | None:
    """If the target is a correction held for review: the memory that verifying it will replace."""
    row = target.original()
    if row is None or target.state.status != "pending":
        return None
    state = target.view.state(row)
    if not state.is_withdrawn:
        return Target(target.draft, target.view, target.known_at, row, state)
    changes = (seen.header.data for seen in target.view.changes(row))
    if any(isinstance(data, events.Corrected) and data.other != target.row.memory_id for data in changes):
        raise Conflict("Another correction has since replaced the memory that this one corrects.")
    return None


async def _text_to_bar(target: Target, content: Content) -> Content | None:
    """None for a held correction that kept its original's text, since that text is still served."""
    original = target.original()
    if original is None or target.view.state(original).is_withdrawn:
        return content
    old = content_of_event((await target.fetch(original))[0])
    return None if keeps_text(target.draft, old, content) else content
