"""A memory, and the requests that store and list memories."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from . import fields, limits
from .basis import Basis, Read
from .errors import Problem
from .filters import FilteredRead
from .outcomes import Outcome, TrackRecord

OnDuplicate = Literal["merge", "keep", "error"]
Order = Literal["newest", "oldest", "settled", "best_outcome", "worst_outcome"]
KnownAt = Annotated[
    fields.Time,
    Meta(description="When it became knowable. Default: now, or the run's clock. A bare date is its end."),
]
NextCursor = Annotated[str | None, Meta(description="Present if the rest did not fit in this reply.")]
ActingFor = Annotated[
    fields.Name, Meta(description="Leave out. Coordinators and admins name whom they act for.")
]
_Audience = Annotated[
    fields.Visibility, Meta(description="Who reads it: you (default), your pool or the tenant.")
]
_FactKey = Annotated[fields.Label, Meta(description="Names a fact with versions, such as AAPL/price_target.")]
_ValidFrom = Annotated[fields.Time, Meta(description="When it begins to hold. Default: `known_at`.")]
_Origin = Annotated[fields.Source, Meta(description="Where it came from: a URL, a filing, a feed.")]
_Cited = Annotated[fields.Ids, Meta(description="Ids of the memories that it rests on.")]
_DryRun = Annotated[bool, Meta(description="Store nothing, and list every input that would be refused.")]


class PlaceInDocument(Struct, kw_only=True):
    document_id: str
    title: str
    page: Annotated[int | None, Meta(description="From 1. Null if the format has no pages.")]
    section: Annotated[str | None, Meta(description="The headings that it stands under.")]
    position: Annotated[int, Meta(description="Its place among the document's passages, from 0.")]


class LinkedInstrument(Struct):
    instrument_id: str
    symbol: Annotated[str, Meta(description="Its symbol at the basis.")]
    matched: Annotated[list[str], Meta(description="The words that name it. Empty if a person added it.")]


class Memory(Struct, kw_only=True):
    """A memory as one caller sees it at one basis."""

    memory_id: str
    agent_id: str
    pool_id: str
    visibility: fields.Visibility
    text: str
    summary: str | None
    keywords: list[str]
    symbols: list[str]
    kind: fields.Kind
    payload: Any
    source: str | None
    derived_from: list[str]
    confidence: float | None
    fact_key: str | None
    event_type: str | None
    log_level: str | None
    session_id: str | None
    correlation_id: str | None
    valid_from: datetime
    valid_to: datetime | None
    known_at: datetime
    recorded_at: datetime
    seq: int
    status: fields.Status
    validity: fields.Validity
    written_by: Annotated[fields.Agent | None, Meta(description="Who wrote it, if not its owner.")]
    copy_of: str | None
    corrects: str | None
    corrected_by: str | None
    outcomes: list[Outcome]
    track_record: TrackRecord
    lookup_count: Annotated[int | None, Meta(description="Null in a run and in a read of the past.")]
    document: Annotated[PlaceInDocument | None, Meta(description="Set if it is a passage.")] = None
    instruments: Annotated[list[LinkedInstrument], Meta(description="The companies that it is about.")] = []


class MemoryAtBasis(Memory, kw_only=True):
    basis: Basis


class Neighbour(Struct):
    memory_id: str
    similarity: float


class Contradiction(Struct):
    memory_id: str
    cause: Literal["same_fact_and_period", "same_wording_other_figures"]


class StoredMemory(Memory, kw_only=True):
    duplicate: Annotated[bool, Meta(description="True if it was already stored, and nothing was written.")]
    linked_memories: list[Neighbour]
    conflicts: list[Contradiction]
    restates: Annotated[list[str], Meta(description="Withdrawn memories that it says again.")] = []


class NewMemory(fields.Request, kw_only=True):
    text: Annotated[fields.Text, Meta(description="What to remember, in words that stand on their own.")]
    summary: fields.Summary | None = None
    keywords: fields.Labels | None = None
    symbols: Annotated[fields.Labels, Meta(description="The tickers that it is about.")] | None = None
    kind: fields.Kind | None = None
    visibility: _Audience | None = None
    payload: Annotated[Any, Meta(description="Any JSON, returned exactly.")] = None
    source: _Origin | None = None
    derived_from: _Cited | None = None
    confidence: fields.Share | None = None
    fact_key: _FactKey | None = None
    event_type: fields.Label | None = None
    log_level: fields.Label | None = None
    session_id: fields.Label | None = None
    correlation_id: fields.Label | None = None
    valid_from: _ValidFrom | None = None
    valid_to: Annotated[fields.Time, Meta(description="When it stops holding.")] | None = None
    known_at: KnownAt | None = None
    review: Annotated[bool, Meta(description="Hold it until a person has verified it.")] = False
    agent_id: ActingFor | None = None
    pool_id: ActingFor | None = None


class StoreMemory(NewMemory, kw_only=True):
    on_duplicate: OnDuplicate = "merge"


class StoreBatch(fields.Request, kw_only=True):
    memories: Annotated[list[NewMemory], Meta(min_length=1, max_length=limits.BATCH_SIZE)]
    on_duplicate: OnDuplicate = "merge"
    dry_run: _DryRun = False


class Refusal(Struct):
    index: int
    problem: Problem


class StoredBatch(Struct, omit_defaults=True):
    memories: list[StoredMemory]
    refusals: list[Refusal] | None = None


class GetMemory(Read, kw_only=True):
    memory_id: fields.Id


class ListMemories(FilteredRead, kw_only=True):
    order: Annotated[
        Order, Meta(description="By `known_at`, by latest settlement, or by the latest outcome's value.")
    ] = "newest"
    limit: fields.Limit = 100
    cursor: fields.Cursor | None = None


class MemoryPage(Struct):
    memories: list[Memory]
    total: Annotated[int, Meta(description="How many match, on all pages.")]
    next_cursor: str | None
    basis: Basis


class GetFacts(Read, kw_only=True):
    fact_key: fields.Label
    series: Annotated[bool, Meta(description="Give each period's latest vintage, oldest first.")] = False
    cursor: fields.Cursor | None = None


class GetDerived(GetMemory, kw_only=True):
    cursor: fields.Cursor | None = None


class Memories(Struct, omit_defaults=True):
    memories: list[Memory]
    basis: Basis
    next_cursor: NextCursor = None
