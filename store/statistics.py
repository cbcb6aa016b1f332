"""Counts over what a caller can see at a basis. A name with no visible memory never appears."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ..schema import limits
from ..schema.fields import Agent
from ..schema.statistics import (
    Bucket,
    GetStatistics,
    GetTimeline,
    GetTrending,
    Statistics,
    Timeline,
    Trending,
    TrendingWord,
)
from .events import Linked, decode_content
from .filtering import matching
from .listing import first, newest_keys
from .scan import Scan
from .search.arrays import Bools
from .search.projection import KIND_BITS, KINDS, Column
from .search.text import words
from .snapshot import Snapshot
from .standing import STATUSES
from .times import DAY, to_datetime

_READ_AT_ONCE = 500


async def statistics(snapshot: Snapshot, request: GetStatistics) -> Statistics:
    scan = (await snapshot.view()).scan
    mask = await matching(snapshot, scan, request)
    authors: Counter[Agent] = Counter()
    event_types: Counter[str] = Counter()
    for projection, shown in scan.split(mask):
        for author, rows in projection.by_author.values():
            authors[author] += _count(shown, rows)
        for event_type, rows in projection.labels.get("event_type", {}).items():
            event_types[event_type] += _count(shown, rows)
    activity: Counter[str] = Counter()
    for author, count in authors.items():
        activity[author.agent_id] += count
    return Statistics(
        total_memories=int(mask.sum()),
        total_agents=len(+authors),
        total_relationships=_relationships(scan, mask),
        memory_types=_tally(
            zip(KINDS, np.bincount(scan[Column.FLAGS][mask] & KIND_BITS).tolist(), strict=False)
        ),
        event_types=_tally(event_types.items()),
        statuses=_tally(zip(STATUSES, np.bincount(scan.standing.status[mask]).tolist(), strict=False)),
        agent_activity=_tally(activity.items()),
        basis=snapshot.basis,
    )


async def trending(snapshot: Snapshot, request: GetTrending) -> Trending:
    scan = (await snapshot.view()).scan
    recent = scan[Column.KNOWN_AT] >= snapshot.as_of - int(request.days_back * DAY)
    positions = np.flatnonzero(await matching(snapshot, scan, request) & recent)
    sample = positions[first(newest_keys(scan, positions), limits.TRENDING_SAMPLE)]
    counts: Counter[str] = Counter()
    for start in range(0, len(sample), _READ_AT_ONCE):
        for event in await snapshot.memories(scan.rows(sample[start : start + _READ_AT_ONCE])):
            counts.update(set(words(decode_content(event.content or "").searchable)))
    return Trending(
        keywords=[TrendingWord(*pair) for pair in _tally(counts.items()).items()][: request.top_k],
        days_analyzed=request.days_back,
        total_memories=len(positions),
        sampled_memories=len(sample),
        basis=snapshot.basis,
    )


async def timeline(snapshot: Snapshot, request: GetTimeline) -> Timeline:
    scan = (await snapshot.view()).scan
    known_at = scan[Column.KNOWN_AT][await matching(snapshot, scan, request)]
    if not len(known_at):
        return Timeline([], snapshot.basis)
    start, last = int(known_at.min()), int(known_at.max())
    width = (last - start) // request.buckets + 1
    counts: list[int] = np.bincount((known_at - start) // width).tolist()
    edges = [to_datetime(min(start + index * width, last)) for index in range(len(counts) + 1)]
    return Timeline(
        [Bucket(*bucket) for bucket in zip(edges, edges[1:], counts, strict=False)], snapshot.basis
    )


def _count(shown: Bools, rows: Sequence[int]) -> int:
    numbers = np.array(rows, np.int64)
    return int(shown[numbers[numbers < len(shown)]].sum())


def _tally(counts: Iterable[tuple[str, int]]) -> dict[str, int]:
    return dict(sorted((pair for pair in counts if pair[1]), key=lambda pair: (-pair[1], pair[0])))


def _relationships(scan: Scan, mask: Bools) -> int:
    view = scan.view
    stated = {
        (header.subject, header.facts.target, header.facts.relationship)
        for header, _ in view.events(view.spaces, lambda p: (h for links in p.links.values() for h in links))
        if isinstance(header.facts, Linked)
    }

    def is_shown(memory_id: str) -> bool:
        return (row := view.find(memory_id)) is not None and bool(mask[scan.position(row)])

    return sum(is_shown(source) and is_shown(target) for source, target, _ in stated)
