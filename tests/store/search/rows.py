"""Build a corpus from plain rows, as the projection does from events."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from zlib import crc32
from zoneinfo import ZoneInfo

import numpy as np

from finagent_memory.store.search.index import SearchIndex
from finagent_memory.store.search.ranking import Corpus, Query, rank

DAY = 86_400_000_000


def instant(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("UTC")).timestamp()) * 1_000_000


NOW = instant("2024-03-13T12:00")


def vector(*values):
    return np.array(values, np.int8).tobytes()


@dataclass(frozen=True)
class Row:
    text: str
    vector: bytes = b""
    known_at: int = NOW
    valid_from: int | None = None
    session: str | None = None
    visible: bool = True
    labels: tuple[tuple[str, str], ...] = ()
    order: int | None = None


def corpus_of(rows, dimensions=0, cuts=(), unread=()):
    """`cuts` split the rows among indexes; `unread` rows are added to each, past those that take part."""
    parts = []
    for start, stop in pairwise([0, *sorted(min(cut, len(rows)) for cut in cuts), len(rows)]):
        index = SearchIndex(dimensions)
        for row in [*rows[start:stop], *unread]:
            index.add(row.text, row.vector)
        parts.append((index, stop - start))

    def column(values):
        return np.array(list(values), np.int64)

    return Corpus(
        parts,
        visible=np.array([row.visible for row in rows], bool),
        known_at=column(row.known_at for row in rows),
        valid_from=column(row.valid_from or row.known_at for row in rows),
        session=column(crc32(row.session.encode()) - (1 << 31) if row.session else 0 for row in rows),
        order=column(n if row.order is None else row.order for n, row in enumerate(rows)),
        tiebreak=column(crc32(row.text.encode()) for row in rows),
        labelled=lambda *label: column(n for n, row in enumerate(rows) if label in row.labels),
    )


def query(text, vector=b"", limit=10, as_of=NOW, **options):
    return Query(text, vector, limit, as_of, ZoneInfo("UTC"), **options)


def hits(rows, text, vector=b"", **options):
    rows = [Row(row) if isinstance(row, str) else row for row in rows]
    return rank(corpus_of(rows, len(vector)), query(text, vector, **options))


def found(rows, text, vector=b"", **options):
    """The texts that a search returns, best first."""
    texts = [row if isinstance(row, str) else row.text for row in rows]
    return [texts[hit.position] for hit in hits(rows, text, vector, **options)]
