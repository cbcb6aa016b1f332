"""The memories of one space, as rows of a table, with indexes from ids, labels and hashes to rows."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice

import numpy as np

from ...schema.fields import PERSON_ROLES, Agent
from ...schema.filters import Filters
from ..format.events import Content, Event, MemoryStored, stored_size
from ..ledger.frames import FrameReader, FrameWriter
from ..pacing import paced
from ..search.arrays import Bools, Ints
from ..search.columns import HashIndex, Table
from ..times import NEVER
from .analysis import Analysis, analyse_text, fingerprint_of
from .columns import CONFIDENCE_SCALE, KINDS, Column, Flag, text_hash
from .packing import load_groups, load_hashes, load_table, save_groups, save_hashes

# A field of the content is indexed if a filter has its name. Payloads are too large to keep in memory.
LABEL_FIELDS = tuple(
    name for name in Content.__struct_fields__ if name in Filters.__struct_fields__ and name != "payload"
)

# What outlasts forgetting, because it comes from headers. Nothing else of an erased row is saved.
_HEADER_LABELS = ("agent_name", "document_id")
_HEADER_COLUMNS = (
    Column.SEQ, Column.KNOWN_AT, Column.VALID_FROM, Column.VALID_TO, Column.FACT,
    Column.ID, Column.EARLIER, Column.ORIGIN, Column.CORRECTED,
)  # fmt: skip
_CONTENT_FLAGS = Flag.HAS_PAYLOAD | Flag.HAS_SYMBOLS

_ID_BYTES = 180
_KEY_BYTES = 220

Rows = Sequence[int]


class MemoryIndex:
    """Look-ups return every row. A `View` leaves out those that are erased or beyond its basis."""

    def __init__(self, space: str) -> None:
        self._space = space
        self._table = Table(len(Column))
        self._last_seq = 0
        self._flags_in_use = 0
        self._bytes = 0
        self._ids: list[str] = []
        self._authors: list[Agent] = []
        self._lineage: dict[int, MemoryStored] = {}
        self._facts: dict[int, str] = {}  # From a value in Column.FACT to the fact key's digest.
        self._by_id: dict[str, int] = {}
        self._by_author: dict[Agent, tuple[Agent, array[int]]] = {}
        self._by_label: dict[str, dict[str, array[int]]] = {}
        self._by_fact: dict[str, array[int]] = {}
        self._by_fingerprint = HashIndex()
        self._by_wording = HashIndex()
        self._by_cited: dict[str, array[int]] = {}  # By each id in `derived_from`.
        self._by_other_parent: dict[str, array[int]] = {}

    @property
    def nbytes(self) -> int:
        return self._bytes + self._table.cells.nbytes + self._by_fingerprint.nbytes + self._by_wording.nbytes

    @property
    def has_facts(self) -> bool:
        return bool(self._by_fact)

    def any_has(self, flag: int) -> bool:
        """Lets a scan skip a test that no row could pass."""
        return self._flags_in_use & flag != 0

    def count_upto(self, seq: int) -> int:
        if seq >= self._last_seq:
            return self._table.count
        return int(self.column(Column.SEQ).searchsorted(seq, "right"))

    def column(self, column: Column) -> Ints:
        return self._table.column(column)

    def cells(self, column: Column, rows: Ints | slice) -> Ints:
        return self._table.cells[column, rows]

    def cell(self, column: Column, row: int) -> int:
        return self._table.cells.item(column, row)

    def id_at(self, row: int) -> str:
        return self._ids[row]

    def author_at(self, row: int) -> Agent:
        return self._authors[row]

    def lineage_at(self, row: int) -> MemoryStored | None:
        return self._lineage.get(row)

    def fact_at(self, row: int) -> str | None:
        return self._facts.get(self._table.cells.item(Column.FACT, row))

    def row_of(self, memory_id: str, upto: int = NEVER) -> int | None:
        """A memory's row, if it was stored at or before the seq `upto`."""
        row = self._by_id.get(memory_id)
        return row if row is None or upto >= self._last_seq or self.cell(Column.SEQ, row) <= upto else None

    def with_ids(self, memory_ids: set[str]) -> Rows:
        return [self._by_id[memory_id] for memory_id in self._by_id.keys() & memory_ids]

    def with_fingerprint(self, fingerprint: int) -> Ints:
        return self._by_fingerprint.rows(fingerprint)

    def with_wording(self, wording: int) -> Ints:
        return self._by_wording.rows(wording)

    def with_labels(self, field: str, values: Iterable[str]) -> Iterator[Rows]:
        """The rows for each of these values that occurs in the field."""
        return filter(None, map(self._by_label.get(field, {}).get, values))

    def passages(self, document_id: str) -> Rows:
        return self._by_label.get("document_id", {}).get(document_id, ())

    def label_values(self, field: str) -> list[str]:
        return list(self._by_label.get(field, ()))

    def by_author(self) -> list[tuple[Agent, Rows]]:
        return list(self._by_author.values())

    def versions(self, fact: str) -> Rows:
        return self._by_fact.get(fact, ())

    def citing(self, memory_id: str) -> Rows:
        return self._by_cited.get(memory_id, ())

    def children(self, memory_id: str) -> Iterator[int]:
        """The rows that name this memory as a parent of any sort."""
        return chain(self._by_cited.get(memory_id, ()), self._by_other_parent.get(memory_id, ()))

    def children_of_any(self, memory_ids: set[str]) -> Iterator[int]:
        """A row comes once for each of its parents among these."""
        for index in (self._by_cited, self._by_other_parent):
            for parent in index.keys() & memory_ids:
                yield from index[parent]

    def erase(self, seq: int) -> int | None:
        """Mark the memory that was stored at a seq as erased. Returns its row, if this erased it."""
        row = self.count_upto(seq) - 1
        if row < 0 or self.cell(Column.SEQ, row) != seq or self.cell(Column.FLAGS, row) & Flag.ERASED:
            return None
        self._table.cells[Column.FLAGS, row] |= Flag.ERASED
        self._flags_in_use |= Flag.ERASED
        return row

    def add(self, event: Event, data: MemoryStored, analysis: Analysis) -> int:
        """Returns its row."""
        header, row, content, text = event.header, self._table.count, analysis.content, analysis.text
        corrected = self._by_id.get(data.ranks_as or "")
        fact = 0 if data.fact is None else text_hash(f"{self._space} {data.fact}")
        flags = _flags(event, data, content)
        self._flags_in_use |= flags
        self._last_seq = header.seq
        self._table.append(
            (
                header.seq,
                header.known_at,
                header.known_at if data.valid_from is None else data.valid_from,
                NEVER if data.valid_to is None else data.valid_to,
                fact,
                0 if content.session_id is None else text_hash(content.session_id),
                analysis.fingerprint,
                text.claim,
                -1 if content.confidence is None else int(content.confidence * CONFIDENCE_SCALE),
                flags,
                stored_size(event.content or ""),
                text_hash(header.subject),
                text_hash(earlier) if (earlier := data.copy_of or data.corrects) else 0,
                row if corrected is None else self._table.cells.item(Column.ORIGIN, corrected),
                text_hash(data.corrects) if data.corrects else 0,
            )
        )
        self._ids.append(header.subject)
        self._by_id[header.subject] = row
        self._bytes += _ID_BYTES
        self._add_author(data.author, row)
        self._add_labels(content, row)
        self._by_fingerprint.add(analysis.fingerprint, row)
        if data.document:
            self._index(self._by_label.setdefault("document_id", {}), data.document, row)
        if text.wording:
            self._by_wording.add(text.wording, row)
        if data.fact is not None:
            self._index(self._by_fact, self._facts.setdefault(fact, data.fact), row)
        if parents := data.parents:
            self._add_lineage(row, data)
            cited = set(data.derived_from)
            for parent in parents:
                self._index(self._by_cited if parent in cited else self._by_other_parent, parent, row)
        return row

    async def save(self, file: FrameWriter, erased: Bools) -> None:
        """Save the first `len(erased)` rows."""
        count, kept, every = len(erased), ~erased, np.ones_like(erased)
        for column in Column:
            await file.array(await self._column_to_save(column, erased))
        await save_hashes(file, await self._column_to_save(Column.FINGERPRINT, erased), np.arange(count))
        wordings, rows = self._by_wording.pairs()
        is_kept = np.append(kept, False).take(rows, mode="clip")
        await save_hashes(file, wordings[is_kept], rows[is_kept])
        await file.values(islice(self._ids, count))
        await file.values((row, self._lineage[row]) for row in list(self._lineage) if row < count)
        await save_groups(file, dict(self._by_author.values()), every)
        for index in (self._by_fact, self._by_cited, self._by_other_parent):
            await save_groups(file, index, every)
        for field in (*_HEADER_LABELS, *LABEL_FIELDS):
            await save_groups(file, self._by_label.get(field, {}), every if field in _HEADER_LABELS else kept)

    async def load(self, file: FrameReader) -> None:
        await load_table(file, self._table)
        count = self._table.count
        self._last_seq = int(self.column(Column.SEQ).max(initial=0))
        self._flags_in_use = int(np.bitwise_or.reduce(self.column(Column.FLAGS)))
        self._by_fingerprint, self._by_wording = await load_hashes(file), await load_hashes(file)
        async for ids in file.lists(list[str]):
            self._by_id.update(zip(ids, range(len(self._ids), count), strict=False))
            self._ids += ids
        self._bytes += _ID_BYTES * count
        async for lineages in file.lists(list[tuple[int, MemoryStored]]):
            for row, data in lineages:
                self._add_lineage(row, data)
        authors = np.empty(count, object)
        async for author, rows in paced((await load_groups(file, list[Agent])).items()):
            self._by_author[author] = author, rows
            authors[np.array(rows)] = author
        self._authors = authors.tolist()
        self._by_fact, self._by_cited, self._by_other_parent = [
            await self._load_index(file) for _ in range(3)
        ]
        async for fact, rows in paced(self._by_fact.items()):
            self._facts[self.cell(Column.FACT, rows[0])] = fact
        for field in (*_HEADER_LABELS, *LABEL_FIELDS):
            if index := await self._load_index(file):
                self._by_label[field] = index

    async def _load_index(self, file: FrameReader) -> "dict[str, array[int]]":
        index = await load_groups(file, list[str])
        async for key, rows in paced(index.items()):
            self._bytes += _KEY_BYTES + len(key) + 5 * len(rows)
        return index

    async def _column_to_save(self, column: Column, erased: Bools) -> Ints:
        cells = self.column(column)[: len(erased)].copy()
        if column not in _HEADER_COLUMNS:
            cells[erased] = await self._without_content(column, np.flatnonzero(erased))
        return cells

    async def _without_content(self, column: Column, rows: Ints) -> Ints | int:
        """The cells that `add` would give these rows if their events came without content."""
        match column:
            case Column.FINGERPRINT:
                fingerprint = cache(partial(fingerprint_of, self._space, content=Content("")))
                numbers: list[int] = rows.tolist()
                kinds: list[int] = (self.cells(Column.FLAGS, rows) & Flag.KIND_BITS).tolist()
                pairs = paced(zip(numbers, kinds, strict=True))
                return np.array([fingerprint(self._authors[row], KINDS[kind]) async for row, kind in pairs])
            case Column.CLAIM:
                return analyse_text(Content("")).claim
            case Column.CONFIDENCE:
                return -1
            case Column.FLAGS:
                return self.cells(Column.FLAGS, rows) & ~_CONTENT_FLAGS
            case _:
                return 0

    def _add_lineage(self, row: int, data: MemoryStored) -> None:
        self._lineage[row] = data
        self._bytes += _KEY_BYTES + 100 * (len(data.derived_from) or 1)

    def _add_author(self, author: Agent, row: int) -> None:
        # To save memory, all of an author's rows share the first `Agent` object.
        shared, rows = self._by_author.get(author) or self._by_author.setdefault(author, (author, array("i")))
        self._authors.append(shared)
        rows.append(row)
        self._index(self._by_label.setdefault("agent_name", {}), author.agent_id.lower(), row)

    def _add_labels(self, content: Content, row: int) -> None:
        for field in LABEL_FIELDS:
            stated: str | list[str] | None = getattr(content, field)
            if stated is not None:
                for value in (stated,) if isinstance(stated, str) else dict.fromkeys(stated):
                    self._index(self._by_label.setdefault(field, {}), value, row)

    def _index(self, index: "dict[str, array[int]]", key: str, row: int) -> None:
        if key not in index:
            index[key] = array("i")
            self._bytes += _KEY_BYTES + len(key)
        index[key].append(row)
        self._bytes += 5


def _flags(event: Event, data: MemoryStored, content: Content) -> int:
    return (
        KINDS.index(data.kind)
        | Flag.ERASED * (event.content is None)
        | Flag.STORED_PENDING * data.pending
        | Flag.HAS_PAYLOAD * (content.payload is not None)
        | Flag.HAS_SYMBOLS * bool(content.symbols)
        | Flag.HAS_VALID_FROM * (data.valid_from is not None)
        | Flag.HAS_VALID_TO * (data.valid_to is not None)
        | Flag.CORRECTION * (data.ranks_as is not None)
        | Flag.BY_PERSON_CORRECTION * (bool(data.corrects) and event.header.actor.role in PERSON_ROLES)
        | Flag.PASSAGE * (data.document is not None)
    )
