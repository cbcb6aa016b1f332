"""From a request's filters to a mask over a scan."""

from collections.abc import Iterator

import numpy as np

from ..schema.errors import InvalidInput
from ..schema.filters import Filters
from . import times
from .events import decode_content
from .payloads import compile_filter
from .scan import Scan
from .search.arrays import Bools
from .search.projection import (
    CONFIDENCE_SCALE,
    HAS_PAYLOAD,
    KIND_BITS,
    KINDS,
    LABEL_FIELDS,
    Column,
    Projection,
)
from .snapshot import Snapshot
from .spaces import visibility_of
from .standing import CURRENT, STATUSES, VALIDITIES

_LABELS = ("agent_id", "pool_id", "symbols", "keywords", *LABEL_FIELDS)
_PAYLOADS_AT_ONCE = 500
_TIME_BOUNDS = (
    ("known_after", Column.KNOWN_AT, np.greater_equal),
    ("known_before", Column.KNOWN_AT, np.less),
    ("valid_from_after", Column.VALID_FROM, np.greater_equal),
    ("valid_from_before", Column.VALID_FROM, np.less),
)


def require_some(filters: Filters) -> None:
    """A destructive call must not widen to everything because a caller's list or object came out empty."""
    stated = [getattr(filters, name) for name in Filters.__struct_fields__]
    if all(value is None for value in stated) or any(value in ([], {}) for value in stated):
        raise InvalidInput(
            "Give at least one filter, such as agent_id or known_before, and none that is empty."
        )


async def matching(snapshot: Snapshot, scan: Scan, filters: Filters, *, served: bool = True) -> Bools:
    """With `served`, status and validity default to what is served; otherwise to anything."""
    standing = scan.standing
    mask = scan.present.copy()
    if filters.status:
        mask &= np.isin(standing.status, [STATUSES.index(status) for status in filters.status])
    elif served:
        mask &= standing.has_served_status
    if filters.validity:
        mask &= np.isin(standing.validity, [VALIDITIES.index(validity) for validity in filters.validity])
    elif served:
        mask &= standing.validity <= CURRENT
    for condition in _conditions(scan, filters):
        mask &= condition
    for name, column, compare in _TIME_BOUNDS:
        if (bound := getattr(filters, name)) is not None:
            mask &= compare(scan[column], times.parse(bound, name, snapshot.store.timezone))
    if filters.payload:
        await _match_payloads(snapshot, scan, filters, mask)
    return mask


def _conditions(scan: Scan, filters: Filters) -> Iterator[Bools]:
    view = scan.view
    for field in _LABELS:
        if values := getattr(filters, field):
            yield scan.mask(np.concatenate([scan.labelled(field, value) for value in values]))
    for symbol in filters.exclude_symbols or ():
        yield ~scan.mask(scan.labelled("symbols", symbol))
    if filters.memory_id is not None:
        yield scan.mask([scan.position(row) for row in map(view.find, filters.memory_id) if row])
    if filters.derived_from:
        yield scan.mask(scan.citing([parent for parent in filters.derived_from if view.find(parent)]))
    if visibilities := filters.visibility:
        yield scan.in_parts(lambda part: visibility_of(part.projection.space) in visibilities)
    if prefix := filters.fact_key_prefix:
        yield scan.mask(scan.posted(lambda projection: [_under_prefix(projection, prefix)]))
    if filters.kind:
        yield np.isin(scan[Column.FLAGS] & KIND_BITS, [KINDS.index(kind) for kind in filters.kind])
    if filters.min_confidence is not None:
        yield scan[Column.CONFIDENCE] >= int(filters.min_confidence * CONFIDENCE_SCALE)
    if filters.settled is not None:
        yield scan[Column.FLAGS] & KIND_BITS == KINDS.index("decision")
        yield scan.outcomes.is_settled == filters.settled


def _under_prefix(projection: Projection, prefix: str) -> list[int]:
    keys = projection.labels.get("fact_key", {})
    return [row for key, rows in keys.items() if key.startswith(prefix) for row in rows]


async def _match_payloads(snapshot: Snapshot, scan: Scan, filters: Filters, mask: Bools) -> None:
    """Payloads are not held in memory, so this comes last, and reads those that the other filters left."""
    test = compile_filter(filters.payload)
    if not test(None):
        mask &= scan[Column.FLAGS] & HAS_PAYLOAD != 0
    candidates = np.flatnonzero(mask)
    for start in range(0, len(candidates), _PAYLOADS_AT_ONCE):
        positions = candidates[start : start + _PAYLOADS_AT_ONCE]
        events = await snapshot.memories(scan.rows(positions), as_of=scan.view.as_of)
        mask[positions] = [test(decode_content(event.content or "").payload) for event in events]
