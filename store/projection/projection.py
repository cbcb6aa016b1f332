"""One space of one ledger, held in memory for masking and ranking.

A projection is built from events alone, and never persisted. It is append-only, so a reader that stops at
a seq sees the same data whatever is applied meanwhile.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np

from ..format.events import Content, Event, MemoryStored, decode_content
from ..format.normalise import effort
from ..ledger.cache import Shelf
from ..pacing import off_loop, paced
from ..search.index import SearchIndex
from .analysis import AnalysedRecord, Analysis, analyse_text, fingerprint_of
from .columns import Column, EventColumn
from .document_index import DocumentIndex
from .event_index import EventIndex
from .memory_index import MemoryIndex

_EMPTY_BYTES = 2_000


class Projection(Shelf):
    may_run_ahead = True

    def __init__(self, ledger: str, space: str, dimensions: int | None) -> None:
        """Without `dimensions` it cannot be searched, which suits events that are not yet committed."""
        self.ledger = ledger
        self.space = space
        self.memories = MemoryIndex(space)
        self.events = EventIndex()
        self.documents = DocumentIndex()
        self.search_index = None if dimensions is None else SearchIndex(dimensions)

    @property
    def nbytes(self) -> int:
        searchable = self.search_index.nbytes if self.search_index else 0
        return _EMPTY_BYTES + self.memories.nbytes + self.events.nbytes + self.documents.nbytes + searchable

    async def extend(self, events: Sequence[Event]) -> None:
        async for event in paced(events):
            if not isinstance(data := event.header.data, MemoryStored) or isinstance(event, AnalysedRecord):
                self.apply(event)
                continue
            content = Content("") if event.content is None else decode_content(event.content)
            fingerprint = fingerprint_of(self.space, data.author, data.kind, content)
            content.payload = None if content.payload is None else True  # Only its presence matters now.
            text = await off_loop(analyse_text, content, characters=effort(content.searchable))
            self._add_memory(event, data, Analysis(content, fingerprint, text))

    def apply(self, event: Event) -> None:
        """A memory must come with its analysis. `extend` makes one where it is missing."""
        if isinstance(data := event.header.data, MemoryStored):
            self._add_memory(event, data, cast(AnalysedRecord, event).analysis)
        else:
            self.events.add(event, self.memories.row_of(event.header.subject))

    def among(self, seqs: Sequence[int]) -> Sequence[int]:
        wanted = np.array(seqs, np.int64)
        found: list[int] = []
        for held in (self.memories.column(Column.SEQ), self.events.outcome_columns()[EventColumn.SEQ]):
            if len(held):
                found += wanted[held.take(held.searchsorted(wanted), mode="clip") == wanted].tolist()
        return found

    def erase(self, seq: int) -> None:
        self.events.erase(seq)
        if (row := self.memories.erase(seq)) is not None:
            self.documents.erase(row)
            if self.search_index:
                self.search_index.erase(row)

    def _add_memory(self, event: Event, data: MemoryStored, analysis: Analysis) -> None:
        row = self.memories.add(event, data, analysis)
        self.documents.add(row, data, analysis.content)
        if self.search_index:
            self.search_index.add_terms(analysis.text.terms, event.vector or b"")
