"""What a backtest found: its summary, its comparison with other runs, and attribution to memories."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from . import limits
from .basis import Basis, Read
from .fields import Id, Request, Seq, Status
from .runs import Run

RUNS_COMPARED = 200
SERIES_POINTS = 10_000
GROUPS = 10_000  # Agents, instruments or horizons in one summary.
RANKED = 200

_Horizon = Annotated[
    str,
    Meta(
        max_length=limits.LABEL_CHARS,
        description="Use only outcomes of this horizon; blank for those with none. Default: the commonest.",
    ),
]
_Shown = Annotated[str | None, Meta(description="The one horizon that the figures are for.")]
_Reason = Annotated[str | None, Meta(description="Why `low` and `high` are null.")]


class GetSummary(Read, kw_only=True):
    run_id: Id  # pyright: ignore[reportIncompatibleVariableOverride, reportGeneralTypeIssues]
    horizon: _Horizon | None = None
    points: Annotated[int, Meta(ge=0, le=SERIES_POINTS, description="The most to put in `series`.")] = 1_000
    start: Annotated[Seq, Meta(description="Do not thin the series: page it, from this index.")] | None = None


class Figures(Struct, kw_only=True):
    """Over the outcomes of one horizon. A figure is null if there are too few outcomes to define it."""

    outcomes: Annotated[int, Meta(description="How many decisions have an outcome of this horizon.")]
    hit_rate: Annotated[float | None, Meta(description="The share of outcomes above 0.")] = None
    mean: float | None = None
    volatility: Annotated[float | None, Meta(description="The outcomes' sample standard deviation.")] = None
    sharpe: Annotated[float | None, Meta(description="mean / volatility, for one horizon.")] = None
    annualised_sharpe: Annotated[
        float | None, Meta(description="sharpe * sqrt(a year / the mean wait for an outcome).")
    ] = None
    total: Annotated[float | None, Meta(description="The sum of the outcomes, not compounded.")] = None
    max_drawdown: Annotated[float | None, Meta(description="The largest fall of the running total.")] = None


class AgentFigures(Figures, kw_only=True):
    pool_id: str
    agent_id: str
    decisions: int


class InstrumentFigures(Figures, kw_only=True):
    symbol: Annotated[str | None, Meta(description="Null for decisions that state none.")]
    decisions: int


class HorizonFigures(Figures, kw_only=True):
    horizon: str | None


class Point(Struct, kw_only=True):
    """One settled decision."""

    memory_id: str
    pool_id: str
    agent_id: str
    symbols: list[str]
    decided_at: datetime
    settled_at: datetime
    value: float
    total: Annotated[float, Meta(description="The running total, with all the decisions of this time.")]
    drawdown: Annotated[float, Meta(description="How far `total` is below its highest so far.")]


class Summary(Figures, kw_only=True):
    run: Run
    decisions: int
    settled: Annotated[int, Meta(description="How many decisions have an outcome, of any horizon.")]
    horizon: _Shown
    by_horizon: list[HorizonFigures]
    by_agent: list[AgentFigures]
    by_instrument: list[InstrumentFigures]
    groups_truncated: Annotated[bool, Meta(description="A breakdown lists only its largest groups.")]
    series: list[Point]
    series_thinned: Annotated[bool, Meta(description="`series` is a sample. The figures use everything.")]
    basis: Basis


class Compare(Request, kw_only=True):
    run_id: Annotated[
        list[Id], Meta(min_length=2, max_length=RUNS_COMPARED, description="The first is the baseline.")
    ]
    horizon: _Horizon | None = None


class ComparedRun(Figures, kw_only=True):
    run: Run
    decisions: int
    settled: int


class Setting(Struct):
    """Something that two runs were set up with differently, such as `params.model` or `hide`."""

    name: str
    baseline: Any
    value: Any


class Divergence(Struct, kw_only=True):
    """The first step at which an agent was shown memories of different content in two runs."""

    at: datetime
    pool_id: str
    agent_id: str
    only_in_baseline: list[str]
    only_in_run: list[str]


class Difference(Struct, kw_only=True):
    """A run's outcomes minus the baseline's, over the decisions that the two have in common."""

    run_id: str
    name: str
    mean: Annotated[float | None, Meta(description="Null if there are no pairs.")]
    low: float | None
    high: float | None
    reason: _Reason
    pairs: int
    inherited_pairs: Annotated[int, Meta(description="Those that are one decision, from before a fork.")]
    steps: Annotated[int, Meta(description="How many distinct times the pairs have.")]
    overlap: Annotated[int, Meta(description="How many steps an outcome spans, on average.")]
    unpaired: Annotated[int, Meta(description="This run's settled decisions that have no partner.")]
    baseline_unpaired: int
    settings: list[Setting]
    first_divergence: Divergence | None


class Comparison(Struct, kw_only=True):
    runs: list[ComparedRun]
    differences: list[Difference]
    horizon: _Shown
    horizons: Annotated[list[str | None], Meta(description="All that the baseline has outcomes for.")]
    confidence: Annotated[float, Meta(description="That all the intervals hold together.")]


class GetAttribution(Read, kw_only=True):
    horizon: _Horizon | None = None
    order: Literal["best", "worst"] = "best"
    min_decisions: Annotated[Seq, Meta(description="Leave out what fewer decisions used.")] = 1
    limit: Annotated[int, Meta(ge=1, le=RANKED, description="The length of each ranking, at most.")] = 20


class Contrast(Struct, kw_only=True):
    """The outcomes of the decisions that used something, against those of the others."""

    decisions: int
    mean: float
    other_decisions: int
    other_mean: float | None
    difference: float | None
    low: float | None
    high: float | None
    reason: _Reason


class MemoryContrast(Contrast, kw_only=True):
    memory_id: str
    excerpt: str
    status: Status


class SourceContrast(Contrast, kw_only=True):
    source: str


class Rankings(Struct, kw_only=True):
    decisions: Annotated[int, Meta(description="How many settled decisions were looked at.")]
    memories: list[MemoryContrast]
    sources: list[SourceContrast]
    memories_ranked: Annotated[int, Meta(description="How many memories the list was chosen from.")]
    sources_ranked: int


class Attribution(Struct, kw_only=True):
    note: str
    horizon: _Shown
    horizons: list[str | None]
    cited: Annotated[Rankings, Meta(description="By the decisions' `derived_from`.")]
    shown: Annotated[Rankings, Meta(description="By what their authors' searches had just returned.")]
    basis: Basis
