"""What happens to a memory after it is stored."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from . import fields
from .basis import Basis, Read
from .filters import Filters
from .memories import GetMemory, KnownAt, NextCursor

Cascade = Annotated[bool, Meta(description="Also dispute the memories derived from it.")]
SeenSeq = Annotated[
    fields.Seq,
    Meta(description="The `basis.as_of_seq` of the read that you judged. 409 if it has changed since."),
]
ReasonToForget = Annotated[fields.Reason, Meta(description="Kept for ever, so do not quote the content.")]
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
_Wider = Annotated[Literal["pool", "tenant"], Meta(description="Default: one step wider.")]
_RightText = Annotated[fields.Text, Meta(description="What is right. Leave out to correct other fields.")]


class Change(fields.Request, kw_only=True):
    memory_id: fields.Id
    reason: fields.Reason | None = None
    known_at: KnownAt | None = None


class ReasonedChange(fields.Request, kw_only=True):
    memory_id: fields.Id
    reason: fields.Reason
    known_at: KnownAt | None = None


class Withdraw(ReasonedChange, kw_only=True):
    cascade: Cascade = False


class VerifyMemory(Change, kw_only=True):
    seen_seq: SeenSeq | None = None


class RejectMemory(Withdraw, kw_only=True):
    seen_seq: SeenSeq | None = None


class Correct(Withdraw, kw_only=True):
    """A field left out is inherited, but for summary, payload and confidence when the text changes."""

    text: _RightText | None = None
    summary: fields.Summary | None = None
    keywords: fields.Labels | None = None
    symbols: fields.Labels | None = None
    kind: fields.Kind | None = None
    payload: Any = None
    source: fields.Source | None = None
    derived_from: fields.Ids | None = None
    confidence: fields.Share | None = None
    fact_key: fields.Label | None = None
    valid_from: fields.Time | None = None
    valid_to: fields.Time | None = None
    review: bool = False


class ShareMemory(Change, kw_only=True):
    visibility: _Wider | None = None
    fact_key: fields.Label | None = None
    valid_from: fields.Time | None = None
    valid_to: fields.Time | None = None
    review: bool = False


class ExpireMatching(Filters, kw_only=True):
    reason: fields.Reason | None = None


class Expired(Struct):
    expired: int
    held: Annotated[int, Meta(description="Verified memories, which were disputed for review instead.")]


class Forget(fields.Request, kw_only=True):
    memory_id: fields.Id
    reason: ReasonToForget | None = None
    cascade: Annotated[bool, Meta(description="Also erase the memories derived from it.")] = False
    earlier_versions: EraseEarlier = False
    dry_run: bool = False
    preview_id: SeenPreview | None = None


class ForgetMatching(Filters, kw_only=True):
    """With no `status` or `validity`, memories of every status and validity match."""

    reason: fields.Reason | None = None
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
    actor: fields.Agent
    reason: str | None
    status: Annotated[fields.Status, Meta(description="The memory's status after this event.")]
    other_memory_id: Annotated[str | None, Meta(description="The correction, copy or cause involved.")]
    value: Annotated[float | None, Meta(description="An outcome's value.")]


class GetHistory(GetMemory, kw_only=True):
    cursor: fields.Cursor | None = None


class History(Struct, omit_defaults=True):
    memory_id: str
    events: list[HistoryEvent]
    basis: Basis
    next_cursor: NextCursor = None


class Tombstone(Struct, kw_only=True):
    tombstone_id: str
    memory_id: str
    visibility: fields.Visibility
    pool_id: str | None
    agent_id: str | None
    cause: fields.Withdrawal
    left_by: fields.Agent
    known_at: datetime
    lifted_at: datetime | None


class ListTombstones(Read, kw_only=True):
    memory_id: fields.Id | None = None
    include_lifted: bool = False
    limit: fields.Limit = 100
    cursor: fields.Cursor | None = None


class TombstonePage(Struct):
    tombstones: list[Tombstone]
    next_cursor: str | None
    basis: Basis


class LiftTombstone(fields.Request, kw_only=True):
    tombstone_id: fields.Id
    reason: fields.Reason | None = None


class SetPolicy(fields.Request, kw_only=True):
    visibility: fields.Visibility
    pool_id: fields.Name | None = None
    agent_id: fields.Name | None = None
    review_kinds: Annotated[
        list[fields.Kind], Meta(description="Agents' memories of these kinds wait for review.")
    ]
    protect_verified: Annotated[bool, Meta(description="Agents' changes to verified memories wait.")] = True


class Policy(Struct, kw_only=True):
    visibility: fields.Visibility
    pool_id: str | None
    agent_id: str | None
    review_kinds: list[fields.Kind]
    protect_verified: bool


class Policies(Struct):
    policies: list[Policy]
