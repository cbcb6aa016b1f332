"""How memories descend from one another, as far as a view shows."""

from collections.abc import Callable, Iterable

from ..format.events import MemoryStored
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.view import View


def descend(
    view: View, roots: Iterable[str], follows: Callable[[MemoryStored, str], bool]
) -> list[MemoryRow]:
    """All that can be reached from the roots through children that `follows(child, parent_id)` accepts."""
    waiting = list(roots)
    seen = set(waiting)
    found: list[MemoryRow] = []
    while waiting:
        parent_id = waiting.pop()
        for child in view.children(parent_id):
            if child.memory_id not in seen and child.lineage and follows(child.lineage, parent_id):
                seen.add(child.memory_id)
                waiting.append(child.memory_id)
                found.append(child)
    return sorted(found, key=lambda row: row.when)


async def descendants(view: View, roots: Iterable[str]) -> list[MemoryRow]:
    """All that descends from the roots by any link, oldest first. There may be very many."""
    parents = list(roots)
    seen = set(parents)
    found: dict[MemoryRow, tuple[int, int, int]] = {}
    async for parent_id in paced(parents):  # The list grows as children are found.
        async for child in paced(view.children(parent_id)):
            if child.memory_id not in seen:
                seen.add(child.memory_id)
                parents.append(child.memory_id)
                found[child] = child.when
    return sorted(found, key=found.__getitem__)


def family(view: View, row: MemoryRow) -> list[MemoryRow]:
    """The original that a memory is, or was copied from, and then every copy of that."""
    while row.lineage and (original := view.find(row.lineage.copy_of)):
        row = original
    return [row, *descend(view, [row.memory_id], lambda child, parent_id: child.copy_of == parent_id)]
