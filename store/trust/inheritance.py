"""What a correction, a shared copy or a promoted memory takes over from its source."""

from typing import cast

from ...schema.trust import Correct, ShareMemory
from ..engine.draft import Draft
from ..format.events import Corrected, MemoryStored, Rejected, Retracted
from ..graph.ledgers import Fetched
from ..projection.rows import MemoryRow
from ..projection.status import State
from ..storing.candidates import Candidate, check_period
from ..storing.conflicts import is_dated
from ..times import NEVER
from .target import Target, content_of_event


def candidate_from(row: MemoryRow, state: State, event: Fetched, known_at: int) -> Candidate:
    """A candidate with all that a copy or a correction inherits. An expiry is inherited as `valid_to`."""
    data = cast(MemoryStored, event.header.data)
    return Candidate(
        author=row.author,
        space=row.space,
        kind=row.kind,
        content=content_of_event(event),
        vector=event.vector,
        known_at=known_at,
        valid_from=row.valid_from,
        valid_to=None if state.ends == NEVER else state.ends,
        undated=not is_dated(row),
        first_known_at=row.part.projection.mentions.written_at(row.number),
        derived_from=data.derived_from,
        document=data.document,
        amends=data.amends,
        original=data.original,
    )


def set_stated_period(draft: Draft, candidate: Candidate, request: Correct | ShareMemory) -> None:
    valid_from = draft.time(request.valid_from, "valid_from")
    valid_to = draft.time(request.valid_to, "valid_to")
    if valid_from is not None:
        candidate.valid_from, candidate.undated = valid_from, False
    if valid_to is not None:
        candidate.valid_to = valid_to
    if (valid_from, valid_to) != (None, None) and candidate.valid_from is not None:
        check_period(candidate.valid_from, candidate.valid_to)


def inherit_later_withdrawals(
    target: Target,
    source: MemoryRow,
    derived: Candidate,
    event_types: tuple[type[Corrected | Retracted | Rejected], ...],
) -> None:
    """A backdated copy or correction is also withdrawn when its source was, if that happened later."""
    ever = target.view.ever
    row = ever.locate(derived.memory_id, derived.space)
    for header, _ in ever.changes(source):
        if row and isinstance(data := header.data, event_types) and header.known_at > target.view.as_of:
            at = max(header.known_at, derived.known_at)
            if data.other != derived.memory_id and not ever.at(at).state(row).is_withdrawn:
                target.draft.note(data, derived.memory_id, derived.space, at)
