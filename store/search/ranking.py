"""Rank the visible rows of a corpus. Scores depend on those rows alone, and are reproducible to the bit."""

from dataclasses import dataclass

import numpy as np

from .corpus import Corpus
from .matching import Matches, match
from .relevance import Query, Relevance
from .session_boost import candidates, with_sessions

__all__ = ["RANKER_VERSION", "Corpus", "Hit", "Query", "nearest", "rank"]

RANKER_VERSION = 1
MAX_OUTCOME_EFFECT = 0.5  # a track record changes a score by at most this fraction


@dataclass
class Hit:
    position: int
    score: float
    similarity: float | None
    parts: dict[str, float]  # the components of the score, which add up to it


def rank(corpus: Corpus, query: Query, matches: Matches | None = None) -> list[Hit]:
    """The best `query.limit` rows, best first. Without a model, only rows that match a keyword."""
    if query.limit < 1 or not corpus.visible.any():
        return []
    relevance = Relevance(corpus, query, matches or match(corpus, query.text, query.vector))
    factors = relevance.decay(query.as_of, query.half_life_days) if query.half_life_days else None
    unboosted = relevance.total if factors is None else relevance.total * factors
    boosted = with_sessions(corpus, relevance, candidates(corpus, unboosted, query.limit))
    at = boosted.positions

    own_parts = relevance.matches(at) | relevance.bonuses(at)
    parts = {name: part.astype(np.float64) for name, part in own_parts.items()}
    parts |= {"session": boosted.session, "neighbours": boosted.neighbours}
    scores = np.zeros(len(at))
    for part in parts.values():
        scores += part
    if query.outcome_weight > 0 and query.track_signal:
        signals = np.clip([query.track_signal(position) for position in at.tolist()], -1, 1)
        parts["outcome"] = scores * signals * (MAX_OUTCOME_EFFECT * min(query.outcome_weight, 1))
        scores = scores + parts["outcome"]
    if factors is not None:
        decayed = scores * factors[at]
        parts["recency"], scores = decayed - scores, decayed

    best = corpus.best(at, scores, query.limit)
    positions: list[int] = at[best].tolist()
    cosines = [None] * len(best) if relevance.cosines is None else relevance.cosines[positions].tolist()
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
