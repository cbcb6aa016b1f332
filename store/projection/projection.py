"""One space of one ledger, held in memory for masking and ranking.

It is built by `apply` alone, never persisted, and append-only: a reader that stops at a seq sees the same
whatever is applied meanwhile.
"""

from array import array
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, cast, get_args

import msgspec
import numpy as np

from ...schema.fields import PERSON_ROLES, Agent, Kind
from ..format.events import (
    Content,
    Event,
    Header,
    Linked,
    MemoryStored,
    Result,
    Settled,
    Shared,
    StatusChange,
    TombstoneLeft,
    TombstoneLifted,
    decode_content,
    stored_size,
)
from ..format.normalise import effort
from ..ledger.cache import Shelf
from ..pacing import off_loop, paced
from ..search.columns import HashIndex, Table
from ..search.index import SearchIndex
from ..times import NEVER
from .analysis import AnalysedRecord, Analysis, analyse_text, fingerprint_of, stable_hash
from .status import CHANGE_CODES

KINDS: tuple[Kind, ...] = get_args(Kind)
CONFIDENCE_SCALE = 2**60
LABEL_FIELDS = ("source", "fact_key", "event_type", "log_level", "session_id", "correlation_id")
ELSEWHERE = -1

_EMPTY_BYTES = 2_000
_ID_BYTES = 180
_KEY_BYTES = 220
_HEADER_BYTES = 1_000
_CACHED_RESULT_BYTES = 4_000


class Column(IntEnum):
    SEQ = 0
    KNOWN_AT = 1
    VALID_FROM = 2
    VALID_TO = 3
    FACT = 4
    SESSION = 5
    FINGERPRINT = 6
    CLAIM = 7
    CONFIDENCE = 8
    FLAGS = 9
    SIZE = 10  # Of its stored content, in bytes.
    ID = 11  # A hash of its id, so that references to it can be joined as arrays.
    EARLIER = 12  # The ID of the memory that it copies or corrects, or 0.
    ORIGIN = 13  # The row of the first memory here that it replaces through corrections, or its own.
    CORRECTED = 14  # The ID of the memory that it corrects, or 0.


class EventColumn(IntEnum):
    """The columns of the tables of status changes and of outcomes."""

    TARGET = 0  # The row of the memory concerned, or ELSEWHERE if that is in a ledger under this one.
    TARGET_ID = 1
    KNOWN_AT = 2
    SEQ = 3
    VALUE = 4  # A change's code; or the bits of an outcome's value, which is NaN once it is forgotten.


# The bits of Column.FLAGS. The lowest three hold the kind.
KIND_BITS, ERASED, PENDING, HAS_PAYLOAD, HAS_SYMBOLS, DATED, ENDS = 7, 8, 16, 32, 64, 128, 256
CORRECTION, BY_PERSON_CORRECTION = 512, 1024


class _BareResult(msgspec.Struct):
    value: float
    horizon: str | None = None


class CachedResult(NamedTuple):
    """An outcome's content. Of a large one only the value and the horizon are kept; reads fetch the rest."""

    result: Result
    size: int

    @classmethod
    def of(cls, content: str) -> "CachedResult":
        if (size := stored_size(content)) <= _CACHED_RESULT_BYTES:
            return cls(msgspec.json.decode(content, type=Result), size)
        bare = msgspec.json.decode(content, type=_BareResult)
        return cls(Result(bare.value, bare.horizon), size)

    @property
    def is_whole(self) -> bool:
        return self.size <= _CACHED_RESULT_BYTES


def id_hash(memory_id: str) -> int:
    """Never 0, which stands for "none". It orders nothing, so Python's per-process hash will do."""
    return hash(memory_id) or 1


class Projection(Shelf):
    may_run_ahead = True

    def __init__(self, ledger: str, space: str, dimensions: int | None) -> None:
        """Without `dimensions` it cannot be searched, which suits events that are not yet committed."""
        self.ledger = ledger
        self.space = space
        self.last_seq = 0
        self.index = None if dimensions is None else SearchIndex(dimensions)

        self.table = Table(len(Column))
        self.flags_in_use = 0  # A scan skips the tests that no row could pass.
        self.ids: list[str] = []
        self.authors: list[Agent] = []
        self.row_of: dict[str, int] = {}
        self.by_author: dict[Agent, tuple[Agent, array[int]]] = {}
        self.labels: dict[str, dict[str, array[int]]] = {}
        self.versions: dict[str, array[int]] = {}
        self.fact_of: dict[int, str] = {}  # From a value in Column.FACT to the key in `versions`.
        self.fingerprints = HashIndex()
        self.wordings = HashIndex()
        self.lineage: dict[int, MemoryStored] = {}
        self.citations: dict[str, array[int]] = {}  # From an id to the rows with it in `derived_from`.
        self.successors: dict[str, array[int]] = {}  # From an id to the rows with it as any other parent.

        # By the id of the memory concerned, which may be in a ledger under this one.
        self.changes: dict[str, list[Header]] = {}
        self.links: dict[str, list[Header]] = {}
        self.outcomes: dict[str, list[Header]] = {}
        self.results: dict[int, CachedResult] = {}
        # The status changes and the outcomes again, as columns.
        self.change_table = Table(len(EventColumn))
        self.outcome_table = Table(len(EventColumn))

        self.tombstones: dict[str, list[Header]] = {}
        self.tombstones_of: dict[str, list[str]] = {}  # From a memory's id to their ids.
        self.lifts: dict[str, list[Header]] = {}
        self.normalisers: set[int] = set()
        self._bytes = _EMPTY_BYTES

    @property
    def nbytes(self) -> int:
        arrays = self.table.cells.nbytes + self.fingerprints.nbytes + self.wordings.nbytes
        return self._bytes + arrays + (self.index.nbytes if self.index else 0)

    async def extend(self, events: Sequence[Event]) -> None:
        async for event in paced(events):
            if not isinstance(data := event.header.data, MemoryStored) or isinstance(event, AnalysedRecord):
                self.apply(event)
                continue
            content = Content("") if event.content is None else decode_content(event.content)
            fingerprint = fingerprint_of(self.space, data.author, data.kind, content)
            content.payload = None if content.payload is None else True  # Only its presence matters now.
            text = await off_loop(analyse_text, content, characters=effort(content.searchable))
            self._add_memory(event, data, Analysis(content, fingerprint, text))

    def apply(self, event: Event) -> None:
        """A memory must come with its analysis. `extend` makes one where it is missing."""
        header, data = event.header, event.header.data
        if isinstance(data, MemoryStored):
            self._add_memory(event, data, cast(AnalysedRecord, event).analysis)
            return
        self.last_seq = header.seq
        self._bytes += _HEADER_BYTES
        match data:
            case StatusChange():
                self.changes.setdefault(header.subject, []).append(header)
                self._tabulate(self.change_table, header, CHANGE_CODES[type(data)])
            case Shared():
                self.changes.setdefault(header.subject, []).append(header)
            case Linked():
                for end in (header.subject, data.target):
                    self.links.setdefault(end, []).append(header)
            case Settled() if event.content is not None:
                self.outcomes.setdefault(header.subject, []).append(header)
                cached = self.results[header.seq] = CachedResult.of(event.content)
                self._tabulate(
                    self.outcome_table, header, int(np.float64(cached.result.value).view(np.int64))
                )
                self._bytes += 4 * min(cached.size, _CACHED_RESULT_BYTES)
            case TombstoneLeft():
                self.tombstones.setdefault(data.text, []).append(header)
                self.tombstones_of.setdefault(data.memory_id, []).append(header.subject)
                self.normalisers.add(data.normaliser)
            case TombstoneLifted():
                self.lifts.setdefault(header.subject, []).append(header)
            case _:
                pass

    def among(self, seqs: Sequence[int]) -> Sequence[int]:
        wanted = np.array(seqs, np.int64)
        found: list[int] = []
        for held in (self.table.column(Column.SEQ), self.outcome_table.column(EventColumn.SEQ)):
            if len(held):
                found += wanted[held.take(held.searchsorted(wanted), mode="clip") == wanted].tolist()
        return found

    def erase(self, seq: int) -> None:
        if self.results.pop(seq, None):
            outcomes = self.outcome_table
            number = outcomes.column(EventColumn.SEQ).searchsorted(seq)
            outcomes.column(EventColumn.VALUE).view(np.float64)[number] = np.nan
        row = self.rows_upto(seq) - 1
        if row >= 0 and self.table.cells.item(Column.SEQ, row) == seq:
            self.table.cells[Column.FLAGS, row] |= ERASED
            self.flags_in_use |= ERASED
            if self.index:
                self.index.erase(row)

    def rows_upto(self, seq: int) -> int:
        if seq >= self.last_seq:
            return self.table.count
        return int(self.table.column(Column.SEQ).searchsorted(seq, "right"))

    def _tabulate(self, table: Table, header: Header, value: int) -> None:
        target = self.row_of.get(header.subject, ELSEWHERE)
        table.append((target, id_hash(header.subject), header.known_at, header.seq, value))

    def _add_memory(self, event: Event, data: MemoryStored, analysis: Analysis) -> None:
        header, row, content, text = event.header, self.table.count, analysis.content, analysis.text
        self.last_seq = header.seq
        corrected = self.row_of.get(data.corrects or "")
        fact = 0 if data.fact is None else hash((self.space, data.fact)) or 1
        flags = KINDS.index(data.kind)
        flags |= ERASED * (event.content is None) | HAS_PAYLOAD * (content.payload is not None)
        flags |= (
            PENDING * data.pending
            | DATED * (data.valid_from is not None)
            | ENDS * (data.valid_to is not None)
            | HAS_SYMBOLS * bool(content.symbols)
            | CORRECTION * (data.corrects is not None)
        )
        if data.corrects and header.actor.role in PERSON_ROLES:
            flags |= BY_PERSON_CORRECTION
        self.flags_in_use |= flags
        self.table.append(
            (
                header.seq,
                header.known_at,
                header.known_at if data.valid_from is None else data.valid_from,
                NEVER if data.valid_to is None else data.valid_to,
                fact,
                0 if content.session_id is None else stable_hash(content.session_id.encode()),
                analysis.fingerprint,
                text.claim,
                -1 if content.confidence is None else int(content.confidence * CONFIDENCE_SCALE),
                flags,
                stored_size(event.content or ""),
                id_hash(header.subject),
                id_hash(earlier) if (earlier := data.copy_of or data.corrects) else 0,
                row if corrected is None else self.table.cells.item(Column.ORIGIN, corrected),
                id_hash(data.corrects) if data.corrects else 0,
            )
        )
        self.ids.append(header.subject)
        self.row_of[header.subject] = row
        self._bytes += _ID_BYTES
        self._add_author(data.author, row)
        self._add_labels(content, row)
        self.fingerprints.add(analysis.fingerprint, row)
        if text.wording:
            self.wordings.add(text.wording, row)
        if data.fact is not None:
            self._post(self.versions, self.fact_of.setdefault(fact, data.fact), row)
        if parents := data.parents:
            self.lineage[row] = data
            self._bytes += _KEY_BYTES + 100 * len(parents)
            cited = set(data.derived_from)
            for parent in parents:
                self._post(self.citations if parent in cited else self.successors, parent, row)
        if self.index:
            self.index.add_terms(text.terms, event.vector or b"")

    def _add_author(self, author: Agent, row: int) -> None:
        # The first instance is kept, so that all of an author's rows share it.
        shared, rows = self.by_author.get(author) or self.by_author.setdefault(author, (author, array("i")))
        self.authors.append(shared)
        rows.append(row)
        self._post(self.labels.setdefault("agent_name", {}), author.agent_id.lower(), row)

    def _add_labels(self, content: Content, row: int) -> None:
        for field in LABEL_FIELDS:
            if (value := getattr(content, field)) is not None:
                self._post(self.labels.setdefault(field, {}), value, row)
        for field, values in (("symbols", content.symbols), ("keywords", content.keywords)):
            for value in dict.fromkeys(values):
                self._post(self.labels.setdefault(field, {}), value, row)

    def _post(self, postings: "dict[str, array[int]]", key: str, row: int) -> None:
        if key not in postings:
            postings[key] = array("i")
            self._bytes += _KEY_BYTES + len(key)
        postings[key].append(row)
        self._bytes += 5
