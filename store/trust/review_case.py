"""A review case: a memory, its copies, the memory that it corrects, and the memories that contradict it."""

from collections.abc import Iterator

from ...schema.errors import Conflict, InvalidInput
from ..format.events import Content, Linked
from ..pacing import paced
from ..projection.rows import MemoryRow, VisibleEvent
from ..projection.view import View
from ..recall.lineage import family
from ..recall.neighbours import CONTRADICTS
from ..spaces import home_spaces, owner_of, visibility_of
from ..storing.conflicts import Claim, is_dated, rivals
from ..storing.gate import link_conflict
from .target import Target


async def refuse_if_changed(target: Target, seen_seq: int | None) -> None:
    if seen_seq is None:
        return
    if seen_seq > (head := target.draft.batch.head.seq):
        raise InvalidInput(f"seen_seq is beyond the ledger's last event, {head}.", field="seen_seq")
    async for seq, change in paced(_events_of_case(target)):
        if seq > seen_seq:
            raise Conflict(
                f"This case has changed since seq {seen_seq}: {change}. Read it again before you judge it.",
                field="seen_seq",
            )


async def link_contradictions(target: Target, row: MemoryRow, content: Content) -> None:
    """Link a memory that has just been verified to those that contradict it, served or waiting."""
    draft, view = target.draft, target.view
    claim = Claim.of(row, content, draft.prepared.analysis(content))
    # Format 1 did not mark a copy whose `valid_from` was only inherited.
    if (original := family(view, row)[0]).valid_from == row.valid_from and not is_dated(original):
        claim = claim._replace(is_dated=False)
    home = home_spaces(row.author)
    # A memory that was already served has been linked to the served memories that contradict it.
    found = rivals(view, home, claim, served=target.state.status == "pending", waiting=True)
    # Each space is searched alone, so that a link depends on nothing that its readers cannot see.
    async for space in paced(list(view.spaces)):
        if space not in home and _is_inside(space, row.space):
            found += rivals(view, (space,), claim, served=False, waiting=True)
    linked = {other for _, other in _conflicts(view, row)}
    async for rival in paced(dict.fromkeys(rival.row for rival in found)):
        if rival not in linked:
            link_conflict(draft, row.memory_id, row.space, rival, target.known_at)


def _events_of_case(target: Target) -> Iterator[tuple[int, str]]:
    view = target.view

    def history(row: MemoryRow, name: str) -> Iterator[tuple[int, str]]:
        yield row.seq, f"{name} was stored"
        for header, _ in view.changes(row):
            yield header.seq, f"{name} was {header.data.type.removeprefix('memory.')}"

    for row in family(view, target.row):
        yield from history(row, "the memory" if row == target.row else f"its copy {row.memory_id}")
        if corrected := target.original(row):
            yield from history(corrected, "the memory that it corrects")
        for link, rival in _conflicts(view, row):
            yield link.header.seq, f"it conflicts with memory {rival.memory_id}"
            yield from history(rival, f"the conflicting memory {rival.memory_id}")


def _conflicts(view: View, row: MemoryRow) -> Iterator[tuple[VisibleEvent, MemoryRow]]:
    for seen in view.links(row):
        if isinstance(data := seen.header.data, Linked) and data.relationship == CONTRADICTS:
            is_source = seen.header.subject == row.memory_id
            if other := view.find(data.target if is_source else seen.header.subject):
                yield seen, other


def _is_inside(space: str, wider: str) -> bool:
    """Whether `wider` is the tenant's space, or the space of the pool that `space` belongs to."""
    visibility = visibility_of(wider)
    return visibility == "tenant" or (visibility == "pool" and owner_of(space)[0] == owner_of(wider)[0])
