"""A memory's neighbours: those linked to it, and the most similar of what is visible."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..format.events import Linked
from ..pacing import paced
from ..projection.rows import MemoryRow
from ..projection.view import View
from ..search.arrays import Bools
from ..search.ranking import Corpus, nearest

SIMILAR = "SIMILAR_TO"
CONTRADICTS = "CONTRADICTS"
SIMILAR_LIMIT = 3
_SIMILAR_FROM = 0.5


class Edge(NamedTuple):
    other: MemoryRow
    relationship: str
    direction: Literal["outgoing", "incoming"]
    similarity: float | None = None


async def linked(view: View, row: MemoryRow) -> list[Edge]:
    """The stored links whose other end is visible, whatever its status, newest first."""
    all_edges = paced(_edges(view, row))
    keys = {edge: (edge.other.when, edge.relationship, edge.direction) async for edge in all_edges}
    return sorted(keys, key=keys.__getitem__, reverse=True)


def similar(view: View, among: Bools, vector: bytes | None, row: MemoryRow) -> list[Edge]:
    scan, others = view.scan, among.copy()
    others[scan.position(row)] = False
    close = most_similar(scan.corpus(others), vector or b"")
    return [Edge(scan.row(position), SIMILAR, "outgoing", cosine) for position, cosine in close]


def most_similar(corpus: Corpus, vector: bytes) -> list[tuple[int, float]]:
    return nearest(corpus, vector, SIMILAR_LIMIT, _SIMILAR_FROM)


def _edges(view: View, row: MemoryRow) -> Iterator[Edge]:
    for header, _ in view.links(row):
        if isinstance(data := header.data, Linked):
            is_source = header.subject == row.memory_id
            if other := view.find(data.target if is_source else header.subject):
                yield Edge(other, data.relationship, "outgoing" if is_source else "incoming")
