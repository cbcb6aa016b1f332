"""Noticing that a new memory says, in other words, what a withdrawn one said.

`claims.py` reads a text and `comparison.py` compares two; both are pure. The gate calls `detection.py`.
"""
