"""A research session: one conversation, with the pages fetched for it."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from . import limits
from .basis import Basis
from .entries import EntryRead, EntryWrite, ForgetEntries, HappenedAt
from .fields import Cursor, Id, Kind, Label, Labels, Request, Source, Text, Visibility

CONTENT_CHARS = 2_000_000

SessionId = Annotated[Label, Meta(description="One for each tab or end user. Created on first write.")]
SessionText = Annotated[str, Meta(max_length=CONTENT_CHARS)]
SessionQuery = Annotated[
    str, Meta(max_length=limits.QUERY_CHARS, description="If blank or left out, the user's last message.")
]
_SessionMetadata = Annotated[
    dict[str, Any],
    Meta(description="Such as mode, current_url, user_timezone and user_time. Merged key by key."),
]
Speaker = Literal["user", "assistant", "system"]
ContextMode = Literal["unified", "mem0"]


class AddMessage(EntryWrite, kw_only=True):
    session_id: SessionId
    role: Speaker
    content: SessionText
    metadata: Annotated[dict[str, Any], Meta(description="Such as model and tools_used.")] | None = None
    timestamp: HappenedAt | None = None


class AddFetched(EntryWrite, kw_only=True):
    session_id: SessionId
    source_type: Annotated[Label, Meta(description="Such as web_search or js_scraping.")]
    content: SessionText
    url: Source | None = None
    extracted_data: dict[str, Any] | None = None
    timestamp: HappenedAt | None = None


class SessionSettings(Request, kw_only=True):
    """Omitted fields keep their values. A new session starts with the server's settings."""

    context_manager_mode: Annotated[ContextMode, Meta(description="Only mem0 compresses.")] | None = None
    token_limit: Annotated[int, Meta(ge=2_000, le=10**9)] | None = None
    target_ratio: Annotated[float, Meta(ge=0.4, le=0.9)] | None = None
    max_chars: Annotated[int, Meta(ge=500, le=10**6)] | None = None
    idle_seconds: Annotated[int, Meta(ge=0, le=10**10, description="0 never expires.")] | None = None


class UpdateSession(EntryWrite, kw_only=True):
    session_id: SessionId
    system_prompt: SessionText | None = None
    metadata: _SessionMetadata | None = None
    settings: SessionSettings | None = None


class ClearSession(EntryWrite, kw_only=True):
    session_id: SessionId
    preserve_web: Annotated[bool, Meta(description="Clear the conversation alone.")] = False


class ClearFetched(EntryWrite, kw_only=True):
    session_id: SessionId
    source_type: Annotated[Label, Meta(description="Default: every type.")] | None = None


class KeepFromSession(EntryWrite, kw_only=True):
    session_id: SessionId
    entry_id: Annotated[Id, Meta(description="The message or page to keep whole.")] | None = None
    text: Annotated[Text, Meta(description="What to keep, in your own words.")] | None = None
    kind: Kind | None = None
    visibility: Visibility | None = None
    symbols: Labels | None = None
    keywords: Labels | None = None


class ForgetSession(ForgetEntries, kw_only=True):
    session_id: SessionId


class SessionRead(EntryRead, kw_only=True):
    session_id: SessionId


class GetSession(SessionRead, kw_only=True):
    cursor: Cursor | None = None


class GetChatMessages(SessionRead, kw_only=True):
    query: SessionQuery | None = None


class GetSessionContext(GetChatMessages, kw_only=True):
    max_tokens: Annotated[int, Meta(ge=1, le=limits.CONTEXT_TOKENS)] = 4_000


class Message(Struct, kw_only=True):
    entry_id: str
    role: Speaker
    content: str
    timestamp: datetime
    known_at: datetime
    metadata: dict[str, Any]
    compressed: bool


class FetchedItem(Struct, kw_only=True):
    entry_id: str
    source_type: str
    content: str
    timestamp: datetime
    known_at: datetime
    url: str | None
    extracted_data: dict[str, Any] | None
    compressed: bool


class Chunk(Struct):
    text: str
    method: Literal["extractive", "llm"]


class Session(Struct, kw_only=True):
    session_id: str
    system_prompt: str
    metadata: Annotated[
        dict[str, Any], Meta(description="Yours, plus session_id, timestamp, token_count and message_count.")
    ]
    fetched_context: Annotated[dict[str, list[FetchedItem]], Meta(description="By source_type.")]
    conversation_history: list[Message]
    chunks: Annotated[list[Chunk], Meta(description="What compression kept, oldest first.")]
    basis: Basis
    next_cursor: Annotated[str | None, Meta(description="Set if the session goes on beyond 16 MiB.")] = None


class SettingsInForce(Struct, kw_only=True):
    context_manager_mode: ContextMode
    token_limit: int
    target_ratio: float
    max_chars: int
    idle_seconds: int


class SessionStats(Struct, kw_only=True):
    session_id: str
    mode: Any
    current_url: Any
    message_count: int
    fetched_context_counts: dict[str, int]
    total_fetched_items: int
    token_count: Annotated[int, Meta(description="Tokens in the prompt and all uncompressed text.")]
    compressed_tokens: int
    compressions: int
    settings: SettingsInForce
    created_at: datetime
    last_updated: datetime
    expires_at: datetime | None
    basis: Basis


class ChatMessage(Struct):
    role: Speaker
    content: str


class ChatMessages(Struct):
    messages: list[ChatMessage]
    tokens: int
    basis: Basis
    truncated: Annotated[bool, Meta(description="True if only the newest 16 MiB are here.")] = False


class Excerpt(Struct, kw_only=True):
    entry_id: str
    source: Annotated[str, Meta(description="A role, a source_type, or summary.")]
    url: str | None
    text: str


class SessionContext(Struct, kw_only=True):
    text: Annotated[str, Meta(description="The three lists as one text for a prompt.")]
    tokens: int
    recent_turns: list[Excerpt]
    passages: Annotated[list[Excerpt], Meta(description="Word for word, best first.")]
    facts: list[Excerpt]
    basis: Basis
