"""The settings that the store acts on. The service's `Settings` inherits them."""

# ruff: noqa: RUF009 (`setting` returns a dataclass field, not a shared default)

from dataclasses import dataclass
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from .environment import base_url, boolean, integer, number, one_of, parse_zone, setting

# Not imported from schema.sessions, which would slow the start of every command.
_Mode = Literal["unified", "mem0"]


@dataclass(frozen=True, kw_only=True)
class EntryOptions:
    session_idle_seconds: int = setting("MEMORY_SESSION_IDLE_SECONDS", integer(0), 3600)
    """How long a session may be idle. `0` means no limit."""
    context_manager_mode: _Mode = setting("CONTEXT_MANAGER_MODE", one_of(*get_args(_Mode)), "unified")
    """`unified` or `mem0`, which compresses long sessions."""
    # The next three clamp a value instead of refusing it, as the FinAgent memory service does.
    mem0_context_token_limit: int = setting(
        "MEM0_CONTEXT_TOKEN_LIMIT", lambda text: max(integer()(text), 2000), 100_000
    )
    """The size at which a session is compressed. Raised to at least 2000."""
    mem0_compression_target_ratio: float = setting(
        "MEM0_COMPRESSION_TARGET_RATIO", lambda text: min(max(number(text), 0.4), 0.9), 0.7
    )
    """The share of that limit to compress to. Clamped between 0.4 and 0.9."""
    mem0_compression_max_chars: int = setting(
        "MEM0_COMPRESSION_MAX_CHARS", lambda text: max(integer()(text), 500), 4000
    )
    """The longest summary. Raised to at least 500."""
    llm_url: str | None = setting("MEMORY_LLM_URL", base_url, requires="MEMORY_LLM_MODEL")
    """An OpenAI-compatible endpoint that writes summaries and answers. Optional."""
    llm_model: str | None = setting("MEMORY_LLM_MODEL", str)
    """The model to ask for at that endpoint."""
    llm_api_key: str | None = setting("MEMORY_LLM_API_KEY", str, secret=True)
    """That endpoint's API key."""
    llm_context_tokens: int | None = setting("MEMORY_LLM_CONTEXT_TOKENS", integer(2048))
    """The context length that the endpoint runs the model with. Prompts are kept within it. If it is unset,
    a question's prompt is shortened only when the endpoint cuts it, and summaries assume 4096."""


@dataclass(frozen=True, kw_only=True)
class StoreOptions(EntryOptions):
    timezone: ZoneInfo = setting("MEMORY_TIMEZONE", parse_zone, ZoneInfo("UTC"))
    """The zone of dates and times that state none, such as `America/New_York`."""
    projection_budget_mb: int = setting("MEMORY_PROJECTION_BUDGET_MB", integer(1), 2048)
    """Memory for search indexes, security masters, blind runs' masks, and the caches of sessions, files and
    traces. Evicted ones are loaded again. Under a container's limit or a `ulimit`, the budget shrinks, to no
    less than 64, to leave room for the cache of content, and 900 MB for the rest of the process."""
    projection_cache: bool = setting("MEMORY_PROJECTION_CACHE", boolean, True)
    """Keep the search indexes of large spaces in the data folder, for quick restarts. `0` deletes them."""
    content_cache_mb: int = setting("MEMORY_CONTENT_CACHE_MB", integer(0), 32)
    """Memory for the content of recent and recalled memories, at about 750 bytes for a short one. A search
    fetches any other hits from Neo4j. `0` caches none."""
    receipt_retention_days: int = setting("MEMORY_RECEIPT_RETENTION_DAYS", integer(0, 36500), 90)
    """How long receipts of searches are kept. `0` keeps none."""
