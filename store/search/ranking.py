"""Rank the visible rows of a corpus for a query."""

from collections.abc import Callable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np

from .corpus import Corpus
from .keywords import keyword_scores

__all__ = ["Corpus", "Hit", "Query", "nearest", "rank"]


@dataclass
class Query:
    text: str
    vector: bytes
    limit: int
    as_of: int
    timezone: ZoneInfo
    half_life_days: float | None = None
    similarity_threshold: float | None = None
    outcome_weight: float = 0.0
    track_signal: Callable[[int], float] | None = None


@dataclass
class Hit:
    position: int
    score: float
    similarity: float | None
    parts: dict[str, float]


def rank(corpus: Corpus, query: Query) -> list[Hit]:
    if not corpus.visible.any():
        return []
    keyword = keyword_scores(corpus, query.text)
    cosines = corpus.cosines(query.vector) if query.vector and corpus.dimensions else None
    eligible = keyword > 0 if cosines is None else corpus.visible
    if cosines is not None and query.similarity_threshold is not None:
        eligible = eligible & (cosines >= query.similarity_threshold)
    at = eligible.nonzero()[0]
    parts = {"keyword": keyword[at] / (keyword.max() or 1)}
    if cosines is not None:
        parts["meaning"] = np.maximum(cosines[at], 0).astype(np.float64)
    scores = np.add.reduce(list(parts.values()))
    return [
        Hit(
            int(at[n]),
            float(scores[n]),
            None if cosines is None else float(cosines[at[n]]),
            {name: float(part[n]) for name, part in parts.items()},
        )
        for n in corpus.best(at, scores, query.limit)
    ]


def nearest(corpus: Corpus, vector: bytes, limit: int, threshold: float) -> list[tuple[int, float]]:
    """The visible positions closest in meaning to a text's vectors, with their cosines, best first."""
    if not vector or not corpus.dimensions or limit < 1:
        return []
    cosines = corpus.cosines(vector)
    close = ((cosines >= threshold) & corpus.visible).nonzero()[0]
    chosen = close[corpus.best(close, cosines[close], limit)]
    return list(zip(chosen.tolist(), np.minimum(cosines[chosen], 1).tolist(), strict=True))
