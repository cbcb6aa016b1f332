"""The one way in for a memory, whether it is stored, imported, shared, corrected or promoted.

A write is refused, merged or held only for causes that were known by its own `known_at`. A cause that became
known later takes effect from its own time, as an event of its own.
"""

from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from ...schema.errors import Duplicate, InvalidInput
from ...schema.fields import Agent, Kind, Status, Withdrawal
from ...schema.memories import Contradiction, Neighbour, OnDuplicate
from ..engine.draft import Draft, new_id
from ..format.events import (
    Content,
    Corrected,
    Disputed,
    Held,
    Linked,
    MemoryStored,
    Rejected,
    Retracted,
    Verified,
)
from ..format.names import SPACE_SHELF
from ..projection.analysis import Analysis, fingerprint_of
from ..projection.projection import BY_PERSON_CORRECTION, PENDING, Column
from ..projection.rows import MemoryRow
from ..projection.scan import Sample
from ..projection.status import CURRENT, EXPIRED
from ..projection.view import View
from ..recall.lineage import family
from ..recall.neighbours import CONTRADICTS, similar
from ..search.arrays import Bools
from ..spaces import home_spaces, narrowest
from ..times import NEVER
from .conflicts import Claim, rivals
from .digests import Digests, digests_of
from .tombstones import VisibleTombstone, barring, fact_digest, tombstone_for

WITHDRAWALS: dict[Withdrawal, type[Corrected | Retracted | Rejected]] = {
    "corrected": Corrected,
    "retracted": Retracted,
    "rejected": Rejected,
}


@dataclass(slots=True, kw_only=True)
class Candidate:
    author: Agent
    space: str
    kind: Kind
    content: Content
    vector: bytes | None
    known_at: int
    states_known_at: bool = False
    valid_from: int | None = None
    valid_to: int | None = None
    undated: bool = False  # `valid_from` is inherited from a memory that stated none.
    derived_from: tuple[str, ...] = ()
    review: bool = False
    # By id, the status of memories with the same text whose dispute or wait for review it takes over.
    takes_over: dict[str, Status] = field(default_factory=dict[str, Status])
    copy_of: str | None = None
    corrects: str | None = None
    promoted_from: str | None = None
    text_from: str | None = None
    generated: bool = False
    adopted: bool = False
    memory_id: str = field(default_factory=new_id)


class Admitted(Struct, array_like=True):
    memory_id: str
    duplicate: bool = False
    similar: list[Neighbour] = []
    conflicts: list[Contradiction] = []


def admit(
    draft: Draft, candidate: Candidate, on_duplicate: OnDuplicate, *, link_similar: bool = False
) -> Admitted:
    """The draft must have loaded the author's own three spaces."""
    then = draft.at(candidate.known_at)
    digests = digests_of(draft, candidate.content)
    tombstones = barring(draft, then.ever, candidate.author, candidate.space, digests)
    refuse_if_barred(tombstones, then)

    traits = draft.prepared.analysis(candidate.content)
    fingerprint = fingerprint_of(candidate.space, candidate.author, candidate.kind, candidate.content)
    may_merge = on_duplicate != "keep" and candidate.kind != "decision"
    if may_merge and (twin := _twin(then, candidate, fingerprint)):
        if on_duplicate == "error":
            raise Duplicate("This memory is already stored.", context={"memory_id": twin.memory_id})
        return Admitted(twin.memory_id, duplicate=True)

    fact = fact_digest(draft.access, candidate.content.fact_key)
    doubts = candidate.takes_over | _doubts_about_copies(then, candidate)
    pending = _must_wait(draft, then, candidate, fact) or (
        "pending" in doubts.values() and not draft.scope.run
    )
    claim = Claim(
        text=traits,
        fact=fact,
        valid_from=_start(candidate),
        is_dated=candidate.valid_from is not None and not candidate.undated,
        symbols=candidate.content.symbols,
        is_decision=candidate.kind == "decision",
    )
    # Two that both wait are linked when either is verified.
    contradicted = rivals(then, home_spaces(candidate.author), claim, served=True, waiting=not pending)
    neighbours = _neighbours(draft, candidate) if link_similar else []
    data = MemoryStored(
        author=candidate.author,
        kind=candidate.kind,
        valid_from=candidate.valid_from,
        valid_to=candidate.valid_to,
        undated=candidate.undated,
        fact=fact,
        pending=pending,
        derived_from=candidate.derived_from,
        copy_of=candidate.copy_of,
        corrects=candidate.corrects,
        promoted_from=candidate.promoted_from,
        text_from=candidate.text_from,
        generated=candidate.generated,
        adopted=candidate.adopted,
        similar=tuple(neighbour.memory_id for neighbour in neighbours),
    )
    draft.append(
        data,
        candidate.memory_id,
        SPACE_SHELF + candidate.space,
        known_at=candidate.known_at,
        content=candidate.content,
        vector=candidate.vector,
        analysis=Analysis(candidate.content, fingerprint, traits),
    )
    for rival in contradicted:
        link_conflict(draft, candidate.memory_id, candidate.space, rival.row, candidate.known_at)
    # Nothing waits in a run, so there a wait is taken over as a dispute.
    doubted = (cause for cause, status in doubts.items() if status in ("pending", "disputed"))
    if not pending and (cause := next(doubted, None)):
        draft.note(Disputed(other=cause), candidate.memory_id, candidate.space, candidate.known_at)
    _apply_later_tombstone(draft, then, candidate, tombstones, digests)
    if fact and not pending and is_protected(draft, candidate.space, NEVER):
        _apply_later_verdict(draft, then, candidate, fact)
    shown = [rival.shown for rival in contradicted if not rival.is_waiting]
    return Admitted(candidate.memory_id, False, neighbours, shown)


def link_conflict(draft: Draft, memory_id: str, space: str, rival: MemoryRow, at: int) -> None:
    link = Linked(target=rival.memory_id, relationship=CONTRADICTS)
    draft.note(link, memory_id, narrowest(space, rival.space), at)


def refuse_if_barred(tombstones: list[VisibleTombstone], then: View) -> None:
    for tombstone in tombstones:
        if (
            tombstone.header.known_at
            <= then.as_of
            < (NEVER if tombstone.lifted_at is None else tombstone.lifted_at)
        ):
            raise tombstone.refusal()


def check_period(valid_from: int, valid_to: int | None) -> None:
    if valid_to is not None and valid_to <= valid_from:
        raise InvalidInput("valid_to must be after valid_from, which defaults to known_at.", field="valid_to")


def check_sources(then: View, derived_from: list[str] | None) -> tuple[str, ...]:
    if not derived_from:
        return ()
    # A reviewer may read thousands of spaces, so each is asked once, and not once for every id.
    wanted = set(derived_from)
    space_of = {
        memory_id: part.projection.space
        for part in then.parts
        for memory_id in part.projection.row_of.keys() & wanted
    }
    for index, memory_id in enumerate(derived_from):
        row = then.locate(memory_id, space_of[memory_id]) if memory_id in space_of else None
        if row is None or not then.holds(row):
            raise InvalidInput(
                f"derived_from[{index}] is not a memory that this key could read at known_at.",
                field="derived_from",
            )
    return tuple(dict.fromkeys(derived_from))


def is_protected(draft: Draft, space: str, at: int) -> bool:
    """Whether this caller's change to a verified memory, or to a person's correction, must wait."""
    return _is_reviewed(draft) and draft.access.policy(space, at).protect_verified


def _is_reviewed(draft: Draft) -> bool:
    return not (draft.scope.run or draft.caller.is_person)


def _twin(then: View, candidate: Candidate, fingerprint: int) -> MemoryRow | None:
    alike = then.sample((candidate.space,), lambda projection: projection.fingerprints.rows(fingerprint))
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


def _must_wait(draft: Draft, then: View, candidate: Candidate, fact: str | None) -> bool:
    if not _is_reviewed(draft):
        return candidate.review and not draft.scope.run
    policy = draft.access.policy(candidate.space, candidate.known_at)
    if candidate.review or candidate.kind in policy.review_kinds:
        return True
    if fact is None or not policy.protect_verified:
        return False
    versions = then.versions((candidate.space,), fact)
    statuses = versions.statuses
    revised = (versions[Column.VALID_FROM] == candidate.valid_from) & (statuses.validity != EXPIRED)
    verified = versions.present & statuses.has_served_status & statuses.vouched
    guarded = verified & ((statuses.validity <= CURRENT) | revised)
    corrected = then.find(candidate.corrects)
    if corrected and guarded.any() and _keeps_place(corrected, candidate, fact):
        guarded &= _not_above(versions, (corrected.valid_from, *then.place(corrected)))
    return bool(guarded.any())


def _keeps_place(corrected: MemoryRow, candidate: Candidate, fact: str) -> bool:
    old_fact = corrected.part.projection.fact_of.get(corrected.cell(Column.FACT))
    return (old_fact, corrected.valid_from) == (fact, candidate.valid_from)


def _not_above(versions: Sample, rank: tuple[int, int, int]) -> Bools:
    """The versions that one with this `valid_from` and `View.place` would displace."""
    _, order, known_at, valid_from = versions.precedence(np.arange(len(versions)))
    earlier = (known_at < rank[1]) | ((known_at == rank[1]) & (order <= rank[2]))
    return (valid_from < rank[0]) | ((valid_from == rank[0]) & earlier)


def _start(candidate: Candidate) -> int:
    return candidate.known_at if candidate.valid_from is None else candidate.valid_from


def _doubts_about_copies(then: View, candidate: Candidate) -> dict[str, Status]:
    """A shared or promoted copy is as doubtful as its source, and as any other copy in its own space."""
    if candidate.corrects or not (candidate.copy_of or candidate.text_from):
        return {}
    sources = [row for row in map(then.find, (candidate.copy_of, candidate.text_from)) if row]
    rows = sources + [row for one in sources for row in family(then, one) if row.space == candidate.space]
    return {row.memory_id: state.status for row, state in zip(rows, then.states(rows), strict=True)}


def _neighbours(draft: Draft, candidate: Candidate) -> list[Neighbour]:
    view = draft.searchable()
    edges = similar(view, view.scan.served, candidate.vector)
    return [Neighbour(edge.other.memory_id, edge.similarity or 0) for edge in edges]


def _apply_later_tombstone(
    draft: Draft, then: View, candidate: Candidate, tombstones: list[VisibleTombstone], digests: Digests
) -> None:
    later = next((tombstone for tombstone in tombstones if tombstone.header.known_at > then.as_of), None)
    if later is not None:
        at, cause = max(later.header.known_at, candidate.known_at), later.data.cause
        draft.note(WITHDRAWALS[cause](), candidate.memory_id, candidate.space, at)
        if candidate.copy_of and later.space != candidate.space:
            tombstone = tombstone_for(candidate.memory_id, digests, cause)
            draft.note(tombstone, new_id(), candidate.space, at)


def _apply_later_verdict(draft: Draft, then: View, candidate: Candidate, fact: str) -> None:
    """A backdated version waits from the time at which a person vouched for a version that it displaces."""
    ever = then.ever
    versions = ever.versions((candidate.space,), fact)
    vouched = versions.present & versions.statuses.vouched
    if not vouched.any() or (own := ever.locate(candidate.memory_id, candidate.space)) is None:
        return
    displaced = vouched & _not_above(versions, (own.valid_from, *ever.place(own)))
    verdicts = [
        (at, row.memory_id)
        for row in versions.rows(np.flatnonzero(displaced))
        for at in _times_vouched(ever, row)
        if at > candidate.known_at
    ]
    if verdicts:
        at, verified_id = min(verdicts)
        draft.note(Held(other=verified_id), candidate.memory_id, candidate.space, at)


def _times_vouched(view: View, row: MemoryRow) -> list[int]:
    times = [seen.header.known_at for seen in view.changes(row) if isinstance(seen.header.data, Verified)]
    took_effect_at_once = row.cell(Column.FLAGS) & (BY_PERSON_CORRECTION | PENDING) == BY_PERSON_CORRECTION
    return [row.known_at, *times] if took_effect_at_once else times
