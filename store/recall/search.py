"""Search and context: mask, rank, then fetch the best hits."""

import asyncio
from functools import partial
from typing import NamedTuple

from ...schema import limits
from ...schema.search import Context, GetContext, Search, SearchResult, SearchResults
from ..concurrency import started
from ..embedding.reranker import RERANK_DEPTH, blend
from ..engine.paging import first_page, pages, reply_size
from ..engine.snapshot import Snapshot
from ..format.events import skim_content
from ..pacing import off_loop, paced
from ..projection.rows import MemoryRow
from ..search.arrays import Bools
from ..search.columns import NO_ROWS
from ..search.matching import match_while_embedding
from ..search.passage_ranking import shortlist
from ..search.prompt import ContextItem, count_tokens, render_context
from ..search.ranking import Corpus, Hit, Query, rank
from ..search.versions import ranker_version
from .about import about_query
from .context_items import context_item
from .filters import matching
from .neighbours import Edge, linked, similar
from .replies import render
from .track_records import track_signal

_NEIGHBOUR_SHARE = 0.5
_EXPANDED_BY_SIMILARITY = 10  # Each costs a scan of the vectors.


class _Ranked(NamedTuple):
    row: MemoryRow
    hit: Hit
    related_to: str | None = None  # The hit that `expand` reached it from.


class _Found(NamedTuple):
    ranked: list[_Ranked]
    corpus: Corpus
    vector: bytes  # The query's.

    def focus(self, found: _Ranked) -> float:
        return self.corpus.closest_window(found.hit.position, self.vector)


async def search(snapshot: Snapshot, request: Search) -> tuple[list[MemoryRow], SearchResults]:
    ranked = (await _best(snapshot, request)).ranked
    rows = await first_page(snapshot.view, [found.row for found in ranked])
    results = [
        SearchResult(
            memory=memory,
            score=found.hit.score,
            similarity=found.hit.similarity,
            explain=found.hit.parts if request.explain else None,
            related_to=found.related_to,
        )
        for memory, found in zip(await render(snapshot, rows), ranked, strict=False)
    ]
    return rows, SearchResults(results, snapshot.basis, truncated=len(rows) < len(ranked))


async def context(snapshot: Snapshot, request: GetContext) -> tuple[list[MemoryRow], Context]:
    best = await _best(snapshot, request)
    ranked = best.ranked
    zone = snapshot.resources.timezone
    items: list[ContextItem] = []
    characters = 0
    # A context shows no payloads, so only the texts count towards its limit in bytes.
    for page in pages((found.row for found in ranked), partial(reply_size, snapshot.view)):
        async for memory in paced(await render(snapshot, page)):
            item = context_item(memory, zone, best.focus(ranked[len(items)]))
            items.append(await snapshot.mask_item(item) if snapshot.mask_item else item)
            characters += len(memory.text)
        if characters >= limits.PAGE_BYTES:
            break
    # Choosing a text's matching part takes much longer than copying the text.
    effort = characters if characters > 2 * request.max_tokens else characters // 10
    text, used = await off_loop(render_context, items, request.max_tokens, request.query, characters=effort)
    rows = [ranked[index].row for index in used]
    return rows, Context(text, [row.memory_id for row in rows], count_tokens(text), snapshot.basis)


async def _best(snapshot: Snapshot, request: Search | GetContext) -> _Found:
    corpus, vector, hits = await _mask_and_rank(snapshot, request)
    if request.rerank:
        hits = (await _reranked(snapshot, request.query, hits))[: request.limit]
    ranked = [_Ranked(snapshot.view.scan.row(hit.position), hit) for hit in hits]
    if request.expand:
        ranked += await _neighbours(snapshot, corpus.visible, ranked, request.limit)
    return _Found(ranked, corpus, vector)


async def _mask_and_rank(snapshot: Snapshot, request: Search | GetContext) -> tuple[Corpus, bytes, list[Hit]]:
    large_scans = snapshot.resources.large_scans
    async with started(snapshot.embed_query(request.query)) as embedding:
        snapshot.use_content_cache()
        scan = (await snapshot.load()).scan
        corpus = scan.corpus(await matching(snapshot, request))
        matches, about = None, NO_ROWS
        if corpus.visible.any():
            about = await about_query(snapshot, request.query)
            passages = scan.passages(corpus.visible)
            matches = await match_while_embedding(corpus, request.query, embedding, large_scans, passages)
        vector = await embedding
    prepare_query = partial(
        Query,
        text=request.query,
        vector=vector,
        limit=max(request.limit, RERANK_DEPTH) if request.rerank else request.limit,
        as_of=snapshot.as_of,
        timezone=snapshot.resources.timezone,
        half_life_days=request.half_life_days,
        similarity_threshold=request.similarity_threshold,
        outcome_weight=request.outcome_weight,
        track_signal=lambda position: track_signal(scan, position),
        about=about,
        relevant_only=request.relevant_only,
        ranker=ranker_version(snapshot.basis.ranker),
    )
    query = await off_loop(prepare_query, characters=len(request.query))
    best = None
    if matches and matches.passages and corpus.is_large:
        async with large_scans:
            best = await asyncio.to_thread(shortlist, corpus, query, matches.passages, matches.cosines)
    return corpus, vector, rank(corpus, query, matches, best)


async def _reranked(snapshot: Snapshot, query: str, hits: list[Hit]) -> list[Hit]:
    reranker = snapshot.resources.require_reranker()
    events = await snapshot.memories([snapshot.view.scan.row(hit.position) for hit in hits[:RERANK_DEPTH]])
    texts = [skim_content(event.content or "").text for event in events]
    return blend(hits, await reranker.scores(query, texts))


async def _neighbours(snapshot: Snapshot, mask: Bools, ranked: list[_Ranked], limit: int) -> list[_Ranked]:
    """The neighbours of the hits that pass the same filters: linked ones first, then similar ones."""
    view = snapshot.view
    edges: list[tuple[_Ranked, Edge]] = []
    async for origin in paced(ranked):
        edges += ((origin, edge) for edge in await linked(view, origin.row))
    best = ranked[:_EXPANDED_BY_SIMILARITY]
    events = await snapshot.memories([origin.row for origin in best], vectors=True)
    async for origin, event in paced(zip(best, events, strict=True)):
        edges += ((origin, edge) for edge in similar(view, mask, event.vector, origin.row))
    taken = {found.hit.position for found in ranked}
    neighbours: list[_Ranked] = []
    async for origin, edge in paced(edges):
        position = view.scan.position(edge.other)
        if len(neighbours) < limit and mask[position] and position not in taken:
            taken.add(position)
            score = min(origin.hit.score * _NEIGHBOUR_SHARE, ranked[-1].hit.score)
            hit = Hit(position, score, None, {"related": score})
            neighbours.append(_Ranked(edge.other, hit, origin.row.memory_id))
    return neighbours
