"""What `store_frame` takes from its caller, and what it gives back."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, Literal, TypedDict


class FrameOptions(TypedDict, total=False):
    """A field takes a column's label, a template, or a value for all rows: `value:AAPL`, or not a string."""

    text: Hashable
    summary: Hashable
    keywords: Hashable | Sequence[str]
    symbols: Hashable | Sequence[str]
    kind: Hashable
    visibility: Hashable
    payload: Hashable | Mapping[str, Any]
    source: Hashable
    derived_from: Hashable | Sequence[str]
    confidence: Hashable
    fact_key: Hashable
    event_type: Hashable
    log_level: Hashable
    session_id: Hashable
    correlation_id: Hashable
    valid_from: Hashable
    valid_to: Hashable
    known_at: Hashable
    review: Hashable
    agent_id: Hashable
    pool_id: Hashable
    ignore: Hashable | Sequence[Hashable]
    timezone: str | tzinfo | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    decimal: Literal["point", "comma"] | None
    series: str | None
    skip_bad: bool
    dry_run: bool


class DateWarning(UserWarning):
    """A frame's rows are known as of now, or a backtest may see them too early."""


@dataclass(frozen=True)
class FrameReport:
    rows: int = 0
    stored: int = 0
    pending: int = 0  # Of those stored, how many wait for review.
    already_stored: int = 0
    repeated: int = 0  # In the frame itself.
    bad: dict[int, str] = field(default_factory=dict[int, str])  # The reason, by the row's position.
    fields: dict[str, str] = field(default_factory=dict[str, str])  # What filled each field.
    payload_columns: list[str] = field(default_factory=list[str])
    notes: list[str] = field(default_factory=list[str])
    # One for each row of the frame: its first memory, new or not, or None if it has none.
    memory_ids: list[str | None] = field(default_factory=list[str | None], repr=False)
    first_rows: list[dict[str, Any]] = field(default_factory=list[dict[str, Any]])  # Only in a dry run.
