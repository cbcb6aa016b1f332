"""What backtests found: the summary of a run, comparisons of runs, and attribution to memories."""
