"""Ranking over what a caller can see: text analysis, vectors and their fusion."""
