"""Correcting a memory, which replaces it and each of its copies with a new memory."""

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
from ..projection.columns import Column, Flag
from ..projection.rows import MemoryRow
from ..projection.status import CHANGE_CODES, EXPIRY, StatusCode, status_after
from ..projection.view import View
from ..storing.candidates import Candidate, check_sources
from ..storing.digests import digests_of, digests_of_stored
from ..storing.gate import Admitted, admit
from ..storing.restatements.detection import catch_up
from ..storing.review import kind_waits
from .inheritance import candidate_from, inherit_later_withdrawals, set_stated_period
from .target import Target, keeps_text
from .withdrawal import dispute_descendants, withdraw

_CORRECTABLE = tuple(name for name in Content.__struct_fields__ if name in Correct.__struct_fields__)


async def correct(draft: Draft, request: Correct) -> Admitted:
    target = await Target.of(draft, request, owned=True)
    original = target.original()
    if original and target.state.status == "pending" and not target.view.state(original).is_withdrawn:
        raise Conflict("This is a correction that waits for review. Retract it, and correct the original.")
    if request.text is not None and not visible_characters(request.text).strip():
        raise InvalidInput("text is blank. To withdraw the memory, retract it.", field="text")
    copies = target.copies()
    events = await target.fetch(*(row for row, _ in copies))
    waits_by_kind = any(
        state.has_served_status and kind_waits(draft, row.space, request.kind or row.kind, target.known_at)
        for row, state in copies
    )
    # While a correction is held for review, the memory that it would replace stays as it is.
    is_held = not draft.scope.run and (request.review or bool(target.protected_copies()) or waits_by_kind)

    replacements: dict[MemoryRow, Candidate] = {}
    barred, changes_something = None, False
    async for (row, state), event in paced(zip(copies, events, strict=True)):
        old = candidate_from(row, state, event, target.known_at)
        candidate = _apply_correction(target, old, request)
        changes_something = changes_something or _comparable(candidate) != _comparable(old)
        candidate.corrects = row.memory_id
        candidate.copy_of = next((first.memory_id for first in replacements.values()), None)
        if keeps_text(draft, old.content, candidate.content):
            candidate.text_from = row.memory_id
        elif row == target.row:
            barred = old.content
        candidate.review = is_held or (state.status == "pending" and not draft.caller.is_person)
        if not _counts_as_verdict(draft, row, event):
            candidate.takes_over = await _inherited_statuses(target, row, candidate)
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
    await catch_up(draft)
    admitted: dict[MemoryRow, Admitted] = {}
    async for row, candidate in paced(replacements.items()):
        admitted[row] = admit(draft, candidate, "keep")
        if is_held:
            held = Held(other=row.memory_id, cascade=request.cascade)
            draft.note(held, candidate.memory_id, row.space, target.known_at, request.reason)
        if row.memory_id in candidate.takes_over:
            _inherit_later_dispute(target, row, candidate)
        inherit_later_withdrawals(target, row, candidate, (Corrected,))
    return admitted[target.row]


def _apply_correction(target: Target, old: Candidate, request: Correct) -> Candidate:
    candidate, content = replace(old), old.content
    if request.text is not None and not keeps_text(target.draft, content, Content(request.text)):
        # These fields describe the old text, so keeping them would keep the error.
        content = msgspec.structs.replace(content, summary=None, payload=None, confidence=None)
    given = {name: value for name in _CORRECTABLE if (value := getattr(request, name)) is not None}
    candidate.content = msgspec.structs.replace(content, **given)
    candidate.kind = request.kind or candidate.kind
    if request.derived_from is not None:
        candidate.derived_from = check_sources(target.view, request.derived_from)
    set_stated_period(target.draft, candidate, request)
    return candidate


def _comparable(candidate: Candidate) -> tuple[object, ...]:
    """All that a correction can change. Spacing and invisible characters alone are no change."""
    text = " ".join(visible_characters(candidate.content.text).split())
    content = msgspec.structs.replace(candidate.content, text=text, summary=candidate.content.summary or None)
    fingerprint = fingerprint_of(candidate.space, candidate.author, candidate.kind, content)
    return fingerprint, candidate.valid_from, candidate.valid_to, set(candidate.derived_from)


def _counts_as_verdict(draft: Draft, row: MemoryRow, event: Fetched) -> bool:
    """A correction settles a dispute or a review if it comes from someone who could verify the memory."""
    return draft.caller.is_person and draft.caller.agent not in (row.author, event.header.actor.agent)


async def _inherited_statuses(target: Target, row: MemoryRow, candidate: Candidate) -> dict[str, Status]:
    """By id, the status of this version if the text is kept, or else of unsettled ones with the new text.

    The correction takes over their dispute or their wait for review, so correcting is no way to escape those.
    """
    if candidate.text_from:
        return {row.memory_id: _status_before_withdrawal(target.view, row)}
    versions = [row]
    unsettled: dict[MemoryRow, Status] = {}
    async for version in paced(versions):  # The list grows, back to the last version that a person approved.
        status = _status_before_withdrawal(target.view, version)
        if status in ("pending", "disputed") and version != row:
            unsettled[version] = status
        is_settled = status == "verified" or version.cell(Column.FLAGS) & Flag.BY_PERSON_CORRECTION
        if not is_settled and (earlier := target.original(version)):
            versions.append(earlier)
    text = digests_of(target.draft, candidate.content).text
    stored = digests_of_stored(target.draft, list(unsettled))
    with_same_text = (version for version, digests in stored.items() if digests.text == text)
    return {version.memory_id: unsettled[version] for version in with_same_text}


def _status_before_withdrawal(view: View, row: MemoryRow) -> Status:
    codes = (CHANGE_CODES.get(type(seen.header.data), EXPIRY) for seen in view.changes(row))
    before = [code for code in codes if code < StatusCode.CORRECTED.value]
    return status_after(row.has(Flag.STORED_PENDING), before)


def _inherit_later_dispute(target: Target, source: MemoryRow, correction: Candidate) -> None:
    """Backdating a correction that keeps the text does not escape a dispute that is still open."""
    ever = target.view.ever
    if _status_before_withdrawal(ever, source) == "disputed":
        at = max(h.known_at for h, _ in ever.changes(source) if isinstance(h.data, Disputed))
        if at > target.view.as_of:
            target.draft.note(Disputed(other=source.memory_id), correction.memory_id, correction.space, at)
