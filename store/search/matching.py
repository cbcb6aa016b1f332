"""The two scans of a corpus that a search needs: for keywords, and for vector similarity."""

import asyncio
from collections.abc import Awaitable
from typing import NamedTuple

from ..pacing import SHORT_TEXT, off_loop
from .arrays import Floats32
from .corpus import Corpus
from .keywords import KeywordMatches, match_keywords
from .text import query_terms


class Matches(NamedTuple):
    keywords: KeywordMatches
    cosines: Floats32 | None


def match(corpus: Corpus, text: str, vector: bytes) -> Matches:
    """The corpus must have a visible row."""
    return Matches(match_keywords(corpus, query_terms(text)), _cosines(corpus, vector))


async def match_while_embedding(
    corpus: Corpus, text: str, embedding: Awaitable[bytes], large_scans: asyncio.Semaphore
) -> Matches:
    """Like `match`, but a small corpus is scanned for keywords while the query is still being embedded.

    A large scan runs on threads of its own. With `off_loop`, it would wait behind other callers' long texts.
    """
    terms = await off_loop(query_terms, text, characters=len(text))
    if not corpus.is_large and len(text) < SHORT_TEXT:
        return Matches(match_keywords(corpus, terms), _cosines(corpus, await embedding))
    vector = await embedding
    async with large_scans:
        keywords = asyncio.to_thread(match_keywords, corpus, terms)
        return Matches(*await asyncio.gather(keywords, asyncio.to_thread(_cosines, corpus, vector)))


def _cosines(corpus: Corpus, vector: bytes) -> Floats32 | None:
    return corpus.cosines(vector) if vector and corpus.dimensions else None
