"""Every read of a session."""

import asyncio
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec

from ....schema import limits
from ....schema import sessions as api
from ....schema.errors import NotFound
from ....schema.sessions import ChatMessage, Chunk, GetChatMessages, GetSession, KeepFromSession
from ...engine.cursors import bad_cursor, cursor_key, write_cursor
from ...handles import ReadHandle
from ...pacing import paced
from ...search.prompt import count_tokens
from ...times import NEVER, to_datetime
from ..log import contents, count_fitting, each_content, latest_fitting, logs_of, requested_owner
from . import log, restoration
from .compression import extract
from .log import SessionCache, SessionEntry, SessionUpdate, StoredItem, StoredMessage, StoredPage
from .passages import best_chunks
from .state import Compression, SessionState, session_shelf, state_at

_CHUNK_BYTES = 150
_KEYS_TRACKED = 10_000
_RECALLED_CHUNKS = 5
_METADATA_LABELS = {"current_url": "Current page", "user_timezone": "User's zone", "user_time": "User's time"}


class SessionReader(ReadHandle):
    _ledger_kind = "entries"

    async def full(self, request: GetSession) -> api.Session:
        """One page of a session: first its metadata, then its messages and fetched pages, then chunks."""
        state, cache = await self._open(request)
        (start,) = cursor_key(request.cursor, tuple[int]) or (0,)
        if start < 0:
            raise bad_cursor()
        parts = [*await _updates_in_force(state), *state.items, *state.compressions]
        stop = start + count_fitting((part.size for part in parts[start:]), limits.PAGE_BYTES)
        entries = [part for part in parts[start:stop] if not isinstance(part, Compression)]
        metadata: dict[str, Any] = {} if start else {"mode": "normal"}
        live = set(state.live)
        history: list[api.Message] = []
        fetched: dict[str, list[api.FetchedItem]] = {"web_search": [], "js_scraping": []}
        async for item, step in each_content(self._snapshot, entries, log.STEP):
            if isinstance(step, SessionUpdate):
                metadata |= step.metadata
                continue
            common: dict[str, Any] = {
                "entry_id": item.subject,
                "content": step.content,
                "timestamp": to_datetime(item.known_at if step.timestamp is None else step.timestamp),
                "known_at": to_datetime(item.known_at),
                "compressed": item not in live,
            }
            if isinstance(step, StoredMessage):
                history.append(api.Message(role=step.role, metadata=step.metadata, **common))
            else:
                page = api.FetchedItem(
                    source_type=step.source_type, url=step.url, extracted_data=step.extracted_data, **common
                )
                fetched.setdefault(step.source_type, []).append(page)
        metadata |= {
            "session_id": request.session_id,
            "timestamp": to_datetime(state.updated_at),
            "token_count": state.tokens,
            "message_count": len(state.turns),
        }
        compressions = (part for part in parts[start:stop] if isinstance(part, Compression))
        return api.Session(
            session_id=request.session_id,
            system_prompt="" if start else await self._prompt(state),
            metadata=metadata,
            fetched_context=fetched,
            conversation_history=history,
            chunks=await self._chunks(state, cache, compressions),
            next_cursor=write_cursor(self.basis, [stop]) if stop < len(parts) else None,
            basis=self.basis,
        )

    async def stats(self, request: GetSession) -> api.SessionStats:
        state, _ = await self._open(request)
        metadata = await self._metadata(state, ("mode", "current_url"))
        steps = [item.info.step for item in state.items]
        pages = Counter(step.source_type for step in steps if isinstance(step, StoredPage))
        return api.SessionStats(
            session_id=request.session_id,
            mode=metadata.get("mode", "normal"),
            current_url=metadata.get("current_url"),
            message_count=len(steps) - pages.total(),
            fetched_context_counts={"web_search": 0, "js_scraping": 0, **pages},
            total_fetched_items=pages.total(),
            token_count=state.tokens,
            compressed_tokens=sum(item.info.tokens for group in state.compressions for item in group.items),
            compressions=len(state.compressions),
            settings=api.SettingsInForce(**msgspec.structs.asdict(state.rules)),
            created_at=to_datetime(state.created_at),
            last_updated=to_datetime(state.updated_at),
            expires_at=None if state.expires_at == NEVER else to_datetime(state.expires_at),
            basis=self.basis,
        )

    async def chat(self, request: GetChatMessages) -> api.ChatMessages:
        state, cache = await self._open(request)
        prompt, metadata = await self._prompt(state), await self._metadata(state, _METADATA_LABELS)
        shown = latest_fitting(list(state.live), limits.PAGE_BYTES)
        blocks: list[str] = []
        turns: list[ChatMessage] = []
        async for item, text in log.each_text(self._snapshot, shown):
            if isinstance(step := item.info.step, StoredPage):
                blocks.append(await restoration.long_block("page", text, step.source_type, step.url))
            elif isinstance(step, StoredMessage):
                turns.append(ChatMessage(step.role, text))
        # Metadata may come from a browser, so it is fenced as data too.
        blocks += [
            await restoration.long_block("facts", f"{label}: {metadata[name]}", "metadata")
            for name, label in _METADATA_LABELS.items()
            if metadata.get(name)
        ]
        used = len(prompt) + len(restoration.framed([" "])) + sum(map(len, blocks))
        used += sum(len(turn.content) for turn in turns)
        recalled = await self._relevant_chunks(state, cache, request, 4 * state.rules.token_limit - used)
        opening = [ChatMessage("system", prompt), ChatMessage("user", restoration.framed(recalled + blocks))]
        messages = [message for message in opening if message.content] + turns
        tokens = count_tokens("".join(each.content for each in messages))
        return api.ChatMessages(messages, tokens, self.basis, truncated=len(shown) < len(state.live))

    async def context(self, request: api.GetSessionContext) -> api.SessionContext:
        state, cache = await self._open(request)
        query = await self._query(state, request)
        return await restoration.restore(self._snapshot, cache, state, query, request.max_tokens)

    async def source_to_keep(self, request: KeepFromSession) -> tuple[SessionEntry, StoredItem]:
        """The message or page that the request names, or else the latest."""
        state, _ = await self._open(request)
        for item in reversed(state.items):
            if request.entry_id in (None, item.subject):
                return item, (await self._steps([item]))[0]
        raise NotFound("The session has no such message or page.", field="entry_id")

    async def next_to_summarise(self, request: GetSession) -> tuple[Compression, list[StoredItem]] | None:
        state, _ = await self._open(request)
        async for compression in paced(reversed(state.compressions)):
            if compression.key not in state.summaries:
                return compression, await self._steps(compression.items)
        return None

    async def _open(self, request: api.SessionRead | KeepFromSession) -> tuple[SessionState, SessionCache]:
        scope = self._snapshot.scope
        shelf = session_shelf(scope.tenant.access, requested_owner(self.caller, request), request.session_id)
        logs = await logs_of(scope, shelf, log.SessionLog)
        state = await state_at(logs, self._snapshot.as_of)
        if state is None:
            raise NotFound(
                "No such session: it has not begun, or it has expired. A write begins it.", field="session_id"
            )
        return state, SessionCache(self._snapshot, logs)

    async def _steps(self, items: list[SessionEntry]) -> list[StoredItem]:
        return await contents(self._snapshot, items, log.STEP)

    async def _prompt(self, state: SessionState) -> str:
        for update in reversed(state.updates):
            if isinstance(step := update.info.step, SessionUpdate) and step.system_prompt is not None:
                return (await contents(self._snapshot, [update], SessionUpdate))[0].system_prompt or ""
        return ""

    async def _metadata(self, state: SessionState, names: Iterable[str]) -> dict[str, Any]:
        """These keys of the metadata, each from the last update that set it."""
        missing, found = {hash(name): name for name in names}, dict[str, Any]()
        async for update in paced(reversed(state.updates)):
            if not missing:
                break
            if held := [missing.pop(key) for key in list(missing) if key in update.info.keys]:
                (step,) = await contents(self._snapshot, [update], SessionUpdate)
                found |= {name: step.metadata[name] for name in held}
        return found

    async def _query(self, state: SessionState, request: GetChatMessages) -> str:
        if request.query and request.query.strip():
            return request.query
        for turn in reversed(state.turns):
            if isinstance(turn.info.step, StoredMessage) and turn.info.step.role == "user":
                return (await self._steps([turn]))[0].content[-limits.QUERY_CHARS :]
        return ""

    async def _chunks(
        self, state: SessionState, cache: SessionCache, compressions: Iterable[Compression]
    ) -> list[Chunk]:
        chunks: list[Chunk] = []
        async for compression in paced(compressions):
            if summary := state.summaries.get(compression.key):
                chunks += (await contents(self._snapshot, [summary], log.StoredSummary))[0].chunks
            else:
                chunks += await self._extracted(cache, compression)
        return chunks

    async def _extracted(self, cache: SessionCache, compression: Compression) -> list[Chunk]:
        rules = compression.rules
        name = ("chunks", compression.key, rules.target_ratio)
        if (chunks := cache.get(compression.items[0], name)) is None:
            sources = await self._steps(compression.items)
            chunks = await asyncio.to_thread(extract, sources, rules.max_chars, rules.target_ratio)
            size = _CHUNK_BYTES + sum(_CHUNK_BYTES + sys.getsizeof(chunk.text) for chunk in chunks)
            cache.put(compression.items[0], name, chunks, size)
        return chunks

    async def _relevant_chunks(
        self, state: SessionState, cache: SessionCache, request: GetChatMessages, room: int
    ) -> list[str]:
        """The chunks most relevant to the query that fit in `room` characters, as blocks of a prompt."""
        if room <= 0:
            return []
        sizes = (compression.size for compression in reversed(state.compressions))
        count = count_fitting(sizes, limits.PAGE_BYTES // 2)
        chunks = await self._chunks(state, cache, state.compressions[-count:])
        if not chunks:
            return []
        query = await self._query(state, request)
        chosen: dict[int, str] = {}
        for index in await asyncio.to_thread(best_chunks, self._snapshot, chunks, query):
            if len(chosen) == _RECALLED_CHUNKS:
                break
            if len(text := chunks[index].text) > room:
                continue
            block = await restoration.long_block("facts", text, "summary")
            if len(block) <= room:
                chosen[index] = block
                room -= len(block)
        return [chosen[index] for index in sorted(chosen)]


async def _updates_in_force(state: SessionState) -> list[SessionEntry]:
    """The updates that hold the latest value of some metadata key, oldest first."""
    seen: set[int] = set()
    found: list[SessionEntry] = []
    async for update in paced(reversed(state.updates)):
        if not seen.issuperset(update.info.keys):
            found.append(update)
            # Past this many keys, outdated updates may be returned too. Later ones override them.
            if len(seen) < _KEYS_TRACKED:
                seen.update(update.info.keys)
    return found[::-1]
