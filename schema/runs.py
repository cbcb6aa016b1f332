"""Backtests: a simulated clock over pinned data."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from .fields import Agent, Cursor, Id, Ids, Kind, Label, Request, Seq, Time, Visibility
from .filters import Filters
from .memories import NextCursor

PARAMS_BYTES = 64 * 1024  # As JSON. Every replica holds the params of every run in memory.

_Params = Annotated[Any, Meta(description="Any JSON that describes the run. A fork inherits it by default.")]
_ParamsFilter = Annotated[
    dict[str, Any], Meta(description='Values that `params` must hold, such as {"k": {"$gte": 5}}.')
]
_Hide = Annotated[
    list[Filters],
    Meta(
        max_length=16, description="Filters, or a list of them. What they match does not exist for the run."
    ),
]


class Run(Struct, kw_only=True):
    run_id: str
    name: str
    owner: Agent
    clock: datetime
    started_at: Annotated[datetime, Meta(description="The clock's first value.")]
    as_of_seq: Annotated[int, Meta(description="The run sees real data up to this seq.")]
    fork_from: str | None
    created_at: datetime
    hide: Annotated[list[Filters], Meta(description="What any of these matches is hidden.")] = []
    no_lessons: bool = False
    blind: bool = False
    experiment: str | None = None
    params: Any = None
    finished_at: Annotated[datetime | None, Meta(description="In real time. Null until then.")] = None


class Runs(Struct, omit_defaults=True):
    runs: list[Run]
    next_cursor: NextCursor = None


class ListRuns(Request, kw_only=True):
    experiment: Label | None = None
    params: _ParamsFilter | None = None
    finished: bool | None = None
    cursor: Cursor | None = None


class CreateRun(Request, kw_only=True):
    name: Annotated[Label, Meta(description="Required, except that a fork inherits it.")] | None = None
    clock: Annotated[Time, Meta(description="Required, except that a fork inherits it.")] | None = None
    as_of_seq: Annotated[Seq, Meta(description="See real data up to this seq. Default: now.")] | None = None
    fork_from: (
        Annotated[Id, Meta(description="Inherit what this run wrote while its clock was at most `clock`.")]
        | None
    ) = None
    experiment: Annotated[Label, Meta(description="Groups runs. A fork inherits it.")] | None = None
    params: _Params = None
    hide: _Hide | None = None
    no_lessons: Annotated[bool, Meta(description="Hide every lesson, and those on outcomes too.")] = False
    no_memory: Annotated[bool, Meta(description="Hide every memory.")] = False
    blind: Annotated[bool, Meta(description="Show its keys aliases for companies, and no dates.")] = False
    blind_seed: Annotated[Label, Meta(description="Runs with one seed have the same aliases.")] | None = None


class OneRun(Request, kw_only=True):
    run_id: Id


class MoveClock(OneRun, kw_only=True):
    to: Time


class Promote(OneRun, kw_only=True):
    memory_ids: Annotated[Ids, Meta(description="Default: all the run's own served memories.")] | None = None
    kind: list[Kind] | None = None
    visibility: Annotated[Visibility, Meta(description="Default: each memory's own.")] | None = None
    on_duplicate: Literal["merge", "error"] = "merge"
