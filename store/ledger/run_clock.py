"""A run's simulated clock, and whether the run is finished."""

from bisect import bisect_right

from ..format.events import ClockMoved, Event, Header, RunFinished
from .cache import Shelf


class Clock(Shelf):
    """Every move, so that a fork can be cut where the clock passed a time."""

    def __init__(self) -> None:
        self._seqs: list[int] = []
        self._times: list[int] = []
        self.finish: Header | None = None

    @property
    def nbytes(self) -> int:
        return 300 + 80 * len(self._seqs)

    def apply(self, event: Event) -> None:
        if isinstance(data := event.header.data, ClockMoved):
            self._seqs.append(event.header.seq)
            self._times.append(data.to)
        elif isinstance(data, RunFinished):
            self.finish = event.header

    def at(self, seq: int, start: int) -> int:
        moves = bisect_right(self._seqs, seq)
        return self._times[moves - 1] if moves else start

    def last_seq_within(self, time: int, upto: int) -> int:
        """The last seq, at most `upto`, that was written before the clock went beyond a time."""
        moves = bisect_right(self._times, time)
        return min(upto, self._seqs[moves] - 1) if moves < len(self._seqs) else upto
