"""The arguments and replies of the MCP tools that the FinAgent memory service served on port 8000."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert, field

from . import limits, original
from .basis import Basis, Read
from .fields import Label, Limit, Request, Visibility
from .memories import ActingFor
from .statistics import TrendingWord


def fitting(value: object, kind: Any) -> Any:
    """The value if it is valid for a field of this type, else None. The original service checked nothing."""
    try:
        return convert(value, kind)
    except (ValidationError, UnicodeError):
        return None


class Features(Struct):
    semantic_search: bool = True
    intelligent_indexing: bool = True
    stream_processing: bool = True


class RetrieveReply(original.RetrieveReply, kw_only=True):
    enhanced_features: Features


class SemanticReply(original.SemanticReply, kw_only=True):
    search_type: str = "semantic"


class Figures(original.Figures, kw_only=True):
    enhanced_features: Features


class StatisticsReply(original.Success, kw_only=True):
    statistics: Figures
    basis: Basis


class BatchArguments(Request, kw_only=True):
    events: Annotated[
        list[dict[str, Any]],
        Meta(max_length=limits.BATCH_SIZE, description="Each has `content`, and store_memory's arguments."),
    ]


class Skipped(Struct):
    index: int
    reason: str


class BatchReply(original.Success, kw_only=True):
    message: str
    stored_count: int
    memory_ids: list[str]
    skipped: list[Skipped]


class FilterArguments(Read, kw_only=True):
    filters: Annotated[
        dict[str, Any],
        Meta(description="agent_id, event_type, session_id, start_time, end_time, or a key of the payload."),
    ] = field(default_factory=dict[str, Any])
    limit: Annotated[int, Meta(ge=1, le=10 * limits.PAGE_SIZE)] = 100
    offset: Annotated[int, Meta(ge=0, le=100 * limits.PAGE_SIZE)] = 0


class FilterReply(original.Success, kw_only=True):
    message: str
    filtered_memories: list[original.Row]
    filter_criteria: dict[str, Any]
    basis: Basis


class ExpansionArguments(original.RetrieveArguments, kw_only=True):
    limit: Limit = 10
    expand: bool = True


class ExpandedHit(original.Hit, kw_only=True):
    is_related: bool


class ExpansionReply(original.Success, kw_only=True):
    retrieved_memories: list[ExpandedHit]
    expansion_enabled: bool
    basis: Basis


class PruneArguments(Request, kw_only=True):
    max_age_days: Annotated[float, Meta(ge=0, le=100_000)] = 180
    min_lookup_count: Annotated[int, Meta(ge=0)] = 1


class PruneReply(original.Success, kw_only=True):
    message: str
    deleted_count: int
    criteria: dict[str, float]


class TrendingReply(original.Success, kw_only=True):
    keywords: list[TrendingWord]
    days_analyzed: float
    total_memories: int
    basis: Basis


class PublishArguments(Request, kw_only=True):
    event_type: Label
    event_data: dict[str, Any]
    priority: Label = "normal"
    visibility: Visibility | None = None
    agent_id: ActingFor | None = None
    payload: Annotated[Any, Meta(description="Anything else to keep with it.")] = None


class PublishReply(original.Success, kw_only=True):
    message: str
    event_id: Annotated[str, Meta(description="The id of the memory that holds the event.")]
    event_type: str
    priority: str


class StreamFigures(Struct, kw_only=True):
    total_events: int
    events_by_type: dict[str, int]
    events_by_agent: dict[str, int]


class StreamReply(original.Success, kw_only=True):
    statistics: StreamFigures
    timestamp: datetime
    basis: Basis
