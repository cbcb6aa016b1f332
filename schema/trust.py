"""What happens to a memory after it is stored."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from .basis import Basis, Read
from .fields import (
    Agent,
    Cursor,
    Id,
    Ids,
    Kind,
    Label,
    Labels,
    Limit,
    Name,
    Reason,
    Request,
    Seq,
    Share,
    Source,
    Status,
    Summary,
    Text,
    Time,
    Visibility,
    Withdrawal,
)
from .filters import Filters
from .memories import GetMemory, KnownAt, NextCursor

Cascade = Annotated[bool, Meta(description="Also dispute the memories derived from it.")]
SeenSeq = Annotated[
    Seq,
    Meta(description="The `basis.as_of_seq` of the read that you judged. 409 if it has changed since."),
]
EraseEarlier = Annotated[bool, Meta(description="Also erase the versions that they corrected.")]
SeenPreview = Annotated[
    str,
    Meta(
        max_length=2_048,
        description="From a `dry_run` with the same options. 409 if more than that showed would be erased.",
    ),
]
EarlierVersions = Annotated[list[str], Meta(description="Corrected by those erased, and left in place.")]
PreviewId = Annotated[str, Meta(description="Send it with the real request to erase nothing but this.")]


class Change(Request, kw_only=True):
    memory_id: Id
    reason: Reason | None = None
    known_at: KnownAt | None = None


class ReasonedChange(Request, kw_only=True):
    memory_id: Id
    reason: Reason
    known_at: KnownAt | None = None


class Withdraw(ReasonedChange, kw_only=True):
    cascade: Cascade = False


class VerifyMemory(Change, kw_only=True):
    seen_seq: SeenSeq | None = None


class RejectMemory(Withdraw, kw_only=True):
    seen_seq: SeenSeq | None = None


class Correct(Withdraw, kw_only=True):
    """A field left out is inherited, but for summary, payload and confidence when the text changes."""

    text: Annotated[Text, Meta(description="What is right. Leave out to correct other fields.")] | None = None
    summary: Summary | None = None
    keywords: Labels | None = None
    symbols: Labels | None = None
    kind: Kind | None = None
    payload: Any = None
    source: Source | None = None
    derived_from: Ids | None = None
    confidence: Share | None = None
    fact_key: Label | None = None
    valid_from: Time | None = None
    valid_to: Time | None = None
    review: bool = False


class ShareMemory(Change, kw_only=True):
    visibility: Annotated[Literal["pool", "tenant"], Meta(description="Default: one step wider.")] | None = (
        None
    )
    fact_key: Label | None = None
    valid_from: Time | None = None
    valid_to: Time | None = None
    review: bool = False


class ExpireMatching(Filters, kw_only=True):
    reason: Reason | None = None


class Expired(Struct):
    expired: int
    held: Annotated[int, Meta(description="Verified memories, which were disputed for review instead.")]


class Forget(Request, kw_only=True):
    memory_id: Id
    reason: Annotated[Reason, Meta(description="Kept for ever, so do not quote the content.")] | None = None
    cascade: Annotated[bool, Meta(description="Also erase the memories derived from it.")] = False
    earlier_versions: EraseEarlier = False
    dry_run: bool = False
    preview_id: SeenPreview | None = None


class ForgetMatching(Filters, kw_only=True):
    """With no `status` or `validity`, memories of every status and validity match."""

    reason: Reason | None = None
    cascade: bool = False
    earlier_versions: EraseEarlier = False
    dry_run: bool = False
    preview_id: SeenPreview | None = None


class Forgotten(Struct):
    forgotten: Annotated[list[str], Meta(description="Erased; with `dry_run`, what would be.")]
    descendants: Annotated[list[str], Meta(description="Derived from those, and left in place.")]
    dry_run: bool
    earlier_versions: EarlierVersions = []
    preview_id: PreviewId = ""


class HistoryEvent(Struct, kw_only=True):
    type: str
    known_at: datetime
    recorded_at: datetime
    seq: int
    actor: Agent
    reason: str | None
    status: Annotated[Status, Meta(description="The memory's status after this event.")]
    other_memory_id: Annotated[str | None, Meta(description="The correction, copy or cause involved.")]
    value: Annotated[float | None, Meta(description="An outcome's value.")]


class GetHistory(GetMemory, kw_only=True):
    cursor: Cursor | None = None


class History(Struct, omit_defaults=True):
    memory_id: str
    events: list[HistoryEvent]
    basis: Basis
    next_cursor: NextCursor = None


class Tombstone(Struct, kw_only=True):
    tombstone_id: str
    memory_id: str
    visibility: Visibility
    pool_id: str | None
    agent_id: str | None
    cause: Withdrawal
    left_by: Agent
    known_at: datetime
    lifted_at: datetime | None


class ListTombstones(Read, kw_only=True):
    memory_id: Id | None = None
    include_lifted: bool = False
    limit: Limit = 100
    cursor: Cursor | None = None


class TombstonePage(Struct):
    tombstones: list[Tombstone]
    next_cursor: str | None
    basis: Basis


class LiftTombstone(Request, kw_only=True):
    tombstone_id: Id
    reason: Reason | None = None


class SetPolicy(Request, kw_only=True):
    visibility: Visibility
    pool_id: Name | None = None
    agent_id: Name | None = None
    review_kinds: Annotated[list[Kind], Meta(description="Agents' memories of these kinds wait for review.")]
    protect_verified: Annotated[bool, Meta(description="Agents' changes to verified memories wait.")] = True


class Policy(Struct, kw_only=True):
    visibility: Visibility
    pool_id: str | None
    agent_id: str | None
    review_kinds: list[Kind]
    protect_verified: bool


class Policies(Struct):
    policies: list[Policy]
