"""Picking likely passages out of more text than can be indexed, by looking for the query's words."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Sequence

from ...engine.snapshot import Snapshot
from ...search.text import query_terms
from .. import prose
from .log import Item, each_text

_MOST_WORDS = 32
_MOST_PASSAGES = 200

Span = tuple[int, int]


async def skim(snapshot: Snapshot, items: Sequence[Item], query: str) -> dict[Item, list[Span]]:
    """The passages that hold the most of the query's rare words, in the order of the session."""
    if not items or not (stems := await asyncio.to_thread(_stems, query)):
        return {}
    best: list[tuple[float, int, Span]] = []
    number = 0
    async for _, text in each_text(snapshot, items):
        for score, span in await asyncio.to_thread(_best_in, text, stems):
            (heapq.heappush if len(best) < _MOST_PASSAGES else heapq.heappushpop)(best, (score, number, span))
        number += 1
    found: dict[Item, list[Span]] = {}
    for number, span in sorted((number, span) for _, number, span in best):
        found.setdefault(items[number], []).append(span)
    return found


def _stems(query: str) -> list[str]:
    # The stemmer turns `company` into `compani`.
    stems = (term.removesuffix("i") or term for term in query_terms(query).phrase)
    return list(dict.fromkeys(stems))[:_MOST_WORDS]


def _best_in(text: str, stems: list[str]) -> list[tuple[float, Span]]:
    """A word counts for less the more of this text's passages hold it."""
    held: dict[Span, list[str]] = {}
    for start, stop in prose.passages(text):
        passage = text[start:stop].lower()
        if found := [stem for stem in stems if stem in passage]:
            held[start, stop] = found
    holders = Counter(stem for found in held.values() for stem in found)
    scored = ((sum(1 / holders[stem] for stem in found), span) for span, found in held.items())
    return heapq.nlargest(_MOST_PASSAGES, scored)
