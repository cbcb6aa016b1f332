"""Find the passages of a session that are relevant to a query.

Keywords pick the candidates, and only the best of them are embedded. So a write never waits for the model,
and a read waits a bounded time however long the session is. When keywords match poorly, more are embedded.
The newest `PAGE_BYTES` of a session are indexed. Anything older is scanned at each read.
"""

import asyncio
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ....schema import limits
from ....schema.sessions import Chunk
from ...engine.snapshot import Snapshot
from ...pacing import SHORT_TEXT, off_loop, paced
from ...search.index import SearchIndex
from ...search.ranking import Corpus, Query, rank
from ...search.text import query_terms, terms
from ...search.versions import ranker_version
from .. import prose
from ..log import latest_fitting
from .log import SessionCache, SessionEntry, StoredMessage, StoredPage, each_text
from .skimming import Span, skim

_SPAN_BYTES = 130
_CACHE_ENTRY_BYTES = 600
_CHECKED_FOR_MATCH = 10


class EmbeddingBudget(NamedTuple):
    """How much one read may embed."""

    passages: int
    chars: int


_DEFAULT_BUDGET = EmbeddingBudget(200, 48_000)
_POOR_MATCH_BUDGET = EmbeddingBudget(2_000, 400_000)  # Covers a whole session at the default token limit.


class Passage(NamedTuple):
    item: SessionEntry
    start: int
    stop: int
    group: int  # Ranked as one session: all passages of a page, or all turns of the conversation.


class IndexedText(NamedTuple):
    spans: list[Span]
    rows: SearchIndex  # One for each span.


async def best_passages(
    snapshot: Snapshot, cache: SessionCache, items: list[SessionEntry], query: str, limit: int
) -> list[tuple[SessionEntry, str]]:
    """The passages, best first. Those that share no word with the query come last, newest first."""
    newest = latest_fitting(items, limits.PAGE_BYTES)
    indexed = await _skimmed(snapshot, items[: len(items) - len(newest)], query)
    indexed |= await _indexed(snapshot, cache, newest)
    passages: list[Passage] = []
    async for number, (item, (spans, _)) in paced(enumerate(indexed.items())):
        group = _group(number, item)
        passages += (Passage(item, start, stop, group) for start, stop in spans)
    parts = [(index, len(spans)) for spans, index in indexed.values()]
    groups, limit = [passage.group for passage in passages], max(limit, _DEFAULT_BUDGET.passages)

    async def by_keywords(count: int) -> dict[int, str]:
        found = await asyncio.to_thread(_ranked, snapshot, parts, groups, query, b"", count)
        return dict(zip(found, await _texts(snapshot, [passages[at] for at in found]), strict=True))

    texts = await by_keywords(limit)
    order = list(texts)
    if query.strip() and snapshot.resources.embedder.dimensions:
        budget = _DEFAULT_BUDGET
        if not await off_loop(_any_matches_well, [texts[at] for at in order[:_CHECKED_FOR_MATCH]], query):
            budget = _POOR_MATCH_BUDGET
            texts = await by_keywords(max(limit, budget.passages))
            order = list(texts)
        sizes = accumulate(len(texts[at]) for at in order[: budget.passages])
        leading = sorted(order[: sum(size <= budget.chars for size in sizes)])
        leading_texts = [texts[at] for at in leading]
        reranked = await _reranked(snapshot, leading_texts, [groups[at] for at in leading], query)
        order[: len(leading)] = (leading[place] for place in reranked)
    return [(passages[at].item, texts[at]) for at in order[:limit]]


def best_chunks(snapshot: Snapshot, chunks: Sequence[Chunk], query: str) -> list[int]:
    index = _index_of([chunk.text for chunk in chunks])
    return _ranked(snapshot, [(index, len(chunks))], [0] * len(chunks), query, b"", len(chunks))


async def _texts(snapshot: Snapshot, passages: list[Passage]) -> list[str]:
    by_item: dict[SessionEntry, list[Passage]] = {}
    for passage in passages:
        by_item.setdefault(passage.item, []).append(passage)
    found = {
        passage: text[passage.start : passage.stop].strip()
        async for item, text in each_text(snapshot, list(by_item))
        for passage in by_item[item]
    }
    return [found[passage] for passage in passages]


def _any_matches_well(texts: list[str], query: str) -> bool:
    """Whether any text has at least half of the query's words."""
    wanted = set(query_terms(query).phrase)
    return any(2 * len(wanted.intersection(terms(text))) >= len(wanted) for text in texts)


async def _reranked(snapshot: Snapshot, texts: list[str], groups: list[int], query: str) -> list[int]:
    embedder = snapshot.resources.embedder
    vector, vectors = await embedder.embed_query(query), await embedder.embed_documents(texts)
    index = await asyncio.to_thread(_index_of, texts, vectors, embedder.dimensions)
    parts = [(index, len(texts))]
    return await asyncio.to_thread(_ranked, snapshot, parts, groups, query, vector, len(texts))


async def _skimmed(
    snapshot: Snapshot, items: list[SessionEntry], query: str
) -> dict[SessionEntry, IndexedText]:
    likely = await skim(snapshot, items, query)
    return {
        item: await asyncio.to_thread(_index_text, item, text, likely[item])
        async for item, text in each_text(snapshot, list(likely))
    }


async def _indexed(
    snapshot: Snapshot, cache: SessionCache, items: list[SessionEntry]
) -> dict[SessionEntry, IndexedText]:
    found = {item: cache.get(item, "passages") async for item in paced(items)}
    async for item, text in each_text(snapshot, [item for item in items if found[item] is None]):
        is_long = len(text) > SHORT_TEXT
        indexed = await asyncio.to_thread(_index_text, item, text) if is_long else _index_text(item, text)
        size = _CACHE_ENTRY_BYTES + _SPAN_BYTES * len(indexed.spans) + indexed.rows.nbytes
        cache.put(item, "passages", indexed, size)
        found[item] = indexed
    return found


def _index_text(item: SessionEntry, text: str, spans: list[Span] | None = None) -> IndexedText:
    """Index the given spans of a text, or else all of its passages."""
    spans = prose.passages(text) if spans is None else spans
    if isinstance(item.info.step, StoredPage):
        spans = [(start, stop) for start, stop in spans if not prose.is_boilerplate(text[start:stop])]
    return IndexedText(spans, _index_of([text[start:stop] for start, stop in spans]))


def _index_of(texts: list[str], vectors: list[bytes] | None = None, dimensions: int = 0) -> SearchIndex:
    index = SearchIndex(dimensions)
    for text, vector in zip(texts, vectors or [b""] * len(texts), strict=True):
        index.add(text, vector)
    return index


def _ranked(
    snapshot: Snapshot,
    parts: list[tuple[SearchIndex, int]],
    groups: list[int],
    query: str,
    vector: bytes,
    limit: int,
) -> list[int]:
    """The positions that match the query, best first, and then the others, last first."""
    # A date in a query is about the text, not about when it was fetched, so no row has a time.
    undated = np.full(len(groups), np.iinfo(np.int64).min // 2)
    order = np.arange(len(groups))
    corpus = Corpus(
        parts,
        visible=np.ones(len(groups), np.bool_),
        known_at=undated,
        valid_from=undated,
        session=np.array(groups, np.int64),
        order=order,
        tiebreak=-order,
        labelled=lambda field, value: order[:0],
    )
    zone, version = snapshot.resources.timezone, ranker_version(snapshot.basis.ranker)
    hits = rank(corpus, Query(query, vector, limit, snapshot.as_of, zone, ranker=version))
    newest = reversed(range(len(groups))[-limit:])
    return list(dict.fromkeys([*(hit.position for hit in hits), *newest]))[:limit]


def _group(number: int, item: SessionEntry) -> int:
    step = item.info.step
    if isinstance(step, StoredMessage):
        return 1
    return -1 - crc32(step.url.encode()) if isinstance(step, StoredPage) and step.url else number + 2
