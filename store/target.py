"""The memory that a request changes."""

from dataclasses import dataclass

from ..schema.errors import Conflict, Forbidden
from ..schema.trust import Change, ReasonedChange
from .draft import Draft
from .events import AnyFacts, Content, skim_content
from .gate import is_protected
from .graph.ledgers import Fetched
from .lineage import family
from .parts import Row
from .rendering import visible
from .standing import State
from .view import View


@dataclass(frozen=True, slots=True)
class Target:
    """A memory that is not withdrawn, as it stands when a change becomes known."""

    draft: Draft
    then: View
    known_at: int
    row: Row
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

    async def fetch(self, *rows: Row) -> list[Fetched]:
        return await (await self.draft.snapshot()).memories(rows or [self.row], vectors=True)

    def copies(self) -> list[tuple[Row, State]]:
        """The memory's original and its copies, as far as they are not withdrawn."""
        members = family(self.then, self.row)
        return [
            pair for pair in zip(members, self.then.states(members), strict=True) if not pair[1].is_withdrawn
        ]

    def guarded(self) -> list[Row]:
        """Those among the copies that this caller cannot change without a person's verdict."""
        return [
            row
            for row, state in self.copies()
            if state.vouched and is_protected(self.draft, row.space, self.known_at)
        ]

    def corrected(self, row: Row | None = None) -> Row | None:
        """The memory that this one, or `row`, was written to correct."""
        lineage = (row or self.row).lineage
        return self.then.find(lineage and lineage.corrects)

    def note(self, facts: AnyFacts, reason: str | None, row: Row | None = None) -> None:
        row = row or self.row
        self.draft.note(facts, row.memory_id, row.space, self.known_at, reason)


def may_change(draft: Draft, row: Row) -> bool:
    return draft.caller.is_person or draft.caller.acts_for(row.author)


def content_in(event: Fetched) -> Content:
    """Its payload is left as JSON text."""
    return skim_content(event.content or "")


def keeps_text(draft: Draft, old: Content, new: Content) -> bool:
    """Whether a tombstone would take the two for one text."""
    return old.text == new.text or draft.prepared.normalised(old) == draft.prepared.normalised(new)
