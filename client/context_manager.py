"""Research sessions, with the same methods as FinSearch's context managers."""

import json
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, Unpack
from uuid import uuid4

import msgspec

from ..schema.entries import Written
from ..schema.errors import NotFound
from .arguments import SessionLimits, When
from .clients import MemoryClient
from .outbox import Queued
from .wire import stated

_USUAL_SOURCES = ("web_search", "js_scraping")
_UNUSED = {"mode": "normal", "message_count": 0, "token_count": 0}


class ContextManager:
    """Reads return plain dicts and lists. A session that has not begun, or has expired, reads as empty."""

    def __init__(self, client: MemoryClient | None = None) -> None:
        self.client = client or MemoryClient()

    @staticmethod
    def api_session_id(user: str | None = None) -> str:
        """The session of an API user; without one, a new session for a single request."""
        return f"api_user_{user}" if user else f"api_req_{uuid4().hex}"

    def add_user_message(
        self, session_id: str, content: str, timestamp: When | None = None
    ) -> Written | Queued:
        return self.client.add_message(session_id, "user", content, timestamp=timestamp)

    def add_assistant_message(
        self,
        session_id: str,
        content: str,
        model: str | None = None,
        sources_used: Sequence[Any] | None = None,
        tools_used: Sequence[str] | None = None,
        response_time_ms: float | None = None,
        timestamp: When | None = None,
    ) -> Written | Queued:
        metadata: dict[str, Any] = {
            "model": model,
            "sources_used": sources_used or [],
            "tools_used": tools_used or [],
            "response_time_ms": response_time_ms,
        }
        return self.client.add_message(
            session_id, "assistant", content, metadata=metadata, timestamp=timestamp
        )

    def add_fetched_context(
        self,
        session_id: str,
        source_type: str,
        content: str,
        url: str | None = None,
        extracted_data: Mapping[str, Any] | None = None,
    ) -> Written | Queued:
        return self.client.add_fetched(
            session_id, source_type, content, url=url, extracted_data=extracted_data
        )

    def update_metadata(
        self,
        session_id: str,
        mode: str | Enum | None = None,
        current_url: str | None = None,
        user_timezone: str | None = None,
        user_time: str | None = None,
    ) -> Written | Queued:
        user = {"user_timezone": user_timezone, "user_time": user_time}
        given = {"mode": mode, "current_url": current_url, **user}
        return self.client.update_session(session_id, metadata=stated(given))

    def set_system_prompt(self, session_id: str, prompt: str) -> Written | Queued:
        return self.client.update_session(session_id, system_prompt=prompt)

    def configure(self, session_id: str, **settings: Unpack[SessionLimits]) -> Written | Queued:
        """Give one session its own compression or expiry, until it is cleared or expires."""
        return self.client.update_session(session_id, settings=settings)

    def clear_fetched_context(self, session_id: str, source_type: str | None = None) -> Written | Queued:
        return self.client.clear_fetched(session_id, source_type)

    def clear_conversation_history(self, session_id: str) -> Written | Queued:
        return self.client.clear_session(session_id, preserve_web=True)

    def clear_session(self, session_id: str) -> Written | Queued:
        return self.client.clear_session(session_id)

    def get_full_context(self, session_id: str) -> dict[str, Any]:
        try:
            return _plain(self.client.get_session(session_id))
        except NotFound:
            return {
                "session_id": session_id,
                "system_prompt": "",
                "metadata": {"session_id": session_id, "timestamp": None, **_UNUSED},
                "fetched_context": {source_type: [] for source_type in _USUAL_SOURCES},
                "conversation_history": [],
                "chunks": [],
            }

    def export_session_json(self, session_id: str) -> str:
        return json.dumps(self.get_full_context(session_id), ensure_ascii=False, indent=2)

    def get_formatted_messages_for_api(
        self, session_id: str, query: str | None = None
    ) -> list[dict[str, str]]:
        """The `messages` of a chat completion."""
        try:
            return msgspec.to_builtins(self.client.get_chat_messages(session_id, query).messages)
        except NotFound:
            return []

    def get_relevant_context(
        self, session_id: str, query: str | None = None, max_tokens: int | None = None
    ) -> str:
        """The recent turns and the passages relevant to the query, as one text for a prompt."""
        try:
            return self.client.get_session_context(session_id, query, max_tokens=max_tokens).text
        except NotFound:
            return ""

    def get_scraped_urls(self, session_id: str) -> list[str]:
        """Each fetched URL once, in the order of fetching."""
        try:
            fetched = self.client.get_session(session_id).fetched_context
        except NotFound:
            return []
        pages = sorted((page for pages in fetched.values() for page in pages), key=lambda page: page.known_at)
        return list(dict.fromkeys(page.url for page in pages if page.url))

    def get_session_stats(self, session_id: str) -> dict[str, Any]:
        try:
            return _plain(self.client.get_session_stats(session_id))
        except NotFound:
            return {
                "session_id": session_id,
                **_UNUSED,
                "current_url": None,
                "fetched_context_counts": dict.fromkeys(_USUAL_SOURCES, 0),
                "total_fetched_items": 0,
                "compressed_tokens": 0,
                "compressions": 0,
                "last_updated": None,
            }


def _plain(reply: msgspec.Struct) -> dict[str, Any]:
    fields = msgspec.to_builtins(reply)
    return {name: value for name, value in fields.items() if name not in ("basis", "next_cursor")}
