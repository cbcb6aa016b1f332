"""Compact, append-only containers for a projection."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

NO_ROWS: Ints = np.empty(0, np.int64)


class Table:
    """Integer columns. Growing replaces the buffer, so a column handed out earlier stays valid."""

    __slots__ = ("cells", "count")

    def __init__(self, width: int) -> None:
        self.cells: Ints = np.empty((width, 0), np.int64)
        self.count = 0

    def append(self, values: Sequence[int]) -> None:
        width, capacity = self.cells.shape
        if self.count == capacity:
            grown = np.empty((width, capacity + capacity // 4 + 4), np.int64)
            grown[:, :capacity] = self.cells
            self.cells = grown
        self.cells[:, self.count] = values
        self.count += 1

    def column(self, index: int) -> Ints:
        return self.cells[index, : self.count]


class HashIndex:
    """From a 64-bit hash to rows, in 16 bytes a row where a dict would take over a hundred."""

    __slots__ = ("_keys", "_recent", "_recent_count", "_rows")

    def __init__(self) -> None:
        self._keys = self._rows = NO_ROWS
        self._recent: dict[int, list[int]] = {}
        self._recent_count = 0

    @property
    def nbytes(self) -> int:
        return 16 * len(self._keys) + 180 * self._recent_count

    def add(self, key: int, row: int) -> None:
        self._recent.setdefault(key, []).append(row)
        self._recent_count += 1
        if self._recent_count > 256 + len(self._keys) // 64:
            self._merge()

    def rows(self, key: int) -> Ints:
        """In ascending order."""
        merged = NO_ROWS
        if len(self._keys):
            start = int(self._keys.searchsorted(key))
            if start < len(self._keys) and self._keys.item(start) == key:
                merged = self._rows[start : self._keys.searchsorted(key, "right")]
        recent = self._recent.get(key)
        return np.concatenate((merged, recent)) if recent else merged

    def _merge(self) -> None:
        pairs = [(key, row) for key in sorted(self._recent) for row in self._recent[key]]
        added: Ints = np.array(pairs, np.int64)
        keys, rows = added[:, 0], added[:, 1]
        places = np.searchsorted(self._keys, keys, "right")
        self._keys, self._rows = np.insert(self._keys, places, keys), np.insert(self._rows, places, rows)
        self._recent, self._recent_count = {}, 0
