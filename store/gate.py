"""The one way in for a memory, whether it is stored, imported, shared, corrected or promoted.

A write is refused, merged or held only for causes that were known by its own `known_at`. A cause that became
known later takes effect from its own time, as an event of its own.
"""

from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from ..schema.errors import Duplicate, InvalidInput
from ..schema.fields import Agent, Kind
from ..schema.memories import Contradiction, Neighbour, OnDuplicate
from . import conflicts
from .analysis import Analysis, TextAnalysis, fingerprint_of
from .draft import Draft, new_id
from .events import (
    SPACE_SHELF,
    Content,
    Corrected,
    Held,
    Linked,
    MemoryStored,
    Rejected,
    Retracted,
    Verified,
    Withdrawal,
)
from .neighbours import CONTRADICTS, similar
from .parts import Row
from .search.projection import Column
from .spaces import home_spaces, narrowest
from .standing import CURRENT, EXPIRED
from .times import NEVER
from .tombstones import Marker, barring, fact_digest, tombstone_for
from .view import View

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
    derived_from: tuple[str, ...] = ()
    review: bool = False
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
    # A text that was withdrawn in one of an author's spaces is no truer in another.
    markers = barring(then.ever, draft.access, home_spaces(candidate.author), candidate.content)
    refuse_if_barred(markers, then)

    traits = draft.prepared.analysis(candidate.content)
    fingerprint = fingerprint_of(candidate.space, candidate.author, candidate.kind, candidate.content)
    may_merge = on_duplicate != "keep" and candidate.kind != "decision"
    if may_merge and (twin := _twin(then, candidate, fingerprint)):
        if on_duplicate == "error":
            raise Duplicate("This memory is already stored.", context={"memory_id": twin.memory_id})
        return Admitted(twin.memory_id, duplicate=True)

    fact = fact_digest(draft.access, candidate.content.fact_key)
    contradicted = _contradicted(then, candidate, fact, traits)
    neighbours = _neighbours(draft, candidate) if link_similar else []
    facts = MemoryStored(
        author=candidate.author,
        kind=candidate.kind,
        valid_from=candidate.valid_from,
        valid_to=candidate.valid_to,
        fact=fact,
        pending=_must_wait(draft, then, candidate, fact),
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
        facts,
        candidate.memory_id,
        SPACE_SHELF + candidate.space,
        known_at=candidate.known_at,
        content=candidate.content,
        vector=candidate.vector,
        analysis=Analysis(candidate.content, fingerprint, traits),
    )
    for row, _ in contradicted:
        link = Linked(target=row.memory_id, relationship=CONTRADICTS)
        draft.note(link, candidate.memory_id, narrowest(candidate.space, row.space), candidate.known_at)
    _apply_later_tombstone(draft, then, candidate, markers)
    if fact and not facts.pending and is_protected(draft, candidate.space, NEVER):
        _apply_later_verdict(draft, then, candidate, fact)
    return Admitted(candidate.memory_id, False, neighbours, [found for _, found in contradicted])


def refuse_if_barred(markers: list[Marker], then: View) -> None:
    for marker in markers:
        if marker.header.known_at <= then.as_of < (NEVER if marker.lifted_at is None else marker.lifted_at):
            raise marker.refusal()


def check_period(valid_from: int, valid_to: int | None) -> None:
    if valid_to is not None and valid_to <= valid_from:
        raise InvalidInput("valid_to must be after valid_from, which defaults to known_at.", field="valid_to")


def check_sources(then: View, derived_from: list[str] | None) -> tuple[str, ...]:
    for index, memory_id in enumerate(derived_from or ()):
        if then.find(memory_id) is None:
            raise InvalidInput(
                f"derived_from[{index}] is not a memory that this key could read at known_at.",
                field="derived_from",
            )
    return tuple(dict.fromkeys(derived_from or ()))


def is_protected(draft: Draft, space: str, at: int) -> bool:
    """Whether this caller's change to a verified memory must wait for a person."""
    return _is_reviewed(draft) and draft.access.policy(space, at).protect_verified


def _is_reviewed(draft: Draft) -> bool:
    return not (draft.scope.run or draft.caller.is_person)


def _twin(then: View, candidate: Candidate, fingerprint: int) -> Row | None:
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
    standing = versions.standing
    revised = (versions[Column.VALID_FROM] == candidate.valid_from) & (standing.validity != EXPIRED)
    verified = versions.present & standing.has_served_status & standing.vouched
    return bool((verified & ((standing.validity <= CURRENT) | revised)).any())


def _contradicted(
    then: View, candidate: Candidate, fact: str | None, traits: TextAnalysis
) -> list[tuple[Row, Contradiction]]:
    spaces = home_spaces(candidate.author)
    found: list[tuple[Row, Contradiction]] = []
    if fact:
        period = candidate.known_at if candidate.valid_from is None else candidate.valid_from
        rows = conflicts.same_period(then, spaces, fact, period, traits)
        found += ((row, Contradiction(row.memory_id, "same_fact_and_period")) for row in rows)
    if traits.wording and candidate.kind != "decision":
        rows = conflicts.same_wording(
            then,
            spaces,
            traits,
            valid_from=candidate.valid_from,
            has_fact=fact is not None,
            symbols=candidate.content.symbols,
        )
        found += ((row, Contradiction(row.memory_id, "same_wording_other_figures")) for row in rows)
    return found


def _neighbours(draft: Draft, candidate: Candidate) -> list[Neighbour]:
    view = draft.searchable()
    edges = similar(view, view.scan.served, candidate.vector)
    return [Neighbour(edge.other.memory_id, edge.similarity or 0) for edge in edges]


def _apply_later_tombstone(draft: Draft, then: View, candidate: Candidate, markers: list[Marker]) -> None:
    later = next((marker for marker in markers if marker.header.known_at > then.as_of), None)
    if later is not None:
        at, cause = max(later.header.known_at, candidate.known_at), later.facts.cause
        draft.note(WITHDRAWALS[cause](), candidate.memory_id, candidate.space, at)
        if candidate.copy_of and later.space != candidate.space:
            tombstone = tombstone_for(draft.access, candidate.memory_id, candidate.content, cause)
            draft.note(tombstone, new_id(), candidate.space, at)


def _apply_later_verdict(draft: Draft, then: View, candidate: Candidate, fact: str) -> None:
    """A backdated version waits for review from the time at which the version it displaces was verified."""
    ever = then.ever
    versions = ever.versions((candidate.space,), fact)
    standing = versions.standing
    rank = (candidate.known_at if candidate.valid_from is None else candidate.valid_from, candidate.known_at)
    verdicts = [
        (seen.header.known_at, row.memory_id)
        for row in versions.rows(np.flatnonzero(versions.present & standing.vouched))
        if (row.valid_from, row.known_at) <= rank
        for seen in ever.changes(row)
        if isinstance(seen.header.facts, Verified) and seen.header.known_at > candidate.known_at
    ]
    if verdicts:
        at, verified_id = min(verdicts)
        draft.note(Held(other=verified_id), candidate.memory_id, candidate.space, at)
