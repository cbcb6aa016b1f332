"""Events that were written before they become known, and when each falls due."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..graph import feed
from ..graph.connection import Database
from ..ledger.ledger import Ledger
from ..search.arrays import Ints
from ..times import NEVER
from .cursor import Horizon

_SEQS_PER_PAGE = 50_000
_LAYER_SHIFT = 48  # A run's events come after those that it lies over, as in a view.


class Due(NamedTuple):
    horizon: Horizon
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
                seqs, times = await feed.known_times(database, ledger, start, start + len(page))
                page[np.array(seqs, np.int64) - start - 1] = times
                self._times = np.concatenate((self._times, page))
        return self._times[:cut]


# An entry lasts as long as the process's knowledge of that ledger, which a diverged history ends.
_known: WeakKeyDictionary[Ledger, _KnownTimes] = WeakKeyDictionary()


async def falling_due(
    database: Database, layers: Sequence[tuple[Ledger, int]], after: Horizon, until: int, limit: int
) -> tuple[list[Due], int]:
    """The first events to become known in a span, and when the next one after that span does."""
    found: list[Due] = []
    following = NEVER
    for depth, (ledger, cut) in enumerate(layers):
        known = _known.setdefault(ledger, _KnownTimes())
        times = await known.upto(database, ledger.name, cut)
        following = min(following, int(times.min(where=times > until, initial=NEVER)))
        seqs = np.flatnonzero((times >= after.known_at) & (times <= until)) + 1
        base = depth << _LAYER_SHIFT
        seqs = seqs[(times[seqs - 1] > after.known_at) | (base + seqs > after.order)]
        first: list[int] = seqs[np.argsort(times[seqs - 1], kind="stable")[:limit]].tolist()
        found += (Due(Horizon(times.item(seq - 1), base + seq), ledger.name, seq) for seq in first)
    return sorted(found)[:limit], following
