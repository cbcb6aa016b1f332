"""The reads behind the compact tools. Each leaves one receipt, of just the memories that it shows."""

from collections.abc import Sequence

from msgspec.structs import replace

from ....schema import limits
from ....schema.documents import ReadDocument
from ....schema.errors import InvalidInput, NotFound
from ....schema.filters import Filters
from ....schema.instruments import GetDossierContext
from ....schema.memories import ListMemories, Memory, PlaceInDocument
from ....store.documents.copies import VisibleDocument
from ....store.documents.reader import DocumentReader
from ....store.engine.paging import first_page
from ....store.instruments.reader import InstrumentReader
from ....store.projection.rows import MemoryRow
from ....store.recall.refs import REF_DIGITS, candidates_for, refs_of
from ....store.recall.replies import render, visible
from . import companies, dossiers, lines
from .days import calendar_day
from .structs import Company, GetRefs, Reading, ReadMemory, Recall, Recalled, Section, Shown

_SOURCES = 10
_REASONS = 3
_CHOICES = 5
_SEARCHED_FOR_A_NAME = 40


class CompactReader(DocumentReader, InstrumentReader):
    async def recall(self, request: Recall) -> Recalled:
        memories = await self._with_refs(_without_copies(await self._candidates(request))[: request.limit])
        found = len(memories)
        if request.max_tokens:
            room = request.max_tokens * lines.CHARACTERS_PER_TOKEN
            del memories[await lines.count_fitting(memories, room) :]
        if request.query:
            await self._focus(memories, request.query)
        self._record_shown(memories)
        return Recalled(memories, found)

    async def read(self, request: ReadMemory) -> Reading:
        (memory_id,) = await self.resolve([request.ref], "ref")
        (memory,) = await self._fetch([memory_id])
        if request.page and memory.document and memory.document.page:
            page = await self.passages(
                ReadDocument(document_id=memory.document.document_id, page=request.page)
            )
            passages = await self._with_refs(page.passages)
            self._record_shown(passages)
            return Reading(memories=passages, is_page=True, has_more=page.next_cursor is not None)

        corrections = [memory.corrected_by] if memory.corrected_by else []
        around = [
            Section("Corrected by", await self._with_refs(await self._fetch(corrections))),
            Section("Rests on", await self._with_refs(await self._fetch(memory.derived_from[:_SOURCES]))),
            *(await self._neighbours(memory.document) if memory.document else ()),
        ]
        sections = [section for section in around if section.memories]
        reasons = [event for event in (await self.history(memory_id)).events if event.reason][-_REASONS:]
        shown = await self._with_refs([memory])
        self._record_shown([*shown, *(each for section in sections for each in section.memories)])
        return Reading(memories=shown, reasons=reasons, sections=sections)

    async def company(self, request: GetDossierContext) -> Company:
        instrument, found, partners = await self._gather(request.instrument_id, request.limit)
        section_of = found.newest(request.limit)
        rows = await first_page(self._snapshot.view, section_of)
        memories = await self._with_refs(await render(self._snapshot, rows))
        room = dossiers.room_for_lines(request.max_tokens, instrument, partners, set(section_of.values()))
        del memories[await lines.count_fitting(memories, room) :]
        sections = {name: Section(name.capitalize(), []) for name in found.positions}
        for row, shown in zip(rows, memories, strict=False):
            sections[section_of[row]].memories.append(shown)
        self._record_shown(memories)
        return Company(instrument, partners, [section for section in sections.values() if section.memories])

    async def resolve(self, refs: Sequence[str], field: str) -> list[str]:
        """The id that each ref stands for. A ref that could mean two memories is refused."""
        view = await self._snapshot.load()
        candidates = await candidates_for(view, refs)
        for number, ref in enumerate(refs, 1):
            which = "That ref" if field == "ref" else f"Ref {number} of {len(refs)} in {field}"
            if not candidates[ref]:
                raise NotFound(
                    f"{which} names no memory that you can see. Copy all {REF_DIGITS} or more characters"
                    " from the brackets that start a line of recall, or recall again to get them.",
                    field=field,
                )
            if len(candidates[ref]) > 1:
                longer = sorted((await refs_of(view, candidates[ref])).values())[:_CHOICES]
                raise InvalidInput(
                    f"{which} now fits several memories: {', '.join(longer)}. Read them to choose.",
                    field=field,
                )
        return [next(iter(candidates[ref])) for ref in refs]

    async def refs(self, request: GetRefs) -> dict[str, str]:
        view = await self._snapshot.load()
        named = {memory_id: memory_id for memory_id in request.memory_ids}
        if request.document_id:
            named[request.document_id] = VisibleDocument.of(view, request.document_id).first.memory_id
        refs = await refs_of(view, named.values())
        return {name: refs[memory_id] for name, memory_id in named.items()}

    async def _candidates(self, request: Recall) -> list[Memory]:
        limit = 2 * request.limit  # Some may be copies.
        if request.about and await companies.unlisted(self._snapshot, request.about):
            # The filter would match nothing for that name, so search for it instead.
            query = " ".join([*request.about, request.query])[: limits.QUERY_CHARS]
            wider = replace(request, about=None, query=query, limit=max(limit, _SEARCHED_FOR_A_NAME))
            hits = (await self.search(wider)).results
            return await companies.those_about(self._snapshot, [hit.memory for hit in hits], request.about)
        if request.query:
            return [hit.memory for hit in (await self.search(replace(request, limit=limit))).results]
        filters = {name: getattr(request, name) for name in Filters.__struct_fields__}
        return (await self.page(ListMemories(limit=limit, **filters))).memories

    async def _with_refs(self, memories: Sequence[Memory]) -> list[Shown]:
        refs = await refs_of(self._snapshot.view, [memory.memory_id for memory in memories])
        return [Shown(refs[memory.memory_id], memory) for memory in memories]

    async def _fetch(self, memory_ids: Sequence[str]) -> list[Memory]:
        return await render(self._snapshot, [visible(self._snapshot.view, each) for each in memory_ids])

    async def _neighbours(self, place: PlaceInDocument) -> list[Section]:
        near = await self.passages(ReadDocument(document_id=place.document_id, position=place.position))
        before, after = Section("Before it", [], is_whole=True), Section("After it", [], is_whole=True)
        for shown in await self._with_refs(near.passages):
            if (other := shown.memory.document) and other.position != place.position:
                (before if other.position < place.position else after).memories.append(shown)
        return [before, after]

    async def _focus(self, memories: Sequence[Shown], query: str) -> None:
        """Find the closest part of each text, for one that is too long and shares no word with the query."""
        view = self._snapshot.view
        corpus = view.scan.corpus(view.scan.present)
        vector = await self._snapshot.resources.embedder.embed_query(query)  # The search has cached it.
        for shown in memories:
            shown.focus = corpus.closest_window(
                view.scan.position(visible(view, shown.memory.memory_id)), vector
            )

    def _leave_receipt(self, rows: list[MemoryRow]) -> None:
        """The inherited reads find more than is shown, so they leave none. `_record_shown` does."""

    def _record_shown(self, memories: Sequence[Shown]) -> None:
        ids = dict.fromkeys(shown.memory.memory_id for shown in memories)
        super()._leave_receipt([visible(self._snapshot.view, memory_id) for memory_id in ids])


def _without_copies(memories: Sequence[Memory]) -> list[Memory]:
    """Sharing copies a memory, and its author sees both. A copy is kept only if its notes would differ."""
    sources = {memory.memory_id: memory.copy_of for memory in memories}
    kept: dict[tuple[str, ...], Memory] = {}
    for memory in memories:
        original = memory.memory_id
        while source := sources.get(original):
            original = source
        kept.setdefault((original, memory.text, *lines.notes_on(memory, calendar_day)), memory)
    return list(kept.values())
