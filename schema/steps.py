"""A whole step of a backtest in one request."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct, field

from . import limits
from .fields import Id, Name, Request, Summary, Time
from .memories import NewMemory, StoredMemory
from .outcomes import Horizon, Outcome, Return, SettledAt
from .runs import OneRun
from .search import Context, GetContext

_Position = Annotated[int, Meta(ge=0, description="A position in this agent's `decisions`, from 0.")]
_Whose = Annotated[Name, Meta(description="Default: the caller's own.")]
_RunRole = Annotated[
    Literal["agent", "ingester", "coordinator"], Meta(description="Default: agent, or a run key's own.")
]
_Decisions = Annotated[
    list[NewMemory], Meta(max_length=limits.BATCH_SIZE, description="Here `kind` defaults to decision.")
]


class StepOutcome(Request, kw_only=True):
    """Give either `decision` or `memory_id`."""

    decision: _Position | None = None
    memory_id: Annotated[Id, Meta(description="An earlier decision.")] | None = None
    value: Return
    known_at: SettledAt | None = None
    horizon: Horizon | None = None
    metrics: dict[str, Any] | None = None
    lesson: Summary | None = None


_Outcomes = Annotated[list[StepOutcome], Meta(max_length=limits.BATCH_SIZE)]


class AgentPart(Request, kw_only=True):
    """One agent's part of a step. It is written and read as with that agent's key of the run."""

    pool_id: _Whose | None = None
    agent_id: _Whose | None = None
    role: _RunRole | None = None
    decisions: _Decisions = field(default_factory=list[NewMemory])
    outcomes: _Outcomes = field(default_factory=list[StepOutcome])
    context: Annotated[GetContext, Meta(description="Read once the clock has moved.")] | None = None


class TakeStep(OneRun, kw_only=True):
    agents: Annotated[list[AgentPart], Meta(min_length=1, max_length=limits.AGENTS_PER_STEP)]
    to: Annotated[Time, Meta(description="The owner moves the clock here, after the writes.")] | None = None

    free_json_values: ClassVar[int] = limits.BATCH_VALUES


class AgentResult(Struct):
    decisions: list[StoredMemory]
    outcomes: list[Outcome]
    context: Context | None


class Step(Struct):
    clock: datetime
    agents: Annotated[list[AgentResult], Meta(description="One for each of the request's, in order.")]
