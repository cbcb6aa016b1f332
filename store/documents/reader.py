"""Listing documents, and reading their pages."""

from bisect import bisect_right
from functools import reduce

import numpy as np

from ...schema import documents as api
from ...schema.errors import InvalidInput, NotFound
from ..engine.cursors import cursor_key, write_cursor
from ..engine.paging import first_page
from ..pacing import paced
from ..projection.columns import Column
from ..projection.document_index import PassageColumn
from ..reader import Reader
from ..recall.filters import matching
from ..recall.replies import render
from ..search.arrays import Bools, run_starts
from ..search.text import query_terms
from .copies import VisibleDocument
from .replies import describe


class DocumentReader(Reader):
    async def one(self, document_id: str) -> api.DocumentAtBasis:
        view = await self._snapshot.load()
        found = [VisibleDocument.of(view, document_id)]
        return (await describe(self._snapshot, view, found, api.DocumentAtBasis, basis=self.basis))[0]

    async def documents(self, request: api.ListDocuments) -> api.DocumentPage:
        view = await self._snapshot.load()
        keys = await self._sort_keys(await matching(self._snapshot, request), request.title)
        ids = sorted(keys, key=keys.__getitem__)
        after: tuple[int, int, int] | None = cursor_key(request.cursor, tuple[int, int, int])
        start = 0 if after is None else bisect_right(ids, after, key=keys.__getitem__)
        found = [VisibleDocument.of(view, each) async for each in paced(ids[start : start + request.limit])]
        shown = len(await first_page(view, (document.first for document in found)))
        has_more = start + shown < len(ids)
        cursor = write_cursor(self.basis, list(keys[ids[start + shown - 1]])) if has_more else None
        described = await describe(self._snapshot, view, found[:shown], api.Document)
        return api.DocumentPage(described, len(ids), cursor, self.basis)

    async def passages(self, request: api.ReadDocument) -> api.Passages:
        if request.page is not None and request.position is not None:
            raise InvalidInput("Give page or position, not both.", field="position")
        view = await self._snapshot.load()
        document = VisibleDocument.of(view, request.document_id)
        (described,) = await describe(self._snapshot, view, [document], api.Document)
        wanted = _wanted(document, request, described.pages)
        if (after := cursor_key(request.cursor, tuple[int])) is not None:
            wanted &= document.position > after[0]
        chosen = document.one_for_each_passage(wanted)
        rows = await first_page(view, document.sample.rows(chosen[: request.limit]))
        has_more = len(rows) < len(chosen)
        cursor = (
            write_cursor(self.basis, [document.position.item(chosen[len(rows) - 1])]) if has_more else None
        )
        passages = await render(self._snapshot, rows)
        self._leave_receipt(rows)
        return api.Passages(described, passages, cursor, self.basis)

    async def _sort_keys(self, mask: Bools, title: str | None) -> dict[str, tuple[int, int, int]]:
        """By id, for each document with a passage in the mask: a key that puts the newest first."""
        keys: dict[str, tuple[int, int, int]] = {}
        wanted = _title_terms(title) if title else set[str]()
        scan = self._snapshot.view.scan
        for (part, _), (projection, shown) in zip(scan.picked, scan.split(mask), strict=True):
            index, cell = projection.documents, projection.memories.cell
            rows = index.column(PassageColumn.ROW)
            matched = np.flatnonzero(shown[rows[rows < len(shown)]])
            numbers = index.column(PassageColumn.DOCUMENT)
            matched = matched[numbers[matched].argsort(kind="stable")]
            async for first in paced(matched[run_starts(numbers[matched])].tolist()):
                document, row = index.documents[numbers.item(first)], rows.item(first)
                if document.place and (not wanted or wanted <= _title_terms(document.place.title)):
                    key = (
                        -cell(Column.KNOWN_AT, row),
                        cell(Column.FINGERPRINT, row),
                        part.first_order + cell(Column.SEQ, row),
                    )
                    keys[document.document_id] = max(key, keys.get(document.document_id, key))
        return keys


def _title_terms(title: str) -> set[str]:
    terms = query_terms(title)
    return set(terms.phrase or terms.exact)


def _wanted(document: VisibleDocument, request: api.ReadDocument, pages: int | None) -> Bools:
    statuses = document.sample.statuses
    wanted = statuses.has_served_status
    if request.status:
        wanted = reduce(np.logical_or, map(statuses.with_status, set(request.status)))
    if request.position is not None:
        return wanted & (abs(document.position - request.position) <= request.around)
    if request.page is None:
        return wanted
    if pages is None:
        raise InvalidInput("This document has no pages. Give a position, or neither.", field="page")
    if request.page > pages:
        raise NotFound(f"This document ends at page {pages}.", field="page")
    return wanted & (document.page == request.page)
