"""BM25 over terms and adjacent pairs of terms, with statistics from the visible rows alone."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Floats32, Ints, run_lengths
from .corpus import Corpus
from .segment import IS_FIRST_TERM, NEXT_TERM_MASK
from .text import QueryTerms, term_code

K1 = 0.8
B = 0.3
PAIR_WEIGHT = 0.4
MAX_TERMS = 1024

_QUESTION_MARK = term_code("?")


class TermScores(NamedTuple):
    """What each term, and then each pair, adds to the score of each row that holds it."""

    bounds: list[int]  # term n's rows are positions[bounds[n] : bounds[n + 1]], ascending
    positions: Ints
    scores: Floats32
    weights: list[float]  # of each term, by its rarity


class KeywordMatches(NamedTuple):
    scores: Floats32  # at each position; above 0 where a visible row has a term of the query
    leading: list[Ints]  # for each capitalised word of the query, the positions that begin with it
    questions: Ints  # the visible positions that hold a question mark
    numbers: dict[int, int]  # by a term's code, its number in `by_term`
    by_term: TermScores

    def holders(self, term: str) -> Ints:
        """The visible positions that hold a term of the query, ascending."""
        number = self.numbers.get(term_code(term))
        bounds, positions, _, _ = self.by_term
        return positions[:0] if number is None else positions[bounds[number] : bounds[number + 1]]


def match_keywords(
    corpus: Corpus, query: QueryTerms, weights: dict[str, float] | None = None
) -> KeywordMatches:
    """A term counts once unless it has a weight, and a pair counts as the lesser of its terms."""
    weight = {term_code(term): share for term, share in (weights or {}).items()}
    phrase, exact, names = ([term_code(term) for term in terms[:MAX_TERMS]] for terms in query)
    codes = {code: number for number, code in enumerate(dict.fromkeys(phrase + exact))}
    bounds, positions, postings = corpus.occurrences(np.array([*codes, _QUESTION_MARK], np.uint32))
    edges: list[int] = bounds[:-1].tolist()
    positions, questions = positions[: edges[-1]], positions[edges[-1] :]
    spans = dict(zip(codes, pairwise(edges), strict=True))
    named = [slice(*spans[code]) for code in dict.fromkeys(names) if code in spans]
    leading = [positions[span].compress(postings[span] & IS_FIRST_TERM != 0) for span in named]

    # Each pair of adjacent terms is scored as one more term. Its occurrences are those of its first term
    # whose posting records the second as the next term.
    next_terms = postings & NEXT_TERM_MASK
    columns, shares = [positions], [weight.get(code, 1.0) for code in codes]
    for first, second in dict.fromkeys(pairwise(phrase)):
        start, stop = spans[first]
        if start < stop:
            columns.append(positions[start:stop].compress(next_terms[start:stop] == second & NEXT_TERM_MASK))
            edges.append(edges[-1] + len(columns[-1]))
            shares.append(PAIR_WEIGHT * min(weight.get(first, 1.0), weight.get(second, 1.0)))
    by_term = _bm25(corpus, np.concatenate(columns), np.array(edges), shares)
    scores = np.zeros(len(corpus.visible), np.float32)
    np.add.at(scores, by_term.positions, by_term.scores)  # in the query's order, so scores are reproducible
    return KeywordMatches(scores, leading, questions, codes, by_term)


def _bm25(corpus: Corpus, positions: Ints, bounds: Ints, weights: list[float]) -> TermScores:
    """`positions[bounds[n] : bounds[n + 1]]` are term n's occurrences."""
    if not len(positions):
        return TermScores([0] * len(bounds), positions, np.zeros(0, np.float32), weights)
    begins = np.empty(len(positions) + 1, np.bool_)
    np.not_equal(positions[1:], positions[:-1], out=begins[1:-1])
    begins[bounds] = True
    starts = begins[:-1].nonzero()[0]
    counts = run_lengths(starts, len(positions)).astype(np.float32)
    rows = positions[starts]
    firsts = starts.searchsorted(bounds)
    row_counts = firsts[1:] - firsts[:-1]

    total = int(np.count_nonzero(corpus.visible))
    idf = np.array([math.log(1 + (total - n + 0.5) / (n + 0.5)) for n in row_counts.tolist()], np.float32)
    idf *= np.array(weights, np.float32)
    lengths = corpus.lengths()
    denominators = lengths.take(rows).astype(np.float32)
    denominators *= K1 * B / max(int(lengths.sum(dtype=np.uint32)) / total, 1)
    denominators += K1 * (1 - B)
    denominators += counts
    counts *= idf.repeat(row_counts)
    counts /= denominators
    return TermScores(firsts.tolist(), rows, counts, idf.tolist())
