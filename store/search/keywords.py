"""BM25 over terms and adjacent pairs of terms, with statistics from the visible rows alone."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, run_lengths, run_starts
from .corpus import Corpus
from .segment import Occurrences
from .text import query_terms, term_code

K1 = 1.0
B = 0.4
PAIR_WEIGHT = 0.4


class KeywordMatches(NamedTuple):
    scores: Floats  # at each position; above 0 where a visible row holds a term of the query
    leading: Ints  # the positions whose first term is in the query


def match_keywords(corpus: Corpus, text: str) -> KeywordMatches:
    size = len(corpus.visible)
    phrase, exact = ([term_code(term) for term in terms] for terms in query_terms(text))
    numbers = {code: number for number, code in enumerate(dict.fromkeys(phrase + exact))}
    if not numbers:
        return KeywordMatches(np.zeros(size), np.empty(0, np.int64))
    codes = np.array(list(numbers), np.uint32)
    ascending = codes.argsort()
    wanted = codes[ascending]
    found = corpus.occurrences(wanted)
    terms = ascending[wanted.searchsorted(found.codes)]
    keys = terms * size + found.rows
    pairs = sorted({numbers[first] * len(numbers) + numbers[second] for first, second in pairwise(phrase)})
    if pairs:
        pair_terms, pair_rows = _adjacent(found, terms, np.array(pairs), len(numbers))
        keys = np.concatenate((keys, (len(numbers) + pair_terms) * size + pair_rows))
    leading = found.rows[found.places == 0] if phrase else found.rows[:0]
    return KeywordMatches(_bm25(corpus, keys, len(numbers)), leading)


def _adjacent(found: Occurrences, terms: Ints, pairs: Ints, term_count: int) -> tuple[Ints, Ints]:
    """Which of the query's pairs stand side by side in a row, and in which rows."""
    firsts = (found.places[1:] == found.places[:-1] + 1).nonzero()[0]
    firsts = firsts[found.rows[firsts] == found.rows[firsts + 1]]
    seen = terms[firsts] * term_count + terms[firsts + 1]
    numbers = pairs.searchsorted(seen)
    asked = pairs.take(numbers, mode="clip") == seen
    return numbers[asked], found.rows[firsts[asked]]


def _bm25(corpus: Corpus, keys: Ints, single_terms: int) -> Floats:
    """Each key is one occurrence: its term's number times the corpus's size, plus its position."""
    size = len(corpus.visible)
    if not len(keys):
        return np.zeros(size)
    keys.sort()  # so every row's terms are summed in the query's order
    starts = run_starts(keys)
    counts = run_lengths(starts, len(keys))
    keys = keys[starts]
    terms = keys // size
    rows = keys - terms * size
    total = int(np.count_nonzero(corpus.visible))
    lengths = corpus.lengths()
    mean_length = max(int(lengths.sum()) / total, 1)
    rarity = np.array([math.log(1 + (total - n + 0.5) / (n + 0.5)) for n in np.bincount(terms).tolist()])
    rarity[single_terms:] *= PAIR_WEIGHT
    weights = rarity[terms] * counts / (counts + K1 * (1 - B) + K1 * B / mean_length * lengths[rows])
    return np.bincount(rows, weights, size).astype(np.float64, copy=False)
