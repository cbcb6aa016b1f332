"""Which withdrawals a new memory restates: those that its author can see, and that still stand."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...embedding.embedder import DEFAULT_MODEL
from ...engine.draft import Draft
from ...format.events import Disputed, TombstoneLeft
from ...projection.rows import MemoryRow, ProjectionSlice, VisibleEvent
from ...projection.view import View
from ...recall.lineage import family
from ...spaces import WIDTH, enclosing, home_spaces, owner_of, pool_space, visibility_of
from ...times import DAY
from ..candidates import Candidate
from ..conflicts import is_dated
from ..digests import fact_subject
from ..tombstones import VisibleTombstone, has_tombstones, with_lift
from .comparison import Repeat, is_also_said_by
from .index import Withdrawn
from .screening import Screening, later_versions

_MOST_LISTED = 10
_SAME_DAY = DAY // 2  # Less than the time from one day's close to the next day's open.


class Restated(NamedTuple):
    row: MemoryRow
    withdrawn_at: int


async def load_for_gate(draft: Draft, spaces: Iterable[str] | None = None) -> None:
    """Load these spaces and the pools that are granted to theirs; by default, all that the caller reads."""
    if spaces is not None:
        pools = {pool_id for space in spaces if (pool_id := owner_of(space)[0]) is not None}
        spaces = {*spaces, *(space for pool_id in pools for space in _granted(draft, pool_id))}
    await draft.load(spaces)
    await catch_up(draft)


async def catch_up(draft: Draft) -> None:
    await Screening.of(draft).catch_up(draft)


def restated_by(
    draft: Draft, then: View, candidate: Candidate, barring: list[VisibleTombstone]
) -> list[Restated]:
    """The withdrawals that count at `then`, and the first later one. The widest spaces' come first.

    The tombstones `barring` its very text have their own, stronger effect, and are left out.
    """
    spaces = dict.fromkeys((*home_spaces(candidate.author), *_granted(draft, candidate.author.pool_id)))
    parts = [part for space in spaces for part in then.spaces.get(space, ()) if has_tombstones(part)]
    if candidate.document:
        parts = [part for part in parts if _withdrew_more_than_documents(draft, part)]
    if not parts or _is_vouched_for(draft, then, candidate):
        return []
    screening = Screening.of(draft)
    alike = [(part, *one) for part in parts for one in screening.repeated(draft, candidate.content, part)]
    if not alike:
        return []
    exempt = _own_lineage(then.ever, candidate) | {tombstone.data.memory_id for tombstone in barring}
    alike.sort(key=lambda one: _precedence(then, one[0], one[1]))
    found: list[Restated] = []
    for part, withdrawn, repeats in alike:
        at = withdrawn.tombstone.known_at
        if len(found) == _MOST_LISTED or (found and at > then.as_of):
            break
        if at > then.as_of and not _is_seen_by_readers_of(candidate.space, part.projection.space):
            continue  # The time of the dispute would tell them that of the withdrawal.
        view = then.at(max(at, then.as_of))
        row = None if withdrawn.data.memory_id in exempt else _standing(view, part, withdrawn, candidate)
        if row and _is_on_same_subject(draft, row, withdrawn, candidate):
            cosine = _cosine(draft, withdrawn.vector, candidate.vector)
            holding = [one for one in repeats if one.holds(cosine) and _is_timely(one, row, at, candidate)]
            if _says_what_was_wrong(draft, view, row, candidate, holding):
                found.append(Restated(row, at))
    return found


def dispute_restatement(draft: Draft, candidate: Candidate, restated: list[Restated]) -> None:
    """One event, however many it restates: their number would tell the space's readers of private ones."""
    if restated:
        row, withdrawn_at = restated[0]
        at = max(withdrawn_at, candidate.known_at)
        draft.note(Disputed(other=row.memory_id), candidate.memory_id, candidate.space, at)


def ids_known_by(then: View, restated: list[Restated]) -> list[str]:
    return [row.memory_id for row, withdrawn_at in restated if withdrawn_at <= then.as_of]


def _withdrew_more_than_documents(draft: Draft, part: ProjectionSlice) -> bool:
    """If not, a new document's passages need not be read for their claims at all."""
    if (key := ("withdrew more than documents", part.projection)) not in draft.memo:
        tombstones = (header.data for header in part.projection.events.all_tombstones())
        draft.memo[key] = any(isinstance(data, TombstoneLeft) and not data.document for data in tombstones)
    return draft.memo[key]


def _granted(draft: Draft, pool_id: str) -> Iterator[str]:
    return map(pool_space, draft.access.granted_pools(pool_id))


def _is_seen_by_readers_of(space: str, other: str) -> bool:
    return visibility_of(space) == "private" or other in enclosing(space)


def _precedence(then: View, part: ProjectionSlice, withdrawn: Withdrawn) -> tuple[int, int, int, str, str]:
    """Those in force first, then the widest and the latest. Ties break on content, never on an id."""
    at, space = withdrawn.tombstone.known_at, part.projection.space
    return max(at, then.as_of), -WIDTH[visibility_of(space)], -at, space, withdrawn.data.text


def _is_vouched_for(draft: Draft, then: View, candidate: Candidate) -> bool:
    """Whether it repeats the text of a memory that a person approved, or approves by this correction."""
    if candidate.corrects and candidate.text_from and draft.caller.is_person and not candidate.takes_over:
        return True
    source = then.find(candidate.text_from or (None if candidate.corrects else candidate.copy_of))
    return source is not None and then.state(source).vouched


def _own_lineage(ever: View, candidate: Candidate) -> set[str]:
    """The ids of what it copies or corrects, of their earlier versions, and of all their copies."""
    waiting = [candidate.corrects, candidate.copy_of, candidate.text_from, candidate.in_place_of]
    ids = set[str]()
    while waiting:
        if (memory_id := waiting.pop()) and memory_id not in ids and (row := ever.locate(memory_id)):
            for member in (row, *family(ever, row)):
                ids.add(member.memory_id)
                waiting.append(member.lineage and member.lineage.ranks_as)
    return ids


def _standing(
    view: View, part: ProjectionSlice, withdrawn: Withdrawn, candidate: Candidate
) -> MemoryRow | None:
    """The withdrawn memory, if the view shows it and its tombstone applies to the candidate."""
    header, data, space = withdrawn.tombstone, withdrawn.data, part.projection.space
    if header.seq > part.cut or with_lift(view, VisibleEvent(header, part)).lifted_at is not None:
        return None
    # Next year's filing repeats many of the paragraphs of one that was withdrawn whole.
    if (data.this_space_only and space != candidate.space) or (data.document and candidate.document):
        return None
    row = view.locate(data.memory_id, space)
    return row if row and view.holds(row) else None


def _is_on_same_subject(draft: Draft, row: MemoryRow, withdrawn: Withdrawn, candidate: Candidate) -> bool:
    """False for another fact or stated period, and for a fact's version that begins after the withdrawal."""
    fact = fact_subject(draft.access, candidate.content.fact_key)
    if fact and withdrawn.data.fact and fact != withdrawn.data.fact:
        return False
    if candidate.valid_from is None or candidate.undated:
        return True
    if is_dated(row):
        return candidate.valid_from == row.valid_from
    return not fact or candidate.valid_from <= withdrawn.tombstone.known_at


def _is_timely(repeat: Repeat, row: MemoryRow, withdrawn_at: int, candidate: Candidate) -> bool:
    """A decision, or a claim about its own day, is a new one when it is made again on another day."""
    is_passing = repeat.is_passing or row.kind == candidate.kind == "decision"
    return not is_passing or row.known_at - _SAME_DAY < candidate.known_at < withdrawn_at + _SAME_DAY


def _says_what_was_wrong(
    draft: Draft, view: View, row: MemoryRow, candidate: Candidate, repeats: list[Repeat]
) -> bool:
    """A claim that the memory's latest correction also makes is not what was withdrawn."""
    versions = list(later_versions(view, row.memory_id, row.space)) if repeats else []
    if not versions or view.state(versions[-1]).is_withdrawn:
        return bool(repeats)
    screening = Screening.of(draft)
    correction = screening.correction(draft, candidate.content, versions[-1])
    statement = screening.statement(draft, candidate.content)
    return not (correction and all(is_also_said_by(correction, statement, repeat) for repeat in repeats))


def _cosine(draft: Draft, withdrawn: bytes, windows: bytes | None) -> float | None:
    """With the new text's closest window. None with another model, whose cosines have another scale."""
    if draft.resources.embedder.name != DEFAULT_MODEL or not withdrawn or not windows:
        return None
    old = np.frombuffer(withdrawn, np.int8).astype(np.int64)
    new = np.frombuffer(windows, np.int8).astype(np.int64).reshape(-1, len(old))
    return float(np.max(new @ old / np.sqrt(np.maximum((new * new).sum(axis=1) * (old @ old), 1))))
