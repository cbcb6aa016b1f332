"""The memory that a request changes."""

from dataclasses import dataclass

from ...schema.errors import Conflict, Forbidden
from ...schema.fields import Agent
from ...schema.trust import Change, ReasonedChange
from ..engine.draft import Draft
from ..format.events import AnyEventData, Content, skim_content
from ..graph.ledgers import Fetched
from ..projection.columns import Flag
from ..projection.rows import MemoryRow
from ..projection.status import State
from ..projection.view import View
from ..recall.lineage import family
from ..recall.replies import visible
from ..storing.review import is_protected


@dataclass(frozen=True, slots=True)
class Target:
    """A memory that is not withdrawn. `view` and `state` are as of the change's `known_at`."""

    draft: Draft
    view: View
    known_at: int
    row: MemoryRow
    state: State

    @classmethod
    async def of(cls, draft: Draft, request: Change | ReasonedChange, *, owned: bool = False) -> "Target":
        await draft.load()
        known_at = draft.known_at(request.known_at)
        view = draft.at(known_at)
        row = visible(view, request.memory_id)
        if owned and not may_change(draft, row.author):
            raise Forbidden("Only its author or a reviewer may change this memory. You can dispute it.")
        state = view.state(row)
        if state.is_withdrawn:
            raise Conflict(f"This memory is already {state.status}. See its history.")
        return cls(draft, view, known_at, row, state)

    async def fetch(self, *rows: MemoryRow) -> list[Fetched]:
        return await (await self.draft.snapshot()).memories(rows or [self.row], vectors=True)

    def copies(self) -> list[tuple[MemoryRow, State]]:
        """The memory and all its copies, except those that are withdrawn."""
        members = family(self.view, self.row)
        pairs = zip(members, self.view.states(members), strict=True)
        return [(member, state) for member, state in pairs if not state.is_withdrawn]

    def protected_copies(self) -> list[MemoryRow]:
        """The copies that this caller cannot change without a reviewer's verdict."""
        return [
            row
            for row, state in self.copies()
            if (state.vouched or row.has(Flag.BY_PERSON_CORRECTION))  # Even while it awaits review.
            and is_protected(self.draft, row.space, self.known_at)
        ]

    def original(self, row: MemoryRow | None = None) -> MemoryRow | None:
        """If the target, or `row`, is a correction: the memory that it corrects."""
        lineage = (row or self.row).lineage
        return self.view.find(lineage and lineage.corrects)

    def note(self, data: AnyEventData, reason: str | None, row: MemoryRow | None = None) -> None:
        row = row or self.row
        self.draft.note(data, row.memory_id, row.space, self.known_at, reason)


def may_change(draft: Draft, author: Agent) -> bool:
    return draft.caller.is_person or draft.caller.acts_for(author)


def content_of_event(event: Fetched) -> Content:
    """The event's content, with the payload left as JSON text."""
    return skim_content(event.content or "")


def keeps_text(draft: Draft, old: Content, new: Content) -> bool:
    """Whether the two texts are equal after normalising, so that one tombstone would bar both."""
    return old.text == new.text or draft.prepared.normalised(old) == draft.prepared.normalised(new)
