"""The documents of one space, and where each passage stands in its document."""

import dataclasses
from array import array
from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np
from msgspec.structs import replace

from ...schema.fields import Agent
from ..format.events import Content, MemoryStored
from ..format.passages import Place
from ..ledger.frames import FrameReader, FrameWriter
from ..pacing import paced
from ..search.arrays import Bools, Ints
from ..search.columns import Table
from ..search.passages import PassagePart, TitleColumn
from ..search.titles import Form, read_title
from ..search.topics import topics_of
from .columns import text_hash
from .packing import load_table

_DOCUMENT_BYTES = 3_500
_COMMENTARY = (Form.RELEASE, Form.CALL)

# A document and its amendments: their author, and the id of the first. Nobody amends another's document.
Series = tuple[Agent, str]


class PassageColumn(IntEnum):
    ROW = 0  # In the table of memories.
    DOCUMENT = 1  # An index into `DocumentIndex.documents`.
    PAGE = 2  # 0 for none.
    POSITION = 3
    TOPICS = 4  # The parts of a filing that it stands in.


_HEADER_COLUMNS = (PassageColumn.ROW, PassageColumn.DOCUMENT)  # These outlast forgetting.


@dataclass(slots=True, eq=False)
class IndexedDocument:
    number: int
    document_id: str
    series: Series
    amends: str | None
    first_row: int
    place: Place | None = None  # What its passages have in common. None once they are all forgotten.
    remaining: int = 0  # The passages that are not forgotten.


class DocumentIndex:
    """Look-ups return every document. A `View` leaves out those with no passage inside its basis."""

    def __init__(self) -> None:
        self.documents: list[IndexedDocument] = []
        self.amendments: dict[Series, list[IndexedDocument]] = {}
        self._passages = Table(len(PassageColumn))
        self._titles = Table(len(TitleColumn))
        self._by_name_key: dict[str, array[int]] = {}
        self._by_id: dict[tuple[Agent, str], IndexedDocument] = {}
        self._by_series: dict[Series, list[IndexedDocument]] = {}
        self._by_digest: dict[str, list[IndexedDocument]] = {}

    @property
    def nbytes(self) -> int:
        return self._passages.cells.nbytes + _DOCUMENT_BYTES * len(self.documents)

    def column(self, column: PassageColumn) -> Ints:
        return self._passages.column(column)

    def cells(self, column: PassageColumn, rows: Ints) -> Ints:
        """The rows must be those of passages."""
        return self.column(column)[self.column(PassageColumn.ROW).searchsorted(rows)]

    def at(self, row: int) -> IndexedDocument | None:
        rows = self.column(PassageColumn.ROW)
        index = int(rows.searchsorted(row))
        if index == len(rows) or rows.item(index) != row:
            return None
        return self.documents[self.column(PassageColumn.DOCUMENT).item(index)]

    def series_of(self, rows: Ints | slice) -> Collection[Series]:
        """The series of the passages among these rows; for a slice, of all."""
        if isinstance(rows, slice):
            return self._by_series.keys()
        passages = self.column(PassageColumn.ROW)
        indexes = passages.searchsorted(rows).clip(max=len(passages) - 1)
        numbers: list[int] = self.column(PassageColumn.DOCUMENT)[indexes[passages[indexes] == rows]].tolist()
        return {self.documents[number].series for number in set(numbers)}

    def in_series(self, series: Series) -> list[IndexedDocument]:
        return self._by_series.get(series, [])

    def with_digest(self, digest: str) -> list[IndexedDocument]:
        return self._by_digest.get(digest, [])

    def for_ranking(self, start: int, rows: int) -> PassagePart:
        """The passages among the first `rows` rows, whose positions begin at `start`."""
        cells = self._passages.cells[:, : self.column(PassageColumn.ROW).searchsorted(rows)]
        return PassagePart(
            start,
            rows=cells[PassageColumn.ROW],
            documents=cells[PassageColumn.DOCUMENT],
            places=cells[PassageColumn.POSITION],
            pages=cells[PassageColumn.PAGE],
            topics=cells[PassageColumn.TOPICS],
            titles=self._titles.cells[:, : self._titles.count],
            titled=partial(self._titled, self._titles.count),
        )

    def _titled(self, count: int, keys: Set[str]) -> Iterator[tuple[str, Ints]]:
        for key in self._by_name_key.keys() & keys:
            numbers = np.array(self._by_name_key[key], np.int64)
            yield key, numbers[numbers < count]

    def add(self, row: int, data: MemoryStored, content: Content) -> None:
        if data.document is None:
            return
        if (document := self._by_id.get((data.author, data.document))) is None:
            series = data.author, data.original or data.document
            document = IndexedDocument(len(self.documents), data.document, series, data.amends, row)
            self._add_document(document)
        page = position = topics = 0
        if place := content.place:
            page, position = place.page or 0, place.position
            if document.place is None:
                self._add_place(document, replace(place, position=0, page=None, section=None))
            document.remaining += 1
            form = self._titles.cells.item(TitleColumn.FORM, document.number)
            topics = topics_of(place.section or "", content.text, is_commentary=form in _COMMENTARY)
        self._passages.append((row, document.number, page, position, topics))

    def erase(self, row: int) -> None:
        """Call it once for each memory that is forgotten."""
        if (document := self.at(row)) and document.place:
            document.remaining -= 1
            if not document.remaining:
                self._by_digest[document.place.digest].remove(document)
                self._erase_title(document.number, document.place)
                document.place = None

    async def save(self, file: FrameWriter, erased: Bools) -> None:
        """Save the passages among the first `len(erased)` rows, and their documents."""
        count = self.column(PassageColumn.ROW).searchsorted(len(erased))
        cells = self._passages.cells[:, :count]
        is_kept, numbers = ~erased[cells[PassageColumn.ROW]], cells[PassageColumn.DOCUMENT]
        for column in PassageColumn:
            await file.array(cells[column] if column in _HEADER_COLUMNS else cells[column] * is_kept)
        remaining: list[int] = np.bincount(numbers[is_kept], minlength=numbers.max(initial=-1) + 1).tolist()
        await file.values(
            dataclasses.replace(document, place=document.place if left else None, remaining=left)
            for document, left in zip(self.documents, remaining, strict=False)
        )

    async def load(self, file: FrameReader) -> None:
        await load_table(file, self._passages)
        async for documents in file.lists(list[IndexedDocument]):
            async for document in paced(documents):
                self._add_document(document)
                if document.place:
                    self._add_place(document, document.place)

    def _add_place(self, document: IndexedDocument, place: Place) -> None:
        document.place = place
        self._by_digest.setdefault(place.digest, []).append(document)
        *numbers, keys = read_title(place.title)
        hashes = (text_hash(text) for text in (document.document_id, place.digest + place.title))
        self._titles.cells[:, document.number] = (*hashes, *numbers)
        for key in keys:
            self._by_name_key.setdefault(key, array("i")).append(document.number)

    def _erase_title(self, number: int, place: Place) -> None:
        self._titles.cells[:, number] = 0
        for key in read_title(place.title).keys:
            self._by_name_key[key].remove(number)
            if not self._by_name_key[key]:
                del self._by_name_key[key]

    def _add_document(self, document: IndexedDocument) -> None:
        series = document.series
        self.documents.append(document)
        self._titles.append([0] * len(TitleColumn))
        self._by_id[series[0], document.document_id] = document
        self._by_series.setdefault(series, []).append(document)
        if document.amends:
            self.amendments.setdefault(series, []).append(document)
