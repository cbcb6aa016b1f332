"""The keyword arguments that operations share. Names match the API's fields; None omits one."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any, Literal, Required, TypedDict, TypeVar

from ..schema.basis import Basis
from ..schema.fields import Kind, Status, Validity, Visibility
from ..schema.memories import Order

T = TypeVar("T")

When = datetime | date | str
OneOrMany = T | Sequence[T]


class Idempotent(TypedDict, total=False):
    idempotency_key: str | None


class Paging(TypedDict, total=False):
    limit: int | None
    cursor: str | None


class AtBasis(TypedDict, total=False):
    as_of: When | None
    valid_at: When | None
    as_of_seq: int | None
    recorded_as_of: When | None
    run_id: str | None
    basis: Basis | Mapping[str, Any] | None


class Filters(TypedDict, total=False):
    memory_id: OneOrMany[str] | None
    agent_id: OneOrMany[str] | None
    pool_id: OneOrMany[str] | None
    visibility: OneOrMany[Visibility] | None
    kind: OneOrMany[Kind] | None
    symbols: OneOrMany[str] | None
    exclude_symbols: OneOrMany[str] | None
    keywords: OneOrMany[str] | None
    fact_key: OneOrMany[str] | None
    fact_key_prefix: str | None
    source: OneOrMany[str] | None
    document_id: OneOrMany[str] | None
    about: OneOrMany[str] | None
    derived_from: OneOrMany[str] | None
    event_type: OneOrMany[str] | None
    log_level: OneOrMany[str] | None
    session_id: OneOrMany[str] | None
    correlation_id: OneOrMany[str] | None
    status: OneOrMany[Status] | None
    validity: OneOrMany[Validity] | None
    known_after: When | None
    known_before: When | None
    valid_from_after: When | None
    valid_from_before: When | None
    min_confidence: float | None
    settled: bool | None
    payload: Mapping[str, Any] | None


class FilteredRead(Filters, AtBasis, total=False):
    pass


class Listing(FilteredRead, Paging, total=False):
    order: Order | None


class Ranking(FilteredRead, total=False):
    limit: int | None
    similarity_threshold: float | None
    half_life_days: float | None
    outcome_weight: float | None
    expand: bool | None
    rerank: bool | None
    relevant_only: bool | None


class Period(TypedDict, total=False):
    fact_key: str | None
    valid_from: When | None
    valid_to: When | None
    known_at: When | None
    review: bool | None


class Content(Period, total=False):
    summary: str | None
    keywords: OneOrMany[str] | None
    symbols: OneOrMany[str] | None
    kind: Kind | None
    payload: Any
    source: str | None
    derived_from: OneOrMany[str] | None
    confidence: float | None


class Described(Content, total=False):
    visibility: Visibility | None
    event_type: str | None
    log_level: str | None
    session_id: str | None
    correlation_id: str | None
    agent_id: str | None
    pool_id: str | None


class MemoryFields(Described, total=False):
    """One memory of a batch."""

    text: Required[str]


class Storing(Described, Idempotent, total=False):
    on_duplicate: Literal["merge", "keep", "error"] | None


class Dated(Idempotent, total=False):
    known_at: When | None


class Judging(Dated, total=False):
    seen_seq: int | None


class Correcting(Content, Idempotent, total=False):
    cascade: bool | None


class Sharing(Period, Idempotent, total=False):
    reason: str | None


class Expiring(Filters, Idempotent, total=False):
    reason: str | None


class Forgetting(Idempotent, total=False):
    earlier_versions: bool | None
    preview_id: str | None


class FilteredForgetting(Expiring, Forgetting, total=False):
    pass


class Promoting(Idempotent, total=False):
    memory_ids: Sequence[str] | None
    kind: OneOrMany[Kind] | None
    visibility: Visibility | None
    on_duplicate: Literal["merge", "error"] | None


class TombstoneQuery(AtBasis, Paging, total=False):
    memory_id: str | None
    include_lifted: bool | None


class EventQuery(AtBasis, Paging, total=False):
    ledger: Literal["memories", "entries"] | None
    type: OneOrMany[str] | None
    subject: str | None
    after_seq: int | None
    order: Literal["oldest", "newest"] | None


class ReceiptQuery(Paging, total=False):
    pool_id: str | None
    agent_id: str | None
    memory_id: str | None
    run_id: str | None
    include_runs: bool | None
    before_memory_id: str | None
    on: date | str | None
    shown_after: When | None
    shown_before: When | None


class Whose(TypedDict, total=False):
    agent_id: str | None
    pool_id: str | None


class EntryWriting(Whose, Idempotent, total=False):
    pass


class TraceFields(Whose, total=False):
    """One trace of a batch."""

    process_name: Required[str]
    data: Any
    metadata: Mapping[str, Any] | None
    timestamp: When | None


class EntryReading(Whose, AtBasis, total=False):
    pass


class EntryForgetting(Forgetting, total=False):
    pool_id: Required[str]
    agent_id: Required[str]
    reason: str | None
    cascade: bool | None
    dry_run: bool | None


class SessionLimits(TypedDict, total=False):
    context_manager_mode: Literal["unified", "mem0"] | None
    token_limit: int | None
    target_ratio: float | None
    max_chars: int | None
    idle_seconds: int | None


class Keeping(EntryWriting, total=False):
    entry_id: str | None
    kind: Kind | None
    visibility: Visibility | None
    symbols: OneOrMany[str] | None
    keywords: OneOrMany[str] | None


class FileListing(EntryReading, Paging, total=False):
    prefix: str | None


class ContextFields(Ranking, total=False):
    query: Required[str]
    max_tokens: int | None


class OutcomeFields(TypedDict, total=False):
    """One outcome of a step. Give `decision`, a position among the agent's decisions, or `memory_id`."""

    decision: int | None
    memory_id: str | None
    value: Required[float]
    known_at: When | None
    horizon: str | None
    metrics: Mapping[str, Any] | None
    lesson: str | None


class AgentFields(Whose, total=False):
    """One agent's part of a step."""

    role: Literal["agent", "ingester", "coordinator"] | None
    decisions: Sequence[MemoryFields | Mapping[str, Any]] | None
    outcomes: Sequence[OutcomeFields | Mapping[str, Any]] | None
    context: ContextFields | Mapping[str, Any] | None


class TraceFilters(TypedDict, total=False):
    process_name: OneOrMany[str] | None
    metadata_run_id: OneOrMany[str] | None
    known_after: When | None
    known_before: When | None


class TraceQuery(TraceFilters, AtBasis, total=False):
    agent_id: OneOrMany[str] | None
    pool_id: OneOrMany[str] | None


class TraceListing(TraceQuery, Paging, total=False):
    order: Literal["newest", "oldest"] | None


class TraceForgetting(TraceFilters, EntryForgetting, total=False):
    trace_id: OneOrMany[str] | None
