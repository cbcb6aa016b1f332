"""The terms and vectors of one space's memories."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .segment import Segment
from .text import term_codes

_TAIL_ROWS = 128
_TAIL_BYTES = 1 << 17
_SEGMENT_BYTES = 1 << 24  # merging stops here, so that no `add` takes more than a few milliseconds
_EMPTY_BYTES = 400
_ROW_BYTES = 24  # bounds, length, scale, and a share of the distinct codes


class _Tail(NamedTuple):
    """The newest rows, in buffers that are cheap to start and to append to."""

    codes: bytearray
    vectors: bytearray
    sizes: "array[int]"  # for each row: terms, content terms, vectors


class SearchIndex:
    """Append-only rows. One thread may add to an index while others search its earlier rows."""

    __slots__ = ("_state", "dimensions", "nbytes")

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self.nbytes = _EMPTY_BYTES
        self._state: tuple[tuple[Segment, ...], _Tail] = ((), _empty_tail())

    def add(self, text: str, vectors: bytes) -> None:
        """Append a row. One without a vector is found by keyword alone."""
        windows = 0
        if self.dimensions:
            vectors = vectors or bytes(self.dimensions)
            windows, excess = divmod(len(vectors), self.dimensions)
            if excess:
                raise ValueError(f"{len(vectors)} bytes are not vectors of {self.dimensions} dimensions")
        content, rest = term_codes(text)
        codes = content + rest
        tail = self._state[1]
        tail.codes.extend(codes)
        if windows:
            tail.vectors.extend(vectors)
        tail.sizes.extend((len(codes) // 4, len(content) // 4, windows))
        self.nbytes += 2 * len(codes) + windows * self.dimensions + _ROW_BYTES
        if len(tail.sizes) >= 3 * _TAIL_ROWS or len(tail.codes) + len(tail.vectors) >= _TAIL_BYTES:
            self._seal()

    def erase(self, row: int) -> None:
        """Overwrite a row's terms and vectors. It keeps its number."""
        segments, tail = self._state
        for segment in segments:
            if row < len(segment):
                segment.erase(row)
                return
            row -= len(segment)
        for buffer, column, width in ((tail.codes, 0, 4), (tail.vectors, 2, self.dimensions)):
            sizes = tail.sizes[column::3]
            start, size = sum(sizes[:row]) * width, sizes[row] * width
            buffer[start : start + size] = bytes(size)

    def _seal(self) -> None:
        segments, tail = self._state
        kept, merged = list(segments), [_segment([tail], self.dimensions, sealed=True)]
        size = _size(merged[0])
        while kept and _size(kept[-1]) <= 2 * size and _size(kept[-1]) < _SEGMENT_BYTES // 2:
            merged.insert(0, kept.pop())
            size += _size(merged[0])
        segment = Segment.join(merged)
        if size >= _SEGMENT_BYTES // 2:  # it is final; smaller ones wait until a search needs them
            segment.sort_postings()
        self._state = ((*kept, segment), _empty_tail())

    @staticmethod
    def segments(parts: Iterable[tuple["SearchIndex", int]]) -> Iterator[tuple[Segment, int]]:
        """The first rows of several indexes in order, as segments, each with how many of its rows count.

        Neighbouring tails become one segment, so a thousand small indexes cost little more than one.
        """
        tails: list[_Tail] = []
        waiting = dimensions = 0
        for index, rows in parts:
            segments, tail = index._state
            dimensions = index.dimensions
            for segment in segments:
                if not rows:
                    break
                if tails:
                    yield _segment(tails, dimensions, sealed=False), waiting
                    tails, waiting = [], 0
                taken = min(rows, len(segment))
                yield segment, taken
                rows -= taken
            if rows:
                sizes = tail.sizes[: 3 * rows]
                codes, vectors = 4 * sum(sizes[::3]), dimensions * sum(sizes[2::3])
                tails.append(_Tail(tail.codes[:codes], tail.vectors[:vectors], sizes))
                waiting += rows
        if tails:
            yield _segment(tails, dimensions, sealed=False), waiting


def _empty_tail() -> _Tail:
    return _Tail(bytearray(), bytearray(), array("I"))


def _segment(tails: Sequence[_Tail], dimensions: int, *, sealed: bool) -> Segment:
    codes = np.frombuffer(b"".join([tail.codes for tail in tails]), "<u4")
    vectors = np.frombuffer(b"".join([tail.vectors for tail in tails]), np.int8)
    sizes = np.frombuffer(b"".join([tail.sizes for tail in tails]), np.uint32).reshape(-1, 3)
    windows = len(vectors) // dimensions if dimensions else 0
    return Segment.of(codes, vectors.reshape(windows, dimensions), sizes, sealed=sealed)


def _size(segment: Segment) -> int:
    return 8 * len(segment.codes) + segment.vectors.nbytes + _ROW_BYTES * len(segment)
