"""Ranking by keywords and by meaning. It is given a mask of visible rows, and knows nothing of ledgers.

A row is one memory's terms and vectors in a `SearchIndex`. A search joins several indexes into a `Corpus`,
and a row's number there is its position. Start reading at `ranking.rank`.
"""
