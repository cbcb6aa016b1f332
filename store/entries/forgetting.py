"""Forgetting sessions, files and traces: in the real data and in every run, with what was made from them."""

from collections.abc import AsyncIterator
from typing import TypeVar

from msgspec import structs

from ...schema.entries import ForgetEntries, ForgottenEntries
from ...schema.fields import Agent
from ...schema.sessions import ForgetSession
from ...schema.traces import ForgetTraces
from ...schema.workspace import ForgetFile
from ..engine.draft import Draft
from ..engine.paging import fetch_size, pages
from ..engine.scope import own_ledger
from ..forgetting.provenance import is_entry
from ..forgetting.survey import Choice, Erasable
from ..forgetting.writer import Chooser, ForgetWriter
from ..format.events import decode_content
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..trust.bulk_filters import require_value
from .log import Entry, Log, as_source, shelf_of
from .sessions.log import SessionLog, StoredSummary
from .sessions.state import session_shelf, session_source
from .traces import TRACES, TraceFilter, TraceLog
from .workspace import FILES, FileLog, file_digest

T = TypeVar("T")


class EntryForgetWriter(ForgetWriter):
    """Memories are found through the entries' headers, which are never erased, so a repeat finds them too."""

    async def forget_session(self, request: ForgetSession) -> ForgottenEntries:
        def shelf(draft: Draft) -> str:
            return session_shelf(draft.access, _owner(request), request.session_id)

        async def choose(draft: Draft, everything: View) -> Choice:
            found = _everywhere(draft, shelf(draft), SessionLog)
            events = [Erasable(entry.place) async for entry in found if not entry.is_erased]
            kept = _promoted_without_source(everything, request, "session_id", request.session_id)
            ids = [row.memory_id async for row in kept]
            return Choice(ids, [session_source(shelf(draft))], events, len(events))

        async def summaries(draft: Draft) -> list[Erasable]:
            found = _everywhere(draft, shelf(draft), SessionLog)
            return [Erasable(each.place) async for each in found if isinstance(each.info.step, StoredSummary)]

        reply = await self._forget_entries(choose, request)
        if not request.dry_run:  # A summary of the erased messages may have been stored meanwhile.
            await self._erase(await self._read(summaries), request.reason)
        return reply

    async def forget_file(self, request: ForgetFile) -> ForgottenEntries:
        async def choose(draft: Draft, everything: View) -> Choice:
            subject = file_digest(draft.access, _owner(request), request.path)
            versions = _everywhere(draft, shelf_of(_owner(request), FILES), FileLog)
            choice, bodies = Choice(), list[Erasable]()
            its_versions = [one async for one in versions if one.subject == subject]
            # Oldest first and bodies last, so that between two commits the file is either whole or gone.
            for entry in sorted(its_versions, key=lambda one: one.seq):
                if file := entry.info.file:
                    choice.entry_events.append(Erasable(entry.place))
                    choice.entries += 1
                if body_seq := entry.info.body_seq:  # The body is stored in base64.
                    bodies.append(Erasable((entry.ledger, body_seq), file and file.size * 4 // 3))
            choice.entry_events += bodies
            return choice

        return await self._forget_entries(choose, request)

    async def forget_traces(self, request: ForgetTraces) -> ForgottenEntries:
        for name in ("trace_id", "process_name", "metadata_run_id"):
            require_value(name, getattr(request, name))
        ids = set(request.trace_id or ())

        async def choose(draft: Draft, everything: View) -> Choice:
            selection = TraceFilter(draft.access, request, self._resources.timezone)
            choice, trace_ids = Choice(), set[str]()
            async for entry in _everywhere(draft, shelf_of(_owner(request), TRACES), TraceLog):
                if selection.matches(entry) and (not ids or entry.subject in ids):
                    trace_ids.add(entry.subject)
                    choice.sources.append(as_source(entry.subject))
                    choice.entry_events += () if entry.is_erased else [Erasable(entry.place)]
            choice.entries = len(choice.entry_events)
            lessons = _promoted_without_source(everything, request, "source", "consolidation")
            for rows in pages([row async for row in lessons], fetch_size):
                fetched = await (await draft.snapshot()).memories(rows)
                async for row, event in paced(zip(rows, fetched, strict=True)):
                    payload = decode_content(event.content or "").payload
                    if payload and trace_ids.intersection(payload["trace_ids"]):
                        choice.memory_ids.append(row.memory_id)
            return choice

        return await self._forget_entries(choose, request)

    async def _forget_entries(self, choose: Chooser, request: ForgetEntries) -> ForgottenEntries:
        return ForgottenEntries(**structs.asdict(await self._forget(choose, request)))


def _owner(request: ForgetEntries) -> Agent:
    return Agent(request.pool_id, request.agent_id)


async def _everywhere(draft: Draft, shelf: str, kind: type[Log[T]]) -> AsyncIterator[Entry[T]]:
    tenant = draft.scope.tenant
    ledgers = [await own_ledger(tenant, None, "entries")]
    ledgers += [await tenant.run_ledger(run_id) for run_id in sorted(tenant.runs_in_use())]
    await tenant.sync(ledgers)
    for ledger in ledgers:
        async for entry in paced(reversed((await ledger.shelf(shelf, kind)).entries)):
            yield entry


async def _promoted_without_source(
    view: View, request: ForgetEntries, label: str, value: str
) -> AsyncIterator[MemoryRow]:
    """The owner's memories with this label that the service made in a run, and that name no entry.

    The first release dropped a memory's entries when it promoted it, so only its content identifies them.
    """
    labelled = (
        MemoryRow(part, number)
        for part in view.parts
        for rows in part.projection.memories.with_labels(label, [value])
        for number in rows
    )
    async for row in paced(labelled):
        data = row.lineage
        if not (data and data.generated and data.promoted_from) or any(map(is_entry, data.derived_from)):
            continue
        if data.author == _owner(request) and row.seq <= row.part.cut and not row.is_erased:
            yield row
