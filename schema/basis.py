"""A read's basis: the times and the ledger position at which it is answered."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from .fields import Id, Label, Request, Seq, Time

AsOf = Annotated[
    Time, Meta(description="Answer with only what was known by then. A bare date is that day's start.")
]
ValidAt = Annotated[Time, Meta(description="Answer with what was true then. Defaults to `as_of`.")]
AsOfSeq = Annotated[Seq, Meta(description="Ignore ledger events after this seq.")]
RecordedAsOf = Annotated[Time, Meta(description="Ignore ledger events recorded after this time.")]
InRun = Annotated[Id, Meta(description="Work inside this run, as its owner, a reviewer or an admin.")]


class Basis(Struct, kw_only=True, omit_defaults=True):
    """The times and ledger position that a read used. Send it back as `basis` to repeat the read."""

    as_of: datetime
    valid_at: datetime
    as_of_seq: int
    ledger_hash: str
    ranker: str
    recorded_as_of: datetime | None = None
    run_id: str | None = None
    run_seq: int | None = None


class StatedBasis(Request, kw_only=True):
    """The basis fields of a request. All are optional."""

    as_of: AsOf | None = None
    valid_at: ValidAt | None = None
    as_of_seq: AsOfSeq | None = None
    recorded_as_of: RecordedAsOf | None = None
    ledger_hash: Label | None = None
    ranker: Label | None = None
    run_id: InRun | None = None
    run_seq: Seq | None = None


Replayed = Annotated[StatedBasis, Meta(description="The `basis` of an earlier reply, to repeat that read.")]


class Read(StatedBasis, kw_only=True):
    """The input of any read of memories."""

    basis: Replayed | None = None
