"""Reading the security master, and the dossier of a company."""

from ...schema import instruments as api
from ...schema import limits
from ...schema.documents import Document
from ...schema.memories import Memory
from ...schema.search import Context
from ..documents.copies import VisibleDocument
from ..documents.replies import describe as describe_documents
from ..engine.cursors import bad_cursor, cursor_key, write_cursor
from ..engine.paging import first_page
from ..format.events import encode
from ..pacing import off_loop, paced
from ..reader import Reader
from ..recall.about import known_master
from ..recall.context_items import context_item
from ..recall.replies import render
from ..search.prompt import count_tokens, render_context
from .dossier import Sections, named_with, profile
from .finding import find
from .replies import describe, named, versions_of


class InstrumentReader(Reader):
    async def instrument(self, wanted: str) -> api.InstrumentAtBasis:
        known, time = await known_master(self._snapshot), self._snapshot.valid_at
        found = named(known, wanted, time)
        return describe(
            known, found, time, api.InstrumentAtBasis, versions=versions_of(found), basis=self.basis
        )

    async def instruments(self, request: api.ListInstruments) -> api.InstrumentPage:
        known, time = await known_master(self._snapshot), self._snapshot.valid_at
        ids = await find(known, request.query, time) if request.query else known.ids()
        (start,) = cursor_key(request.cursor, tuple[int]) or (0,)
        if start < 0:
            raise bad_cursor()
        shown: list[api.Instrument] = []
        size = 0
        async for instrument_id in paced(ids[start : start + request.limit]):
            instrument = describe(known, known[instrument_id], time, api.Instrument)
            if (size := size + len(encode(instrument))) > limits.PAGE_BYTES and shown:
                break
            shown.append(instrument)
        end = start + len(shown)
        cursor = write_cursor(self.basis, [end]) if end < len(ids) else None
        return api.InstrumentPage(shown, len(ids), cursor, self.basis)

    async def dossier(self, request: api.GetDossier) -> api.Dossier:
        snapshot = self._snapshot
        instrument, sections, partners = await self._gather(request.instrument_id, request.limit)
        view, section_of = snapshot.view, sections.newest(request.limit)
        rows = await first_page(view, section_of)
        others = [row for row in rows if section_of[row] != "documents"]
        memories: dict[str, list[Memory]] = {name: [] for name in sections.positions if name != "documents"}
        for row, memory in zip(others, await render(snapshot, others), strict=True):
            memories[section_of[row]].append(memory)
        documents = [
            VisibleDocument.of(view, row.document.document_id) async for row in paced(rows) if row.document
        ]
        described = await describe_documents(snapshot, view, documents, Document)
        self._leave_receipt(others)
        return api.Dossier(
            instrument=instrument,
            documents=described,
            named_with=partners,
            totals=sections.totals,
            basis=self.basis,
            **memories,
        )

    async def dossier_context(self, request: api.GetDossierContext) -> Context:
        snapshot = self._snapshot
        instrument, sections, partners = await self._gather(request.instrument_id, request.limit)
        rows = await first_page(snapshot.view, sections.newest(request.limit))
        zone = snapshot.resources.timezone
        items = [context_item(memory, zone, name_fact=True) for memory in await render(snapshot, rows)]
        opening = profile(instrument, partners)
        if 2 * count_tokens(opening) > request.max_tokens:  # The memories matter more.
            opening = ""
        room, effort = request.max_tokens - count_tokens(opening), sum(len(item.text) for item in items) // 10
        body, used = await off_loop(render_context, items, room, characters=effort)
        text, shown = (opening + body).rstrip(), [rows[index] for index in used]
        self._leave_receipt(shown)
        return Context(text, [row.memory_id for row in shown], count_tokens(text), self.basis)

    async def _gather(self, wanted: str, limit: int) -> tuple[api.Instrument, Sections, list[api.NamedWith]]:
        known, time = await known_master(self._snapshot), self._snapshot.valid_at
        found = named(known, wanted, time)
        view = await self._snapshot.load()
        sections = await Sections.of(view, known, found.company)
        partners = await named_with(view, known, sections, found.company, limit)
        return describe(known, found, time, api.Instrument), sections, partners
