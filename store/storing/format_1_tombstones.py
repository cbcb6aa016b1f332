"""Old tombstones that were left on a text with markup, and that must also match the text without it.

Version 1 of the normaliser kept markup, so those tombstones' digests include it. Each process therefore reads
the withdrawn memories once, and indexes the tombstones by the digest that today's version gives.
"""

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import cast
from weakref import WeakKeyDictionary

from ..engine.draft import Draft
from ..engine.preparation import Unprepared
from ..format.events import Header, TombstoneLeft
from ..ledger.access import Access
from ..pacing import paced
from ..projection.rows import MemoryRow, ProjectionSlice, VisibleEvent
from ..projection.view import View
from .digests import read_digests

_READ_AT_ONCE = 1_000


class _Index:
    """The version 1 tombstones of one space in one ledger."""

    def __init__(self) -> None:
        self.read_count = 0  # They are read in the order of writing.
        self.by_plain_text: dict[str, list[Header]] = {}
        self.reading = asyncio.Lock()

    def next_unread(self, part: ProjectionSlice) -> list[Header]:
        unread = _of_version_1(part)[self.read_count : self.read_count + _READ_AT_ONCE]
        return list(takewhile(lambda header: header.seq <= part.cut, unread))


# A tenant's `Access` lives as long as its other caches, so these are dropped with them.
_indexes: WeakKeyDictionary[Access, dict[tuple[str, str], _Index]] = WeakKeyDictionary()


def left_on_markup(draft: Draft, view: View, space: str, text_digest: str) -> Iterator[VisibleEvent]:
    """The tombstones of version 1 on a marked-up form of this text, unless that form has been forgotten."""
    for part in view.spaces.get(space, ()):
        if not _of_version_1(part):
            continue
        index = _indexes.setdefault(draft.access, {}).setdefault((part.projection.ledger, space), _Index())
        if index.next_unread(part):
            raise Unprepared(partial(_read, draft, view, part, index))
        for header in index.by_plain_text.get(text_digest, ()):
            if header.seq <= part.cut and header.known_at <= view.as_of and _withdrawn(view, part, header):
                yield VisibleEvent(header, part)


def _of_version_1(part: ProjectionSlice) -> Sequence[Header]:
    return part.projection.events.tombstones_of_normaliser(1)


async def _read(draft: Draft, view: View, part: ProjectionSlice, index: _Index) -> None:
    async with index.reading:
        while headers := index.next_unread(part):
            left_on = {row: h async for h in paced(headers) if (row := _withdrawn(view, part, h))}
            async for row, digests in read_digests(draft, list(left_on)):
                if len(digests.first_version) > 1:
                    index.by_plain_text.setdefault(digests.text, []).append(left_on[row])
            index.read_count += len(headers)


def _withdrawn(view: View, part: ProjectionSlice, tombstone: Header) -> MemoryRow | None:
    row = view.locate(cast(TombstoneLeft, tombstone.data).memory_id, part.projection.space)
    return None if row is None or row.is_erased else row
