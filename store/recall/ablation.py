"""Taking away what a run's `hide` matches, so that the run reads as if the store had never had it.

The filters are applied at each read's own basis, so one on `status` or `about` cannot see the future.
"""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache
from msgspec import structs

from ...schema.filters import Filters
from ..engine.snapshot import Snapshot
from ..format.events import canonical_json
from ..pacing import paced
from ..projection.columns import ELSEWHERE, KINDS, Column, Flag, text_hash
from ..projection.projection import Projection
from ..projection.rows import ProjectionSlice
from ..projection.scan import Scan, Spaces
from ..projection.view import View
from ..search.arrays import Bools, Ints, among
from ..spaces import EVERYWHERE
from ..times import NEVER
from .filters import matching
from .lineage import descend, family

_PAYLOAD_FILTERS_KEPT = 16


class _Tested(NamedTuple):
    """For each row of a projection: whether its payload has been read, and whether it matched."""

    is_read: Bools
    matches: Bools


_named = LRUCache[tuple[str, int], Ints](1_000)  # By run and filter.
_payloads: WeakKeyDictionary[Projection, LRUCache[bytes, _Tested]] = WeakKeyDictionary()


async def without_hidden(snapshot: Snapshot, *, keep_own: bool) -> Spaces:
    """The snapshot's spaces, with the hidden rows marked.

    With `keep_own`, what the run wrote itself stays, as do the decisions that it inherited. A write needs
    those, to settle a decision, and so does an owner who looks at what the run did.
    """
    scope, view = snapshot.scope, snapshot.view
    scan = view.scan
    hidden = scan.mask([])
    for number, filters in enumerate(scope.run.settings.hide if scope.run else ()):
        matched = await matching(
            snapshot, structs.replace(filters, memory_id=None, payload=None), served=False
        )
        if filters.memory_id is not None:
            matched &= scan.mask(
                among(scan[Column.ID], await _with_relatives(snapshot, number, filters.memory_id))
            )
        if filters.payload:
            await _match_payloads_once(snapshot, filters, matched)
        hidden |= matched
    _spread_to_relatives(scan, hidden)
    if keep_own:
        is_decision = scan[Column.FLAGS] & Flag.KIND_BITS == KINDS.index("decision")
        hidden &= ~(is_decision & scan.in_parts(lambda part: part.depth > 0))
        hidden &= scan.in_parts(lambda part: part.depth < len(scope.layers) - 1)
    masks = {projection: mask for projection, mask in scan.split(hidden) if mask.any()}

    def marked(part: ProjectionSlice) -> ProjectionSlice:
        return replace(part, hidden=masks[part.projection]) if part.projection in masks else part

    return {space: list(map(marked, parts)) for space, parts in view.spaces.items()}


def _spread_to_relatives(scan: Scan, hidden: Bools) -> None:
    """Also hide the copies of what is hidden, its originals, and the corrections that were made of it."""
    later = np.flatnonzero(scan.column(Column.EARLIER).where(lambda ids: ids != 0) & scan.known)
    if not len(later) or not hidden.any():
        return
    earlier = scan.positions_of(scan.column(Column.EARLIER)[later])
    later, earlier = later[earlier != ELSEWHERE], earlier[earlier != ELSEWHERE]
    is_copy = scan.column(Column.EARLIER)[later] != scan.column(Column.CORRECTED)[later]
    while len(
        added := np.append(
            later[hidden[earlier] & ~hidden[later]], earlier[is_copy & hidden[later] & ~hidden[earlier]]
        )
    ):
        hidden[added] = True


async def _with_relatives(snapshot: Snapshot, number: int, memory_ids: list[str]) -> Ints:
    """The sorted `Column.ID`s of these memories, their copies and their corrections.

    They are traced once, in all that the run's owner reads: a key may see only a copy of a copy.
    """
    scope = snapshot.scope
    key = (scope.run.run_id if scope.run else "", number)
    if key not in _named:
        real, *runs = scope.layers
        layers = (
            replace(real, space_sets=real.space_sets[1:]),
            *(replace(each, space_sets=(EVERYWHERE,)) for each in runs),
        )
        spaces = await replace(scope, layers=layers).load(snapshot.resources.embedder.dimensions)
        view, ids = View(spaces, NEVER, NEVER), set(memory_ids)
        async for row in paced(filter(None, map(view.find, memory_ids))):
            copies = [copy.memory_id for copy in family(view, row)]
            made_of = descend(
                view, copies, lambda child, parent_id: parent_id in (child.copy_of, child.corrects)
            )
            ids.update(copies, (each.memory_id for each in made_of))
        found = np.sort(np.array([text_hash(each) for each in ids], np.int64))
        if scope.run and real.cut < scope.run.data.as_of_seq:  # This read stops short of the run's data.
            return found
        _named[key] = found
    return _named[key]


async def _match_payloads_once(snapshot: Snapshot, filters: Filters, mask: Bools) -> None:
    """Payloads must be fetched, so each is tested only once, however many reads the run makes."""
    scan, key = snapshot.view.scan, canonical_json(filters.payload)
    tested = [_tested(projection, key, len(rows)) for projection, rows in scan.split(mask)]
    if not tested:
        return
    unread = mask & ~np.concatenate([each.is_read for each in tested])
    matches = unread.copy()
    if unread.any():
        matches &= await _by_payload(snapshot, filters, unread)
    for known, (_, read), (_, matched) in zip(tested, scan.split(unread), scan.split(matches), strict=True):
        known.matches[matched] = known.is_read[read] = True
    mask &= np.concatenate([each.matches for each in tested])


async def _by_payload(snapshot: Snapshot, filters: Filters, among_rows: Bools) -> Bools:
    ids = [
        row.memory_id async for row in paced(map(snapshot.view.scan.row, np.flatnonzero(among_rows).tolist()))
    ]
    return await matching(snapshot, Filters(memory_id=ids, payload=filters.payload), served=False)


def _tested(projection: Projection, key: bytes, count: int) -> _Tested:
    """Views of the first `count` rows of what is known, which grows with the projection."""
    by_filter = _payloads.setdefault(projection, LRUCache[bytes, _Tested](_PAYLOAD_FILTERS_KEPT))
    known = by_filter.get(key) or _Tested(np.zeros(0, np.bool_), np.zeros(0, np.bool_))
    if (missing := count - len(known.is_read)) > 0:
        known = by_filter[key] = _Tested(*(np.pad(column, (0, missing + count // 4)) for column in known))
    return _Tested(known.is_read[:count], known.matches[:count])
