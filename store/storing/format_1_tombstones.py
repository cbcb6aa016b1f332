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
        self.markup_corrections: set[int] = set()  # The seqs of those whose correction changed only markup.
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


def only_corrected_markup(draft: Draft, tombstone: VisibleEvent) -> bool:
    """Whether its correction has the same plain text. Call `left_on_markup` for its space first."""
    projection = tombstone.part.projection
    index = _indexes.get(draft.access, {}).get((projection.ledger, projection.space))
    return index is not None and tombstone.header.seq in index.markup_corrections


def _of_version_1(part: ProjectionSlice) -> Sequence[Header]:
    return part.projection.events.tombstones_of_normaliser(1)


async def _read(draft: Draft, view: View, part: ProjectionSlice, index: _Index) -> None:
    async with index.reading:
        while headers := index.next_unread(part):
            left_on = {row: h async for h in paced(headers) if (row := _withdrawn(view, part, h))}
            corrected = {new: row async for row in paced(left_on) if (new := view.ever.correction(row))}
            new_texts = {corrected[new]: its.text async for new, its in read_digests(draft, list(corrected))}
            async for row, digests in read_digests(draft, list(left_on)):
                if new_texts.get(row) == digests.text:
                    index.markup_corrections.add(left_on[row].seq)
                if len(digests.first_version) > 1:
                    index.by_plain_text.setdefault(digests.text, []).append(left_on[row])
            index.read_count += len(headers)


def _withdrawn(view: View, part: ProjectionSlice, tombstone: Header) -> MemoryRow | None:
    row = view.locate(cast(TombstoneLeft, tombstone.data).memory_id, part.projection.space)
    return None if row is None or row.is_erased else row
