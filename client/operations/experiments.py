"""What backtests found: summaries, comparisons and attribution."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol, TypedDict, Unpack

from ...schema.basis import Basis
from ...schema.experiments import Attribution, Comparison, Summary
from ..arguments import When
from ..calls import Call, operation
from ..wire import segment


class _HasRunId(Protocol):
    @property
    def run_id(self) -> str: ...


AnyRun = str | _HasRunId  # An id, a `Run` or a handle.


class _Figuring(TypedDict, total=False):
    horizon: str | None
    as_of: When | None
    valid_at: When | None
    as_of_seq: int | None
    recorded_as_of: When | None
    basis: Basis | Mapping[str, Any] | None


class Summarising(_Figuring, total=False):
    points: int | None
    start: int | None


class Attributing(_Figuring, total=False):
    order: Literal["best", "worst"] | None
    min_decisions: int | None
    limit: int | None


def run_ids(runs: Iterable[AnyRun | Iterable[AnyRun]]) -> list[str]:
    """The ids of runs that are given one by one, or in lists."""
    ids: list[str] = []
    for run in runs:
        ids += [run] if isinstance(run, str) else run_ids(run) if isinstance(run, Iterable) else [run.run_id]
    return ids


class ExperimentOperations:
    @operation
    def get_run_summary(self, run_id: str, **options: Unpack[Summarising]) -> Call[Summary]:
        """Sum up a run's decisions at its clock: hit rate, mean, volatility, Sharpe ratio and drawdown."""
        return Call("GET", f"/v1/runs/{segment(run_id)}/summary", Summary, options)

    @operation
    def compare_runs(self, run_id: Iterable[AnyRun], *, horizon: str | None = None) -> Call[Comparison]:
        """Compare each later run with the first, decision by decision, with 95% intervals."""
        return Call("GET", "/v1/comparison", Comparison, {"run_id": run_ids([run_id]), "horizon": horizon})

    @operation
    def attribution(self, run_id: str | None = None, **options: Unpack[Attributing]) -> Call[Attribution]:
        """Rank memories and sources by the outcomes of the decisions that used them: correlation only."""
        return Call("GET", "/v1/attribution", Attribution, {"run_id": run_id, **options})
