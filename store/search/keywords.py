"""BM25, with statistics taken from the visible rows alone."""

import math

import numpy as np

from .arrays import Floats, run_lengths, run_starts
from .corpus import Corpus
from .text import query_terms, term_code

K1 = 1.2
B = 0.3


def keyword_scores(corpus: Corpus, text: str) -> Floats:
    """A score for each position: above 0 where a visible row holds a term of the query."""
    size = len(corpus.visible)
    phrase, exact = query_terms(text)
    codes = np.array(list(dict.fromkeys(map(term_code, phrase + exact))), np.uint32)
    if not len(codes):
        return np.zeros(size)
    in_text = codes.argsort()
    wanted = codes[in_text]
    found = corpus.occurrences(wanted)
    keys = in_text[wanted.searchsorted(found.codes)] * size + found.rows
    keys.sort()
    starts = run_starts(keys)
    counts = run_lengths(starts, len(keys))
    terms, rows = np.divmod(keys[starts], size)
    total = int(np.count_nonzero(corpus.visible))
    lengths = corpus.lengths()
    mean_length = max(int(lengths.sum()) / total, 1)
    rarity = np.array([math.log(1 + (total - n + 0.5) / (n + 0.5)) for n in np.bincount(terms).tolist()])
    weights = rarity[terms] * counts / (counts + K1 * (1 - B) + K1 * B / mean_length * lengths[rows])
    return np.bincount(rows, weights, size).astype(np.float64, copy=False)
