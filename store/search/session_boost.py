"""Boost a memory for matches in its session: an answer often follows the memory that matches the query."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Floats, Floats32, Ints, among, greatest_in_run, run_lengths, run_starts
from .columns import whole
from .corpus import Corpus
from .relevance import Query, Relevance
from .session_gains import Sessions, session_gains
from .versions import FIRST_RANKER

CANDIDATES = 100
# These two choose among the memories of a session. With the first ranker they also give `neighbours`.
NEIGHBOUR_WEIGHTS = (0.15, 0.1)  # for the previous memory, and the one before it
ANSWER_WEIGHT = 0.3  # added for the previous memory, when it asks a question
FULLY_BOOSTED = 5  # a session's top memories, which keep all that they gain from it
BOOSTED_PER_SESSION = 8  # later ones, up to this rank, gain at most BOOST_FACTOR times their own score
BOOST_FACTOR = 3

_EXTRA_ROUNDS = 2


class Boosted(NamedTuple):
    """Positions, with the parts of their scores that come from their sessions."""

    positions: Ints
    gains: dict[str, Floats]


def candidates(corpus: Corpus, scores: NDArray[Any], limit: int) -> Ints:
    """The best positions. If a few sessions hold most of them, the best from other sessions are added."""
    depth = max(CANDIDATES, limit)
    chosen = latest = corpus.top_positions(scores, depth)
    for _ in range(_EXTRA_ROUNDS):
        sessions = corpus.session[latest]
        sessions = sessions[sessions != 0]
        if len(sessions) <= depth // 2:
            break
        sessions.sort()
        later = sessions[BOOSTED_PER_SESSION:]
        crowded = later[later == sessions[:-BOOSTED_PER_SESSION]]  # once for each row that gets no boost
        if len(latest) < depth or len(crowded) <= depth // 2:
            break
        scores = scores.copy()
        scores[among(whole(corpus.session), crowded)] = 0
        latest = corpus.top_positions(scores, depth)
        chosen = np.union1d(chosen, latest)
    return chosen


def with_sessions(corpus: Corpus, query: Query, relevance: Relevance, positions: Ints) -> Boosted:
    """Boost the candidates, of which some have a session, and the best of their sessions.

    A memory with no session is its own session.
    """
    sessions = corpus.session[positions]
    alone = positions[sessions == 0]
    shared = _boost_sessions(corpus, query, relevance, positions, np.sort(sessions[sessions != 0]))
    single = {"session": relevance.matched(alone).astype(np.float64)}
    if query.ranker != FIRST_RANKER and len(alone):
        single["session"] += (relevance.total[alone] + single["session"]) * _lift(relevance, shared)
    nothing = np.zeros(len(alone))
    return Boosted(
        np.concatenate((alone, shared.positions)),
        {name: np.concatenate((single.get(name, nothing), gain)) for name, gain in shared.gains.items()},
    )


def _lift(relevance: Relevance, shared: Boosted) -> float:
    """By what share sessions raised their best score. Other memories get as much, or they would be buried."""
    total = relevance.total[shared.positions]
    if_alone = float((total + relevance.matched(shared.positions)).max())
    return max(float(reduce(np.add, shared.gains.values(), total).max()) / if_alone - 1, 0)


def _boost_sessions(
    corpus: Corpus, query: Query, relevance: Relevance, positions: Ints, sessions: Ints
) -> Boosted:
    members = among(whole(corpus.session), sessions)
    members = _in_session_order(corpus, members[corpus.visible[members]])
    session = corpus.session[members]
    matched = relevance.matched(members)
    is_question = corpus.mask(relevance.questions)[members]
    neighbours = _from_neighbours(session, matched, is_question)
    best = greatest_in_run(matched, session)
    total = relevance.total[members]
    own = total + neighbours

    eligible = total > 0
    kept = corpus.mask(positions)[members]
    kept[corpus.best(members, (own + best) * eligible, max(len(positions), 2 * BOOSTED_PER_SESSION))] = True
    chosen = (kept & eligible).nonzero()[0]
    at = members[chosen]
    if query.ranker == FIRST_RANKER:
        gain = _limited(best[chosen], own[chosen], _places(corpus, at, own[chosen])).astype(np.float64)
        return Boosted(at, {"session": gain, "neighbours": neighbours[chosen].astype(np.float64)})

    shown = Sessions(members, session, matched, best, is_question)
    gains = session_gains(corpus, query.text, relevance, shown, chosen)
    gain = reduce(np.add, gains.values())
    allowed = _limited(gain, total[chosen] + gains["neighbours"], _places(corpus, at, total[chosen] + gain))
    share = np.divide(allowed, gain, out=np.zeros(len(at)), where=gain > 0)
    return Boosted(at, {name: part * share for name, part in gains.items()})


def _places(corpus: Corpus, positions: Ints, scores: NDArray[Any]) -> Ints:
    """Each position's place among those of its session, from 0 for the best."""
    session = corpus.session[positions]
    order = corpus.best(positions, scores, len(positions))
    order = order[session[order].argsort(kind="stable")]
    starts = run_starts(session[order])
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - starts.repeat(run_lengths(starts, len(order)))
    return places


def _limited(gain: NDArray[Any], own: NDArray[Any], places: Ints) -> NDArray[Any]:
    """What each may keep of its gain, so that one session cannot flood a result."""
    kept = np.where(places < FULLY_BOOSTED, gain, np.minimum(gain, BOOST_FACTOR * own))
    return kept * (places < BOOSTED_PER_SESSION)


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
