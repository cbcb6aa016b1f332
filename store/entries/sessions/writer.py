"""Every write to a session. No write reads the session, so its cost does not grow with the session."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import ClassVar, NoReturn

import structlog

from ....schema import limits
from ....schema import sessions as api
from ....schema.entries import Written
from ....schema.errors import InvalidInput, NotFound, ServiceError
from ....schema.memories import NewMemory, StoredMemory
from ...engine.draft import Draft, new_id
from ...handles import WriteHandle
from ...store import Store
from ...storing.candidates import candidate_of, content_of, spaces_for
from ...storing.gate import Admitted, admit
from ...storing.restatements.detection import load_for_gate
from ...times import parse_optional, to_datetime
from ...writer import Writer
from ..log import are_stored, requested_owner, write
from . import compression
from . import log as stored
from .log import SessionLog, StoredMessage, StoredPage, StoredSettings, StoredSummary
from .reader import SessionReader
from .state import session_shelf, session_source

SessionWrite = api.AddMessage | api.AddFetched | api.UpdateSession | api.ClearSession | api.ClearFetched
_SessionKey = tuple[Store, str | None, str]  # The store, the run's id, and the session's shelf.

# Checking for something to summarise reads the whole session, so a burst of writes shares one check.
_SECONDS_BETWEEN_CHECKS = 0.5

log = structlog.get_logger()


class SessionWriter(WriteHandle):
    _ledger_kind = "entries"
    # The sessions being summarised, and whether each was written to meanwhile.
    _summarising: ClassVar[dict[_SessionKey, bool]] = {}

    async def add_message(self, request: api.AddMessage) -> Written:
        message = StoredMessage(
            rules=self._rules,
            role=request.role,
            content=request.content,
            metadata=request.metadata or {},
            timestamp=parse_optional(request.timestamp, "timestamp", self._resources.timezone),
        )
        return await self._add(request, message)

    async def add_fetched(self, request: api.AddFetched) -> Written:
        page = StoredPage(
            rules=self._rules,
            source_type=request.source_type,
            content=request.content,
            url=request.url,
            extracted_data=request.extracted_data,
            timestamp=parse_optional(request.timestamp, "timestamp", self._resources.timezone),
        )
        return await self._add(request, page)

    async def update(self, request: api.UpdateSession) -> Written:
        updated = stored.SessionUpdate(
            rules=self._rules,
            system_prompt=request.system_prompt,
            metadata=request.metadata or {},
            settings=request.settings,
        )
        return await self._add(request, updated)

    async def clear(self, request: api.ClearSession) -> Written:
        cleared = stored.SessionClear(rules=self._rules, preserve_web=request.preserve_web)
        return await self._add(request, cleared)

    async def clear_fetched(self, request: api.ClearFetched) -> Written:
        return await self._add(request, stored.PagesClear(rules=self._rules, source_type=request.source_type))

    @property
    def _rules(self) -> StoredSettings:
        return StoredSettings.of(self._resources.entry_options)

    async def _add(self, request: SessionWrite, step: stored.AnyStep) -> Written:
        owner = requested_owner(self.caller, request)

        async def plan(draft: Draft) -> Written:
            return _write(draft, session_shelf(draft.access, owner, request.session_id), step)

        written, commit = await self._commit(plan, Written)
        if self._resources.entry_options.llm_url and commit.records:
            job = (self._store, self.caller.run_id, commit.records[0].header.shelf)
            is_running = self._summarising[job] = job in self._summarising
            if not is_running:
                session = api.GetSession(
                    session_id=request.session_id, agent_id=owner.agent_id, pool_id=owner.pool_id
                )
                call = replace(self._call, request=session, idempotency_key=None)
                self._store.background(SessionWriter(call)._summarise(session, job))
        return written

    async def _summarise(self, session: api.GetSession, job: _SessionKey) -> None:
        """Summarise in the background. Readers get the extracted chunks wherever no summary is stored."""
        try:
            while await self._summarise_one(session) or self._summarising[job]:
                await asyncio.sleep(_SECONDS_BETWEEN_CHECKS)
                self._summarising[job] = False
        except ServiceError as error:
            log.info("summary_abandoned", cause=error.code)
        finally:
            del self._summarising[job]

    async def _summarise_one(self, session: api.GetSession) -> bool:
        wanted = await SessionReader.perform(self._call, lambda reader: reader.next_to_summarise(session))
        if wanted is None:
            return False
        group, steps = wanted
        chunks = await compression.summarise(self._resources.entry_options, steps, group.rules)

        async def plan(draft: Draft) -> None:
            if await are_stored(draft, group.items, SessionLog):
                summary = StoredSummary(rules=self._rules, compression=group.key, chunks=chunks)
                _write(draft, group.items[0].shelf, summary)

        await self._commit(plan, type(None))
        return True


class SessionMemoryWriter(Writer):
    async def keep(self, request: api.KeepFromSession) -> StoredMemory:
        if request.text is None and request.entry_id is None:
            raise InvalidInput("Give the text to keep, or the entry_id of a message or page.", field="text")
        try:
            item, step = await SessionReader.perform(self._call, lambda each: each.source_to_keep(request))
        except NotFound as gone:
            # This may be a retry of a request that succeeded before the session ended. The committer replays
            # that result if there is one, and otherwise runs this plan, which raises the error.
            return await self._write_memory(partial(_refuse, gone))
        text = request.text or step.content
        if not text.strip() or len(text) > limits.TEXT_CHARS:
            raise InvalidInput(
                f"That entry is blank, or over a memory's {limits.TEXT_CHARS:,} characters. Give text.",
                field="entry_id",
            )
        memory = NewMemory(
            text=text,
            kind=request.kind,
            visibility=request.visibility,
            symbols=request.symbols,
            keywords=request.keywords,
            source=step.url if request.entry_id and isinstance(step, StoredPage) else None,
            session_id=request.session_id,
            agent_id=request.agent_id,
            pool_id=request.pool_id,
        )
        content, spaces = content_of(self.caller, memory), spaces_for(self.caller, [memory])
        (vector,) = await self._embed_and_analyse([content])

        async def plan(draft: Draft) -> Admitted:
            if not await are_stored(draft, [item], SessionLog):
                raise NotFound("No such session.", field="session_id")
            await load_for_gate(draft, spaces)
            candidate = candidate_of(draft, memory, content, vector)
            candidate.derived_from, candidate.generated = (session_source(item.shelf),), True
            return admit(draft, candidate, "merge")

        return await self._write_memory(plan, spaces)


async def _refuse(error: ServiceError, draft: Draft) -> NoReturn:
    raise error


def _write(draft: Draft, shelf: str, step: stored.AnyStep) -> Written:
    header = write(draft, shelf, new_id(), f"session.{step.__struct_config__.tag}", step)
    return Written(header.subject, to_datetime(header.known_at))
