"""The events of one space that are about memories: status changes, links, outcomes, mends and tombstones."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile

import msgspec
import numpy as np

from ..format import events
from ..format.events import Event, Header, Mend, Result, stored_size
from ..ledger.frames import FrameReader, FrameWriter
from ..pacing import paced
from ..search.arrays import Ints
from ..search.columns import Table
from .columns import ELSEWHERE, EventColumn, text_hash
from .multimap import Multimap
from .status import CHANGE_CODES

_HEADER_BYTES = 1_000
_CACHED_RESULT_BYTES = 4_000


class _BareResult(msgspec.Struct):
    value: float
    horizon: str | None = None


class CachedResult(msgspec.Struct, frozen=True, array_like=True, gc=False):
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


class EventIndex:
    """Look-ups return every event, in the order of writing. A `View` leaves out those beyond its basis.

    The memory concerned may be in another ledger, as when a run disputes a real memory.
    """

    def __init__(self) -> None:
        self.nbytes = 0
        self._headers: list[Header] = []
        # By the id of the memory concerned.
        self._changes = Multimap[str, Header]()
        self._links = Multimap[str, Header]()
        self._outcomes = Multimap[str, Header]()
        self._tombstone_ids = Multimap[str, str]()
        self.mended = Multimap[str, Header]()
        # The status changes and the outcomes again, as columns for joining to many memories at once.
        self._change_table = Table(len(EventColumn))
        self._outcome_table = Table(len(EventColumn))
        self._results_by_seq: dict[int, CachedResult] = {}
        self._mends_by_seq: dict[int, Mend] = {}
        self._mended_by_instrument = Multimap[str, str]()
        self._tombstones_by_digest = Multimap[str, Header]()
        self._tombstones_by_normaliser = Multimap[int, Header]()
        self._lifts_by_tombstone = Multimap[str, Header]()

    def add(self, event: Event, subject_row: int | None) -> None:
        """`subject_row` is the row of the memory concerned, if the same projection holds that memory."""
        header, mend, result = event.header, None, None
        if isinstance(header.data, events.Mended) and event.content is not None:
            stated = msgspec.json.decode(event.content, type=Mend)
            mend = Mend(stated.action, stated.instrument_id)
        elif isinstance(header.data, events.Settled) and event.content is not None:
            result = CachedResult.of(event.content)
        self._add(header, mend, result, subject_row)

    def __len__(self) -> int:
        return len(self._headers)

    async def save(self, file: FrameWriter, upto: int) -> None:
        headers = takewhile(lambda header: header.seq <= upto, self._headers)
        await file.values((header, self.mend(header.seq), self.result(header.seq)) for header in headers)

    async def load(self, file: FrameReader, row_of: Callable[[str, int], int | None]) -> None:
        async for saved in file.lists(list[tuple[Header, Mend | None, CachedResult | None]]):
            async for header, mend, result in paced(saved):
                self._add(header, mend, result, row_of(header.subject, header.seq))

    def _add(
        self, header: Header, mend: Mend | None, result: CachedResult | None, subject_row: int | None
    ) -> None:
        self._headers.append(header)
        self.nbytes += _HEADER_BYTES
        match data := header.data:
            case events.StatusChange():
                self._changes.add(header.subject, header)
                _append(self._change_table, header, subject_row, CHANGE_CODES[type(data)])
            case events.Shared():
                self._changes.add(header.subject, header)
            case events.Mended() if mend:
                self._changes.add(header.subject, header)
                self.mended.add(header.subject, header)
                self._mends_by_seq[header.seq] = mend
                self._mended_by_instrument.add(mend.instrument_id, header.subject)
            case events.Linked():
                for end in (header.subject, data.target):
                    self._links.add(end, header)
            case events.Settled() if result:
                self._outcomes.add(header.subject, header)
                self._results_by_seq[header.seq] = result
                bits = int(np.float64(result.result.value).view(np.int64))
                _append(self._outcome_table, header, subject_row, bits)
                self.nbytes += 4 * min(result.size, _CACHED_RESULT_BYTES)
            case events.TombstoneLeft():
                for digest in filter(None, (data.text, data.document)):
                    self._tombstones_by_digest.add(digest, header)
                self._tombstones_by_normaliser.add(data.normaliser, header)
                self._tombstone_ids.add(data.memory_id, header.subject)
            case events.TombstoneLifted():
                self._lifts_by_tombstone.add(header.subject, header)
            case _:
                pass

    def erase(self, seq: int) -> None:
        self._mends_by_seq.pop(seq, None)
        if self._results_by_seq.pop(seq, None):
            number = self._outcome_table.column(EventColumn.SEQ).searchsorted(seq)
            self._outcome_table.column(EventColumn.VALUE).view(np.float64)[number] = np.nan

    @property
    def has_changes(self) -> bool:
        return bool(self._changes)

    def changes(self, memory_id: str) -> Sequence[Header]:
        """A memory's status changes, and the events that record its being shared or mended."""
        return self._changes.get(memory_id, ())

    def change_columns(self) -> Ints:
        return self._change_table.cells[:, : self._change_table.count]

    def links(self, memory_id: str) -> Sequence[Header]:
        return self._links.get(memory_id, ())

    def all_links(self) -> Iterator[Header]:
        """Each link comes twice, once for each of its ends."""
        return chain.from_iterable(list(self._links.values()))

    def outcomes(self, memory_id: str) -> Sequence[Header]:
        return self._outcomes.get(memory_id, ())

    def outcome_columns(self) -> Ints:
        return self._outcome_table.cells[:, : self._outcome_table.count]

    def result(self, seq: int) -> CachedResult | None:
        """The content of the outcome at a seq, unless it has been forgotten."""
        return self._results_by_seq.get(seq)

    def mend(self, seq: int) -> Mend | None:
        """The mend at a seq, without its reason, unless it has been forgotten."""
        return self._mends_by_seq.get(seq)

    def mends_among(self, seqs: Sequence[int]) -> list[int]:
        return list(self._mends_by_seq.keys() & seqs) if self._mends_by_seq else []

    def mended_about(self, instrument_id: str) -> Sequence[str]:
        """The ids of the memories to which this instrument was added, or from which it was removed."""
        return self._mended_by_instrument.get(instrument_id, ())

    def tombstones(self, digest: str) -> Sequence[Header]:
        """Those left on a text, or on a whole document."""
        return self._tombstones_by_digest.get(digest, ())

    def tombstones_of_normaliser(self, version: int) -> Sequence[Header]:
        return self._tombstones_by_normaliser.get(version, ())

    def all_tombstones(self) -> Iterator[Header]:
        return chain.from_iterable(list(self._tombstones_by_normaliser.values()))

    def tombstone_ids(self, memory_id: str) -> Sequence[str]:
        return self._tombstone_ids.get(memory_id, ())

    def lifts(self, tombstone_id: str) -> Sequence[Header]:
        return self._lifts_by_tombstone.get(tombstone_id, ())


def _append(table: Table, header: Header, subject_row: int | None, value: int) -> None:
    target = ELSEWHERE if subject_row is None else subject_row
    table.append((target, text_hash(header.subject), header.known_at, header.seq, value))
