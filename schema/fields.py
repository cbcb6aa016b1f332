"""The field types that requests share."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from . import limits

NOT_BLANK = r"[^\s\u200b-\u200f\u2060\ufeff]"
PRINTABLE = r"^[^\x00-\x20\x7f]([^\x00-\x1f\x7f]*[^\x00-\x20\x7f])?(?!\n)$"

Role = Literal["agent", "ingester", "coordinator", "reviewer", "admin"]
Visibility = Literal["private", "pool", "tenant"]
Kind = Literal["observation", "conclusion", "decision", "lesson", "note"]
Status = Literal["pending", "active", "verified", "disputed", "corrected", "retracted", "rejected"]
Validity = Literal["upcoming", "current", "superseded", "expired"]

PERSON_ROLES: tuple[Role, ...] = ("reviewer", "admin")  # People hold these; programs hold the others.
# By default a read returns the memories that have one of these statuses and one of these validities.
SERVED_STATUSES: tuple[Status, ...] = ("active", "verified", "disputed")
SERVED_VALIDITIES: tuple[Validity, ...] = ("current", "upcoming")
Withdrawal = Literal["corrected", "retracted", "rejected"]
WITHDRAWN_STATUSES: tuple[Withdrawal, ...] = get_args(Withdrawal)

Text = Annotated[str, Meta(pattern=NOT_BLANK, max_length=limits.TEXT_CHARS)]
Summary = Annotated[str, Meta(max_length=limits.SUMMARY_CHARS)]
Source = Annotated[str, Meta(max_length=limits.SOURCE_CHARS)]
Reason = Annotated[
    str, Meta(pattern=NOT_BLANK, max_length=limits.REASON_CHARS, description="Why. Kept in the history.")
]
Label = Annotated[str, Meta(min_length=1, max_length=limits.LABEL_CHARS)]
Labels = Annotated[list[Label], Meta(max_length=limits.LABELS_PER_FIELD)]
Name = Annotated[str, Meta(pattern=PRINTABLE, max_length=limits.NAME_CHARS)]
Names = Annotated[list[Name], Meta(max_length=limits.LABELS_PER_FIELD)]
Id = Annotated[str, Meta(min_length=1, max_length=limits.LABEL_CHARS)]
Ids = Annotated[list[Id], Meta(max_length=limits.IDS_PER_FIELD)]
Share = Annotated[float, Meta(ge=0, le=1)]
Seq = Annotated[int, Meta(ge=0, le=2**48)]
Limit = Annotated[int, Meta(ge=1, le=limits.PAGE_SIZE, description="How many to return, at most.")]
Cursor = Annotated[str, Meta(max_length=2_048, description="The `next_cursor` of the previous page.")]

# Times are parsed by the store, because a bare date means a day's start in one field and its end in another.
Time = Annotated[str, Meta(max_length=64, examples=["2024-03-01T14:30:00Z", "2024-03-01"])]


class Request(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The input of an operation. A misspelt field is refused rather than ignored."""


class Agent(Struct, frozen=True):
    pool_id: str
    agent_id: str
