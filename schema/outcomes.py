"""The outcomes of decisions, and the track records of the memories that those decisions cite."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from .basis import InRun
from .fields import Id, Label, Request, Summary, Time

Return = Annotated[float, Meta(ge=-1e15, le=1e15, description="A return, where 0 is neutral.")]
SettledAt = Annotated[Time, Meta(description="When the result became knowable.")]
Horizon = Annotated[Label, Meta(description="Such as 5d. Replaces an outcome of that horizon.")]


class Outcome(Struct, kw_only=True):
    memory_id: str
    value: float
    known_at: datetime
    horizon: str | None
    metrics: dict[str, Any] | None
    lesson: str | None


class TrackRecord(Struct, frozen=True):
    """The settled decisions that cite a memory, each counted once, by its latest outcome."""

    decisions: int = 0
    wins: int = 0
    losses: int = 0
    mean_value: float | None = None


class RecordOutcome(Request, kw_only=True):
    memory_id: Annotated[Id, Meta(description="The decision.")]
    value: Return
    known_at: SettledAt | None = None
    horizon: Horizon | None = None
    metrics: dict[str, Any] | None = None
    lesson: Summary | None = None
    run_id: InRun | None = None
