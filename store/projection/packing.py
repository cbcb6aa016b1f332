"""Writing a projection's containers to its file, and reading them back."""

from array import array
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ..ledger.frames import FrameReader, FrameWriter
from ..pacing import paced
from ..search.arrays import Bools, Ints
from ..search.columns import HashIndex, Table
from ..search.index import SearchIndex
from ..search.segment import Postings, Segment

K = TypeVar("K")

_COPIED_AT_ONCE = 1 << 18
_KEYS_AT_ONCE = 2_000


async def copy_of(numbers: "array[int]", count: int) -> NDArray[Any]:
    """Its first numbers, for a thread. An array cannot grow while numpy has a view of it."""
    copy = np.empty(count, numbers.typecode)
    async for start in paced(range(0, count, _COPIED_AT_ONCE)):
        stop = min(start + _COPIED_AT_ONCE, count)
        copy[start:stop] = np.frombuffer(numbers[start:stop], numbers.typecode)
    return copy


async def load_numbers(file: FrameReader, typecode: str) -> "array[int]":
    numbers, data = cast("array[int]", array(typecode)), (await file.array(np.uint8)).data
    async for start in paced(range(0, len(data), 8 * _COPIED_AT_ONCE)):
        numbers.frombytes(data[start : start + 8 * _COPIED_AT_ONCE])
    return numbers


async def load_table(file: FrameReader, table: Table) -> None:
    """Fill an empty table from one array for each column."""
    for index in range(len(table.cells)):
        column = await file.array(np.int64)
        if not index:
            table.allocate(len(column))
        await file.run(np.copyto, table.column(index), column)


async def save_hashes(file: FrameWriter, keys: Ints, rows: Ints) -> None:
    def in_order() -> Ints:
        order = np.lexsort((rows, keys))
        return np.concatenate((keys[order], rows[order]))

    await file.array(await file.run(in_order))


async def load_hashes(file: FrameReader) -> HashIndex:
    keys, rows = (await file.array(np.int64)).reshape(2, -1)
    return HashIndex(keys, rows)


async def save_groups(file: FrameWriter, groups: "Mapping[K, array[int]]", kept: Bools) -> None:
    """Save the `kept` rows of each key. A key with none of them is left out, as are rows beyond the mask."""
    keys, sizes, rows = list(groups), array("i"), array("i")
    async for start in paced(range(0, len(keys), _KEYS_AT_ONCE)):
        some = [groups[key] for key in keys[start : start + _KEYS_AT_ONCE]]
        sizes.extend(map(len, some))
        rows.frombytes(b"".join(some))
    numbers, bounds, kept_rows = await file.run(_kept_groups, np.asarray(sizes), np.asarray(rows), kept)
    await file.array(kept_rows)
    await file.array(bounds)
    await file.values(map(keys.__getitem__, numbers))


def _kept_groups(sizes: Ints, rows: Ints, kept: Bools) -> tuple[Ints, Ints, Ints]:
    """In the order of their first kept rows, which tells nothing of the rows that were left out."""
    is_kept = np.append(kept, False).take(rows, mode="clip")
    owners, rows = np.arange(len(sizes)).repeat(sizes)[is_kept], rows[is_kept]
    numbers, starts, counts = np.unique(owners, return_index=True, return_counts=True)
    order = rows[starts].argsort(kind="stable")
    regrouped = rows[order.argsort().repeat(counts).argsort(kind="stable")]
    return numbers[order], np.append(0, counts[order].cumsum()), regrouped


async def load_groups(file: FrameReader, keys: type[list[K]]) -> "dict[K, array[int]]":
    rows, bounds = await load_numbers(file, "i"), await file.array(np.int64)
    groups: dict[K, array[int]] = {}
    async for some in file.lists(keys):
        ends: list[int] = bounds[len(groups) : len(groups) + len(some) + 1].tolist()
        groups.update(zip(some, [rows[start:stop] for start, stop in pairwise(ends)], strict=True))
    return groups


async def save_search_index(file: FrameWriter, index: SearchIndex, erased: Bools) -> None:
    """With the postings sorted, which would otherwise fall to the first search."""
    segments, start = list(SearchIndex.segments([(index, len(erased))])), 0
    await file.value(len(segments))
    for whole, rows in segments:
        segment = await file.run(whole.without, erased[start : start + rows])
        postings = segment.postings or await file.run(segment.sort_postings)
        terms = segment.codes, segment.code_bounds, segment.lengths
        for each in (*terms, segment.vector_bounds, *postings, segment.vectors, segment.scales):
            await file.array(each)
        start += rows


async def load_search_index(file: FrameReader, index: SearchIndex) -> None:
    for _ in range(await file.value(int)):
        codes, code_bounds, lengths, vector_bounds = [await file.array(np.uint32) for _ in range(4)]
        postings = Postings(*[await file.array(np.uint32) for _ in Postings._fields])
        vectors, scales = await file.array(np.int8), await file.array(np.float32)
        vectors = vectors.reshape(len(scales), index.dimensions)
        index.add_segment(
            Segment(codes, code_bounds, lengths, vectors, vector_bounds, scales, True, postings)
        )
