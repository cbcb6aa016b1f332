"""Compact, append-only containers for a projection."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np

from .arrays import Bools, Ints

NO_ROWS: Ints = np.empty(0, np.int64)

_MIN_SEPARATE_ROWS = 16_000  # Shorter pieces than this, on average, are concatenated at once.


class Table:
    """Integer columns. Growing replaces the buffer, so a column that was returned earlier stays valid."""

    __slots__ = ("cells", "count")

    def __init__(self, width: int) -> None:
        self.cells: Ints = np.empty((width, 0), np.int64)
        self.count = 0

    def allocate(self, count: int) -> None:
        """Give an empty table rows for the caller to fill in, and room for some more."""
        self.cells = np.empty((len(self.cells), count + count // 16), np.int64)
        self.count = count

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


class Spliced:
    """Several arrays read as one column, without copying them unless `whole` is called.

    Concatenating a million rows takes longer than any comparison over them.
    """

    __slots__ = ("_pieces",)

    def __init__(self, pieces: list[Ints]) -> None:
        self._pieces = pieces
        if len(pieces) != 1 and sum(map(len, pieces)) <= _MIN_SEPARATE_ROWS * len(pieces):
            self.whole()

    def whole(self) -> Ints:
        if len(self._pieces) != 1:
            self._pieces = [np.concatenate(self._pieces) if self._pieces else NO_ROWS]
        return self._pieces[0]

    def where(self, test: Callable[[Ints], Bools]) -> Bools:
        if len(self._pieces) == 1:
            return test(self._pieces[0])
        return np.concatenate([test(piece) for piece in self._pieces])

    def item(self, position: int) -> int:
        for piece in self._pieces:
            if position < len(piece):
                return piece.item(position)
            position -= len(piece)
        raise IndexError

    def __getitem__(self, positions: Ints) -> Ints:
        if len(self._pieces) == 1:
            return self._pieces[0][positions]
        values = np.empty(len(positions), np.int64)
        for piece, start in zip(self._pieces, accumulate(map(len, self._pieces), initial=0), strict=False):
            inside = (positions >= start) & (positions < start + len(piece))
            values[inside] = piece[positions[inside] - start]
        return values


def whole(column: Ints | Spliced) -> Ints:
    return column.whole() if isinstance(column, Spliced) else column


class HashIndex:
    """Maps a 64-bit hash to rows, in 16 bytes a row where a dict would take over a hundred."""

    __slots__ = ("_keys", "_recent", "_recent_count", "_rows")

    def __init__(self, keys: Ints = NO_ROWS, rows: Ints = NO_ROWS) -> None:
        """Any pairs that it starts with must be sorted, by key and then by row."""
        self._keys, self._rows = keys, rows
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
        """The rows that were added under the key, in ascending order."""
        merged = NO_ROWS
        if len(self._keys):
            start = int(self._keys.searchsorted(key))
            if start < len(self._keys) and self._keys.item(start) == key:
                merged = self._rows[start : self._keys.searchsorted(key, "right")]
        recent = self._recent.get(key)
        return np.concatenate((merged, recent)) if recent else merged

    def pairs(self) -> tuple[Ints, Ints]:
        """Every key and its row, in two arrays that later additions leave alone."""
        if self._recent:
            self._merge()
        return self._keys, self._rows

    def _merge(self) -> None:
        pairs = [(key, row) for key in sorted(self._recent) for row in self._recent[key]]
        added: Ints = np.array(pairs, np.int64)
        keys, rows = added[:, 0], added[:, 1]
        offsets = np.searchsorted(self._keys, keys, "right")
        self._keys, self._rows = np.insert(self._keys, offsets, keys), np.insert(self._rows, offsets, rows)
        self._recent, self._recent_count = {}, 0
