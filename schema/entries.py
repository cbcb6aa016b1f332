"""Types shared by all entries: session messages and pages, workspace files and traces."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from .basis import Read
from .fields import Name, Request, Time
from .memories import ActingFor
from .trust import EarlierVersions, EraseEarlier, PreviewId, ReasonToForget, SeenPreview

Whose = Annotated[Name, Meta(description="Leave out, unless reading or acting for another agent.")]
HappenedAt = Annotated[Time, Meta(description="When it happened, if not now. Only a label.")]


class EntryWrite(Request, kw_only=True):
    agent_id: ActingFor | None = None
    pool_id: ActingFor | None = None


class EntryRead(Read, kw_only=True):
    """`as_of_seq` is a position in the ledger of entries, not in the ledger of memories."""

    agent_id: Whose | None = None
    pool_id: Whose | None = None


class ForgetEntries(Request, kw_only=True):
    pool_id: Name
    agent_id: Name
    reason: ReasonToForget | None = None
    cascade: Annotated[bool, Meta(description="Also erase what derives from the memories erased.")] = False
    earlier_versions: EraseEarlier = False
    dry_run: bool = False
    preview_id: SeenPreview | None = None


class ForgottenEntries(Struct, kw_only=True):
    entries: Annotated[int, Meta(description="How many were erased; with `dry_run`, would be.")]
    forgotten: Annotated[list[str], Meta(description="Memories made from the entries, erased too.")]
    descendants: Annotated[list[str], Meta(description="Memories derived from `forgotten`, not erased.")]
    dry_run: bool
    earlier_versions: EarlierVersions = []
    preview_id: PreviewId = ""


class Written(Struct):
    entry_id: str
    known_at: datetime
