"""BM25 over terms and adjacent pairs of terms, with statistics from the visible rows alone."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Floats32, Ints, run_lengths
from .corpus import Corpus
from .segment import FOLLOWER, LEADS
from .text import QueryTerms, term_code

K1 = 0.8
B = 0.3
PAIR_WEIGHT = 0.4
MAX_TERMS = 1024

_QUESTION_MARK = term_code("?")


class KeywordMatches(NamedTuple):
    scores: Floats32  # at each position; above 0 where a visible row holds a term of the query
    leading: list[Ints]  # for each name in the query, the positions that begin with it
    questions: Ints  # the visible positions that hold a question mark


def match_keywords(corpus: Corpus, query: QueryTerms) -> KeywordMatches:
    phrase, exact, names = ([term_code(term) for term in terms[:MAX_TERMS]] for terms in query)
    codes = list(dict.fromkeys(phrase + exact))
    bounds, positions, postings = corpus.occurrences(np.array([*codes, _QUESTION_MARK], np.uint32))
    edges: list[int] = bounds[:-1].tolist()
    positions, questions = positions[: edges[-1]], positions[edges[-1] :]
    spans = dict(zip(codes, pairwise(edges), strict=True))
    named = [slice(*spans[code]) for code in dict.fromkeys(names) if code in spans]
    leading = [positions[span].compress(postings[span] & LEADS != 0) for span in named]

    # A pair is scored as one more term, found where its first word has the right follower.
    followers = postings & FOLLOWER
    columns = [positions]
    for first, second in dict.fromkeys(pairwise(phrase)):
        start, stop = spans[first]
        if start < stop:
            columns.append(positions[start:stop].compress(followers[start:stop] == second & FOLLOWER))
            edges.append(edges[-1] + len(columns[-1]))
    scores = _bm25(corpus, np.concatenate(columns), np.array(edges), len(codes))
    return KeywordMatches(scores, leading, questions)


def _bm25(corpus: Corpus, positions: Ints, bounds: Ints, single_terms: int) -> Floats32:
    """Occurrences come term by term, so every row's terms are summed in the query's order."""
    scores = np.zeros(len(corpus.visible), np.float32)
    if not len(positions):
        return scores
    begins = np.empty(len(positions) + 1, np.bool_)
    np.not_equal(positions[1:], positions[:-1], out=begins[1:-1])
    begins[bounds] = True
    starts = begins[:-1].nonzero()[0]
    counts = run_lengths(starts, len(positions)).astype(np.float32)
    rows = positions[starts]
    firsts = starts.searchsorted(bounds)
    holders = firsts[1:] - firsts[:-1]

    total = int(np.count_nonzero(corpus.visible))
    rarity = np.array([math.log(1 + (total - n + 0.5) / (n + 0.5)) for n in holders.tolist()], np.float32)
    rarity[single_terms:] *= PAIR_WEIGHT
    lengths = corpus.lengths()
    saturation = lengths.take(rows).astype(np.float32)
    saturation *= K1 * B / max(int(lengths.sum(dtype=np.uint32)) / total, 1)
    saturation += K1 * (1 - B)
    saturation += counts
    counts *= rarity.repeat(holders)
    counts /= saturation
    np.add.at(scores, rows, counts)
    return scores
