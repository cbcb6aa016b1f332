"""Research sessions. `ContextManager` offers these under FinSearch's names."""

from collections.abc import Mapping
from typing import Any, Unpack

from ...schema.entries import ForgottenEntries, Written
from ...schema.memories import StoredMemory
from ...schema.sessions import ChatMessages, Session, SessionContext, SessionStats, Speaker
from ..arguments import EntryForgetting, EntryReading, EntryWriting, Keeping, SessionLimits, When
from ..calls import Call, operation, write
from ..paged import whole
from ..wire import segment


def _path(session_id: str, action: str = "") -> str:
    return f"/v1/sessions/{segment(session_id)}/{action}".removesuffix("/")


def _joined(pages: list[Session]) -> Session:
    session = pages[0]
    for page in pages[1:]:
        session.metadata |= page.metadata
        session.conversation_history += page.conversation_history
        session.chunks += page.chunks
        for source_type, fetched in page.fetched_context.items():
            session.fetched_context.setdefault(source_type, []).extend(fetched)
    session.next_cursor = None
    return session


class SessionOperations:
    @write
    def add_message(
        self,
        session_id: str,
        role: Speaker,
        content: str,
        *,
        metadata: Mapping[str, Any] | None = None,
        timestamp: When | None = None,
        **options: Unpack[EntryWriting],
    ) -> Call[Written]:
        """Add a turn to a session, which begins at its first write."""
        fields = {"role": role, "content": content, "metadata": metadata, "timestamp": timestamp}
        return Call("POST", _path(session_id, "messages"), Written, {**fields, **options})

    @write
    def add_fetched(
        self,
        session_id: str,
        source_type: str,
        content: str,
        *,
        url: str | None = None,
        extracted_data: Mapping[str, Any] | None = None,
        timestamp: When | None = None,
        **options: Unpack[EntryWriting],
    ) -> Call[Written]:
        """Add a web page or a search result to a session."""
        page = {"source_type": source_type, "content": content, "url": url, "extracted_data": extracted_data}
        fields = {**page, "timestamp": timestamp, **options}
        return Call("POST", _path(session_id, "fetched"), Written, fields)

    @write
    def update_session(
        self,
        session_id: str,
        *,
        system_prompt: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        settings: SessionLimits | None = None,
        **options: Unpack[EntryWriting],
    ) -> Call[Written]:
        """Set a session's system prompt, its metadata, or its own compression and expiry."""
        fields = {"system_prompt": system_prompt, "metadata": metadata, "settings": settings}
        return Call("POST", _path(session_id), Written, {**fields, **options})

    @write
    def clear_session(
        self, session_id: str, *, preserve_web: bool = False, **options: Unpack[EntryWriting]
    ) -> Call[Written]:
        """Start a session afresh; with `preserve_web`, only its conversation."""
        return Call("POST", _path(session_id, "clear"), Written, {"preserve_web": preserve_web, **options})

    @write
    def clear_fetched(
        self, session_id: str, source_type: str | None = None, **options: Unpack[EntryWriting]
    ) -> Call[Written]:
        """Take the fetched pages out of a session, or only those of one type."""
        return Call("DELETE", _path(session_id, "fetched"), Written, {"source_type": source_type, **options})

    @whole(_joined)
    def get_session(
        self, session_id: str, *, cursor: str | None = None, **options: Unpack[EntryReading]
    ) -> Call[Session]:
        """Get the whole of a session. Raises `NotFound` before its first write, and once it has expired."""
        return Call("GET", _path(session_id), Session, {"cursor": cursor, **options})

    @operation
    def get_session_stats(
        self, session_id: str, *, cursor: str | None = None, **options: Unpack[EntryReading]
    ) -> Call[SessionStats]:
        """Count a session's messages, pages and tokens, and get its settings. `cursor` fixes the time."""
        return Call("GET", _path(session_id, "stats"), SessionStats, {"cursor": cursor, **options})

    @operation
    def get_chat_messages(
        self, session_id: str, query: str | None = None, **options: Unpack[EntryReading]
    ) -> Call[ChatMessages]:
        """Get a session as the messages of a chat API. `query` picks among what was compressed."""
        return Call("GET", _path(session_id, "messages"), ChatMessages, {"query": query, **options})

    @operation
    def get_session_context(
        self,
        session_id: str,
        query: str | None = None,
        *,
        max_tokens: int | None = None,
        **options: Unpack[EntryReading],
    ) -> Call[SessionContext]:
        """Get the recent turns, and the passages and facts relevant to a query, within a token budget."""
        fields = {"query": query, "max_tokens": max_tokens, **options}
        return Call("GET", _path(session_id, "context"), SessionContext, fields)

    @write
    def keep_from_session(
        self, session_id: str, text: str | None = None, **fields: Unpack[Keeping]
    ) -> Call[StoredMemory]:
        """Keep a text, or the message or page `entry_id`, as a memory that outlasts the session."""
        return Call("POST", _path(session_id, "keep"), StoredMemory, {"text": text, **fields})

    @operation
    def forget_session(self, session_id: str, **options: Unpack[EntryForgetting]) -> Call[ForgottenEntries]:
        """Erase a session and the memories kept from it permanently, even from reads of the past."""
        return Call("POST", _path(session_id, "forget"), ForgottenEntries, options)
