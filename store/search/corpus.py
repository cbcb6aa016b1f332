"""The rows that one search covers: several indexes, numbered consecutively, with a mask of visible rows."""

import math
import os
from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Codes, Floats32, Ints, nth_largest
from .columns import Spliced
from .index import SearchIndex
from .segment import ROW_SHIFT, SORTED_ON_LOOP, Segment
from .vectors import dot_products, inverse_norms

_MAX_PROBES = 4  # query vectors; each one costs a scan
_LARGE_FROM = 60_000  # vectors; a smaller scan gains nothing from threads
_MANY_TERMS = 2_000_000

_scanners = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "scan")


class Occurrences(NamedTuple):
    bounds: Ints  # code n's occurrences are at bounds[n] : bounds[n + 1], in order of position
    positions: Ints
    postings: Codes


@dataclass
class Corpus:
    parts: list[tuple[SearchIndex, int]]  # each index, and how many of its first rows are searched
    visible: Bools
    known_at: Ints | Spliced
    valid_from: Ints | Spliced
    session: Ints | Spliced  # a hash, or 0 for none
    order: Ints | Spliced  # the order of writing
    tiebreak: Ints | Spliced  # a hash of the content
    labelled: Callable[[str, str], NDArray[Any]]  # the positions with a field's value, visible or not

    @cached_property
    def _segments(self) -> list[tuple[Segment, slice]]:
        """The segments that hold a visible row, with their positions."""
        found: list[tuple[Segment, slice]] = []
        start = 0
        for segment, rows in SearchIndex.segments(self.parts):
            span = slice(start, start + rows)
            if self.visible[span].any():
                found.append((segment, span))
            start += rows
        return found

    @property
    def dimensions(self) -> int:
        return self.parts[0][0].dimensions if self.parts else 0

    @property
    def is_large(self) -> bool:
        """Whether a scan takes too long for the event loop. Few rows are enough if their texts are long."""
        segments = [segment for segment, _ in self._segments]
        return (
            sum(max(len(segment), len(segment.vectors)) for segment in segments) >= _LARGE_FROM
            or sum(len(segment.codes) for segment in segments) >= _MANY_TERMS
            or sum(len(segment.codes) for segment in segments if segment.postings is None) >= SORTED_ON_LOOP
        )

    def only(self, visible: Bools) -> "Corpus":
        """The same rows, of which fewer are visible."""
        return replace(self, visible=visible)

    def mask(self, positions: Ints) -> Bools:
        marked = np.zeros(len(self.visible), np.bool_)
        marked[positions] = True
        return marked

    def lengths(self) -> Codes:
        """The number of content terms at each position; 0 where it is not visible."""
        lengths = np.zeros(len(self.visible), np.uint32)
        for segment, span in self._segments:
            lengths[span] = segment.lengths[: span.stop - span.start]
        lengths *= self.visible
        return lengths

    def occurrences(self, wanted: Codes) -> Occurrences:
        """The occurrences of the term codes in visible rows. At least one row must be visible."""
        found = [segment.find(wanted, span.stop - span.start) for segment, span in self._segments]
        by_code = [each for of_code in zip(*found, strict=True) for each in of_code]
        sizes = np.array([len(each) for each in by_code])
        postings = np.concatenate(by_code)
        positions = np.array([span.start for _, span in self._segments] * len(wanted)).repeat(sizes)
        positions += postings >> ROW_SHIFT
        bounds = np.zeros(len(wanted) + 1, np.int64)
        bounds[1:] = sizes.cumsum()[len(found) - 1 :: len(found)]
        seen = self.visible.take(positions)
        if seen.all():
            return Occurrences(bounds, positions, postings)
        kept = seen.nonzero()[0]
        return Occurrences(kept.searchsorted(bounds), positions[kept], postings[kept])

    def cosines(self, vector: bytes) -> Floats32:
        """At each visible position, the best cosine between its vectors and the first few in `vector`."""
        probes = np.frombuffer(vector, np.int8).reshape(-1, self.dimensions)[:_MAX_PROBES]
        best = np.zeros(len(self.visible), np.float32)
        first, *others = zip(probes[:, np.newaxis], inverse_norms(probes), strict=True)

        def scan(part: tuple[Segment, slice]) -> None:
            segment, span = part
            rows, out = span.stop - span.start, best[span]
            np.multiply(segment.cosines(first[0], rows), first[1], out=out)
            for probe, scale in others:
                np.maximum(out, segment.cosines(probe, rows) * scale, out=out)

        list((_scanners.map if self.is_large else map)(scan, self._segments))
        return best

    def closest_window(self, position: int, vector: bytes) -> float:
        """Where a visible row is closest in meaning to a query: 0 at its start, and 1 at its end."""
        if not vector or not self.dimensions:
            return 0.0
        segment, span = self._segments[bisect_right(self._segments, position, key=lambda s: s[1].start) - 1]
        windows = slice(*segment.vector_bounds[position - span.start :][:2].tolist())
        probe = np.frombuffer(vector, np.int8).reshape(-1, self.dimensions)[:1]
        cosines = dot_products(segment.vectors[windows], probe) * segment.scales[windows]
        if len(cosines) > 2:  # A subject that spans several windows is best shown from its middle.
            cosines = np.convolve(np.pad(cosines, 1, "edge"), (0.5, 1, 0.5), "valid")
        return int(cosines.argmax()) / max(len(cosines) - 1, 1)

    def top_positions(self, scores: NDArray[Any], limit: int) -> Ints:
        """The positions of the `limit` highest scores above 0, best first. `scores` has every position."""
        # A sample's nth largest score cannot exceed that of all scores, so this floor drops no winner.
        sample = scores[:: max(math.isqrt(len(scores) // limit), 1)]
        floor = nth_largest(sample, limit) if len(sample) >= limit else 0
        positions = (scores >= floor if floor > 0 else scores > 0).nonzero()[0]
        return positions[self.best(positions, scores[positions], limit)]

    def best(self, positions: Ints, scores: NDArray[Any], limit: int) -> Ints:
        """Indexes into `positions` of the highest scores, best first. Time and content break ties."""
        if len(scores) > limit:
            kept = (scores >= nth_largest(scores, limit)).nonzero()[0]
        else:
            kept = np.arange(len(scores))
        at = positions[kept]
        ranked = np.lexsort((self.order[at], self.tiebreak[at], ~self.known_at[at], -scores[kept]))
        return kept[ranked[:limit]]
