"""Forgetting sessions, files and traces: in the real data and in every run, with what was made from them."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from ...schema.entries import ForgetEntries, ForgottenEntries
from ...schema.errors import InvalidInput
from ...schema.fields import Agent
from ...schema.sessions import ForgetSession
from ...schema.traces import ForgetTraces
from ...schema.trust import ForgetMatching
from ...schema.workspace import ForgetFile
from ..draft import Draft
from ..forgetting import Eraser, erase
from ..parts import Row
from ..scope import own_ledger
from ..snapshot import Place
from ..view import View
from .log import Entry, Log, as_source, shelf_of
from .session_state import SessionLog, Summarised, session_shelf, session_source
from .traces import TRACES, Digests, Selection, TraceLog
from .workspace import FILES, FileLog, file_digest

T = TypeVar("T")

_ERASED_PER_EVENT = 5_000


class EntryEraser(Eraser):
    """The entries go first, and then the memories, so that none can be made from them in between.

    The second step picks by headers, which outlive the first, so repeating a request finishes it.
    """

    async def forget_session(self, request: ForgetSession) -> ForgottenEntries:
        def shelf(draft: Draft) -> str:
            return session_shelf(draft.access, _owner(request), request.session_id)

        async def entries(draft: Draft) -> int:
            return _erase(draft, await _everywhere(draft, shelf(draft), SessionLog), request)

        async def sources(draft: Draft) -> list[str]:
            # A summary may have been stored while the first step was on its way.
            found = await _everywhere(draft, shelf(draft), SessionLog)
            _erase(draft, [entry for entry in found if isinstance(entry.outline.step, Summarised)], request)
            return [session_source(shelf(draft))]

        return await self._forget_entries(request, entries, sources)

    async def forget_file(self, request: ForgetFile) -> ForgottenEntries:
        async def entries(draft: Draft) -> int:
            subject = file_digest(draft.access, _owner(request), request.path)
            found = await _everywhere(draft, shelf_of(_owner(request), FILES), FileLog)
            versions = [entry for entry in found if entry.subject == subject and not entry.is_erased]
            bodies = [(entry.ledger, seq) for entry in versions if (seq := entry.outline.body_seq)]
            return _erase(draft, versions, request, bodies)

        count, _ = await self._commit(entries, int, repeatable=request.dry_run)
        return ForgottenEntries(entries=count, forgotten=[], descendants=[], dry_run=request.dry_run)

    async def forget_traces(self, request: ForgetTraces) -> ForgottenEntries:
        if [] in (request.trace_id, request.process_name, request.metadata_run_id):
            raise InvalidInput("A filter is empty. Give it a value, or leave it out to match every trace.")
        ids = set(request.trace_id or ())

        async def matching(draft: Draft) -> list[Entry[Digests]]:
            selection = Selection(draft.access, request, self._store.timezone)
            found = await _everywhere(draft, shelf_of(_owner(request), TRACES), TraceLog)
            return [entry for entry in found if selection.takes(entry) and (not ids or entry.subject in ids)]

        async def entries(draft: Draft) -> int:
            return _erase(draft, await matching(draft), request)

        async def sources(draft: Draft) -> list[str]:
            found = await matching(draft)
            return [as_source(entry.subject) for entry in found if entry.is_erased or request.dry_run]

        return await self._forget_entries(request, entries, sources)

    async def _forget_entries(
        self,
        request: ForgetEntries,
        entries: Callable[[Draft], Awaitable[int]],
        sources: Callable[[Draft], Awaitable[list[str]]],
    ) -> ForgottenEntries:
        async def made_from_them(draft: Draft, everything: View) -> list[Row]:
            return [row for source in await sources(draft) for row in everything.children(source)]

        count, _ = await self._commit(entries, int, repeatable=request.dry_run)
        manner = ForgetMatching(reason=request.reason, cascade=request.cascade, dry_run=request.dry_run)
        memories = await self._forget(made_from_them, manner)
        return ForgottenEntries(
            entries=count,
            forgotten=memories.forgotten,
            descendants=memories.descendants,
            dry_run=request.dry_run,
        )


def _owner(request: ForgetEntries) -> Agent:
    return Agent(request.pool_id, request.agent_id)


async def _everywhere(draft: Draft, shelf: str, kind: type[Log[T]]) -> list[Entry[T]]:
    tenant = draft.scope.tenant
    ledgers = [await own_ledger(tenant, None, "entries")]
    ledgers += [await tenant.run_ledger(run_id) for run_id in sorted(tenant.runs_in_use())]
    await tenant.sync(ledgers)
    return [entry for ledger in ledgers for entry in (await ledger.shelf(shelf, kind)).entries]


def _erase(
    draft: Draft, entries: Iterable[Entry[T]], request: ForgetEntries, bodies: Iterable[Place] = ()
) -> int:
    doomed = [entry.place for entry in entries if not entry.is_erased]
    places = [] if request.dry_run else [*doomed, *bodies]
    for start in range(0, len(places), _ERASED_PER_EVENT):
        erase(draft, places[start : start + _ERASED_PER_EVENT], request.reason)
    return len(doomed)
