"""The write gate, which every new memory passes, whether stored, imported, shared, corrected or promoted.

A write is refused, merged or held only for causes that were known by its own `known_at`. A cause that became
known later takes effect from its own time, as an event of its own.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ...schema.errors import Duplicate
from ...schema.fields import Status, Withdrawal
from ...schema.memories import Contradiction, Neighbour, OnDuplicate
from ..engine.draft import Draft, new_id
from ..format.events import Corrected, Disputed, Linked, MemoryStored, Rejected, Retracted
from ..format.names import SPACE_SHELF
from ..projection.analysis import Analysis, fingerprint_of
from ..projection.columns import Column
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..recall.lineage import family
from ..recall.neighbours import CONTRADICTS
from ..spaces import home_spaces, narrowest
from ..times import NEVER
from .candidates import Candidate
from .conflicts import Claim, rivals
from .digests import digests_of
from .mends import inherit_mends
from .restatements.detection import dispute_restatement, ids_known_by, restated_by
from .review import hold_after_later_verdict, is_protected, must_wait
from .tombstones import (
    VisibleTombstone,
    barring_content,
    fact_digest,
    in_force,
    refuse_if_barred,
    tombstone_for,
)

WITHDRAWALS: dict[Withdrawal, type[Corrected | Retracted | Rejected]] = {
    "corrected": Corrected,
    "retracted": Retracted,
    "rejected": Rejected,
}
_COPIED_TO_HEADER = [name for name in MemoryStored.__struct_fields__ if name in Candidate.__annotations__]


class Admitted(Struct, array_like=True):
    """The gate's answer. It is stored for retries, as an array, so the order of its fields is fixed."""

    memory_id: str
    duplicate: bool = False
    similar: list[Neighbour] = []
    conflicts: list[Contradiction] = []
    restates: list[str] = []


def admit(
    draft: Draft,
    candidate: Candidate,
    on_duplicate: OnDuplicate,
    *,
    neighbours: Sequence[Neighbour] = (),
    withhold: bool = False,
) -> Admitted:
    """Refuse the candidate, merge it with a duplicate, or append it to the draft.

    The draft must have loaded the author's spaces, as `load_for_gate` does. With `withhold`, a barred text is
    stored already withdrawn, so that one bad paragraph does not keep a whole document out.
    """
    then = draft.at(candidate.known_at)
    tombstones = barring_content(draft, then.ever, candidate.author, candidate.space, candidate.content)
    if not withhold:
        refuse_if_barred(tombstones, then)

    analysis = draft.prepared.analysis(candidate.content)
    fingerprint = fingerprint_of(candidate.space, candidate.author, candidate.kind, candidate.content)
    may_merge = on_duplicate != "keep" and candidate.kind != "decision"
    if may_merge and (duplicate := _duplicate_of(then, candidate, fingerprint)):
        if on_duplicate == "error":
            raise Duplicate("This memory is already stored.", context={"memory_id": duplicate.memory_id})
        is_disputed = then.state(duplicate).status == "disputed"
        restated = restated_by(draft, then, candidate, tombstones) if is_disputed else []
        return Admitted(duplicate.memory_id, duplicate=True, restates=ids_known_by(then, restated))

    restated = restated_by(draft, then, candidate, tombstones)
    fact = fact_digest(draft.access, candidate.content.fact_key)
    doubts = candidate.takes_over | _doubts_about_copies(then, candidate)
    inherits_wait = "pending" in doubts.values() and not draft.scope.run
    pending = must_wait(draft, then, candidate, fact) or inherits_wait
    claim = Claim(
        text=analysis,
        fact=fact,
        valid_from=candidate.known_at if candidate.valid_from is None else candidate.valid_from,
        is_dated=candidate.valid_from is not None and not candidate.undated,
        symbols=candidate.content.symbols,
        is_comparable=candidate.kind != "decision" and candidate.document is None,
    )
    # Two contradicting memories that are both pending are linked later, when either is verified.
    contradicted = rivals(then, home_spaces(candidate.author), claim, served=True, waiting=not pending)
    stated = {name: getattr(candidate, name) for name in _COPIED_TO_HEADER}
    similar_ids = tuple(neighbour.memory_id for neighbour in neighbours)
    data = MemoryStored(**stated, fact=fact, pending=pending, similar=similar_ids)
    draft.append(
        data,
        candidate.memory_id,
        SPACE_SHELF + candidate.space,
        known_at=candidate.known_at,
        content=candidate.content,
        vector=candidate.vector,
        analysis=Analysis(candidate.content, fingerprint, analysis),
    )
    if candidate.text_from or candidate.copy_of:
        inherit_mends(draft, then.ever, candidate)
    for rival in contradicted:
        link_conflict(draft, candidate.memory_id, candidate.space, rival.row, candidate.known_at)
    # Nothing waits for review in a run, so there a pending source makes the new memory disputed.
    doubted = (cause for cause, status in doubts.items() if status in ("pending", "disputed"))
    if not pending and (cause := next(doubted, None)):
        draft.note(Disputed(other=cause), candidate.memory_id, candidate.space, candidate.known_at)
    dispute_restatement(draft, candidate, restated)
    if withhold and (barred_by := in_force(tombstones, then)):
        withdrawal = WITHDRAWALS[barred_by[0].data.cause]()
        draft.note(withdrawal, candidate.memory_id, candidate.space, candidate.known_at)
    _apply_later_tombstone(draft, then, candidate, tombstones)
    if (fact or candidate.amends) and not pending and is_protected(draft, candidate.space, NEVER):
        hold_after_later_verdict(draft, then, candidate, fact)
    shown = [rival.shown for rival in contradicted if not rival.is_waiting]
    return Admitted(candidate.memory_id, False, list(neighbours), shown, ids_known_by(then, restated))


def link_conflict(draft: Draft, memory_id: str, space: str, rival: MemoryRow, at: int) -> None:
    link = Linked(target=rival.memory_id, relationship=CONTRADICTS)
    draft.note(link, memory_id, narrowest(space, rival.space), at)


def _duplicate_of(then: View, candidate: Candidate, fingerprint: int) -> MemoryRow | None:
    alike = then.sample((candidate.space,), lambda memories: memories.with_fingerprint(fingerprint))
    if not len(alike):
        return None
    valid_to = NEVER if candidate.valid_to is None else candidate.valid_to
    equal = alike.present & (alike[Column.VALID_TO] == valid_to)
    if candidate.states_known_at:
        equal &= alike[Column.KNOWN_AT] == candidate.known_at
    if candidate.valid_from is None:
        equal &= alike[Column.VALID_FROM] <= then.valid_at
    else:
        equal &= alike[Column.VALID_FROM] == candidate.valid_from
    sources = set(candidate.derived_from)
    rows = [
        row
        for row in alike.rows(np.flatnonzero(equal))
        if set(row.lineage.derived_from if row.lineage else ()) == sources
    ]
    for row, state in zip(rows, then.states(rows), strict=True):
        # One whose stated period is over still equals a new one that states the same period.
        if state.is_served or (
            state.has_served_status and state.validity == "expired" and state.ends == valid_to
        ):
            return row
    return None


def _doubts_about_copies(then: View, candidate: Candidate) -> dict[str, Status]:
    """A shared or promoted copy inherits a dispute or a review from its source, or a copy in its space."""
    if candidate.corrects or not (candidate.copy_of or candidate.text_from):
        return {}
    sources = [row for row in map(then.find, (candidate.copy_of, candidate.text_from)) if row]
    rows = sources + [row for one in sources for row in family(then, one) if row.space == candidate.space]
    return {
        row.memory_id: state.status
        for row, state in zip(rows, then.states(rows), strict=True)
        # A wider copy's wait for review does not hold back a narrower one that is promoted later.
        if state.status != "pending" or narrowest(row.space, candidate.space) == row.space
    }


def _apply_later_tombstone(
    draft: Draft, then: View, candidate: Candidate, tombstones: list[VisibleTombstone]
) -> None:
    """A backdated memory is withdrawn from the time of a tombstone that was left after its `known_at`."""
    later = next((tombstone for tombstone in tombstones if tombstone.header.known_at > then.as_of), None)
    if later is not None:
        at, cause = max(later.header.known_at, candidate.known_at), later.data.cause
        draft.note(WITHDRAWALS[cause](), candidate.memory_id, candidate.space, at)
        if candidate.copy_of and later.space != candidate.space:
            digests = digests_of(draft, candidate.content)
            tombstone = tombstone_for(
                candidate.memory_id, digests, cause, whole_document=bool(later.data.document)
            )
            draft.note(tombstone, new_id(), candidate.space, at)
