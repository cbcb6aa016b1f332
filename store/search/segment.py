"""A run of rows in flat arrays: the unit that a search scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .arrays import Bools, Codes, Floats32, Ints, Vectors, among, ranges, run_starts
from .vectors import dot_products, inverse_norms

_SCANNED_CODES = 4096  # up to here, reading every code is as quick as looking one up


class Occurrences(NamedTuple):
    """Where terms stand, in the order of rows and then of the text."""

    codes: Codes
    rows: Ints
    places: Ints  # how many terms of the same row come before


class _Postings(NamedTuple):
    codes: Codes  # distinct and ascending
    bounds: Codes
    offsets: Codes  # offsets[bounds[n] : bounds[n + 1]] are where codes[n] stands


@dataclass(slots=True)
class Segment:
    codes: Codes  # the terms of each row in turn
    code_bounds: Codes  # row n has codes[code_bounds[n] : code_bounds[n + 1]]
    lengths: Codes  # content terms in each row; they come before its other terms
    vectors: Vectors  # one for each window of each row in turn
    vector_bounds: Codes
    scales: Floats32
    sealed: bool  # whether it lasts, and so is worth postings
    postings: _Postings | None = None

    @classmethod
    def of(cls, codes: Codes, vectors: Vectors, sizes: Codes, *, sealed: bool) -> Self:
        """`sizes` has a line for each row: its numbers of terms, content terms and vectors."""
        return cls(
            codes,
            _bounds(sizes[:, 0]),
            sizes[:, 1].copy(),
            vectors,
            _bounds(sizes[:, 2]),
            inverse_norms(vectors),
            sealed,
        )

    @classmethod
    def join(cls, segments: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([segment.codes for segment in segments]),
            _bounds(np.concatenate([np.diff(segment.code_bounds) for segment in segments])),
            np.concatenate([segment.lengths for segment in segments]),
            np.concatenate([segment.vectors for segment in segments]),
            _bounds(np.concatenate([np.diff(segment.vector_bounds) for segment in segments])),
            np.concatenate([segment.scales for segment in segments]),
            sealed=True,
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def erase(self, row: int) -> None:
        self.codes[self.code_bounds[row] : self.code_bounds[row + 1]] = 0
        self.vectors[self.vector_bounds[row] : self.vector_bounds[row + 1]] = 0
        self.scales[self.vector_bounds[row] : self.vector_bounds[row + 1]] = 0
        self.postings = None

    def sort_postings(self) -> _Postings:
        keys = self.codes.astype(np.uint64) << np.uint64(32)
        keys |= np.arange(len(keys), dtype=np.uint64)
        keys.sort()
        codes = (keys >> np.uint64(32)).astype(np.uint32)
        starts = run_starts(codes)
        bounds = np.append(starts, len(codes)).astype(np.uint32)
        self.postings = postings = _Postings(codes[starts], bounds, keys.astype(np.uint32))
        return postings

    def occurrences(self, wanted: Codes, visible: Bools) -> Occurrences:
        """Find the distinct, ascending codes `wanted` in the visible rows. `visible` may stop short."""
        if self.sealed and len(self.codes) > _SCANNED_CODES:
            codes, bounds, offsets = self.postings or self.sort_postings()
            found = offsets[
                ranges(bounds[codes.searchsorted(wanted)], bounds[codes.searchsorted(wanted, "right")])
            ]
            found.sort()
        else:
            found = among(self.codes, wanted).astype(np.uint32)
        found = found[: found.searchsorted(self.code_bounds[len(visible)])]
        rows = self.code_bounds.searchsorted(found, "right") - 1
        kept = visible[rows]
        found, rows = found[kept], rows[kept]
        return Occurrences(self.codes[found], rows, (found - self.code_bounds[rows]).astype(np.int64))

    def cosines(self, probe: Vectors, rows: int) -> Floats32:
        """For each of the first rows, its best window's cosine with one vector, times that vector's norm."""
        windows = int(self.vector_bounds[rows])
        cosines = dot_products(self.vectors[:windows], probe)
        cosines *= self.scales[:windows]
        return cosines if windows == rows else np.maximum.reduceat(cosines, self.vector_bounds[:rows])


def _bounds(sizes: Codes) -> Codes:
    bounds = np.zeros(len(sizes) + 1, np.uint32)
    sizes.cumsum(out=bounds[1:])
    return bounds
