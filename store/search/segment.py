"""Consecutive rows of an index, in flat arrays: the unit that a search scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .arrays import Bools, Codes, Floats32, Ints, Vectors, among, run_starts
from .vectors import dot_products, inverse_norms

# A posting is one occurrence of a term, in 32 bits: its row, whether it is the row's first term, and the low
# bits of the next term's code. Phrases are matched on those bits, without reading the text again.
ROW_SHIFT = 16
IS_FIRST_TERM = 1 << 15
NEXT_TERM_MASK = IS_FIRST_TERM - 1
MAX_ROWS = 1 << (32 - ROW_SHIFT)
SORTED_ON_LOOP = 400_000  # the most terms that the event loop sorts; more are left to a search's thread


class Postings(NamedTuple):
    codes: Codes  # distinct and ascending
    bounds: Codes
    postings: Codes  # those of codes[n] are postings[bounds[n] : bounds[n + 1]], by row


@dataclass(slots=True)
class Segment:
    codes: Codes  # the term codes of all rows, concatenated
    code_bounds: Codes  # row n has codes[code_bounds[n] : code_bounds[n + 1]]
    lengths: Codes  # content terms in each row; they come before its other terms
    vectors: Vectors  # the vectors of all rows, concatenated; a long text has several
    vector_bounds: Codes
    scales: Floats32  # 1 / the norm of each vector
    sealed: bool  # False for a segment made for one search, whose postings are not worth keeping
    postings: Postings | None = None

    @classmethod
    def of(cls, codes: Codes, vectors: Vectors, sizes: Codes) -> Self:
        """`sizes[n]` is row n's numbers of terms, content terms and vectors."""
        return cls(
            codes,
            _bounds(sizes[:, 0]),
            sizes[:, 1].copy(),
            vectors,
            _bounds(sizes[:, 2]),
            inverse_norms(vectors),
            sealed=False,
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

    def without(self, erased: Bools) -> "Segment":
        """Its first `len(erased)` rows, sealed. Of an erased one, not even the length is left."""
        rows = len(erased)
        if self.sealed and rows == len(self) and not erased.any():
            return self
        terms, windows = np.diff(self.code_bounds[: rows + 1]), np.diff(self.vector_bounds[: rows + 1])
        has_vector = ~erased.repeat(windows)
        has_vector[self.vector_bounds[:rows][windows > 0]] = True  # `erase` has set it to zero.
        sizes = terms * ~erased, self.lengths[:rows] * ~erased, np.where(erased, windows > 0, windows)
        segment = Segment.of(
            self.codes[: self.code_bounds[rows]][~erased.repeat(terms)],
            self.vectors[: len(has_vector)][has_vector],
            np.column_stack(sizes),
        )
        segment.sealed = True
        return segment

    def sort_postings(self) -> Postings:
        rows = np.arange(len(self)).repeat(np.diff(self.code_bounds))
        self.postings = postings = self._sorted(np.arange(len(self.codes)), rows)
        return postings

    def find(self, wanted: Codes, rows: int) -> list[Codes]:
        """For each wanted code, its postings in the first `rows` rows."""
        if self.sealed:
            codes, bounds, postings = self.postings or self.sort_postings()
        else:
            offsets = among(self.codes, np.sort(wanted))
            offset_rows = self.code_bounds.searchsorted(offsets, "right") - 1
            codes, bounds, postings = self._sorted(offsets, offset_rows)
        starts: list[int] = bounds[codes.searchsorted(wanted)].tolist()
        stops: list[int] = bounds[codes.searchsorted(wanted, "right")].tolist()
        found = [postings[start:stop] for start, stop in zip(starts, stops, strict=True)]
        if rows == len(self):
            return found
        end = np.uint32(rows << ROW_SHIFT)
        return [each[: each.searchsorted(end)] for each in found]

    def _sorted(self, offsets: Ints, rows: Ints) -> Postings:
        after = offsets + 1
        keys = (self.codes[offsets].astype(np.uint64) << 32).view(np.int64)
        keys |= rows << ROW_SHIFT
        keys |= (offsets == self.code_bounds[rows]) * IS_FIRST_TERM
        keys |= (self.codes.take(after, mode="clip") & NEXT_TERM_MASK) * (after < self.code_bounds[1:][rows])
        ordered = keys.view(np.uint64)
        ordered.sort()
        codes = (ordered >> 32).astype(np.uint32)
        starts = run_starts(codes)
        bounds = np.empty(len(starts) + 1, np.uint32)
        bounds[:-1], bounds[-1] = starts, len(codes)
        return Postings(codes[starts], bounds, ordered.astype(np.uint32))

    def cosines(self, probe: Vectors, rows: int) -> Floats32:
        """For each of the first `rows` rows, its best cosine with `probe`, times the norm of `probe`."""
        windows = int(self.vector_bounds[rows])
        cosines = dot_products(self.vectors[:windows], probe)
        cosines *= self.scales[:windows]
        return cosines if windows == rows else np.maximum.reduceat(cosines, self.vector_bounds[:rows])


def _bounds(sizes: Codes) -> Codes:
    bounds = np.zeros(len(sizes) + 1, np.uint32)
    sizes.cumsum(out=bounds[1:])
    return bounds
