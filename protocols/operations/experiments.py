"""What a backtest found: summaries, comparisons and attribution."""

from ...schema.experiments import Attribution, Compare, Comparison, GetAttribution, GetSummary, Summary
from ...store.caller import Permission
from ...store.experiments.reader import ExperimentReader
from ..operation import operation


@operation(get="/v1/runs/{run_id}/summary", needs=Permission.READ, large_replies=True)
async def get_run_summary(request: GetSummary, reader: ExperimentReader) -> Summary:
    """Sum up a run's decisions at its clock: hit rate, mean, volatility, Sharpe ratio and drawdown."""
    return await reader.summary(request)


@operation(get="/v1/comparison", needs=Permission.READ, large_replies=True)
async def compare_runs(request: Compare, reader: ExperimentReader) -> Comparison:
    """Compare each later run with the first, decision by decision, with 95% intervals."""
    return await reader.comparison(request)


@operation(get="/v1/attribution", needs=Permission.READ, large_replies=True)
async def get_attribution(request: GetAttribution, reader: ExperimentReader) -> Attribution:
    """Rank memories and sources by the outcomes of the decisions that used them. It is correlation only."""
    return await reader.attribution(request)
