"""Every read of a session."""

import asyncio
from collections import Counter
from typing import Any, NamedTuple

import msgspec

from ...schema import limits
from ...schema.errors import NotFound
from ...schema.sessions import (
    ChatMessage,
    ChatMessages,
    Chunk,
    FetchedItem,
    GetChatMessages,
    GetSession,
    GetSessionContext,
    KeepFromSession,
    Message,
    Session,
    SessionContext,
    SessionStats,
    SettingsInForce,
)
from ..search.context import count_tokens
from ..snapshot import ReadHandle
from ..times import NEVER, to_datetime
from . import compression, restoration
from .log import Layered, contents, logs_of, owner_named
from .passages import best_chunks
from .session_state import (
    STEP,
    Compression,
    Found,
    Item,
    Said,
    SessionLog,
    SessionState,
    Summarised,
    Updated,
    session_shelf,
    state_at,
)

_RECALLED_CHUNKS = 5
_SURROUNDINGS = {"current_url": "Current page", "user_timezone": "User's zone", "user_time": "User's time"}


class Opened(NamedTuple):
    state: SessionState
    logs: list[Layered[SessionLog]]


class SessionReader(ReadHandle):
    book = "entries"

    async def full(self, request: GetSession) -> Session:
        state, _ = await self._open(request)
        prompt, metadata = await self._prompt_and_metadata(state)
        steps, live = await self._steps(state.items), set(state.live)
        history: list[Message] = []
        fetched: dict[str, list[FetchedItem]] = {"web_search": [], "js_scraping": []}
        for item, step in steps.items():
            common: dict[str, Any] = {
                "entry_id": item.subject,
                "content": step.content,
                "timestamp": to_datetime(item.known_at if step.timestamp is None else step.timestamp),
                "known_at": to_datetime(item.known_at),
                "compressed": item not in live,
            }
            if isinstance(step, Said):
                history.append(Message(role=step.role, metadata=step.metadata, **common))
            else:
                page = FetchedItem(
                    source_type=step.source_type, url=step.url, extracted_data=step.extracted_data, **common
                )
                fetched.setdefault(step.source_type, []).append(page)
        metadata |= {
            "session_id": request.session_id,
            "timestamp": to_datetime(state.updated_at),
            "token_count": state.tokens,
            "message_count": len(history),
        }
        return Session(
            session_id=request.session_id,
            system_prompt=prompt,
            metadata=metadata,
            fetched_context=fetched,
            conversation_history=history,
            chunks=await self._chunks(state, steps),
            basis=self.basis,
        )

    async def stats(self, request: GetSession) -> SessionStats:
        state, _ = await self._open(request)
        _, metadata = await self._prompt_and_metadata(state)
        steps = [item.outline.step for item in state.items]
        pages = Counter(step.source_type for step in steps if isinstance(step, Found))
        return SessionStats(
            session_id=request.session_id,
            mode=metadata["mode"],
            current_url=metadata.get("current_url"),
            message_count=len(steps) - pages.total(),
            fetched_context_counts={"web_search": 0, "js_scraping": 0, **pages},
            total_fetched_items=pages.total(),
            token_count=state.tokens,
            compressed_tokens=sum(item.outline.tokens for done in state.compressions for item in done.items),
            compressions=len(state.compressions),
            settings=SettingsInForce(**msgspec.structs.asdict(state.rules)),
            created_at=to_datetime(state.created_at),
            last_updated=to_datetime(state.updated_at),
            expires_at=None if state.expires_at == NEVER else to_datetime(state.expires_at),
            basis=self.basis,
        )

    async def chat(self, request: GetChatMessages) -> ChatMessages:
        state, _ = await self._open(request)
        prompt, metadata = await self._prompt_and_metadata(state)
        steps = await self._steps(state.items)
        live = [steps[item] for item in state.live]
        blocks = [
            restoration.block("page", step.content, step.source_type, step.url)
            for step in live
            if isinstance(step, Found)
        ]
        # The metadata may come from a browser, so it is data too.
        blocks += (
            restoration.block("facts", f"{label}: {metadata[name]}", "metadata")
            for name, label in _SURROUNDINGS.items()
            if metadata.get(name)
        )
        turns = [ChatMessage(step.role, step.content) for step in live if isinstance(step, Said)]
        used = (
            len(prompt) + len(restoration.framed([" ", *blocks])) + sum(len(turn.content) for turn in turns)
        )
        recalled = await self._recalled(state, steps, request, 4 * state.rules.token_limit - used)
        opening = [ChatMessage("system", prompt), ChatMessage("user", restoration.framed(recalled + blocks))]
        messages = [message for message in opening if message.content] + turns
        return ChatMessages(messages, count_tokens("".join(each.content for each in messages)), self.basis)

    async def context(self, request: GetSessionContext) -> SessionContext:
        state, logs = await self._open(request)
        query = await self._query(state, request)
        return await restoration.restore(self._snapshot, logs, state, query, request.max_tokens)

    async def source_to_keep(self, request: KeepFromSession) -> tuple[Item, Said | Found]:
        """The message or page that the request names, or else the latest."""
        state, _ = await self._open(request)
        for item in reversed(state.items):
            if request.entry_id in (None, item.subject):
                return item, (await self._steps([item]))[item]
        raise NotFound("The session has no such message or page.", field="entry_id")

    async def next_to_summarise(self, request: GetSession) -> tuple[Compression, list[Said | Found]] | None:
        state, _ = await self._open(request)
        for done in reversed(state.compressions):
            if done.key not in state.summaries:
                return done, list((await self._steps(done.items)).values())
        return None

    async def _open(self, request: GetSession | KeepFromSession) -> Opened:
        scope = self._snapshot.scope
        shelf = session_shelf(scope.tenant.access, owner_named(self.caller, request), request.session_id)
        logs = await logs_of(scope, shelf, SessionLog)
        state = state_at(logs, self._snapshot.as_of)
        if state is None:
            raise NotFound(
                "No such session: it has not begun, or it has expired. A write begins it.", field="session_id"
            )
        return Opened(state, logs)

    async def _steps(self, items: list[Item]) -> dict[Item, Said | Found]:
        return dict(zip(items, await contents(self._snapshot, items, STEP), strict=True))

    async def _prompt_and_metadata(self, state: SessionState) -> tuple[str, dict[str, Any]]:
        prompt, metadata = "", dict[str, Any](mode="normal")
        for update in await contents(self._snapshot, state.updates, Updated):
            prompt = prompt if update.system_prompt is None else update.system_prompt
            metadata |= update.metadata
        return prompt, metadata

    async def _query(self, state: SessionState, request: GetChatMessages) -> str:
        if request.query and request.query.strip():
            return request.query
        for turn in reversed(state.turns):
            if isinstance(turn.outline.step, Said) and turn.outline.step.role == "user":
                return (await self._steps([turn]))[turn].content[-limits.QUERY_CHARS :]
        return ""

    async def _chunks(self, state: SessionState, steps: dict[Item, Said | Found]) -> list[Chunk]:
        chunks: list[Chunk] = []
        for done in state.compressions:
            if summary := state.summaries.get(done.key):
                chunks += (await contents(self._snapshot, [summary], Summarised))[0].chunks
            else:
                sources, rules = [steps[item] for item in done.items], done.rules
                chunks += await asyncio.to_thread(
                    compression.extract, sources, rules.max_chars, rules.target_ratio
                )
        return chunks

    async def _recalled(
        self, state: SessionState, steps: dict[Item, Said | Found], request: GetChatMessages, room: int
    ) -> list[str]:
        chunks = await self._chunks(state, steps)
        if not chunks:
            return []
        query = await self._query(state, request)
        chosen: dict[int, str] = {}
        for index in await asyncio.to_thread(best_chunks, self._snapshot, chunks, query):
            block = restoration.block("facts", chunks[index].text, "summary")
            if len(block) <= room and len(chosen) < _RECALLED_CHUNKS:
                chosen[index] = block
                room -= len(block)
        return [chosen[index] for index in sorted(chosen)]
