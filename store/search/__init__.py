"""Ranking by keywords and by meaning. It is given a mask of visible rows, and knows nothing of ledgers."""
