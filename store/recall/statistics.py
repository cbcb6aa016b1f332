"""Counts over what a caller can see at a basis. A name with no visible memory never appears."""

import heapq
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence

import numpy as np

from ...schema import limits
from ...schema import statistics as api
from ...schema.fields import Agent
from ..engine.paging import fetch_size, pages
from ..engine.snapshot import Snapshot
from ..format.events import Linked, skim_content
from ..pacing import off_loop, paced
from ..projection.columns import KINDS, Column, Flag
from ..projection.rows import MemoryRow
from ..projection.status import STATUSES
from ..projection.view import View
from ..search.arrays import Bools
from ..search.text import words
from ..times import DAY, to_datetime
from .filters import matching
from .listing import first, newest_keys

_MOST_WORDS = 300_000  # More distinct words than any language has. Counting them takes about 40 MB.


async def statistics(snapshot: Snapshot, request: api.GetStatistics) -> api.Statistics:
    scan = (await snapshot.load()).scan
    mask = await matching(snapshot, request)
    authors: Counter[Agent] = Counter()
    event_types: Counter[str] = Counter()
    async for projection, shown in paced(scan.split(mask)):
        memories = projection.memories
        async for author, rows in paced(memories.by_author()):
            authors[author] += _count(shown, rows)
        names = memories.label_values("event_type")
        labelled = zip(names, memories.with_labels("event_type", names), strict=True)
        async for event_type, rows in paced(labelled):
            event_types[event_type] += _count(shown, rows)
    activity: Counter[str] = Counter()
    for author, count in authors.items():
        activity[author.agent_id] += count
    by_status: list[int] = np.bincount(scan.statuses.status[mask]).tolist()
    by_kind: list[int] = np.bincount(scan[Column.FLAGS][mask] & Flag.KIND_BITS).tolist()
    return api.Statistics(
        total_memories=int(mask.sum()),
        total_agents=len(+authors),
        total_relationships=await _relationships(snapshot.view, mask),
        memory_types=_largest_first(zip(KINDS, by_kind, strict=False)),
        event_types=await off_loop(_largest_first, event_types.items(), characters=len(event_types)),
        statuses=_largest_first((STATUSES[code], count) for code, count in enumerate(by_status)),
        agent_activity=_largest_first(activity.items()),
        basis=snapshot.basis,
    )


async def trending(snapshot: Snapshot, request: api.GetTrending) -> api.Trending:
    scan = (await snapshot.load()).scan
    recent = scan[Column.KNOWN_AT] >= snapshot.as_of - int(request.days_back * DAY)
    positions = np.flatnonzero(await matching(snapshot, request) & recent)
    sample = positions[first(newest_keys(scan, positions), limits.TRENDING_SAMPLE)]
    counts: Counter[str] = Counter()
    sampled = 0
    async for text in _texts(snapshot, scan.rows(sample)):
        counts.update(await off_loop(_distinct_words, text, characters=len(text)))
        sampled += 1
        if len(counts) >= _MOST_WORDS:
            break
    effort = len(counts) // 10
    top = await off_loop(heapq.nsmallest, request.top_k, counts.items(), _by_count, characters=effort)
    return api.Trending(
        keywords=[api.TrendingWord(*pair) for pair in top],
        days_analyzed=request.days_back,
        total_memories=len(positions),
        sampled_memories=sampled,
        basis=snapshot.basis,
    )


async def timeline(snapshot: Snapshot, request: api.GetTimeline) -> api.Timeline:
    scan = (await snapshot.load()).scan
    known_at = scan[Column.KNOWN_AT][await matching(snapshot, request)]
    if not len(known_at):
        return api.Timeline([], snapshot.basis)
    start, last = int(known_at.min()), int(known_at.max())
    width = (last - start) // request.buckets + 1
    counts: list[int] = np.bincount((known_at - start) // width).tolist()
    edges = [to_datetime(min(start + index * width, last)) for index in range(len(counts) + 1)]
    buckets = [api.Bucket(*bucket) for bucket in zip(edges, edges[1:], counts, strict=False)]
    return api.Timeline(buckets, snapshot.basis)


async def _texts(snapshot: Snapshot, rows: list[MemoryRow]) -> AsyncIterator[str]:
    """The searchable text of each row in turn, until a page of text has been given."""
    characters = 0
    for page in pages(rows, fetch_size, max_items=limits.PAGE_SIZE):
        async for event in paced(await snapshot.memories(page)):
            yield (text := skim_content(event.content or "").searchable)
            if (characters := characters + len(text)) >= limits.PAGE_BYTES:
                return


def _distinct_words(text: str) -> set[str]:
    return set(words(text))


def _count(shown: Bools, rows: Sequence[int]) -> int:
    numbers = np.array(rows, np.int64)
    return int(shown[numbers[numbers < len(shown)]].sum())


def _largest_first(counts: Iterable[tuple[str, int]]) -> dict[str, int]:
    return dict(sorted((pair for pair in counts if pair[1]), key=_by_count))


def _by_count(pair: tuple[str, int]) -> tuple[int, str]:
    return -pair[1], pair[0]


async def _relationships(view: View, mask: Bools) -> int:
    scan = view.scan

    def is_shown(memory_id: str) -> bool:
        return (row := view.find(memory_id)) is not None and bool(mask[scan.position(row)])

    stated: set[tuple[str, str, str]] = set()
    for part in view.parts:
        async for header in paced(part.projection.events.all_links()):
            is_inside = header.seq <= part.cut and header.known_at <= view.as_of
            link, source = header.data, header.subject
            if is_inside and isinstance(link, Linked) and is_shown(source) and is_shown(link.target):
                stated.add((source, link.target, link.relationship))
    return len(stated)
