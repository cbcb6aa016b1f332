"""The memory that a request changes."""

from dataclasses import dataclass

from ...schema.errors import Conflict, Forbidden
from ...schema.trust import Change, ReasonedChange
from ..engine.draft import Draft
from ..format.events import AnyEventData, Content, skim_content
from ..graph.ledgers import Fetched
from ..projection.rows import MemoryRow
from ..projection.status import State
from ..projection.view import View
from ..recall.lineage import family
from ..recall.replies import visible
from ..storing.gate import is_protected


@dataclass(frozen=True, slots=True)
class Target:
    """A memory that is not withdrawn, as it stands when a change becomes known."""

    draft: Draft
    then: View
    known_at: int
    row: MemoryRow
    state: State

    @classmethod
    async def of(cls, draft: Draft, request: Change | ReasonedChange, *, owned: bool = False) -> "Target":
        await draft.load()
        known_at = draft.known_at(request.known_at)
        then = draft.at(known_at)
        row = visible(then, request.memory_id)
        if owned and not may_change(draft, row):
            raise Forbidden("Only its author or a reviewer may change this memory. You can dispute it.")
        state = then.state(row)
        if state.is_withdrawn:
            raise Conflict(f"This memory is already {state.status}. See its history.")
        return cls(draft, then, known_at, row, state)

    async def fetch(self, *rows: MemoryRow) -> list[Fetched]:
        return await (await self.draft.snapshot()).memories(rows or [self.row], vectors=True)

    def copies(self) -> list[tuple[MemoryRow, State]]:
        """The memory's original and its copies, as far as they are not withdrawn."""
        members = family(self.then, self.row)
        return [
            pair for pair in zip(members, self.then.states(members), strict=True) if not pair[1].is_withdrawn
        ]

    def guarded(self) -> list[MemoryRow]:
        """Those among the copies that this caller cannot change without a person's verdict."""
        return [
            row
            for row, state in self.copies()
            if state.vouched and is_protected(self.draft, row.space, self.known_at)
        ]

    def corrected(self, row: MemoryRow | None = None) -> MemoryRow | None:
        """The memory that this one, or `row`, was written to correct."""
        lineage = (row or self.row).lineage
        return self.then.find(lineage and lineage.corrects)

    def note(self, data: AnyEventData, reason: str | None, row: MemoryRow | None = None) -> None:
        row = row or self.row
        self.draft.note(data, row.memory_id, row.space, self.known_at, reason)


def may_change(draft: Draft, row: MemoryRow) -> bool:
    return draft.caller.is_person or draft.caller.acts_for(row.author)


def content_in(event: Fetched) -> Content:
    """Its payload is left as JSON text."""
    return skim_content(event.content or "")


def keeps_text(draft: Draft, old: Content, new: Content) -> bool:
    """Whether a tombstone would take the two for one text."""
    return old.text == new.text or draft.prepared.normalised(old) == draft.prepared.normalised(new)
