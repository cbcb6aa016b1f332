"""Plans that write a new memory from an old one: a correction, and a copy in a wider space."""

from dataclasses import replace

import msgspec

from ...schema.errors import Conflict, InvalidInput
from ...schema.fields import Status
from ...schema.trust import Correct
from ..engine.draft import Draft
from ..format.events import Content, Corrected, Disputed, Held
from ..format.normalise import visible_characters
from ..graph.ledgers import Fetched
from ..pacing import paced
from ..projection.analysis import fingerprint_of
from ..projection.projection import BY_PERSON_CORRECTION, PENDING, Column
from ..projection.rows import MemoryRow
from ..projection.status import CHANGE_CODES, CORRECTED, EXPIRY, status_after
from ..projection.view import View
from ..storing.digests import digests_of, digests_of_stored
from ..storing.gate import Admitted, Candidate, admit, check_sources
from .inheritance import candidate_from, inherit_later_withdrawals, set_stated_period
from .target import Target, keeps_text
from .withdrawal import dispute_descendants, withdraw

_CORRECTABLE = ("text", "summary", "keywords", "symbols", "payload", "source", "confidence", "fact_key")


async def correct(draft: Draft, request: Correct) -> Admitted:
    target = await Target.of(draft, request, owned=True)
    original = target.corrected()
    if original and target.state.status == "pending" and not target.then.state(original).is_withdrawn:
        raise Conflict("This is a correction that waits for review. Retract it, and correct the original.")
    if request.text is not None and not visible_characters(request.text).strip():
        raise InvalidInput("text is blank. To withdraw the memory, retract it.", field="text")
    copies = target.copies()
    events = await target.fetch(*(row for row, _ in copies))
    # While a held correction waits, the memory that it would replace stays as it is.
    is_held = not draft.scope.run and (request.review or bool(target.guarded()))

    replacements: dict[MemoryRow, Candidate] = {}
    barred, changes_something = None, False
    async for (row, state), event in paced(zip(copies, events, strict=True)):
        old = candidate_from(row, state, event, target.known_at)
        candidate = _corrected(target, old, request)
        changes_something = changes_something or _substance(candidate) != _substance(old)
        candidate.corrects = row.memory_id
        candidate.copy_of = next((first.memory_id for first in replacements.values()), None)
        if keeps_text(draft, old.content, candidate.content):
            candidate.text_from = row.memory_id
        elif row == target.row:
            barred = old.content
        candidate.review = is_held or (state.status == "pending" and not draft.caller.is_person)
        if not _is_verdict(draft, row, event):
            candidate.takes_over = await _doubts_about_text(target, row, candidate)
        replacements[row] = candidate
    if not changes_something:
        raise InvalidInput(
            "This correction changes nothing. Give the right text, or another field that differs."
            " A reviewer confirms a memory by verifying it."
        )
    async for candidate in paced(replacements.values()):
        candidate.vector = draft.prepared.vectors(candidate.content)

    if not is_held:
        ids = {row.memory_id: candidate.memory_id for row, candidate in replacements.items()}
        await withdraw(target, "corrected", request.reason, barred, ids)
        if request.cascade:
            await dispute_descendants(target)
    admitted: dict[MemoryRow, Admitted] = {}
    async for row, candidate in paced(replacements.items()):
        admitted[row] = admit(draft, candidate, "keep")
        if is_held:
            held = Held(other=row.memory_id, cascade=request.cascade)
            draft.note(held, candidate.memory_id, row.space, target.known_at, request.reason)
        if row.memory_id in candidate.takes_over:
            _follow_later_dispute(target, row, candidate)
        inherit_later_withdrawals(target, row, candidate, (Corrected,))
    return admitted[target.row]


def _corrected(target: Target, old: Candidate, request: Correct) -> Candidate:
    candidate, content = replace(old), old.content
    if request.text is not None and not keeps_text(target.draft, content, Content(request.text)):
        # These restate the claim, so they would carry the error over.
        content = msgspec.structs.replace(content, summary=None, payload=None, confidence=None)
    given = {name: value for name in _CORRECTABLE if (value := getattr(request, name)) is not None}
    candidate.content = msgspec.structs.replace(content, **given)
    candidate.kind = request.kind or candidate.kind
    if request.derived_from is not None:
        candidate.derived_from = check_sources(target.then, request.derived_from)
    set_stated_period(target.draft, candidate, request)
    return candidate


def _substance(candidate: Candidate) -> tuple[object, ...]:
    """All that a correction can change. Spacing and invisible characters alone are no change."""
    text = " ".join(visible_characters(candidate.content.text).split())
    content = msgspec.structs.replace(candidate.content, text=text, summary=candidate.content.summary or None)
    fingerprint = fingerprint_of(candidate.space, candidate.author, candidate.kind, content)
    return fingerprint, candidate.valid_from, candidate.valid_to, set(candidate.derived_from)


def _is_verdict(draft: Draft, row: MemoryRow, event: Fetched) -> bool:
    """A correction settles a dispute or a review if it comes from someone who could verify the memory."""
    return draft.caller.is_person and draft.caller.agent not in (row.author, event.header.actor.agent)


async def _doubts_about_text(target: Target, row: MemoryRow, candidate: Candidate) -> dict[str, Status]:
    """The status of the versions that had the new text: this one, or an earlier one that it goes back to."""
    if candidate.text_from:
        return {row.memory_id: _last_opinion(target.then, row)}
    versions = [row]
    doubted: dict[MemoryRow, Status] = {}
    async for version in paced(versions):  # The list grows, back to the last that a person vouched for.
        status = _last_opinion(target.then, version)
        if status in ("pending", "disputed") and version != row:
            doubted[version] = status
        is_settled = status == "verified" or version.cell(Column.FLAGS) & BY_PERSON_CORRECTION
        if not is_settled and (earlier := target.corrected(version)):
            versions.append(earlier)
    text = digests_of(target.draft, candidate.content).text
    stored = digests_of_stored(target.draft, list(doubted))
    return {version.memory_id: doubted[version] for version, its in stored.items() if its.text == text}


def _last_opinion(view: View, row: MemoryRow) -> Status:
    """Its status, leaving aside that it may have been withdrawn."""
    codes = (CHANGE_CODES.get(type(seen.header.data), EXPIRY) for seen in view.changes(row))
    return status_after(bool(row.cell(Column.FLAGS) & PENDING), [code for code in codes if code < CORRECTED])


def _follow_later_dispute(target: Target, source: MemoryRow, made: Candidate) -> None:
    """Backdating a correction that keeps the text does not escape a dispute that is still open."""
    ever = target.then.ever
    if _last_opinion(ever, source) == "disputed":
        at = max(h.known_at for h, _ in ever.changes(source) if isinstance(h.data, Disputed))
        if at > target.then.as_of:
            target.draft.note(Disputed(other=source.memory_id), made.memory_id, made.space, at)
