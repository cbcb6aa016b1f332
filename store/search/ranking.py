"""Rank the visible rows of a corpus. The result is a function of those rows alone, to the bit."""

import numpy as np

from .corpus import Corpus
from .matching import Matches, match
from .query import Hit, Query
from .relevance import Relevance
from .session_boost import candidates, with_sessions

__all__ = ["RANKER_VERSION", "Corpus", "Hit", "Query", "nearest", "rank"]

RANKER_VERSION = 1
OUTCOME_REACH = 0.5  # the share of its score that a track record can add to a memory or take from it


def rank(corpus: Corpus, query: Query, matches: Matches | None = None) -> list[Hit]:
    """The best `query.limit` rows, best first. Without a model, only rows that match a keyword."""
    if query.limit < 1 or not corpus.visible.any():
        return []
    found = Relevance(corpus, query, matches or match(corpus, query.text, query.vector))
    factors = found.decay(query.as_of, query.half_life_days) if query.half_life_days else None
    prospects = found.total if factors is None else found.total * factors
    pool = with_sessions(corpus, found, candidates(corpus, prospects, query.limit))
    at = pool.positions

    parts = {name: part.astype(np.float64) for name, part in (found.matches(at) | found.bonuses(at)).items()}
    parts |= {"session": pool.session, "neighbours": pool.neighbours}
    scores = np.zeros(len(at))
    for part in parts.values():
        scores += part
    if query.outcome_weight > 0 and query.track_signal:
        signals = np.clip([query.track_signal(position) for position in at.tolist()], -1, 1)
        parts["outcome"] = scores * signals * (OUTCOME_REACH * min(query.outcome_weight, 1))
        scores = scores + parts["outcome"]
    if factors is not None:
        decayed = scores * factors[at]
        parts["recency"], scores = decayed - scores, decayed

    best = corpus.best(at, scores, query.limit)
    positions: list[int] = at[best].tolist()
    cosines = [None] * len(best) if found.cosines is None else found.cosines[positions].tolist()
    shares = zip(*(part[best].tolist() for part in parts.values()), strict=True)
    return [
        Hit(position, score, cosine and _clip(cosine), {n: s for n, s in zip(parts, share, strict=True) if s})
        for position, score, cosine, share in zip(
            positions, scores[best].tolist(), cosines, shares, strict=True
        )
    ]


def nearest(corpus: Corpus, vector: bytes, limit: int, threshold: float) -> list[tuple[int, float]]:
    """The visible positions closest in meaning to a text's vectors, with their cosines, best first."""
    if not vector or not corpus.dimensions or limit < 1:
        return []
    cosines = corpus.cosines(vector)
    close = ((cosines >= threshold) & corpus.visible).nonzero()[0]
    chosen = close[corpus.best(close, cosines[close], limit)]
    return list(zip(chosen.tolist(), map(_clip, cosines[chosen].tolist()), strict=True))


def _clip(cosine: float) -> float:
    """Rounding can carry a cosine just past its range."""
    return max(-1.0, min(cosine, 1.0))
