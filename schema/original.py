"""The arguments and replies of the FinAgent memory service's MCP tools, with this service's additions."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from .basis import Basis
from .fields import Kind, Label, Limit, Status, Text, Validity, Visibility
from .memories import Contradiction, LinkedInstrument, Neighbour, PlaceInDocument, StoreMemory
from .outcomes import Outcome, TrackRecord
from .search import MinSimilarity, QueryText, Ranking


class StoreArguments(StoreMemory, kw_only=True):
    text: Annotated[Text, Meta(description="What to remember, as self-contained text.")] = field(name="query")
    event_type: Label | None = "USER_QUERY"
    log_level: Label | None = "INFO"


class RetrieveArguments(Ranking, kw_only=True):
    query: QueryText = field(name="search_query")
    limit: Limit = 5


class SemanticArguments(Ranking, kw_only=True):
    query: QueryText
    limit: Limit = 10
    similarity_threshold: MinSimilarity | None = 0.3


class Content(Struct, kw_only=True):
    query: str
    summary: str | None
    keywords: list[str]
    event_type: str | None
    log_level: str | None
    session_id: str | None
    correlation_id: str | None


class Row(Struct, kw_only=True, omit_defaults=True):
    """A memory. To save tokens, fields that the original service lacked are left out when empty."""

    memory_id: str
    text: str
    kind: Kind
    status: Status
    validity: Validity
    known_at: datetime
    visibility: Visibility
    agent_id: str
    pool_id: str
    symbols: list[str] = []
    instruments: list[LinkedInstrument] = []
    fact_key: str | None = None
    valid_from: datetime
    valid_to: datetime | None = None
    source: str | None = None
    document: PlaceInDocument | None = None
    confidence: float | None = None
    derived_from: list[str] = []
    payload: Any = None
    outcomes: list[Outcome] = []
    track_record: TrackRecord
    memory_type: str
    content: Content
    summary: str | None
    keywords: list[str]
    timestamp: datetime
    event_type: str | None
    lookup_count: int | None


class StoredRow(Row, kw_only=True):
    duplicate: bool
    linked_memories: list[Neighbour]
    conflicts: list[Contradiction]
    restates: list[str] = []


class Hit(Row, kw_only=True):
    score: float
    similarity_score: float | None
    related_to: str | None = None


class Success(Struct, kw_only=True):
    status: Literal["success"] = "success"


class StoreReply(Success, kw_only=True):
    message: str
    stored_memory: StoredRow


class RetrieveReply(Success, kw_only=True):
    retrieved_memories: list[Hit]
    count: int
    basis: Basis


class SemanticReply(Success, kw_only=True):
    results: list[Hit]
    query: str
    similarity_threshold: float | None
    basis: Basis


class Figures(Struct, kw_only=True):
    total_memories: int
    total_agents: int
    total_relationships: int
    memory_types: Annotated[dict[str, int], Meta(description="By `event_type`, in lower case.")]
    kinds: dict[str, int]
    statuses: dict[str, int]
    agent_activity: dict[str, int]
    operation_count: Annotated[int, Meta(description="The memories and relationships counted here.")]
    indexer_available: bool = True
    stream_processor_available: bool = True
    interface_stats: dict[str, Any] = {}


class StatisticsReply(Success, kw_only=True):
    statistics: Figures
    basis: Basis


class HealthReply(Struct, kw_only=True):
    status: Literal["healthy", "unhealthy"]
    database_health: dict[str, str]
    interface_health: dict[str, str]
    timestamp: datetime


class RelationshipReply(Success, kw_only=True):
    message: str
    relationship_type: str
    source_id: str
    target_id: str
