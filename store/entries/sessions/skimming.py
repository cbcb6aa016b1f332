"""Pick likely passages from text that is too long to index, by scanning it for the query's words."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Sequence

from ...engine.snapshot import Snapshot
from ...pacing import off_loop
from ...search.text import query_terms
from .. import prose
from .log import SessionEntry, each_text

_MAX_WORDS = 32
_MAX_PASSAGES = 200

Span = tuple[int, int]


async def skim(
    snapshot: Snapshot, items: Sequence[SessionEntry], query: str
) -> dict[SessionEntry, list[Span]]:
    """The passages that hold the most of the query's rare words, in the order of the session."""
    if not items or not (stems := await off_loop(_stems, query, characters=len(query))):
        return {}
    best: list[tuple[float, int, Span]] = []
    number = 0
    async for _, text in each_text(snapshot, items):
        for score, span in await asyncio.to_thread(_best_in, text, stems):
            (heapq.heappush if len(best) < _MAX_PASSAGES else heapq.heappushpop)(best, (score, number, span))
        number += 1
    found: dict[SessionEntry, list[Span]] = {}
    for number, span in sorted((number, span) for _, number, span in best):
        found.setdefault(items[number], []).append(span)
    return found


def _stems(query: str) -> list[str]:
    # The stemmer turns `company` into `compani`, which is not a substring of the word.
    stems = (term.removesuffix("i") or term for term in query_terms(query).phrase)
    return list(dict.fromkeys(stems))[:_MAX_WORDS]


def _best_in(text: str, stems: list[str]) -> list[tuple[float, Span]]:
    """The text's best passages, with their scores. A word that is in n passages adds 1/n to each."""
    stems_by_span: dict[Span, list[str]] = {}
    for start, stop in prose.passages(text):
        passage = text[start:stop].lower()
        if found := [stem for stem in stems if stem in passage]:
            stems_by_span[start, stop] = found
    frequency = Counter(stem for found in stems_by_span.values() for stem in found)
    scored = ((sum(1 / frequency[stem] for stem in found), span) for span, found in stems_by_span.items())
    return heapq.nlargest(_MAX_PASSAGES, scored)
