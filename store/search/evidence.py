"""Whether a row is relevant at all. A score cannot say, because it is relative to the best match."""

import math
import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Floats, Ints
from .corpus import Corpus
from .keywords import MAX_TERMS, KeywordMatches
from .question import instruction_weights
from .text import QueryTerms, query_terms, term_code
from .vocabulary import MONTHS, NOT_TICKERS, WEEKDAYS

RELEVANT = 1.0  # the strength from which a row is relevant

_ENOUGH_WORDS = 0.6  # as a share of the query
_ENOUGH_WORDS_ALONE = 0.4  # without a model
_BOTH = 0.6  # words and meaning are enough together when each is nearly enough
_BESIDE_RELEVANT = 0.6  # without a model, a weaker row is kept if some other is relevant
_RARE_WORDS = 3  # a long query's words are shared out as if it had only this many, all rare
_NAME_WEIGHT = 0.7  # of a rare word's weight: a name still informs when a desk often writes it
_YEAR_WEIGHT = 0.3
_ASSUMED_ROWS = 100  # added to the count, since a word is not common for being in one row of two
_RARE_IN = 100
_SHORTEST_RARE_NAME = 5
_MOSTLY_CAPITALS = 0.8
_READ_CHARACTERS = 2_000

_CAPITALISED = re.compile(r"(?<=[^.?!\s] )[A-Z][^\W\d_]+")
_SHORT_WORD = re.compile(r"\b[A-Za-z][a-z]{1,4}\b")
_YEARS = frozenset(map(str, range(1970, 2070)))
_CALENDAR = frozenset(query_terms(" ".join((*MONTHS, *WEEKDAYS))).phrase)


class Evidence(NamedTuple):
    """For each of some rows."""

    words: Floats  # the share of the query's words that it has, rare ones counting for more
    cosines: Floats | None
    is_named: Bools  # it has a ticker or a rare name of the query, or is about a company that it names

    def strength(self, enough_cosine: float) -> Floats:
        if self.cosines is None:
            return np.maximum(self.words / _ENOUGH_WORDS_ALONE, self.is_named)
        words, meaning = self.words / _ENOUGH_WORDS, self.cosines.clip(min=0) / enough_cosine
        return np.maximum.reduce([words, meaning, _BOTH * (words + meaning), self.is_named * RELEVANT])

    def kept(self, corpus: Corpus, at: Ints) -> Bools:
        """The relevant rows, and those in a session with one: a reply seldom repeats its question."""
        strength = self.strength(chance_cosine(corpus))
        relevant = strength >= RELEVANT
        if self.cosines is None and relevant.any():
            relevant = strength >= _BESIDE_RELEVANT
        sessions = corpus.session[at]
        return relevant | ((sessions != 0) & np.isin(sessions, sessions[strength >= RELEVANT]))


def chance_cosine(corpus: Corpus) -> float:
    """What the closest row seldom reaches for an unrelated query. More rows give chance more tries."""
    rows = int(np.count_nonzero(corpus.visible))
    return min(0.19 + 0.04 * math.log(max(rows / 5, 1)), 0.45)


def word_evidence(
    corpus: Corpus, text: str, terms: QueryTerms, keywords: KeywordMatches, at: Ints
) -> tuple[Floats, Bools]:
    """Each row's share of the query's words, and whether it has a ticker or a rare name of the query."""
    rows = int(np.count_nonzero(corpus.visible))
    capitalised = _CAPITALISED.findall(" ".join(text[:_READ_CHARACTERS].split()))
    names = set(query_terms(" ".join(capitalised)).phrase) - _CALENDAR
    phrase, exact = terms.phrase[:MAX_TERMS], terms.exact[:MAX_TERMS]
    weights = instruction_weights(phrase) | dict.fromkeys(_YEARS.intersection(phrase), _YEAR_WEIGHT)
    rarest = math.log(1 + (rows + _ASSUMED_ROWS) / 1.5)

    def holders(term: str) -> tuple[int, Bools]:
        held = keywords.holders(term)
        found = held.take(held.searchsorted(at), mode="clip") == at if len(held) else np.zeros(len(at), bool)
        return len(held), found

    matched, asked, is_named = np.zeros(len(at)), 0.0, np.zeros(len(at), np.bool_)
    for term in dict.fromkeys(phrase or exact):
        count, found = holders(term)
        weight = math.log(1 + (rows + _ASSUMED_ROWS) / (max(count, 1) + 0.5)) / rarest * weights.get(term, 1)
        if term in names and term not in weights:
            weight = max(weight, _NAME_WEIGHT)
            if len(term) >= _SHORTEST_RARE_NAME and count <= max(3, rows / _RARE_IN):
                is_named |= found
        matched += weight * found
        asked += weight
    for term in dict.fromkeys(exact):
        if term.isupper() and len(term) > 1 and term not in NOT_TICKERS:
            is_named |= holders(term)[1]
    is_named |= _has_lower_case_ticker(corpus, text, keywords, at)
    return np.minimum(matched / (min(asked, _RARE_WORDS) or 1), 1), is_named


def _has_lower_case_ticker(corpus: Corpus, text: str, keywords: KeywordMatches, at: Ints) -> Bools:
    """A query's `msft` is a ticker if the memories that have that word nearly all write it in capitals."""
    holders: dict[str, int] = {}
    for word in _SHORT_WORD.findall(text[:_READ_CHARACTERS]):
        for stem in query_terms(word).phrase:  # A stop word has none.
            if (count := len(keywords.holders(stem))) and word.upper() not in NOT_TICKERS:
                holders[word.upper()] = count
    found = np.zeros(len(at), np.bool_)
    if not holders:
        return found
    bounds, positions, _ = corpus.occurrences(np.array(list(map(term_code, holders)), np.uint32))
    for count, (start, stop) in zip(holders.values(), pairwise(bounds.tolist()), strict=True):
        in_capitals = np.unique(positions[start:stop])
        if len(in_capitals) >= _MOSTLY_CAPITALS * count:
            found |= np.isin(at, in_capitals)
    return found
