"""Refs: short names for memories, which a model can copy. Only visible memories affect a ref or its meaning.

A ref is the start of a memory's 32 hexadecimal digits. It is derived from the id, so nothing is stored.
"""

import hashlib
import re
from array import array
from collections.abc import Collection
from weakref import WeakKeyDictionary

import numpy as np

from ..pacing import paced
from ..projection.memory_index import MemoryIndex
from ..projection.rows import MemoryRow, ProjectionSlice
from ..projection.view import View

# Among a million memories, one mistyped ref in 4,000 names another memory. With six digits, one in 17 would.
REF_DIGITS = 8

_RANDOM_UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_REF = re.compile(rf"[0-9a-f]{{{REF_DIGITS},32}}")
_INDEXED_AT_ONCE = 1_000

# The first four digits of each row's ref. It is filled on first use, and goes when its space is evicted.
_buckets: "WeakKeyDictionary[MemoryIndex, array[int]]" = WeakKeyDictionary()


async def refs_of(view: View, memory_ids: Collection[str]) -> dict[str, str]:
    """By id, the shortest ref that fits no other visible memory."""
    digits = {memory_id: _digits(memory_id) for memory_id in memory_ids}
    alike = await _visible_by_start(view, {each[:REF_DIGITS] for each in digits.values()})
    refs: dict[str, str] = {}
    for memory_id, own in digits.items():
        others = [_digits(other) for other in alike[own[:REF_DIGITS]] if other != memory_id]
        starts = (own[:length] for length in range(REF_DIGITS, len(own)))
        unshared = (start for start in starts if not any(other.startswith(start) for other in others))
        # An adopted memory's whole id can look like a ref.
        refs[memory_id] = next((start for start in unshared if not view.find(start)), own)
    return refs


async def candidates_for(view: View, refs: Collection[str]) -> dict[str, set[str]]:
    """For each ref or whole id, the ids of the visible memories that it could mean."""
    digits = {ref: plain for ref in refs if _REF.fullmatch(plain := ref.lower().replace("-", ""))}
    alike = await _visible_by_start(view, {each[:REF_DIGITS] for each in digits.values()})
    found: dict[str, set[str]] = {}
    async for ref in paced(refs):
        found[ref] = {ref} if view.find(ref) else set()
        if start := digits.get(ref):
            found[ref].update(each for each in alike[start[:REF_DIGITS]] if _digits(each).startswith(start))
    return found


def _digits(memory_id: str) -> str:
    """Adopted memories keep their own ids, which may all begin alike, so those are hashed."""
    if _RANDOM_UUID.fullmatch(memory_id):
        return memory_id.replace("-", "")
    return hashlib.sha256(memory_id.encode()).hexdigest()[:32]


async def _visible_by_start(view: View, starts: set[str]) -> dict[str, set[str]]:
    found = {start: set[str]() for start in starts}
    is_wanted = np.zeros(2**16, np.bool_)
    is_wanted[[int(start[:4], 16) for start in starts]] = True
    async for part in paced(view.parts if starts else ()):
        buckets = await _buckets_of(part)
        numbers = np.flatnonzero(is_wanted.take(np.frombuffer(buckets, np.uint16, part.count)))
        async for number in paced(map(int, numbers)):
            row = MemoryRow(part, number)
            if (start := _digits(row.memory_id)[:REF_DIGITS]) in found and view.holds(row):
                found[start].add(row.memory_id)
    return found


async def _buckets_of(part: ProjectionSlice) -> "array[int]":
    memories, count = part.projection.memories, part.count
    buckets = _buckets.setdefault(memories, array("H"))
    async for _ in paced(range(len(buckets), count, _INDEXED_AT_ONCE)):
        # Another request may have added rows during the pause.
        rows = range(len(buckets), min(len(buckets) + _INDEXED_AT_ONCE, count))
        buckets.extend([int(_digits(memories.id_at(row))[:4], 16) for row in rows])
    return buckets
