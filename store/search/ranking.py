"""Rank the visible rows of a corpus. Scores depend on those rows alone, and are reproducible to the bit."""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Floats32, Ints
from .balance import balanced
from .columns import NO_ROWS
from .corpus import Corpus
from .evidence import Evidence, word_evidence
from .hit import Hit
from .keywords import KeywordMatches
from .matching import Matches, match
from .passage_ranking import Shortlist, shortlist
from .relevance import Query, Relevance
from .session_boost import candidates, with_sessions
from .text import QueryTerms
from .versions import RANKER_VERSION

__all__ = ["RANKER_VERSION", "Corpus", "Hit", "Query", "nearest", "rank"]

MAX_OUTCOME_EFFECT = 0.5  # a track record changes a score by at most this fraction


class _Side(NamedTuple):
    """The passages, or the other memories, with the query's matches among them."""

    corpus: Corpus
    query: Query
    terms: QueryTerms
    keywords: KeywordMatches
    cosines: Floats32 | None

    def evidence(self, at: Ints, named: Ints = NO_ROWS) -> Evidence:
        words, is_named = word_evidence(self.corpus, self.query.text, self.terms, self.keywords, at)
        is_named |= np.isin(at, self.query.about) | np.isin(at, named)
        return Evidence(
            words, None if self.cosines is None else self.cosines[at].astype(np.float64), is_named
        )


def rank(
    corpus: Corpus, query: Query, matches: Matches | None = None, best: Shortlist | None = None
) -> list[Hit]:
    """The best `query.limit` rows, best first. Without a model, only rows that match a keyword.

    Passages and other memories are ranked apart, each with word statistics of their own, and then merged.
    `best` is the `shortlist` of passages, if that has been made already.
    """
    if query.limit < 1 or not corpus.visible.any():
        return []
    terms, keywords, cosines, in_passages = matches or match(corpus, query.text, query.vector)
    others = corpus.only(corpus.visible & ~in_passages.passages.visible) if in_passages else corpus
    memory_side = keywords and _Side(others, query, terms, keywords, cosines)
    memories = _rank_memories(memory_side) if memory_side else []
    if in_passages is None:
        return memories

    shown = corpus.only(in_passages.passages.visible)
    side = _Side(shown, query, in_passages.question.own_terms, in_passages.keywords, cosines)
    at, parts, factors, named = best or shortlist(corpus, query, in_passages, cosines)
    passages = _hits(side, at, parts, factors, named)
    if not (memory_side and memories and passages):
        return memories or passages
    for_memories, for_passages = memory_side.evidence(_positions(memories)), side.evidence(at, named)
    hits = passages + balanced(memories, for_memories, passages, for_passages)
    order = corpus.best(_positions(hits), np.array([hit.score for hit in hits]), query.limit)
    return [hits[index] for index in order.tolist()]


def _rank_memories(side: _Side) -> list[Hit]:
    corpus, query, _, keywords, cosines = side
    relevance = Relevance(corpus, query, keywords, cosines)
    factors = relevance.decay(query)
    unboosted = relevance.total if factors is None else relevance.total * factors
    at, gains = candidates(corpus, unboosted, query.limit), None
    if corpus.session[at].any():
        at, gains = with_sessions(corpus, query, relevance, at)
    matches = relevance.matches(at)
    parts = matches | relevance.bonuses(at) | (gains or {"session": reduce(np.add, matches.values())})
    return _hits(side, at, parts, None if factors is None else factors[at])


def _hits(
    side: _Side,
    at: Ints,
    given: Mapping[str, Floats | Floats32],
    factors: Floats | None,
    named: Ints = NO_ROWS,
) -> list[Hit]:
    """The best of the candidates `at`, once their outcomes and age have counted."""
    corpus, query, _, _, cosines = side
    parts = dict(given)
    scores = np.zeros(len(at))
    for part in parts.values():
        scores += part
    if query.outcome_weight > 0 and query.track_signal:
        signals = np.clip([query.track_signal(position) for position in at.tolist()], -1, 1)
        parts["outcome"] = scores * signals * (MAX_OUTCOME_EFFECT * min(query.outcome_weight, 1))
        scores = scores + parts["outcome"]
    if factors is not None:
        decayed = scores * factors
        parts["recency"], scores = decayed - scores, decayed

    if query.relevant_only:
        allowed = side.evidence(at, named).kept(corpus, at).nonzero()[0]
        best = allowed[corpus.best(at[allowed], scores[allowed], query.limit)]
    else:
        best = corpus.best(at, scores, query.limit)
    positions: list[int] = at[best].tolist()
    similarities = [None] * len(best) if cosines is None else cosines[positions].tolist()
    shares = zip(*(part[best].tolist() for part in parts.values()), strict=True)
    return [
        Hit(position, score, cosine and _clip(cosine), {n: s for n, s in zip(parts, share, strict=True) if s})
        for position, score, cosine, share in zip(
            positions, scores[best].tolist(), similarities, shares, strict=True
        )
    ]


def _positions(hits: list[Hit]) -> Ints:
    return np.array([hit.position for hit in hits], np.int64)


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
