"""Boost a memory for matches in its session: an answer often follows the memory that matches the query."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Floats, Floats32, Ints, among, run_lengths, run_starts
from .columns import whole
from .corpus import Corpus
from .relevance import Relevance

CANDIDATES = 100
NEIGHBOUR_WEIGHTS = (0.15, 0.1)  # for the previous memory, and the one before it
ANSWER_WEIGHT = 0.3  # added for the previous memory, when it asks a question
FULLY_BOOSTED = 5  # a session's top memories, which gain the score of its best match in full
BOOSTED_PER_SESSION = 8  # later ones, up to this rank, gain at most BOOST_FACTOR times their own score
BOOST_FACTOR = 3

_EXTRA_ROUNDS = 2


class Boosted(NamedTuple):
    """Positions, with what each gains from its neighbours and from its session's best match."""

    positions: Ints
    neighbours: Floats
    session: Floats


def candidates(corpus: Corpus, scores: NDArray[Any], limit: int) -> Ints:
    """The best positions. If a few sessions hold most of them, the best from other sessions are added."""
    depth = max(CANDIDATES, limit)
    chosen = latest = corpus.top_positions(scores, depth)
    for _ in range(_EXTRA_ROUNDS):
        sessions = np.sort(corpus.session[latest])
        sessions = sessions[sessions != 0]
        later = sessions[BOOSTED_PER_SESSION:]
        crowded = later[later == sessions[:-BOOSTED_PER_SESSION]]  # once for each row that gets no boost
        if len(latest) < depth or len(crowded) <= depth // 2:
            break
        scores = scores.copy()
        scores[among(whole(corpus.session), crowded)] = 0
        latest = corpus.top_positions(scores, depth)
        chosen = np.union1d(chosen, latest)
    return chosen


def with_sessions(corpus: Corpus, relevance: Relevance, positions: Ints) -> Boosted:
    """Boost the candidates and the best of their sessions. A memory with no session is its own session."""
    sessions = corpus.session[positions]
    alone = positions[sessions == 0]
    single = Boosted(alone, np.zeros(len(alone)), relevance.matched(alone).astype(np.float64))
    if len(alone) == len(positions):
        return single
    shared = _boost_sessions(corpus, relevance, positions, np.sort(sessions[sessions != 0]))
    return Boosted(
        np.concatenate((single.positions, shared.positions)),
        np.concatenate((single.neighbours, shared.neighbours)),
        np.concatenate((single.session, shared.session)),
    )


def _boost_sessions(corpus: Corpus, relevance: Relevance, positions: Ints, sessions: Ints) -> Boosted:
    members = among(whole(corpus.session), sessions)
    members = _in_session_order(corpus, members[corpus.visible[members]])
    session = corpus.session[members]
    matched = relevance.matched(members)
    neighbours = _from_neighbours(session, matched, corpus.mask(relevance.questions)[members])
    starts = run_starts(session)
    best = np.maximum.reduceat(matched, starts).repeat(run_lengths(starts, len(members)))
    own = relevance.total[members] + neighbours

    eligible = relevance.total[members] > 0
    kept = corpus.mask(positions)[members]
    kept[corpus.best(members, (own + best) * eligible, max(len(positions), 2 * BOOSTED_PER_SESSION))] = True
    chosen = (kept & eligible).nonzero()[0]
    chosen = chosen[corpus.best(members[chosen], own[chosen], len(chosen))]
    chosen = chosen[session[chosen].argsort(kind="stable")]

    starts = run_starts(session[chosen])
    rank = np.arange(len(chosen)) - starts.repeat(run_lengths(starts, len(chosen)))
    gain = np.where(rank < FULLY_BOOSTED, best[chosen], np.minimum(best[chosen], BOOST_FACTOR * own[chosen]))
    gain *= rank < BOOSTED_PER_SESSION
    return Boosted(members[chosen], neighbours[chosen].astype(np.float64), gain.astype(np.float64))


def _from_neighbours(session: Ints, matched: Floats32, is_question: Bools) -> Floats32:
    gains = np.zeros(len(session), np.float32)
    for gap, weight in enumerate(NEIGHBOUR_WEIGHTS, 1):
        share = is_question[:-1] * ANSWER_WEIGHT + weight if gap == 1 else weight
        gains[gap:] += share * matched[:-gap] * (session[gap:] == session[:-gap])
    return gains


def _in_session_order(corpus: Corpus, members: Ints) -> Ints:
    """Sort by session, then time, then the order of writing."""
    keys = (corpus.order[members], corpus.known_at[members], corpus.session[members])
    sequence = np.lexsort(keys)
    order = keys[0][sequence]
    if (order[1:] == order[:-1]).any():  # rare, and a sort on hashes is slow
        sequence = np.lexsort((corpus.tiebreak[members], *keys))
    return members[sequence]
