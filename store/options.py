"""The settings that the store acts on."""

from dataclasses import dataclass, field
from typing import Literal
from zoneinfo import ZoneInfo


@dataclass(frozen=True, kw_only=True)
class EntryOptions:
    """Each field is named and described as in the service's settings."""

    session_idle_seconds: int = 3600
    context_manager_mode: Literal["unified", "mem0"] = "unified"
    mem0_context_token_limit: int = 100_000
    mem0_compression_target_ratio: float = 0.7
    mem0_compression_max_chars: int = 4000
    llm_url: str | None = None
    llm_model: str | None = None
    llm_api_key: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class StoreOptions:
    timezone: ZoneInfo
    projection_budget: int  # In bytes.
    receipt_retention_days: int
    entries: EntryOptions = field(default_factory=EntryOptions)
