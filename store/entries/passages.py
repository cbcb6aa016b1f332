"""Finding the passages of a session that bear on a query.

Keywords pick the candidates, and only the leading ones are embedded. So a write never waits for the model,
and a read waits a bounded time however long the session is. Where keywords find little, more are embedded.
"""

import asyncio
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ...schema.sessions import Chunk
from ..search.index import SearchIndex
from ..search.ranking import Corpus, Query, rank
from ..search.text import query_terms, terms
from ..snapshot import Snapshot
from . import prose
from .log import Layered, contents
from .session_state import STEP, AnyStep, Found, Item, Said, SessionLog, Summarised

_INDEXED_AT_ONCE = 200
_JUDGED_PASSAGES = 10


class Allowance(NamedTuple):
    """How much one read may embed."""

    passages: int
    chars: int


_USUAL = Allowance(200, 48_000)
_WITHOUT_KEYWORDS = Allowance(2_000, 400_000)  # A session at the default limit, whole.


class Passage(NamedTuple):
    item: Item
    start: int
    stop: int
    group: int  # The passages of one page, and the turns of the conversation, lend each other weight.


async def best_passages(
    snapshot: Snapshot, logs: list[Layered[SessionLog]], items: list[Item], query: str, limit: int
) -> list[tuple[Item, str]]:
    """Best first. Those that share no word with the query are candidates too, from the newest back."""
    await _index(snapshot, logs, items)
    indexed = [(item, *item.outline.passages) for item in items if item.outline.passages]
    passages = [
        Passage(item, start, stop, _group(number, item))
        for number, (item, spans, _) in enumerate(indexed)
        for start, stop in spans
    ]
    parts = [(index, len(spans)) for _, spans, index in indexed]
    groups, limit = [passage.group for passage in passages], max(limit, _USUAL.passages)

    async def by_keywords(count: int) -> dict[int, str]:
        found = await asyncio.to_thread(_ranked, snapshot, parts, groups, query, b"", count)
        return dict(zip(found, await _texts(snapshot, [passages[at] for at in found]), strict=True))

    texts = await by_keywords(limit)
    order = list(texts)
    if query.strip() and snapshot.store.embedder.dimensions:
        allowance = _USUAL
        if not _any_covers([texts[at] for at in order[:_JUDGED_PASSAGES]], query):
            allowance = _WITHOUT_KEYWORDS
            texts = await by_keywords(max(limit, allowance.passages))
            order = list(texts)
        sizes = accumulate(len(texts[at]) for at in order[: allowance.passages])
        leading = sorted(order[: sum(size <= allowance.chars for size in sizes)])
        again = await _by_meaning_too(
            snapshot, [texts[at] for at in leading], [groups[at] for at in leading], query
        )
        order[: len(leading)] = (leading[place] for place in again)
    return [(passages[at].item, texts[at]) for at in order[:limit]]


def best_chunks(snapshot: Snapshot, chunks: Sequence[Chunk], query: str) -> list[int]:
    index = _index_of([chunk.text for chunk in chunks])
    return _ranked(snapshot, [(index, len(chunks))], [0] * len(chunks), query, b"", len(chunks))


async def _texts(snapshot: Snapshot, passages: list[Passage]) -> list[str]:
    sources = list(dict.fromkeys(passage.item for passage in passages))
    whole = dict(zip(sources, map(_text, await contents(snapshot, sources, STEP)), strict=True))
    return [whole[passage.item][passage.start : passage.stop].strip() for passage in passages]


def _any_covers(texts: list[str], query: str) -> bool:
    """Whether one of them has at least half of the query's words."""
    wanted = set(query_terms(query).phrase)
    return any(2 * len(wanted.intersection(terms(text))) >= len(wanted) for text in texts)


async def _by_meaning_too(snapshot: Snapshot, texts: list[str], groups: list[int], query: str) -> list[int]:
    embedder = snapshot.store.embedder
    vector, vectors = await embedder.embed_query(query), await embedder.embed_documents(texts)
    index = await asyncio.to_thread(_index_of, texts, vectors, embedder.dimensions)
    return await asyncio.to_thread(
        _ranked, snapshot, [(index, len(texts))], groups, query, vector, len(texts)
    )


async def _index(snapshot: Snapshot, logs: list[Layered[SessionLog]], items: list[Item]) -> None:
    missing = [item for item in items if item.outline.passages is None]
    for start in range(0, len(missing), _INDEXED_AT_ONCE):
        group = missing[start : start + _INDEXED_AT_ONCE]
        outlines = [item.outline for item in group]  # Forgetting meanwhile detaches these.
        steps: list[AnyStep] = await contents(snapshot, group, STEP)
        made = await asyncio.to_thread(list, map(_cut_and_index, steps))
        for item, outline, (spans, index) in zip(group, outlines, made, strict=True):
            for log in (layered.log for layered in logs if layered.log.find(item.seq) is item):
                log.grow(0 if outline.passages else index.nbytes)
                snapshot.scope.tenant.budget.remeasure(log)
            outline.passages = (spans, index)


def _cut_and_index(step: AnyStep) -> tuple[list[tuple[int, int]], SearchIndex]:
    text = _text(step)
    spans = prose.passages(text)
    if isinstance(step, Found):
        spans = [(start, stop) for start, stop in spans if not prose.is_furniture(text[start:stop])]
    return spans, _index_of([text[start:stop] for start, stop in spans])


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
    """The positions that match, best first, and then the rest from the last back."""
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
    hits = rank(corpus, Query(query, vector, limit, snapshot.as_of, snapshot.store.timezone))
    newest = reversed(range(len(groups))[-limit:])
    return list(dict.fromkeys([*(hit.position for hit in hits), *newest]))[:limit]


def _group(number: int, item: Item) -> int:
    step = item.outline.step
    if isinstance(step, Said):
        return 1
    return -1 - crc32(step.url.encode()) if isinstance(step, Found) and step.url else number + 2


def _text(step: AnyStep) -> str:
    if isinstance(step, Summarised):
        return "\n\n".join(chunk.text for chunk in step.chunks if chunk.method == "llm")
    return step.content if isinstance(step, Said | Found) else ""
