"""How memories descend from one another, as far as a view shows."""

from collections.abc import Callable, Iterable

from ..schema.outcomes import TrackRecord
from .events import MemoryStored
from .parts import Row
from .view import View

_DOUBT = 5  # A record of this many decisions counts for half.


def descend(view: View, roots: Iterable[str], follows: Callable[[MemoryStored, str], bool]) -> list[Row]:
    """All that can be reached from the roots through children that `follows(child, parent_id)` accepts."""
    waiting = list(roots)
    seen = set(waiting)
    found: list[Row] = []
    while waiting:
        parent_id = waiting.pop()
        for child in view.children(parent_id):
            if child.memory_id not in seen and child.lineage and follows(child.lineage, parent_id):
                seen.add(child.memory_id)
                waiting.append(child.memory_id)
                found.append(child)
    return sorted(found, key=lambda row: row.when)


def descendants(view: View, roots: Iterable[str]) -> list[Row]:
    return descend(view, roots, lambda child, parent_id: True)


def family(view: View, row: Row) -> list[Row]:
    """The original that a memory is, or was copied from, and then every copy of that."""
    while row.lineage and (original := view.find(row.lineage.copy_of)):
        row = original
    return [row, *descend(view, [row.memory_id], lambda child, parent_id: child.copy_of == parent_id)]


def track_record(view: View, memory_id: str) -> TrackRecord:
    """A withdrawn decision still counts, or an agent could clean its record by retracting its losses."""
    latest = [
        (*settled[-1], child)
        for child in view.children(memory_id)
        if child.lineage and memory_id in child.lineage.derived_from and (settled := view.settlements(child))
    ]
    if not latest:
        return TrackRecord()
    latest.sort(key=lambda outcome: outcome[0].when)
    values = sorted({_first_form(view, decision): result.value for _, result, decision in latest}.values())
    wins, losses = sum(value > 0 for value in values), sum(value < 0 for value in values)
    return TrackRecord(len(values), wins, losses, sum(values) / len(values))


def _first_form(view: View, row: Row) -> Row:
    """A decision, its copies and its corrections are one trade."""
    while row.lineage and (earlier := view.find(row.lineage.copy_of or row.lineage.corrects)):
        row = earlier
    return row


def track_signal(view: View, row: Row) -> float:
    """From -1 to 1: wins against losses, a decision's own among them, shrunk towards 0 when they are few."""
    record = track_record(view, row.memory_id)
    own = [result.value for _, result in view.settlements(row)[-1:]]
    balance = record.wins - record.losses + sum((value > 0) - (value < 0) for value in own)
    return balance / (record.decisions + len(own) + _DOUBT)
