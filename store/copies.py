"""Plans that write a new memory from an old one: a correction, and a copy in a wider space."""

from typing import cast

import msgspec

from ..schema.errors import Conflict, Forbidden, InvalidInput
from ..schema.trust import Correct, ShareMemory
from .amendments import Target, content_in, corrected_row, dispute_descendants, keeps_text, withdraw
from .draft import Draft
from .events import Content, Corrected, Disputed, Held, MemoryStored, Rejected, Retracted, Shared
from .gate import Admitted, Candidate, admit, check_period, check_sources
from .graph.ledgers import Fetched
from .parts import Row
from .spaces import WIDTH, space_of, visibility_of
from .standing import State
from .times import NEVER

_CORRECTABLE = ("text", "summary", "keywords", "symbols", "payload", "source", "confidence", "fact_key")


def copy_of(row: Row, state: State, event: Fetched, known_at: int) -> Candidate:
    """A candidate with all that a copy or a correction inherits. An expiry is inherited as `valid_to`."""
    return Candidate(
        author=row.author,
        space=row.space,
        kind=row.kind,
        content=content_in(event),
        vector=event.vector,
        known_at=known_at,
        valid_from=row.valid_from,
        valid_to=None if state.ends == NEVER else state.ends,
        derived_from=cast(MemoryStored, event.header.facts).derived_from,
    )


async def correct(draft: Draft, request: Correct) -> Admitted:
    target = await Target.of(draft, request, owned=True)
    original = corrected_row(target)
    if original and target.state.status == "pending" and not target.then.state(original).is_withdrawn:
        raise Conflict("This is a correction that waits for review. Retract it, and correct the original.")
    copies = target.copies()
    events = await target.fetch(*(row for row, _ in copies))
    old = content_in(events[0])
    # While a held correction waits, the memory that it would replace stays as it is.
    is_held = not draft.scope.run and (request.review or bool(target.guarded()))

    replacements: dict[str, Candidate] = {}
    for (row, state), event in zip(copies, events, strict=True):
        candidate = _corrected(target, copy_of(row, state, event, target.known_at), request)
        candidate.corrects = row.memory_id
        candidate.copy_of = next((first.memory_id for first in replacements.values()), None)
        candidate.text_from = row.memory_id if keeps_text(old, candidate.content) else None
        candidate.review = is_held or (state.status == "pending" and not draft.caller.is_person)
        candidate.vector = draft.prepared.vectors(candidate.content)
        replacements[row.memory_id] = candidate

    if not is_held:
        barred = None if replacements[target.row.memory_id].text_from else old
        ids = {old_id: candidate.memory_id for old_id, candidate in replacements.items()}
        await withdraw(target, "corrected", request.reason, barred, ids)
        if request.cascade:
            dispute_descendants(target)
    admitted: dict[str, Admitted] = {}
    for row, _ in copies:
        candidate = replacements[row.memory_id]
        admitted[row.memory_id] = admit(draft, candidate, "keep")
        if is_held:
            held = Held(other=row.memory_id, cascade=request.cascade)
            draft.note(held, candidate.memory_id, row.space, target.known_at, request.reason)
        _follow_later_withdrawal(target, row, candidate, (Corrected,))
    return admitted[target.row.memory_id]


async def share(draft: Draft, request: ShareMemory) -> Admitted:
    target = await Target.of(draft, request)
    row, state = target.row, target.state
    if not draft.caller.acts_for(row.author):
        raise Forbidden("Only its author may share this memory.")
    if not state.has_served_status:
        raise Conflict("This memory waits for review, so it cannot be shared yet.")
    held_in = visibility_of(row.space)
    visibility = request.visibility or ("pool" if held_in == "private" else "tenant")
    if WIDTH[visibility] <= WIDTH[held_in]:
        raise InvalidInput(f"visibility must be wider than the memory's own, {held_in}.", field="visibility")

    (event,) = await target.fetch()
    candidate = copy_of(row, state, event, target.known_at)
    candidate.space = space_of(row.author, visibility)
    candidate.copy_of, candidate.review = row.memory_id, request.review
    candidate.content.fact_key = request.fact_key or candidate.content.fact_key
    _restate_period(draft, candidate, request)
    if not (request.fact_key or request.valid_from or request.valid_to):
        for other, standing in target.copies():
            if other.space == candidate.space and standing.validity in (
                "current",
                "upcoming",
                state.validity,
            ):
                return Admitted(other.memory_id, duplicate=True)

    admitted = admit(draft, candidate, "keep")
    target.note(Shared(other=candidate.memory_id), request.reason)
    if state.status == "disputed":
        draft.note(Disputed(other=row.memory_id), candidate.memory_id, candidate.space, target.known_at)
    _follow_later_withdrawal(target, row, candidate, (Corrected, Retracted, Rejected))
    return admitted


def _corrected(target: Target, candidate: Candidate, request: Correct) -> Candidate:
    content: Content = candidate.content
    if request.text is not None and request.text != content.text:
        # These restate the claim, so they would carry the error over.
        content = msgspec.structs.replace(content, summary=None, payload=None, confidence=None)
    given = {name: value for name in _CORRECTABLE if (value := getattr(request, name)) is not None}
    candidate.content = msgspec.structs.replace(content, **given)
    candidate.kind = request.kind or candidate.kind
    if request.derived_from is not None:
        candidate.derived_from = check_sources(target.then, request.derived_from)
    _restate_period(target.draft, candidate, request)
    return candidate


def _restate_period(draft: Draft, candidate: Candidate, request: Correct | ShareMemory) -> None:
    valid_from, valid_to = (
        draft.time(request.valid_from, "valid_from"),
        draft.time(request.valid_to, "valid_to"),
    )
    if valid_from is not None:
        candidate.valid_from = valid_from
    if valid_to is not None:
        candidate.valid_to = valid_to
    if (valid_from, valid_to) != (None, None) and candidate.valid_from is not None:
        check_period(candidate.valid_from, candidate.valid_to)


def _follow_later_withdrawal(
    target: Target, source: Row, made: Candidate, sorts: tuple[type[Corrected | Retracted | Rejected], ...]
) -> None:
    """A backdated write must not outlive what was later found out about its source."""
    ever = target.then.ever
    row = ever.locate(made.memory_id, made.space)
    for header, _ in ever.changes(source):
        if row and isinstance(facts := header.facts, sorts) and header.known_at > target.then.as_of:
            at = max(header.known_at, made.known_at)
            if facts.other != made.memory_id and not ever.at(at).state(row).is_withdrawn:
                target.draft.note(facts, made.memory_id, made.space, at)
