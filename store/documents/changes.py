"""Retracting, judging and sharing a whole document, each in one commit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...schema import documents as api
from ...schema import limits
from ...schema.errors import Conflict, Forbidden, InvalidInput, TooLarge
from ...schema.fields import Visibility, Withdrawal
from ..engine.draft import Draft, new_id
from ..engine.paging import fetch_size, pages
from ..format.events import Corrected, Disputed, Rejected, Retracted, Shared, Verified, stored_size
from ..format.names import SPACE_SHELF
from ..graph.ledgers import Fetched
from ..pacing import paced
from ..projection.columns import Column, Flag
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..search.arrays import Bools
from ..spaces import WIDTH, space_of
from ..storing.digests import digests_of, digests_of_stored
from ..storing.gate import WITHDRAWALS, admit
from ..storing.restatements.detection import catch_up
from ..storing.review import is_protected
from ..storing.tombstones import barring, refuse_if_barred, tombstone_for
from ..trust.inheritance import candidate_from, inherit_later_withdrawals
from ..trust.target import Target, content_of_event, may_change
from ..trust.withdrawal import dispute_descendants, withdraw_later_repeats
from .copies import VisibleDocument


@dataclass(frozen=True)
class Change:
    """A document that is not withdrawn, as of the change's `known_at`."""

    draft: Draft
    view: View
    known_at: int
    document: VisibleDocument
    reason: str | None

    @classmethod
    async def of(cls, draft: Draft, request: api.DocumentChange | api.RetractDocument) -> "Change":
        await draft.load()
        known_at = draft.known_at(request.known_at)
        view = draft.at(known_at)
        document = VisibleDocument.of(view, request.document_id)
        if not document.standing.any():
            raise Conflict(f"This document is already {document.summary()[2]}.")
        if stored_size(request.reason or "") * int(document.standing.sum()) > limits.DOCUMENT_REASON_BYTES:
            raise InvalidInput(
                "Each passage's history repeats the reason, and together they may hold"
                f" {limits.DOCUMENT_REASON_BYTES // 2**20} MiB. Give a shorter one.",
                field="reason",
            )
        return cls(draft, view, known_at, document, request.reason)

    def target(self, row: MemoryRow) -> Target:
        return Target(self.draft, self.view, self.known_at, row, self.view.state(row))

    def fetch(self, rows: Sequence[MemoryRow]) -> dict[MemoryRow, Fetched]:
        """Read and analyse the passages outside the committer. Those forgotten meanwhile are left out."""
        key = ("passages", *(row.memory_id for row in rows))
        fetched = self.draft.prepared.result(key, partial(self._read, rows))
        return {row: event for row in rows if (event := fetched.get(row.memory_id))}

    async def _read(self, rows: Sequence[MemoryRow]) -> dict[str, Fetched]:
        snapshot, fetched = await self.draft.snapshot(), dict[str, Fetched]()
        for page in pages(rows, fetch_size, max_items=limits.PAGE_SIZE):
            places = ((row.ledger, SPACE_SHELF + row.space, row.seq) for row in page)
            events = await snapshot.events(places, vectors=True)
            await self.draft.prepared.analyse(map(content_of_event, events.values()))
            fetched.update((event.header.subject, event) for event in events.values())
        return fetched


async def retract(draft: Draft, request: api.RetractDocument) -> None:
    change = await Change.of(draft, request)
    document, sample = change.document, change.document.sample
    if not may_change(draft, document.first.author):
        raise Forbidden("Only its author or a reviewer may retract this document. You can dispute a passage.")
    vouched = sample.statuses.vouched | (sample[Column.FLAGS] & Flag.BY_PERSON_CORRECTION != 0)
    spaces = {row.space async for row in paced(document.rows(document.standing & vouched))}
    if any(is_protected(draft, space, change.known_at) for space in spaces):
        # As with one memory, what a person vouched for stands until a person rejects it.
        async for row in paced(document.rows(document.standing)):
            draft.note(Disputed(), row.memory_id, row.space, change.known_at, request.reason)
        return
    await _withdraw(change, "retracted", _standing_or_later(change), cascade=request.cascade)


async def verify(draft: Draft, request: api.VerifyDocument) -> None:
    """Verifies the passages that wait or, if none does, all. A held correction needs its own verdict."""
    change = await _load_for_verdict(draft, request)
    waiting, sample = _waiting(change.document), change.document.sample
    rows = change.document.rows(
        waiting if waiting.any() else sample.present & sample.statuses.has_served_status
    )
    async for row, event in paced(change.fetch(rows).items()):
        if event.header.actor.agent == draft.caller.agent:
            if row.has(Flag.CORRECTION):  # Nobody verifies their own correction.
                continue
            raise Forbidden("A verdict must come from a person who did not share the document.")
        digests = digests_of(draft, content_of_event(event))
        refuse_if_barred(barring(draft, change.view.ever, row.author, row.space, digests), change.view)
        draft.note(Verified(), row.memory_id, row.space, change.known_at, request.reason)


async def reject(draft: Draft, request: api.RejectDocument) -> None:
    """Rejecting a share that waits turns down that share alone."""
    change = await _load_for_verdict(draft, request)
    document, waiting = change.document, _waiting(change.document)
    served = document.sample.present & document.sample.statuses.has_served_status
    is_share = waiting.any() and served.any() and document.width[served].min() < document.width[waiting].min()
    rows = document.rows(waiting) if is_share else _standing_or_later(change)
    await _withdraw(change, "rejected", rows, cascade=request.cascade, this_space_only=bool(is_share))


async def share(draft: Draft, request: api.ShareDocument) -> bool:
    """Returns whether the wider space had all of it already."""
    change = await Change.of(draft, request)
    document, first = change.document, change.document.first
    if not draft.caller.acts_for(first.author):
        raise Forbidden("Only its author may share this document.")
    served = document.sample.present & document.sample.statuses.has_served_status
    if not served.any():
        raise Conflict("This document waits for review, so it cannot be shared yet.")
    narrowest = document.width[served].min()
    visibility = request.visibility or ("pool" if narrowest == WIDTH["private"] else "tenant")
    if WIDTH[visibility] <= narrowest:
        raise InvalidInput("visibility must be wider than the document's own.", field="visibility")
    return not await copy_to(change, visibility, review=request.review)


async def copy_to(change: Change, visibility: Visibility, *, review: bool) -> int:
    """Copy the served passages that a wider space lacks, and return how many they were."""
    draft, document, width = change.draft, change.document, WIDTH[visibility]
    is_there = np.isin(document.position, document.position[document.standing & (document.width == width)])
    wanted = document.sample.statuses.has_served_status & (document.width < width) & ~is_there
    chosen = document.one_for_each_passage(wanted)
    if document.sample[Column.SIZE][chosen].sum() > limits.DOCUMENT_STORED_BYTES:
        raise TooLarge(
            f"With its corrections, this document takes over {limits.DOCUMENT_STORED_BYTES // 2**20} MiB."
            " Share its largest passages one by one first."
        )
    rows = document.sample.rows(chosen)
    events = change.fetch(rows)
    await catch_up(draft)
    async for row, position in paced(zip(rows, chosen.tolist(), strict=True)):
        if (event := events.get(row)) and draft.caller.acts_for(row.author):
            target = Target(draft, change.view, change.known_at, row, document.sample.state(position))
            candidate = candidate_from(row, target.state, event, change.known_at)
            candidate.space = space_of(row.author, visibility)
            candidate.copy_of, candidate.review = row.memory_id, review
            admit(draft, candidate, "keep")
            target.note(Shared(other=candidate.memory_id), change.reason)
            inherit_later_withdrawals(target, row, candidate, (Corrected, Retracted, Rejected))
    return len(events)


async def _load_for_verdict(draft: Draft, request: api.VerifyDocument | api.RejectDocument) -> Change:
    change = await Change.of(draft, request)
    first = change.document.first
    writers = (event.header.actor.agent for event in change.fetch([first]).values())
    if draft.caller.agent in (first.author, *writers):
        raise Forbidden("A verdict must come from a person who did not store the document.")
    if (seen := request.seen_seq) is not None:
        async for row in paced(change.document.rows(change.document.sample.present)):
            if max((row.seq, *(header.seq for header, _ in change.view.changes(row)))) > seen:
                raise Conflict(
                    f"This document has changed since seq {seen}. Read it again before you judge it.",
                    field="seen_seq",
                )
    return change


def _waiting(document: VisibleDocument) -> Bools:
    sample = document.sample
    return sample.present & sample.statuses.with_status("pending") & (sample[Column.CORRECTED] == 0)


def _standing_or_later(change: Change) -> list[MemoryRow]:
    """Every copy that is not yet withdrawn, even one that becomes known after the change."""
    document = change.document
    exists = document.sample[Column.FLAGS] & Flag.ERASED == 0
    return document.rows(document.standing | (exists & ~document.sample.known))


async def _withdraw(
    change: Change, cause: Withdrawal, rows: list[MemoryRow], *, cascade: bool, this_space_only: bool = False
) -> None:
    draft = change.draft
    barred = digests_of_stored(draft, [row async for row in paced(rows) if may_change(draft, row.author)])
    async for row, digests in paced(barred.items()):
        at = max(change.known_at, row.known_at)
        draft.note(WITHDRAWALS[cause](), row.memory_id, row.space, at, change.reason)
        tombstone = tombstone_for(
            row.memory_id, digests, cause, this_space_only=this_space_only, whole_document=True
        )
        draft.note(tombstone, new_id(), row.space, at)
    if barred:
        target = change.target(change.document.first)
        await withdraw_later_repeats(target, {row.cell(Column.CLAIM) async for row in paced(barred)})
        if cascade:
            await dispute_descendants(target, list(barred))
