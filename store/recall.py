"""Search and context: mask, rank, then fetch the winners."""

from ..schema.errors import InvalidInput
from ..schema.memories import Memory
from ..schema.search import Context, GetContext, Search, SearchResult
from .events import decode_content
from .filtering import matching
from .neighbours import linked, similar
from .parts import Row
from .rendering import render
from .search.arrays import Bools
from .search.context import ContextItem, count_tokens, render_context
from .search.matching import match_while_embedding
from .search.ranking import Hit, Query, rank
from .search.reranking import RERANK_DEPTH, blend
from .snapshot import Snapshot
from .tasks import started
from .track_records import track_signal
from .view import View

_NEIGHBOUR_SHARE = 0.5
_EXPANDED_BY_SIMILARITY = 10  # Each costs a scan of the vectors.

Found = list[tuple[Row, SearchResult]]


async def search(snapshot: Snapshot, request: Search | GetContext, *, explain: bool = False) -> Found:
    view, mask, hits = await _ranked(snapshot, request)
    scan = view.scan
    if request.rerank:
        hits = (await _reranked(snapshot, view, request.query, hits))[: request.limit]
    origins: list[str | None] = [None] * len(hits)
    if request.expand:
        for hit, origin in (await _neighbours(snapshot, view, mask, hits))[: request.limit]:
            hits.append(hit)
            origins.append(origin)

    rows = [scan.row(hit.position) for hit in hits]
    return [
        (
            row,
            SearchResult(
                memory=memory,
                score=hit.score,
                similarity=hit.similarity,
                explain=hit.parts if explain else None,
                related_to=origin,
            ),
        )
        for row, hit, origin, memory in zip(
            rows, hits, origins, await render(snapshot, view, rows), strict=True
        )
    ]


async def context(snapshot: Snapshot, request: GetContext) -> tuple[list[Row], Context]:
    found = await search(snapshot, request)
    zone = snapshot.store.timezone
    items = [
        ContextItem(
            m.text, m.kind, m.status, m.validity, m.known_at.astimezone(zone), m.source, _record_of(m)
        )
        for m in (result.memory for _, result in found)
    ]
    text, used = render_context(items, request.max_tokens)
    rows = [found[index][0] for index in used]
    return rows, Context(text, [row.memory_id for row in rows], count_tokens(text), snapshot.basis)


async def _ranked(snapshot: Snapshot, request: Search | GetContext) -> tuple[View, Bools, list[Hit]]:
    async with started(snapshot.store.embedder.embed_query(request.query)) as embedding:
        view = await snapshot.view()
        scan = view.scan
        mask = await matching(snapshot, scan, request)
        corpus = scan.corpus(mask)
        matches = None
        if mask.any():
            matches = await match_while_embedding(
                corpus, request.query, embedding, snapshot.store.large_scans
            )
        vector = await embedding
    query = Query(
        text=request.query,
        vector=vector,
        limit=max(request.limit, RERANK_DEPTH) if request.rerank else request.limit,
        as_of=view.as_of,
        timezone=snapshot.store.timezone,
        half_life_days=request.half_life_days,
        similarity_threshold=request.similarity_threshold,
        outcome_weight=request.outcome_weight,
        track_signal=lambda position: track_signal(scan, position),
    )
    return view, mask, rank(corpus, query, matches)


def _record_of(memory: Memory) -> str | None:
    notes = [f"outcome {o.value:+.4g}" + (f" ({o.horizon})" if o.horizon else "") for o in memory.outcomes]
    if (record := memory.track_record).decisions:
        notes.append(f"cited by {record.decisions} settled: {record.wins} won, {record.losses} lost")
    notes += (f"lesson: {outcome.lesson}" for outcome in memory.outcomes[-1:] if outcome.lesson)
    return "; ".join(notes) or None


async def _reranked(snapshot: Snapshot, view: View, query: str, hits: list[Hit]) -> list[Hit]:
    reranker = snapshot.store.reranker
    if reranker is None:
        raise InvalidInput("rerank needs a model. Start the server with MEMORY_RERANK_MODEL.", field="rerank")
    events = await snapshot.memories([view.scan.row(hit.position) for hit in hits[:RERANK_DEPTH]])
    texts = [decode_content(event.content or "").text for event in events]
    return blend(hits, await reranker.scores(query, texts))


async def _neighbours(snapshot: Snapshot, view: View, mask: Bools, hits: list[Hit]) -> list[tuple[Hit, str]]:
    """What lies one hop from a hit and passes the same filters: by stated edges first, then by similarity."""
    scan = view.scan
    rows = [scan.row(hit.position) for hit in hits]
    edges = [(hit, row, edge) for hit, row in zip(hits, rows, strict=True) for edge in linked(view, row)]
    events = await snapshot.memories(rows[:_EXPANDED_BY_SIMILARITY], vectors=True)
    for hit, row, event in zip(hits, rows, events, strict=False):
        edges += ((hit, row, edge) for edge in similar(view, mask, event.vector, row))

    taken = {hit.position for hit in hits}
    found: list[tuple[Hit, str]] = []
    for hit, row, edge in edges:
        position = scan.position(edge.other)
        if mask[position] and position not in taken:
            taken.add(position)
            score = min(hit.score * _NEIGHBOUR_SHARE, hits[-1].score)
            found.append((Hit(position, score, None, {"related": score}), row.memory_id))
    return found
