"""The live event stream: subscription arguments and events."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from .basis import InRun
from .fields import Agent, Id, Ids, Kind, Label, Labels, Names, Request, Seq, Status
from .filters import About
from .memories import Memory

EventType = Literal[
    "memory.stored", "memory.held", "memory.verified", "memory.disputed", "memory.corrected",
    "memory.retracted", "memory.rejected", "memory.expired", "memory.shared", "memory.linked",
    "memory.settled", "tombstone.left", "tombstone.lifted", "content.forgotten", "tenant.created",
    "key.created", "key.revoked", "grant.created", "grant.revoked", "policy.set", "run.created",
    "run.deleted", "run.finished", "run.clock_moved", "memory.mended", "instrument.recorded",
]  # fmt: skip


class Watch(Request, kw_only=True):
    """Without `after` or `after_seq`, the stream starts now. A list matches any of its values."""

    after: Annotated[Label, Meta(description="Resume after the event with this `id`.")] | None = None
    after_seq: Annotated[Seq, Meta(description="Start after this seq. 0 replays all.")] | None = None
    run_id: InRun | None = None
    type: list[EventType] | None = None
    memory_id: Ids | None = None
    kind: list[Kind] | None = None
    symbols: Labels | None = None
    about: About | None = None
    fact_key: Labels | None = None
    agent_id: Annotated[Names, Meta(description="Only events about memories by these agents.")] | None = None
    pool_id: Names | None = None


class FeedEvent(Struct, kw_only=True):
    id: Annotated[str, Meta(description="Send it as `Last-Event-ID` or `after` to resume after this event.")]
    seq: int
    type: str
    known_at: datetime
    recorded_at: datetime
    actor: Agent
    subject: Annotated[Id, Meta(description="The id of the memory, tombstone, key, grant or run concerned.")]
    memory_id: str | None = None
    fact_key: str | None = None
    status: Annotated[Status | None, Meta(description="The memory's status as the event is sent.")] = None
    memory: Annotated[Memory | None, Meta(description="Its current state. Null if pending or withdrawn.")] = (
        None
    )
    other_memory_id: Annotated[
        str | None, Meta(description="The correction, original, copy, cause or link's target involved.")
    ] = None
    reason: str | None = None
    facts: Annotated[dict[str, Any] | None, Meta(description="Details of an administrative event.")] = None


class EventBatch(Struct, kw_only=True):
    events: list[FeedEvent]
    resume_after: Annotated[str, Meta(description="Send it as `after` to go on from here.")]
    more: Annotated[bool, Meta(description="Whether further events may be waiting already.")]
