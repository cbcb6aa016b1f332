"""The filters that lists, searches, contexts and counts share."""

from typing import Annotated, Any

from msgspec import Meta

from .basis import AsOf, AsOfSeq, InRun, RecordedAsOf, Replayed, ValidAt
from .fields import (
    Ids,
    Kind,
    Label,
    Labels,
    Names,
    Request,
    Seq,
    Share,
    Source,
    Status,
    Time,
    Validity,
    Visibility,
)

_PayloadFilter = Annotated[
    dict[str, Any], Meta(description='Values that the payload must hold, such as {"pe": {"$lt": 20}}.')
]
About = Annotated[Labels, Meta(description="Companies, by id, symbol or name. It follows their renames.")]


class Filters(Request, kw_only=True):
    """A memory must match every filter given. A list matches any of its values."""

    memory_id: Ids | None = None
    agent_id: Annotated[Names, Meta(description="Only memories by these agents.")] | None = None
    pool_id: Names | None = None
    visibility: list[Visibility] | None = None
    kind: list[Kind] | None = None
    symbols: Annotated[Labels, Meta(description="Tickers, matched exactly.")] | None = None
    exclude_symbols: Labels | None = None
    about: About | None = None
    keywords: Labels | None = None
    fact_key: Labels | None = None
    fact_key_prefix: Label | None = None
    source: list[Source] | None = None
    document_id: Annotated[Ids, Meta(description="Only passages of these documents.")] | None = None
    derived_from: Ids | None = None
    event_type: Labels | None = None
    log_level: Labels | None = None
    session_id: Labels | None = None
    correlation_id: Labels | None = None
    status: Annotated[list[Status], Meta(description="Default: active, verified, disputed.")] | None = None
    validity: Annotated[list[Validity], Meta(description="Default: current, upcoming.")] | None = None
    known_after: Annotated[Time, Meta(description="Known at or after this time.")] | None = None
    known_before: Annotated[Time, Meta(description="Known before this time.")] | None = None
    valid_from_after: Annotated[Time, Meta(description="`valid_from` at or after this time.")] | None = None
    valid_from_before: Annotated[Time, Meta(description="`valid_from` before this time.")] | None = None
    min_confidence: Share | None = None
    settled: Annotated[bool, Meta(description="Decisions with (true) or without an outcome.")] | None = None
    payload: _PayloadFilter | None = None


class FilteredRead(Filters, kw_only=True):
    """Filters plus the fields of `Read`, which are repeated because a struct can have only one base."""

    as_of: AsOf | None = None
    valid_at: ValidAt | None = None
    as_of_seq: AsOfSeq | None = None
    recorded_as_of: RecordedAsOf | None = None
    ledger_hash: Label | None = None
    ranker: Label | None = None
    run_id: InRun | None = None
    run_seq: Seq | None = None
    basis: Replayed | None = None
