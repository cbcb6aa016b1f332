"""What is kept in memory of a shelf, and the budget that all such caches share."""

from collections import OrderedDict
from collections.abc import Collection, Sequence
from typing import ClassVar

from ..format.events import Event
from ..pacing import paced
from .frames import FrameReader, FrameWriter


class Shelf:
    """State built from one shelf's events. It may be dropped and built again at any time."""

    # Whether every reader ignores events beyond its own seq, so that events may be applied early.
    may_run_ahead: ClassVar[bool] = False

    @property
    def nbytes(self) -> int:
        return 0

    def apply(self, event: Event) -> None:
        """Apply the next event. One that was forgotten comes without content."""
        raise NotImplementedError

    async def extend(self, events: Sequence[Event]) -> None:
        """Apply many events without holding up other requests."""
        async for event in paced(events):
            self.apply(event)

    def among(self, seqs: Sequence[int]) -> Sequence[int]:
        """Those of these events that may be on this shelf."""
        return seqs

    def erase(self, seq: int) -> None:
        """Drop what came from this event's content, if the event is on this shelf."""

    def release(self) -> None:
        """Break any reference cycle, so that eviction frees the shelf at once. It may still be read."""


class SavableShelf(Shelf):
    """An append-only shelf that can be kept on disk."""

    @property
    def event_count(self) -> int:
        raise NotImplementedError

    async def save(self, file: FrameWriter, upto: int) -> None:
        """Save the events up to a seq, with no trace of erased content. More may be applied meanwhile."""
        raise NotImplementedError

    async def load(self, file: FrameReader) -> None:
        """Fill an empty shelf with what `save` wrote."""
        raise NotImplementedError


class Budget:
    """Keeps whole shelves alive, and lets go of the least recently used first."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.evictions = 0
        self._kept: OrderedDict[Shelf, int] = OrderedDict()

    def __len__(self) -> int:
        return len(self._kept)

    def keep(self, shelf: Shelf) -> None:
        if shelf not in self._kept:
            self._kept[shelf] = 0
            self.remeasure(shelf)
        self._kept.move_to_end(shelf)

    def remeasure(self, shelf: Shelf) -> None:
        if (before := self._kept.get(shelf)) is not None:
            size = self._kept[shelf] = shelf.nbytes
            self.used += size - before

    def remove(self, shelf: Shelf) -> None:
        self.used -= self._kept.pop(shelf, 0)
        shelf.release()

    def make_room(self, in_use: Collection[Shelf]) -> None:
        """Shelves `in_use` are never evicted, or a space larger than the budget would load on every call."""
        for shelf in in_use:
            if shelf in self._kept:
                self._kept.move_to_end(shelf)
        while self.used > self.limit and (oldest := next(iter(self._kept))) not in in_use:
            self.remove(oldest)
            self.evictions += 1
