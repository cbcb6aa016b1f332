"""Which documents an amendment supersedes. It does so in its own space and in narrower ones."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from ..search.arrays import Bools, Ints
from ..search.columns import NO_ROWS
from .columns import Column
from .document_index import IndexedDocument, PassageColumn, Series
from .rows import ProjectionSlice

Pick = tuple[ProjectionSlice, Ints]
# For the picked rows, in order: whether each is known, has begun, and has a served status.
InForce = Callable[[Sequence[Pick]], Bools]


def superseded_rows(
    own: ProjectionSlice, parts: Sequence[ProjectionSlice], among: Collection[Series], in_force: InForce
) -> Ints:
    """The passages in `own` of all but the latest amendment that is in force in `parts`, for some series."""
    latest: dict[Series, tuple[tuple[int, int, int], str]] = {}
    for part, amendment in _amendments_in_force(parts, among, in_force):
        cell, row = part.projection.memories.cell, amendment.first_row
        # A copy inherits `valid_from`, so sharing two amendments out of order does not swap them.
        rank = cell(Column.VALID_FROM, row), cell(Column.KNOWN_AT, row), part.first_order + row
        ranked = rank, amendment.document_id
        latest[amendment.series] = max(ranked, latest.get(amendment.series, ranked))
    if not latest:
        return NO_ROWS
    documents = own.projection.documents
    replaced = np.zeros(len(documents.documents), np.bool_)
    for series, (_, winner) in latest.items():
        for document in documents.in_series(series):
            replaced[document.number] = document.document_id != winner
    return documents.column(PassageColumn.ROW)[replaced[documents.column(PassageColumn.DOCUMENT)]]


def _amendments_in_force(
    parts: Sequence[ProjectionSlice], among: Collection[Series], in_force: InForce
) -> list[tuple[ProjectionSlice, IndexedDocument]]:
    """Those with any passage in force. Nearly always the first is, so the others need no look."""
    found: list[tuple[ProjectionSlice, IndexedDocument]] = []
    for part in parts:
        by_series, count = part.projection.documents.amendments, part.count
        amendments = [
            amendment
            for series in by_series.keys() & among
            for amendment in by_series[series]
            if amendment.first_row < count
        ]
        if not amendments:
            continue
        is_in_force = in_force([(part, np.array([each.first_row for each in amendments], np.int64))])
        doubtful = np.flatnonzero(~is_in_force).tolist()
        rows = [_passages(part, amendments[index]) for index in doubtful]
        if rows:
            owners = np.repeat(doubtful, [len(each) for each in rows])
            is_in_force[owners[in_force([(part, np.concatenate([NO_ROWS, *rows]))])]] = True
        found += ((part, amendments[index]) for index in np.flatnonzero(is_in_force).tolist())
    return found


def _passages(part: ProjectionSlice, document: IndexedDocument) -> Ints:
    rows = np.array(part.projection.memories.passages(document.document_id), np.int64)
    return rows[rows < part.count]
