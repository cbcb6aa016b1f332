"""Score passages: by their words and meaning, their document, and the section that they stand in."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Floats, Floats32, Ints
from .corpus import Corpus
from .document_choice import Named, document_bonuses, mostly, named_by_title
from .keywords import KeywordMatches, match_keywords
from .passages import Passages, TitleColumn
from .question import LOWER_CASE_NAME, Question
from .relevance import INSTRUMENT_WEIGHT, PERIOD_WEIGHT, SUBJECT_WEIGHT, Query, dated_in, decay, meaning_of
from .session_boost import CANDIDATES
from .text import query_terms

NAME_WEIGHT = 0.2  # of a word that named the document: it is on every page
SAME_PAGE = 0.5
CROWDING = 0.9
UNCROWDED = 3  # how many of a document's passages keep their whole score
UNCROWDED_IF_NAMED = 8

_LEAST_SHARE = 0.3
_NEARLY_BEST = 0.9


class Lookups(NamedTuple):
    """What a question finds in the caches. Only the event loop may read those."""

    titled: list[tuple[str, Ints]]
    with_symbol: Ints
    by_author: Ints


class PassageMatches(NamedTuple):
    passages: Passages
    question: Question
    lookups: Lookups
    named: Named
    keywords: KeywordMatches


class Shortlist(NamedTuple):
    """The best passages, with the parts of their scores."""

    positions: Ints
    parts: dict[str, Floats]
    decay: Floats | None
    named: Ints  # the positions in a document whose company the question surely names


def match_passages(corpus: Corpus, passages: Passages, question: Question, found: Lookups) -> PassageMatches:
    named = named_by_title(passages, question, found.titled)
    names = query_terms(" ".join(named.words))
    weights = question.weights | dict.fromkeys(names.phrase + names.exact, NAME_WEIGHT)
    keywords = match_keywords(corpus.only(passages.visible), question.terms, weights)
    return PassageMatches(passages, question, found, named, keywords)


def shortlist(corpus: Corpus, query: Query, matches: PassageMatches, cosines: Floats32 | None) -> Shortlist:
    """It reads no cache, so it may run on any thread."""
    passages, question, lookups, named, keywords = matches
    positions, documents = passages.positions, passages.documents
    about = corpus.mask(query.about)[positions]
    with_symbol = corpus.mask(lookups.with_symbol)[positions]
    certainty = np.maximum(named.certainty, mostly(passages, about | with_symbol))
    of_document = document_bonuses(passages, question, certainty).astype(np.float32)
    is_named = (certainty > 0)[documents]
    is_sure = certainty > LOWER_CASE_NAME
    asked_for = is_sure & (of_document >= _NEARLY_BEST * of_document.max())
    preferred = (asked_for | ~asked_for.any())[documents]

    keyword = keywords.scores[positions]
    section = _section_bonuses(passages.topics, question.topics)
    if is_sure.any():  # Every other company has a balance sheet too.
        section *= is_named
    parts = {"keyword": _relative(keyword, preferred)}
    if cosines is None:
        eligible = (keyword > 0) | about | is_named
    else:
        close = cosines[positions]
        eligible = close >= (-2 if query.similarity_threshold is None else query.similarity_threshold)
        parts["meaning"] = meaning_of(close, float(close.max(where=preferred, initial=-1)))
    parts |= {"document": of_document[documents], "section": section}
    parts["instrument"] = (about & ~is_named) * np.float32(INSTRUMENT_WEIGHT)
    parts["subject"] = corpus.mask(lookups.by_author)[positions] * np.float32(SUBJECT_WEIGHT)
    if query.periods:
        # When a filing became known says nothing of the year that it reports on.
        by_time = (passages.titles[TitleColumn.YEAR] == 0) | (not question.naming.years)
        in_period = dated_in(corpus, query.periods)[positions] & by_time[documents]
        parts["period"] = in_period * np.float32(PERIOD_WEIGHT)

    total = np.zeros(len(positions), np.float32)
    for part in parts.values():
        total += part
    total *= eligible
    factors = decay(corpus.known_at[positions], total, keyword, query)
    scores = total if factors is None else total * factors
    chosen = _without_copies(
        passages, _candidates(corpus, passages, scores, max(CANDIDATES, 3 * query.limit))
    )
    kept = {name: part[chosen].astype(np.float64) for name, part in parts.items()}
    kept["crowding"] = total[chosen] * (_shares(passages, chosen, asked_for[documents[chosen]]) - 1)
    sure = chosen[is_sure[documents[chosen]]]
    return Shortlist(positions[chosen], kept, None if factors is None else factors[chosen], positions[sure])


def _relative(keyword: Floats32, preferred: Bools) -> Floats32:
    """As a share of the best match in the preferred documents. A better one elsewhere gets up to 1.5."""
    best = keyword.max(where=preferred, initial=0) or keyword.max() or np.float32(1)
    shares = keyword / best
    return np.minimum(shares, np.float32(1.5) - np.float32(0.5) / np.maximum(shares, 1))


def _section_bonuses(topics: Ints, wanted: dict[int, float]) -> Floats32:
    bonuses = np.zeros(len(topics), np.float32)
    for bit, bonus in wanted.items():
        np.maximum(bonuses, (topics & bit != 0) * np.float32(bonus), out=bonuses)
    return bonuses


def _candidates(corpus: Corpus, passages: Passages, scores: Floats32 | Floats, depth: int) -> Ints:
    """Indexes of the best passages, and of the best of each of the best documents, best first."""
    best_of_document = np.zeros(len(passages.sizes), scores.dtype)
    np.maximum.at(best_of_document, passages.documents, scores)
    scored = scores > 0
    groups = scored.nonzero()[0], (scored & (scores == best_of_document[passages.documents])).nonzero()[0]
    chosen = np.union1d(*(at[corpus.best(passages.positions[at], scores[at], depth)] for at in groups))
    return chosen[corpus.best(passages.positions[chosen], scores[chosen], len(chosen))]


def _without_copies(passages: Passages, chosen: Ints) -> Ints:
    """Sharing copies a passage into another space. Only the first of its copies is kept."""
    documents = passages.documents[chosen]
    ids: list[int] = passages.titles[TitleColumn.DOCUMENT_ID, documents].tolist()
    places: list[int] = passages.places[chosen].tolist()
    numbers: list[int] = documents.tolist()
    first: dict[tuple[int, int], int] = {}
    kept = [
        first.setdefault((id_, place), n) == n for id_, place, n in zip(ids, places, numbers, strict=True)
    ]
    return chosen[np.array(kept, np.bool_)]


def _shares(passages: Passages, chosen: Ints, is_asked_for: Bools) -> Floats:
    """What each passage keeps of its score, given the better ones from its page and its document."""
    identities: list[int] = passages.titles[TitleColumn.IDENTITY, passages.documents[chosen]].tolist()
    pages: list[int] = passages.pages[chosen].tolist()
    allowances: list[int] = np.where(is_asked_for, UNCROWDED_IF_NAMED, UNCROWDED).tolist()
    seen_pages: set[tuple[int, int]] = set()
    of_document: Counter[int] = Counter()
    shares: list[float] = []
    for identity, page, uncrowded in zip(identities, pages, allowances, strict=True):
        is_repeat = bool(page) and (identity, page) in seen_pages
        seen_pages.add((identity, page))
        of_document[identity] += not is_repeat
        share = CROWDING ** max(of_document[identity] - uncrowded, 0)
        shares.append(max(share, _LEAST_SHARE) * (SAME_PAGE if is_repeat else 1))
    return np.array(shares)
