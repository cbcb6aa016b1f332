"""The record of what each agent was shown."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from .basis import Basis
from .fields import Cursor, Id, Limit, Name, Request, Time


class Receipt(Struct, kw_only=True):
    receipt_id: str
    pool_id: str
    agent_id: str
    key_id: str | None
    run_id: str | None
    operation: str
    shown_at: Annotated[datetime, Meta(description="In a run, the time on its clock.")]
    request: Annotated[dict[str, Any] | None, Meta(description="Null once a memory shown is forgotten.")]
    basis: Basis
    memory_ids: list[str]
    after_seq: Annotated[
        int | None,
        Meta(description="The last event of the caller's ledger by then, whatever the basis. Null if old."),
    ] = None


class ListReceipts(Request, kw_only=True):
    pool_id: Name | None = None
    agent_id: Name | None = None
    memory_id: Annotated[Id, Meta(description="Receipts that show this memory, or a copy of it.")] | None = (
        None
    )
    run_id: Annotated[Id, Meta(description="List this run's receipts instead of live ones.")] | None = None
    include_runs: Annotated[bool, Meta(description="After the live receipts, list each run's.")] = False
    before_memory_id: (
        Annotated[Id, Meta(description="What its author was shown before storing it. In a run, add run_id.")]
        | None
    ) = None
    on: Annotated[Time, Meta(description="Shown on this date.")] | None = None
    shown_after: Annotated[Time, Meta(description="Shown at or after this time.")] | None = None
    shown_before: Annotated[Time, Meta(description="Shown before this time.")] | None = None
    limit: Limit = 100
    cursor: Cursor | None = None


class ReceiptPage(Struct):
    receipts: list[Receipt]
    next_cursor: str | None
