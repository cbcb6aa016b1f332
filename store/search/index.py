"""The terms and vectors of one space's memories."""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .segment import MAX_ROWS, SORTED_ON_LOOP, Segment
from .text import term_codes

_TAIL_ROWS = 128
_TAIL_BYTES = 1 << 17
_MAX_MERGED_BYTES = 1 << 23  # a larger segment is never merged, so that no `add` takes long
_JOINED_ROWS = 2048  # the tails of small indexes are scanned together, up to about this many rows
_EMPTY_BYTES = 400
_ROW_BYTES = 32  # a row's bounds, length and scale, and its share of the distinct term codes


class _Tail(NamedTuple):
    """The newest rows, in lists that are cheap to start and to append to."""

    codes: list[bytes]
    vectors: list[bytes]
    sizes: "array[int]"  # three numbers for each row: its terms, content terms and vectors


class SearchIndex:
    """Append-only rows. One thread may add to an index while others search its earlier rows."""

    __slots__ = ("_sealed_bytes", "_state", "dimensions", "nbytes")

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self.nbytes = self._sealed_bytes = _EMPTY_BYTES
        self._state: tuple[tuple[Segment, ...], _Tail] = ((), _empty_tail())

    def add(self, text: str, vectors: bytes) -> None:
        self.add_terms(term_codes(text), vectors)

    def add_terms(self, terms: tuple[bytes, bytes], vectors: bytes) -> None:
        """Append a row, given its `term_codes`. One without a vector is found by keyword alone."""
        vectors = (bytes(vectors) or bytes(self.dimensions)) if self.dimensions else b""
        windows, excess = divmod(len(vectors), self.dimensions or 1)
        if excess:
            raise ValueError(f"{len(vectors)} bytes are not vectors of {self.dimensions} dimensions")
        content, rest = terms
        codes = content + rest
        tail = self._state[1]
        tail.codes.append(codes)
        tail.vectors.append(vectors)
        tail.sizes.extend((len(codes) // 4, len(content) // 4, windows))
        self.nbytes += 2 * len(codes) + len(vectors) + _ROW_BYTES
        if len(tail.codes) >= _TAIL_ROWS or self.nbytes - self._sealed_bytes >= _TAIL_BYTES:
            self._seal()

    def add_segment(self, segment: Segment) -> None:
        """Append sealed rows, before any is added singly."""
        self._state = ((*self._state[0], segment), self._state[1])
        self.nbytes = self._sealed_bytes = self.nbytes + _size(segment)

    def erase(self, row: int) -> None:
        """Overwrite a row's terms and vectors. It keeps its number."""
        segments, tail = self._state
        for segment in segments:
            if row < len(segment):
                segment.erase(row)
                return
            row -= len(segment)
        tail.codes[row] = bytes(len(tail.codes[row]))
        tail.vectors[row] = bytes(len(tail.vectors[row]))

    def _seal(self) -> None:
        """Turn the tail into a segment, and merge that with earlier segments of similar size."""
        segments, tail = self._state
        kept, merged = list(segments), [_segment(tail, self.dimensions)]
        size, rows = _size(merged[0]), len(merged[0])
        while (
            kept and _size(kept[-1]) <= min(2 * size, _MAX_MERGED_BYTES) and rows + len(kept[-1]) < MAX_ROWS
        ):
            merged.insert(0, kept.pop())
            size, rows = size + _size(merged[0]), rows + len(merged[0])
        segment = Segment.join(merged)
        # A segment that may still be merged, or that is slow to sort, is sorted by its first search.
        if size > _MAX_MERGED_BYTES and len(segment.codes) < SORTED_ON_LOOP:
            segment.sort_postings()
        self._state = ((*kept, segment), _empty_tail())
        self._sealed_bytes = self.nbytes

    @staticmethod
    def segments(parts: Iterable[tuple["SearchIndex", int]]) -> Iterator[tuple[Segment, int]]:
        """The segments of several indexes, in order, each with how many of its first rows are searched.

        Adjacent tails are joined into one segment, so a thousand small indexes cost little more than one.
        """
        joined, dimensions = _empty_tail(), 0
        for index, rows in parts:
            segments, tail = index._state
            dimensions = index.dimensions
            if rows and joined.codes and (segments or len(joined.codes) >= _JOINED_ROWS):
                yield _segment(joined, dimensions), len(joined.codes)
                joined = _empty_tail()
            for segment in segments:
                if taken := min(rows, len(segment)):
                    yield segment, taken
                    rows -= taken
            joined.codes.extend(tail.codes[:rows])
            joined.vectors.extend(tail.vectors[:rows])
            joined.sizes.extend(tail.sizes[: 3 * rows])
        if joined.codes:
            yield _segment(joined, dimensions), len(joined.codes)


def _empty_tail() -> _Tail:
    return _Tail([], [], array("I"))


def _segment(tail: _Tail, dimensions: int) -> Segment:
    codes = np.frombuffer(b"".join(tail.codes), "<u4")
    vectors = np.frombuffer(b"".join(tail.vectors), np.int8)
    sizes = np.frombuffer(tail.sizes.tobytes(), np.uint32).reshape(-1, 3)
    return Segment.of(codes, vectors.reshape(len(vectors) // (dimensions or 1), dimensions), sizes)


def _size(segment: Segment) -> int:
    return 8 * len(segment.codes) + segment.vectors.nbytes + _ROW_BYTES * len(segment)
