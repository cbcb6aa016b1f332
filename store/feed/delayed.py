"""Finding delayed events: those whose `known_at` was still in the future when they were written."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..graph import ledgers
from ..graph.connection import Database
from ..ledger.ledger import Ledger
from ..search.arrays import Ints
from ..times import NEVER
from .cursor import Watermark

_SEQS_PER_PAGE = 50_000
_LAYER_SHIFT = 48  # In `Watermark.order`, a run's events follow those of the ledgers that it builds on.


class DelayedEvent(NamedTuple):
    watermark: Watermark
    ledger: str
    seq: int


class _KnownTimes:
    """One ledger's `known_at`s, by seq. They never change, so all subscribers share them."""

    def __init__(self) -> None:
        self._times: Ints = np.empty(0, np.int64)
        self._loading = asyncio.Lock()

    async def upto(self, database: Database, ledger: str, cut: int) -> Ints:
        async with self._loading:
            while (start := len(self._times)) < cut:
                page = np.full(min(cut - start, _SEQS_PER_PAGE), NEVER, np.int64)
                seqs, times = await ledgers.known_times(database, ledger, start, start + len(page))
                page[np.array(seqs, np.int64) - start - 1] = times
                self._times = np.concatenate((self._times, page))
        return self._times[:cut]


# An entry is dropped with its `Ledger`, which is replaced when the database's history diverges.
_known_times: WeakKeyDictionary[Ledger, _KnownTimes] = WeakKeyDictionary()


async def becoming_known(
    database: Database, layers: Sequence[tuple[Ledger, int]], after: Watermark, until: int, limit: int
) -> tuple[list[DelayedEvent], int]:
    """The first `limit` events to become known in (after, until], and the next `known_at` after `until`."""
    found: list[DelayedEvent] = []
    next_known_at = NEVER
    for depth, (ledger, cut) in enumerate(layers):
        known = _known_times.setdefault(ledger, _KnownTimes())
        times = await known.upto(database, ledger.name, cut)
        next_known_at = min(next_known_at, int(times.min(where=times > until, initial=NEVER)))
        seqs = np.flatnonzero((times >= after.known_at) & (times <= until)) + 1
        base = depth << _LAYER_SHIFT
        seqs = seqs[(times[seqs - 1] > after.known_at) | (base + seqs > after.order)]
        first: list[int] = seqs[np.argsort(times[seqs - 1], kind="stable")[:limit]].tolist()
        found += (DelayedEvent(Watermark(times.item(seq - 1), base + seq), ledger.name, seq) for seq in first)
    return sorted(found)[:limit], next_known_at
