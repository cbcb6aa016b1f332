"""Whether a new memory must wait for a person's review."""

import numpy as np

from ...schema.fields import Kind
from ..engine.draft import Draft
from ..format.events import Held, Verified
from ..projection.columns import Column, Flag
from ..projection.rows import MemoryRow
from ..projection.scan import Sample
from ..projection.view import View
from ..search.arrays import Bools
from ..spaces import enclosing, home_spaces
from .candidates import Candidate

_Verdict = tuple[int, str]  # When a person vouched for a memory, and that memory's id.


def is_protected(draft: Draft, space: str, at: int) -> bool:
    """Whether this caller's change to a verified memory, or to a person's correction, must wait."""
    return _is_reviewed(draft) and draft.access.policy(space, at).protect_verified


def kind_waits(draft: Draft, space: str, kind: Kind, at: int) -> bool:
    """Whether this caller's memories of this kind wait in this space."""
    return _is_reviewed(draft) and kind in draft.access.policy(space, at).review_kinds


def _is_reviewed(draft: Draft) -> bool:
    """Review policies apply to programs that write real data: not to people, and not in runs."""
    return not (draft.scope.run or draft.caller.is_person)


def must_wait(draft: Draft, then: View, candidate: Candidate, fact: str | None) -> bool:
    """It waits if its writer asks, if the policy names its kind, or if it displaces a verified version."""
    if not _is_reviewed(draft):
        return candidate.review and not draft.scope.run
    policy = draft.access.policy(candidate.space, candidate.known_at)
    if candidate.review or candidate.kind in policy.review_kinds:
        return True
    if policy.protect_verified and any(
        at <= then.as_of for at, _ in _verdicts_on_amended(draft, then, candidate)
    ):
        return True
    if fact is None or not policy.protect_verified:
        return False
    versions = then.versions((candidate.space,), fact)
    statuses = versions.statuses
    revised = (versions[Column.VALID_FROM] == candidate.valid_from) & ~statuses.with_validity("expired")
    verified = versions.present & statuses.has_served_status & statuses.vouched
    guarded = verified & (statuses.has_served_validity | revised)
    corrected = then.find(candidate.corrects)
    keeps_place = corrected and (corrected.fact, corrected.valid_from) == (fact, candidate.valid_from)
    if corrected and keeps_place and guarded.any():
        guarded &= _displaced_by(versions, (corrected.valid_from, *then.place(corrected)))
    return bool(guarded.any())


def _displaced_by(versions: Sample, rank: tuple[int, int, int]) -> Bools:
    """The versions that one with this `valid_from` and `View.place` would displace."""
    _, order, known_at, valid_from = versions.precedence(np.arange(len(versions)))
    earlier = (known_at < rank[1]) | ((known_at == rank[1]) & (order <= rank[2]))
    return (valid_from < rank[0]) | ((valid_from == rank[0]) & earlier)


def hold_after_later_verdict(draft: Draft, then: View, candidate: Candidate, fact: str | None) -> None:
    """A backdated version waits from the time at which a person vouched for a version that it displaces."""
    verdicts = _verdicts_on_amended(draft, then, candidate) + _verdicts_on_versions(
        then.ever, candidate, fact
    )
    if later := [verdict for verdict in verdicts if verdict[0] > candidate.known_at]:
        at, verified_id = min(later)
        draft.note(Held(other=verified_id), candidate.memory_id, candidate.space, at)


def _verdicts_on_versions(ever: View, candidate: Candidate, fact: str | None) -> list[_Verdict]:
    if fact is None:
        return []
    versions = ever.versions((candidate.space,), fact)
    vouched = versions.present & versions.statuses.vouched
    if not vouched.any() or (own := ever.locate(candidate.memory_id, candidate.space)) is None:
        return []
    displaced = vouched & _displaced_by(versions, (own.valid_from, *ever.place(own)))
    return _verdicts(ever, versions.rows(np.flatnonzero(displaced)))


def _verdicts_on_amended(draft: Draft, then: View, candidate: Candidate) -> list[_Verdict]:
    """For a passage of an amendment: the first verdict on a served passage of another of its versions."""
    if candidate.original is None or candidate.corrects:
        return []
    key = ("verdicts", candidate.space, candidate.author, candidate.document, then.as_of)
    if key not in draft.memo:  # It is the same for all the amendment's passages.
        ever, series = then.ever, (candidate.author, candidate.original)
        spaces = [space for space in home_spaces(candidate.author) if candidate.space in enclosing(space)]
        parts = [part for space in spaces for part in ever.spaces.get(space, ())]
        versions = {
            each.document_id for part in parts for each in part.projection.documents.in_series(series)
        }
        versions.discard(candidate.document or "")
        passages, ever_after = then.passages(versions, spaces), ever.passages(versions, spaces)
        stands = passages.statuses.has_served_status | ever_after.statuses.has_served_status
        vouched = ever_after.rows(np.flatnonzero(ever_after.present & ever_after.statuses.vouched & stands))
        draft.memo[key] = sorted(_verdicts(ever, vouched))[:1]
    return draft.memo[key]


def _verdicts(view: View, rows: list[MemoryRow]) -> list[_Verdict]:
    return [(at, row.memory_id) for row in rows for at in _times_vouched(view, row)]


def _times_vouched(view: View, row: MemoryRow) -> list[int]:
    times = [seen.header.known_at for seen in view.changes(row) if isinstance(seen.header.data, Verified)]
    took_effect_at_once = row.has(Flag.BY_PERSON_CORRECTION) and not row.has(Flag.STORED_PENDING)
    return [row.known_at, *times] if took_effect_at_once else times
