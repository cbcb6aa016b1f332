"""From a request's filters to a mask over a scan."""

from collections.abc import AsyncIterator, Sequence
from functools import reduce

import numpy as np

from ...schema import limits
from ...schema.filters import Filters
from .. import times
from ..engine.paging import fetch_size, pages
from ..engine.snapshot import Snapshot
from ..format.events import decode_content, encode
from ..pacing import off_loop, paced
from ..projection.columns import CONFIDENCE_SCALE, KINDS, Column, Flag
from ..projection.memory_index import LABEL_FIELDS
from ..projection.scan import Scan
from ..projection.view import View
from ..search.arrays import Bools
from ..spaces import visibility_of
from .about import about_filter
from .payload_filter import compile_filter

_LABELS = ("agent_id", "pool_id", "document_id", *LABEL_FIELDS)
_LABELS_AT_ONCE = 100
_TIME_BOUNDS = (
    ("known_after", Column.KNOWN_AT, np.greater_equal),
    ("known_before", Column.KNOWN_AT, np.less),
    ("valid_from_after", Column.VALID_FROM, np.greater_equal),
    ("valid_from_before", Column.VALID_FROM, np.less),
)


async def matching(snapshot: Snapshot, filters: Filters, *, served: bool = True) -> Bools:
    """If the filters name no status or no validity, `served` says whether only served ones match."""
    scan = snapshot.view.scan
    statuses = scan.statuses
    mask = scan.present.copy()
    if filters.status:
        mask &= reduce(np.logical_or, map(statuses.with_status, set(filters.status)))
    elif served:
        mask &= statuses.has_served_status
    if filters.validity:
        mask &= reduce(np.logical_or, map(statuses.with_validity, set(filters.validity)))
    elif served:
        mask &= statuses.has_served_validity
    async for condition in _conditions(snapshot.view, filters):
        mask &= condition
    if filters.about:
        mask &= scan.mask(await about_filter(snapshot, filters.about))
    for name, column, compare in _TIME_BOUNDS:
        if (bound := getattr(filters, name)) is not None:
            mask &= compare(scan[column], times.parse(bound, name, snapshot.resources.timezone))
    if filters.payload:
        await _match_payloads(snapshot, filters, mask)
    return mask


async def _conditions(view: View, filters: Filters) -> AsyncIterator[Bools]:
    scan = view.scan
    for field in _LABELS:
        if values := getattr(filters, field):
            yield await _labelled(scan, field, values)
    if filters.exclude_symbols:
        yield ~await _labelled(scan, "symbols", filters.exclude_symbols)
    if filters.memory_id is not None:
        yield scan.mask([scan.position(row) async for row in paced(map(view.find, filters.memory_id)) if row])
    if filters.derived_from:
        yield scan.mask(scan.citing([parent for parent in filters.derived_from if view.find(parent)]))
    if visibilities := set(filters.visibility or ()):
        yield scan.in_parts(lambda part: visibility_of(part.projection.space) in visibilities)
    if prefix := filters.fact_key_prefix:
        keys = [key for part in view.parts for key in part.projection.memories.label_values("fact_key")]
        yield await _labelled(scan, "fact_key", [key async for key in paced(keys) if key.startswith(prefix)])
    if filters.kind:
        yield np.isin(scan[Column.FLAGS] & Flag.KIND_BITS, [KINDS.index(kind) for kind in set(filters.kind)])
    if filters.min_confidence is not None:
        yield scan[Column.CONFIDENCE] >= int(filters.min_confidence * CONFIDENCE_SCALE)
    if filters.settled is not None:
        yield scan[Column.FLAGS] & Flag.KIND_BITS == KINDS.index("decision")
        yield scan.outcomes.is_settled == filters.settled


async def _labelled(scan: Scan, field: str, values: Sequence[str]) -> Bools:
    """The rows that have any of these values in a field."""
    mask = scan.mask([])
    async for start in paced(range(0, len(values), _LABELS_AT_ONCE)):
        mask[scan.labelled(field, *values[start : start + _LABELS_AT_ONCE])] = True
    return mask


async def _match_payloads(snapshot: Snapshot, filters: Filters, mask: Bools) -> None:
    """Payloads are not held in memory, so this comes last, and reads those that the other filters left."""
    scan, size = snapshot.view.scan, len(encode(filters.payload))
    test = await off_loop(compile_filter, filters.payload, characters=size)
    if not await off_loop(test, None, characters=size):
        mask &= scan[Column.FLAGS] & Flag.HAS_PAYLOAD != 0
    candidates = (scan.row(int(position)) for position in np.flatnonzero(mask))
    for rows in pages(candidates, fetch_size, max_items=limits.PAGE_SIZE):
        events = await snapshot.memories(rows, as_of=scan.as_of)
        async for row, event in paced(zip(rows, events, strict=True)):
            payload = decode_content(event.content or "").payload
            mask[scan.position(row)] = await off_loop(test, payload, characters=size)
