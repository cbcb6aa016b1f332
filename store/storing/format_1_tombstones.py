"""Making a tombstone of the normaliser's version 1 bar the plain text, if it was left on a marked-up one.

Its digest covers the markup too, so the withdrawn memory is read, once per process, and digested again.
"""

import asyncio
from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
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
    """Of one space in one ledger."""

    def __init__(self) -> None:
        self.noticed = 0  # How many entries of the projection's `tombstones` have been looked at.
        self.unread: dict[int, Header] = {}  # By seq, in ascending order.
        self.by_plain_text: dict[str, list[Header]] = {}
        self.reading = asyncio.Lock()

    def is_ready_for(self, part: ProjectionSlice) -> bool:
        has_noticed_all = self.noticed >= len(part.projection.tombstones)
        return has_noticed_all and next(iter(self.unread), part.cut + 1) > part.cut


# A tenant's `Access` lives as long as its other caches, so these are dropped with them.
_indexes: WeakKeyDictionary[Access, dict[tuple[str, str], _Index]] = WeakKeyDictionary()


def left_on_markup(draft: Draft, view: View, space: str, text_digest: str) -> Iterator[VisibleEvent]:
    """The tombstones of version 1 on a marked-up form of this text, unless that form has been forgotten."""
    for part in view.spaces.get(space, ()):
        if 1 not in part.projection.normalisers:
            continue
        index = _indexes.setdefault(draft.access, {}).setdefault((part.projection.ledger, space), _Index())
        if not index.is_ready_for(part) and not _only_newer_versions_added(index, part):
            raise Unprepared(partial(_read, draft, view, part, index))
        for header in index.by_plain_text.get(text_digest, ()):
            if header.seq <= part.cut and header.known_at <= view.as_of and _withdrawn(view, part, header):
                yield VisibleEvent(header, part)


def _only_newer_versions_added(index: _Index, part: ProjectionSlice) -> bool:
    """The usual case after a withdrawal, which needs no reading."""
    left = part.projection.tombstones
    added = len(left) - index.noticed
    if not 0 < added <= _READ_AT_ONCE:
        return False
    if any(_data(headers[0]).normaliser == 1 for headers in islice(reversed(left.values()), added)):
        return False
    index.noticed = len(left)
    return index.is_ready_for(part)


async def _read(draft: Draft, view: View, part: ProjectionSlice, index: _Index) -> None:
    async with index.reading:
        added = list(islice(part.projection.tombstones.values(), index.noticed, None))
        noticed, unread = index.noticed + len(added), dict(index.unread)
        async for headers in paced(added):
            unread.update((header.seq, header) for header in headers if _data(header).normaliser == 1)
        index.noticed, index.unread = (
            max(noticed, index.noticed),
            {seq: unread[seq] for seq in sorted(unread)},
        )

        while seqs := list(islice(takewhile(lambda seq: seq <= part.cut, index.unread), _READ_AT_ONCE)):
            headers = [index.unread[seq] for seq in seqs]
            left_on = {row: h async for h in paced(headers) if (row := _withdrawn(view, part, h))}
            async for row, digests in read_digests(draft, list(left_on)):
                if len(digests.first_version) > 1:
                    index.by_plain_text.setdefault(digests.text, []).append(left_on[row])
            for seq in seqs:
                del index.unread[seq]


def _withdrawn(view: View, part: ProjectionSlice, tombstone: Header) -> MemoryRow | None:
    row = view.locate(_data(tombstone).memory_id, part.projection.space)
    return None if row is None or row.is_erased else row


def _data(tombstone: Header) -> TombstoneLeft:
    return cast(TombstoneLeft, tombstone.data)
