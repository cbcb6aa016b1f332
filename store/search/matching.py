"""The two scans of a corpus that a search needs: for keywords, and for vector similarity."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from ..pacing import SHORT_TEXT, off_loop
from .arrays import Floats32
from .corpus import Corpus
from .keywords import KeywordMatches, match_keywords
from .passage_ranking import Lookups, PassageMatches, match_passages
from .passages import Passages
from .question import Question, read_question
from .relevance import with_label
from .text import QueryTerms, query_terms

_QUESTION_EFFORT = 4  # reading a question takes this many times as long as finding its terms


class Matches(NamedTuple):
    terms: QueryTerms
    keywords: KeywordMatches | None  # in the memories that are not passages, if any is visible
    cosines: Floats32 | None
    passages: PassageMatches | None


_ByKeyword = tuple[KeywordMatches | None, PassageMatches | None]


def match(corpus: Corpus, text: str, vector: bytes, passages: Passages | None = None) -> Matches:
    """The corpus must have a visible row."""
    terms = query_terms(text)
    keywords, in_passages = _keyword_scan(corpus, text, terms, passages, passages and read_question(text))()
    return Matches(terms, keywords, _cosines(corpus, vector), in_passages)


async def match_while_embedding(
    corpus: Corpus,
    text: str,
    embedding: Awaitable[bytes],
    large_scans: asyncio.Semaphore,
    passages: Passages | None = None,
) -> Matches:
    """Like `match`, but a small corpus is scanned for keywords while the query is still being embedded.

    A large scan runs on threads of its own. With `off_loop`, it would wait behind other callers' long texts.
    """
    terms = await off_loop(query_terms, text, characters=len(text))
    question = passages and await off_loop(read_question, text, characters=_QUESTION_EFFORT * len(text))
    scan = _keyword_scan(corpus, text, terms, passages, question)
    if not corpus.is_large and len(text) < SHORT_TEXT:
        (keywords, in_passages), cosines = scan(), _cosines(corpus, await embedding)
    else:
        vector = await embedding
        async with large_scans:
            scans = asyncio.to_thread(scan), asyncio.to_thread(_cosines, corpus, vector)
            (keywords, in_passages), cosines = await asyncio.gather(*scans)
    return Matches(terms, keywords, cosines, in_passages)


def _keyword_scan(
    corpus: Corpus, text: str, terms: QueryTerms, passages: Passages | None, question: Question | None
) -> Callable[[], _ByKeyword]:
    """Reads the caches now, and returns the work that any thread may do."""
    if passages is None or question is None:
        return lambda: (match_keywords(corpus, terms), None)
    labelled = partial(with_label, corpus, text=text)
    lookups = Lookups(passages.titled(question.mentions.keys()), labelled("symbols"), labelled("agent_name"))

    def scan() -> _ByKeyword:
        others = corpus.visible & ~passages.visible
        keywords = match_keywords(corpus.only(others), terms) if others.any() else None
        return keywords, match_passages(corpus, passages, question, lookups)

    return scan


def _cosines(corpus: Corpus, vector: bytes) -> Floats32 | None:
    return corpus.cosines(vector) if vector and corpus.dimensions else None
