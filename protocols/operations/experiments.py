"""What a backtest found: summaries, comparisons and attribution."""
