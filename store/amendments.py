"""Plans that change what is believed about a memory. Each appends events; none edits anything."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from ..schema.errors import Conflict, Forbidden, NotFound
from ..schema.filters import Filters
from ..schema.trust import Change, ReasonedChange, Withdraw
from . import events
from .conflicts import same_text
from .draft import Draft, new_id
from .events import (
    Content,
    Disputed,
    Held,
    MemoryStored,
    TombstoneLifted,
    Verified,
    Withdrawal,
    decode_content,
)
from .filtering import matching
from .gate import WITHDRAWALS, is_protected, refuse_if_barred
from .graph.ledgers import Fetched
from .lineage import descendants, family
from .normalise import normalise
from .parts import Row
from .rendering import visible
from .spaces import home_spaces
from .standing import State
from .tombstones import all_markers, barring, tombstone_for
from .view import View

EXPIRED_AT_ONCE = 5_000


@dataclass(frozen=True, slots=True)
class Target:
    """A memory that is not withdrawn, as it stands when a change becomes known."""

    draft: Draft
    then: View
    known_at: int
    row: Row
    state: State

    @classmethod
    async def of(cls, draft: Draft, request: Change | ReasonedChange, *, owned: bool = False) -> "Target":
        await draft.load()
        known_at = draft.known_at(request.known_at)
        then = draft.at(known_at)
        row = visible(then, request.memory_id)
        if owned and not may_change(draft, row):
            raise Forbidden("Only its author or a reviewer may change this memory. You can dispute it.")
        state = then.state(row)
        if state.is_withdrawn:
            raise Conflict(f"This memory is already {state.status}. See its history.")
        return cls(draft, then, known_at, row, state)

    async def fetch(self, *rows: Row) -> list[Fetched]:
        return await (await self.draft.snapshot()).memories(rows or [self.row], vectors=True)

    def copies(self) -> list[tuple[Row, State]]:
        """The memory's original and its copies, as far as they are not withdrawn."""
        members = family(self.then, self.row)
        return [
            pair for pair in zip(members, self.then.states(members), strict=True) if not pair[1].is_withdrawn
        ]

    def guarded(self) -> list[Row]:
        """Those among the copies that this caller cannot change without a person's verdict."""
        return [
            row
            for row, state in self.copies()
            if state.vouched and is_protected(self.draft, row.space, self.known_at)
        ]

    def note(self, facts: events.AnyFacts, reason: str | None, row: Row | None = None) -> None:
        row = row or self.row
        self.draft.note(facts, row.memory_id, row.space, self.known_at, reason)


def may_change(draft: Draft, row: Row) -> bool:
    return draft.caller.is_person or draft.caller.acts_for(row.author)


def content_in(event: Fetched) -> Content:
    return decode_content(event.content or "")


def keeps_text(old: Content, new: Content) -> bool:
    return normalise(old.text) == normalise(new.text)


async def withdraw(
    target: Target,
    cause: Withdrawal,
    reason: str | None,
    barred: Content | None,
    replacements: dict[str, str] | None = None,
) -> None:
    """Reach every copy, even one that becomes known later, and leave a tombstone in each space reached."""
    draft, reached = target.draft, set[str]()
    for row in family(target.then.ever, target.row):
        at = max(target.known_at, row.known_at)
        if target.then.at(at).state(row).is_withdrawn:
            continue
        facts = WITHDRAWALS[cause](other=(replacements or {}).get(row.memory_id))
        draft.note(facts, row.memory_id, row.space, at, reason)
        if barred is not None and row.space not in reached:
            reached.add(row.space)
            draft.note(tombstone_for(draft.access, row.memory_id, barred, cause), new_id(), row.space, at)
    if barred is not None:
        await _withdraw_restatements(target, barred)


async def _withdraw_restatements(target: Target, barred: Content) -> None:
    """What is already stored but becomes known later would have been refused, had it come in order."""
    draft, ever = target.draft, target.then.ever
    rows = [
        row
        for row in same_text(
            ever, home_spaces(target.row.author), draft.prepared.analysis(barred), after=target.known_at
        )
        if not ever.at(row.known_at).state(row).is_withdrawn
        and (draft.caller.is_person or (may_change(draft, row) and not ever.state(row).vouched))
    ]
    for row, event in zip(rows, await target.fetch(*rows) if rows else (), strict=True):
        markers = barring(ever.at(row.known_at), draft.access, home_spaces(row.author), content_in(event))
        if marker := next((marker for marker in markers if marker.lifted_at is None), None):
            draft.note(WITHDRAWALS[marker.facts.cause](), row.memory_id, row.space, row.known_at)


def dispute_descendants(target: Target) -> None:
    """Corrections and copies have been dealt with; the rest merely lean on what was wrong."""
    roots = [row.memory_id for row in family(target.then, target.row)]
    rows = [
        row for row in descendants(target.then, roots) if not (row.lineage and row.lineage.corrects in roots)
    ]
    for row, state in zip(rows, target.then.states(rows), strict=True):
        if state.status in ("active", "verified"):
            target.note(Disputed(other=target.row.memory_id), None, row)


async def retract(draft: Draft, request: Withdraw) -> None:
    target = await Target.of(draft, request, owned=True)
    if guarded := target.guarded():
        for row in dict.fromkeys((target.row, *guarded)):
            target.note(Disputed(), request.reason, row)
        return
    (event,) = await target.fetch()
    await withdraw(target, "retracted", request.reason, await _text_to_bar(target, event))
    if request.cascade:
        dispute_descendants(target)


async def dispute(draft: Draft, request: ReasonedChange) -> None:
    target = await Target.of(draft, request)
    if target.state.status == "pending":
        raise Conflict("This memory already waits for review.")
    target.note(Disputed(), request.reason)


async def expire(draft: Draft, request: Change) -> None:
    target = await Target.of(draft, request, owned=True)
    if target.state.ends > target.known_at:
        _expire(draft, target.row, target.state, target.known_at, request.reason)


async def expire_matching(draft: Draft, filters: Filters, reason: str | None) -> tuple[int, int]:
    """How many were expired, at most EXPIRED_AT_ONCE, and how many verified ones are left for review."""
    await draft.load()
    now = draft.now
    scan = draft.at(now).scan
    mask = await matching(await draft.snapshot(), scan, filters) & (scan.standing.ends > now)
    mask &= scan.mask(scan.by_authors(lambda author: draft.caller.is_person or draft.caller.acts_for(author)))
    expired = held = 0
    for position in np.flatnonzero(mask).tolist():
        if expired == EXPIRED_AT_ONCE:
            break
        done = _expire(draft, scan.row(position), scan.state(position), now, reason)
        expired, held = expired + done, held + (not done)
    return expired, held


async def verify(draft: Draft, request: Change) -> None:
    target, event = await _for_verdict(draft, request)
    content, then = content_in(event), target.then
    refuse_if_barred(barring(then.ever, draft.access, home_spaces(target.row.author), content), then)
    replaced = _awaiting_correction(target)
    if replaced is None:
        target.note(Verified(), request.reason)
        return

    # A correction that was held takes effect now, in every space that it was written to.
    replacements: dict[str, str] = {}
    for row, _ in target.copies():
        target.note(Verified(), request.reason, row)
        if row.lineage and row.lineage.corrects:
            replacements[row.lineage.corrects] = row.memory_id
    old = content_in((await target.fetch(replaced.row))[0])
    barred = None if keeps_text(old, content) else old
    await withdraw(replaced, "corrected", request.reason, barred, replacements)
    if any(
        isinstance(facts := seen.header.facts, Held) and facts.cascade for seen in then.changes(target.row)
    ):
        dispute_descendants(replaced)


async def reject(draft: Draft, request: Withdraw) -> None:
    target, event = await _for_verdict(draft, request)
    await withdraw(target, "rejected", request.reason, await _text_to_bar(target, event))
    if request.cascade:
        dispute_descendants(target)


async def lift(draft: Draft, tombstone_id: str, reason: str | None) -> None:
    """Also lifts those that the same act left in other spaces, which would bar the text just the same."""
    await draft.load()
    now = draft.now
    markers = all_markers(draft.at(now))
    chosen = next((marker for marker in markers if marker.header.subject == tombstone_id), None)
    if chosen is None:
        raise NotFound("No such tombstone.", field="tombstone_id")
    left_by = chosen.header.actor
    by_a_person = left_by.role in ("reviewer", "admin")
    if not draft.caller.is_person and (by_a_person or not draft.caller.acts_for(left_by.agent)):
        raise Forbidden("Only whoever left this tombstone, or a reviewer, may lift it.")
    act = (left_by, chosen.header.known_at, chosen.facts.text)
    for marker in markers:
        if (
            marker.lifted_at is None
            and (marker.header.actor, marker.header.known_at, marker.facts.text) == act
        ):
            draft.note(TombstoneLifted(), marker.header.subject, marker.space, now, reason)


def corrected_row(target: Target) -> Row | None:
    """The memory that this one was written to correct."""
    return target.then.find(target.row.lineage and target.row.lineage.corrects)


def _expire(draft: Draft, row: Row, state: State, at: int, reason: str | None) -> bool:
    if not (state.vouched and is_protected(draft, row.space, at)):
        draft.note(events.Expired(), row.memory_id, row.space, at, reason)
        return True
    if state.status != "disputed":
        draft.note(Disputed(), row.memory_id, row.space, at, reason or "Its author asked to expire it.")
    return False


async def _for_verdict(draft: Draft, request: Change | Withdraw) -> tuple[Target, Fetched]:
    target = await Target.of(draft, request)
    (event,) = await target.fetch()
    if draft.caller.agent in (cast(MemoryStored, event.header.facts).author, event.header.actor.agent):
        raise Forbidden("A verdict must come from a person who did not write the memory.")
    return target, event


def _awaiting_correction(target: Target) -> Target | None:
    row = corrected_row(target)
    if row is None or target.state.status != "pending":
        return None
    state = target.then.state(row)
    if not state.is_withdrawn:
        return Target(target.draft, target.then, target.known_at, row, state)
    changes = (seen.header.facts for seen in target.then.changes(row))
    if any(isinstance(facts, events.Corrected) and facts.other != target.row.memory_id for facts in changes):
        raise Conflict("Another correction has since replaced the memory that this one corrects.")
    return None


async def _text_to_bar(target: Target, event: Fetched) -> Content | None:
    """Turning down a held correction that kept the text must not bar the text that still stands."""
    content, original = content_in(event), corrected_row(target)
    if original is None or target.then.state(original).is_withdrawn:
        return content
    return None if keeps_text(content_in((await target.fetch(original))[0]), content) else content
