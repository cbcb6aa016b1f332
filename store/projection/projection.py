"""One space of one ledger, held in memory for masking and ranking.

A projection is built from events alone, or loaded from a file that was. It is append-only, so a reader that
stops at a seq sees the same data whatever is applied meanwhile.
"""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from ..format.events import Content, Event, MemoryStored, decode_content
from ..format.names import SPACE_SHELF
from ..format.normalise import effort
from ..ledger.cache import SavableShelf
from ..ledger.frames import FrameReader, FrameWriter
from ..ledger.ledger import Ledger
from ..pacing import off_loop, paced
from ..search.index import SearchIndex
from .analysis import AnalysedRecord, Analysis, analyse_text, fingerprint_of
from .columns import Column, EventColumn, Flag
from .document_index import DocumentIndex
from .event_index import EventIndex
from .memory_index import MemoryIndex
from .mention_index import MentionIndex
from .packing import load_search_index, save_search_index

_EMPTY_BYTES = 2_000


class Projection(SavableShelf):
    may_run_ahead = True

    def __init__(self, ledger: str, space: str, dimensions: int | None) -> None:
        """Without `dimensions` it cannot be searched, which suits events that are not yet committed."""
        self.ledger = ledger
        self.space = space
        self.memories = MemoryIndex(space)
        self.events = EventIndex()
        self.documents = DocumentIndex()
        self.mentions = MentionIndex()
        self.search_index = None if dimensions is None else SearchIndex(dimensions)

    @classmethod
    async def of(cls, ledger: Ledger, space: str, dimensions: int) -> "Projection":
        return await ledger.shelf(SPACE_SHELF + space, partial(cls, ledger.name, space, dimensions))

    @property
    def nbytes(self) -> int:
        searchable = self.search_index.nbytes if self.search_index else 0
        indexes = (self.memories, self.events, self.documents, self.mentions)
        return _EMPTY_BYTES + sum(index.nbytes for index in indexes) + searchable

    @property
    def event_count(self) -> int:
        return len(self.mentions) + len(self.events)

    async def save(self, file: FrameWriter, upto: int) -> None:
        erased = self.memories.column(Column.FLAGS)[: self.memories.count_upto(upto)] & Flag.ERASED != 0
        for index in (self.memories, self.documents, self.mentions):
            await index.save(file, erased)
        await self.events.save(file, upto)
        if self.search_index:
            await save_search_index(file, self.search_index, erased)

    async def load(self, file: FrameReader) -> None:
        for index in (self.memories, self.documents, self.mentions):
            await index.load(file)
        await self.events.load(file, self.memories.row_of)
        if self.search_index:
            await load_search_index(file, self.search_index)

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
        found = self.events.mends_among(seqs)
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
        self.mentions.add(analysis.text.mentions, analysis.content, self._written_at(event, data))
        if self.search_index:
            self.search_index.add_terms(analysis.text.terms, event.vector or b"")

    def _written_at(self, event: Event, data: MemoryStored) -> int:
        """When a memory became known; for a copy or a correction, when its original did."""
        known_at = event.header.known_at
        if data.first_known_at is not None:
            return data.first_known_at
        if not (data.copy_of or data.corrects or data.promoted_from) or data.valid_from is None:
            return known_at
        if not data.undated and (corrected := self.memories.row_of(data.corrects or "")) is not None:
            return self.mentions.written_at(corrected)
        # Format 1 did not record that time, but an inherited `valid_from` defaults to it.
        return min(data.valid_from, known_at)
