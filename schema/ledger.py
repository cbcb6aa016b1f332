"""The audit log, as reviewers and admins read it."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from .basis import Basis, Read
from .fields import Agent, Cursor, Id, Label, Labels, Limit, Request, Seq


class LedgerEvent(Struct, kw_only=True):
    seq: int
    type: str
    recorded_at: datetime
    known_at: datetime
    subject: Annotated[str, Meta(description="The id of the memory, key, grant or run concerned.")]
    space: str | None
    actor: Agent
    role: str
    key_id: str | None
    facts: dict[str, Any]
    digest: Annotated[str | None, Meta(description="Salted SHA-256 of the content, which is not shown.")]
    header: Annotated[str, Meta(description="The exact text that was hashed.")]
    hash: Annotated[str, Meta(description="SHA-256 of the previous event's hash and then `header`.")]


class ListEvents(Read, kw_only=True):
    ledger: Literal["memories", "entries"] = "memories"
    type: Labels | None = None
    subject: Id | None = None
    after_seq: Seq = 0
    order: Literal["oldest", "newest"] = "oldest"
    limit: Limit = 100
    cursor: Cursor | None = None


class EventPage(Struct):
    events: list[LedgerEvent]
    next_cursor: str | None
    basis: Basis


class Verify(Request, kw_only=True):
    seq: Annotated[Seq, Meta(description="With `hash`: an earlier head to check against.")] | None = None
    hash: Label | None = None


class Fault(Struct):
    ledger: Annotated[str, Meta(description="`memories`, `entries`, or a run's id.")]
    seq: int
    problem: str


class Verification(Struct, kw_only=True):
    ok: bool
    seq: Annotated[int, Meta(description="The head of the tenant's ledger.")]
    hash: str
    events_checked: Annotated[int, Meta(description="In the tenant's, the entries' and the runs' ledgers.")]
    first_bad: Fault | None
