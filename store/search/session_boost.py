"""What a memory gains from its session: an answer often follows, or sits near, the words that were asked."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import Bools, Floats, Floats32, Ints, among, run_lengths, run_starts
from .columns import whole
from .corpus import Corpus
from .relevance import Relevance

CANDIDATES = 100
NEIGHBOUR_WEIGHTS = (0.15, 0.1)  # for the previous memory, and the one before it
ANSWER_WEIGHT = 0.3  # more for the previous one, when it asks a question
CARRIED = 5  # this many of a session's best gain its best match in full
HELPED = 8  # up to this many gain it in proportion to their own score; the rest gain nothing
HELP_FACTOR = 3

_WIDENINGS = 2


class Pool(NamedTuple):
    positions: Ints
    neighbours: Floats
    session: Floats


def candidates(corpus: Corpus, prospects: NDArray[Any], limit: int) -> Ints:
    """The best positions. While a few sessions hold most of them, the best outside those join them."""
    depth = max(CANDIDATES, limit)
    chosen = latest = corpus.contenders(prospects, depth)
    for _ in range(_WIDENINGS):
        sessions = np.sort(corpus.session[latest])
        sessions = sessions[sessions != 0]
        unhelped = sessions[HELPED:][sessions[HELPED:] == sessions[:-HELPED]]
        if len(latest) < depth or len(unhelped) <= depth // 2:
            break
        prospects = prospects.copy()
        prospects[among(whole(corpus.session), unhelped)] = 0
        latest = corpus.contenders(prospects, depth)
        chosen = np.union1d(chosen, latest)
    return chosen


def with_sessions(corpus: Corpus, found: Relevance, contenders: Ints) -> Pool:
    """The contenders and the best of their sessions, each with its gains. No session means one of its own."""
    sessions = corpus.session[contenders]
    alone = contenders[sessions == 0]
    single = Pool(alone, np.zeros(len(alone)), found.matched(alone).astype(np.float64))
    if len(alone) == len(contenders):
        return single
    shared = _shared(corpus, found, contenders, np.sort(sessions[sessions != 0]))
    return Pool(
        np.concatenate((single.positions, shared.positions)),
        np.concatenate((single.neighbours, shared.neighbours)),
        np.concatenate((single.session, shared.session)),
    )


def _shared(corpus: Corpus, found: Relevance, contenders: Ints, sessions: Ints) -> Pool:
    members = among(whole(corpus.session), sessions)
    members = _in_sequence(corpus, members[corpus.visible[members]])
    session = corpus.session[members]
    matched = found.matched(members)
    neighbours = _from_neighbours(session, matched, _holds(corpus, found.questions)[members])
    starts = run_starts(session)
    best = np.maximum.reduceat(matched, starts).repeat(run_lengths(starts, len(members)))
    own = found.total[members] + neighbours

    eligible = found.total[members] > 0
    kept = _holds(corpus, contenders)[members]
    kept[corpus.best(members, (own + best) * eligible, max(len(contenders), 2 * HELPED))] = True
    chosen = (kept & eligible).nonzero()[0]
    chosen = chosen[corpus.best(members[chosen], own[chosen], len(chosen))]
    chosen = chosen[session[chosen].argsort(kind="stable")]

    starts = run_starts(session[chosen])
    place = np.arange(len(chosen)) - starts.repeat(run_lengths(starts, len(chosen)))
    gain = np.where(place < CARRIED, best[chosen], np.minimum(best[chosen], HELP_FACTOR * own[chosen]))
    gain *= place < HELPED
    return Pool(members[chosen], neighbours[chosen].astype(np.float64), gain.astype(np.float64))


def _from_neighbours(session: Ints, matched: Floats32, asks: Bools) -> Floats32:
    gains = np.zeros(len(session), np.float32)
    for gap, weight in enumerate(NEIGHBOUR_WEIGHTS, 1):
        share = asks[:-1] * ANSWER_WEIGHT + weight if gap == 1 else weight
        gains[gap:] += share * matched[:-gap] * (session[gap:] == session[:-gap])
    return gains


def _holds(corpus: Corpus, positions: Ints) -> Bools:
    marked = np.zeros(len(corpus.visible), np.bool_)
    marked[positions] = True
    return marked


def _in_sequence(corpus: Corpus, members: Ints) -> Ints:
    """By session, then time, then the order written."""
    keys = (corpus.order[members], corpus.known_at[members], corpus.session[members])
    sequence = np.lexsort(keys)
    order = keys[0][sequence]
    if (order[1:] == order[:-1]).any():  # rare, and a sort on hashes is slow
        sequence = np.lexsort((corpus.tiebreak[members], *keys))
    return members[sequence]
