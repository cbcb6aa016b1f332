"""What a memory gains from its session: an answer often follows, or sits near, the words that were asked."""

from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, among, run_lengths, run_starts
from .corpus import Corpus
from .relevance import Relevance

NEIGHBOUR_WEIGHTS = (0.15, 0.1)  # for the previous memory, and the one before it
CARRIED = 5  # this many of a session's best gain its best match in full
HELPED = 8  # up to this many gain it in proportion to their own score; the rest gain nothing
HELP_FACTOR = 3


class Pool(NamedTuple):
    positions: Ints
    neighbours: Floats
    session: Floats


def with_sessions(corpus: Corpus, found: Relevance, candidates: Ints) -> Pool:
    """The candidates and the best of their sessions, each with its gains. No session means one of its own."""
    sessions = corpus.session[candidates]
    alone = candidates[sessions == 0]
    single = Pool(alone, np.zeros(len(alone)), found.matched(alone).astype(np.float64))
    if len(alone) == len(candidates):
        return single
    shared = _shared(corpus, found, candidates, np.sort(sessions[sessions != 0]))
    return Pool(*(np.concatenate(columns) for columns in zip(single, shared, strict=True)))


def _shared(corpus: Corpus, found: Relevance, candidates: Ints, sessions: Ints) -> Pool:
    members = among(corpus.session, sessions)
    members = _in_sequence(corpus, members[corpus.visible[members]])
    session = corpus.session[members]
    matched = found.matched(members)
    neighbours = np.zeros(len(members), np.float32)
    for gap, weight in enumerate(NEIGHBOUR_WEIGHTS, 1):
        neighbours[gap:] += np.float32(weight) * matched[:-gap] * (session[gap:] == session[:-gap])
    starts = run_starts(session)
    best = np.maximum.reduceat(matched, starts).repeat(run_lengths(starts, len(members)))
    own = found.total[members] + neighbours

    eligible = found.total[members] > 0
    is_candidate = np.zeros(len(corpus.visible), np.bool_)
    is_candidate[candidates] = True
    kept = is_candidate[members]
    kept[corpus.best(members, (own + best) * eligible, max(len(candidates), 2 * HELPED))] = True
    chosen = (kept & eligible).nonzero()[0]
    chosen = chosen[corpus.best(members[chosen], own[chosen], len(chosen))]
    chosen = chosen[session[chosen].argsort(kind="stable")]

    starts = run_starts(session[chosen])
    place = np.arange(len(chosen)) - starts.repeat(run_lengths(starts, len(chosen)))
    gain = np.where(place < CARRIED, best[chosen], np.minimum(best[chosen], HELP_FACTOR * own[chosen]))
    gain *= place < HELPED
    return Pool(members[chosen], neighbours[chosen].astype(np.float64), gain.astype(np.float64))


def _in_sequence(corpus: Corpus, members: Ints) -> Ints:
    """By session, then time, then the order written."""
    keys = (corpus.order[members], corpus.known_at[members], corpus.session[members])
    sequence = np.lexsort(keys)
    order = keys[0][sequence]
    if (order[1:] == order[:-1]).any():  # rare, and a sort on hashes is slow
        sequence = np.lexsort((corpus.tiebreak[members], *keys))
    return members[sequence]
