"""The claims of the memories that left tombstones, so that a new text is compared with only a few of them."""

import asyncio
from bisect import bisect_left
from collections.abc import AsyncIterator, Collection, Sequence
from functools import partial
from itertools import product, takewhile
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary, WeakSet

from ...engine.draft import Draft
from ...engine.paging import fetch_size, pages
from ...format.events import Header, TombstoneLeft, skim_content
from ...format.names import SPACE_SHELF
from ...format.normalise import NORMALISER_VERSION, effort
from ...ledger.cache import Shelf
from ...pacing import off_loop, paced
from ...projection.projection import Projection
from ...projection.rows import MemoryRow, ProjectionSlice
from ...projection.view import View
from ...times import NEVER
from .claims import Claim, Statement, statement_of
from .comparison import main_claims, required_terms
from .names import subjects
from .terms import SUBJECTS

_READ_AT_ONCE = 1_000
_CHARACTERS_READ = 6_000  # Of a withdrawn text, or of its correction.
_VERSIONS = range(1, NORMALISER_VERSION + 1)
_COMMON_KINDS = {"measure", *SUBJECTS}  # As in "S&P 500 stocks".
_ERASER = "withdrawn claims"  # The name of its shelf.
_ENTRY_BYTES, _WORD_BYTES, _KEY_BYTES = 1_000, 200, 150


class Withdrawn(NamedTuple):
    tombstone: Header
    statement: Statement
    vector: bytes

    @property
    def data(self) -> TombstoneLeft:
        return cast(TombstoneLeft, self.tombstone.data)


class WithdrawnIndex:
    """For one space of one ledger. It holds every tombstone that was read: a view decides which count."""

    def __init__(self) -> None:
        self.entries: list[Withdrawn | None] = []  # None once it is forgotten.
        self.by_origin: dict[str, dict[int, list[int]]] = {}  # Entries by their memory's ledger and seq.
        self._numbers: dict[str, dict[str, list[int]]] = {}  # By subject, then by figure or term.
        self._read_counts = dict.fromkeys(_VERSIONS, 0)
        self._reading = asyncio.Lock()

    def candidates(self, claim: Claim, symbols: frozenset[str], start: int) -> set[int]:
        """The entries from `start` on that share a subject with the claim, and a figure or else a term."""
        found = set[int]()
        keys = (*claim.terms, *(figure.size for figure in claim.figures))
        for subject in ("", *symbols, *subjects(claim, sought=True)):
            if by_key := self._numbers.get(subject):
                for numbers in filter(None, map(by_key.get, keys)):
                    found.update(numbers[bisect_left(numbers, start) :])
        return found

    def unread(self, draft: Draft, part: ProjectionSlice) -> list[Header]:
        """The next tombstones to read. A request's own come last, and do not count against it."""
        unread: list[Header] = []
        for version, count in self._read_counts.items():
            waiting = part.projection.events.tombstones_of_normaliser(version)[count : count + _READ_AT_ONCE]
            unread += takewhile(lambda left: left.seq <= part.cut and left.actor is not draft.actor, waiting)
        return unread

    async def read(self, draft: Draft, view: View, part: ProjectionSlice) -> None:
        async with self._reading:
            for layer in draft.scope.layers:
                eraser = await layer.ledger.shelf(_ERASER, partial(_Eraser, layer.ledger.name), pinned=True)
                eraser.indexes.add(self)
            while headers := self.unread(draft, part):
                rows = [_withdrawn_row(view, part, header) async for header in paced(headers)]
                reading = read_statements(draft, [row for row in rows if row])
                found = {row: (statement, vector) async for row, statement, vector in reading}
                async for header, row in paced(zip(headers, rows, strict=True)):
                    self._read_counts[cast(TombstoneLeft, header.data).normaliser] += 1
                    if row and row in found and not row.is_erased:
                        # It counts with the tombstones, so that the budget evicts it with their space.
                        part.projection.events.nbytes += self._add(Withdrawn(header, *found[row]), row)
                draft.resources.budget.remeasure(part.projection)

    def erase(self, ledger: str, seq: int) -> None:
        """Drop what was read from the memory that is stored there."""
        for number in self.by_origin.get(ledger, {}).pop(seq, ()):
            entry, self.entries[number] = cast(Withdrawn, self.entries[number]), None
            for subject, key in _keys(entry.statement):
                by_key = self._numbers[subject]
                del by_key[key][bisect_left(by_key[key], number)]
                if not by_key[key]:
                    del by_key[key]
                if not by_key:
                    del self._numbers[subject]

    def _add(self, entry: Withdrawn, row: MemoryRow) -> int:
        """Returns about how many bytes it takes."""
        number, keys = len(self.entries), _keys(entry.statement)
        for subject, key in keys:
            self._numbers.setdefault(subject, {}).setdefault(key, []).append(number)
        self.by_origin.setdefault(row.ledger, {}).setdefault(row.seq, []).append(number)
        self.entries.append(entry)
        words = sum(len(claim.wording) for claim in entry.statement.claims)
        return _ENTRY_BYTES + len(entry.vector) + _WORD_BYTES * words + _KEY_BYTES * len(keys)


class _Eraser(Shelf):
    """A shelf with no events. A ledger tells its shelves what is forgotten, and this tells the indexes."""

    def __init__(self, ledger: str) -> None:
        self._ledger = ledger
        self.indexes: WeakSet[WithdrawnIndex] = WeakSet()

    def among(self, seqs: Sequence[int]) -> Sequence[int]:
        held = (index.by_origin.get(self._ledger, {}).keys() for index in self.indexes)
        return list(set[int]().union(*held).intersection(seqs))

    def erase(self, seq: int) -> None:
        for index in self.indexes:
            index.erase(self._ledger, seq)


_indexes: WeakKeyDictionary[Projection, WithdrawnIndex] = WeakKeyDictionary()


def index_of(part: ProjectionSlice) -> WithdrawnIndex:
    """It lives as long as the space's projection does."""
    return _indexes.get(part.projection) or _indexes.setdefault(part.projection, WithdrawnIndex())


def is_committed(part: ProjectionSlice) -> bool:
    return part.cut != NEVER


async def read_statements(
    draft: Draft, rows: Sequence[MemoryRow]
) -> AsyncIterator[tuple[MemoryRow, Statement, bytes]]:
    """Each memory that is not forgotten, with its claims and its first vector."""
    snapshot, dimensions = await draft.snapshot(), draft.resources.embedder.dimensions
    for page in pages(rows, fetch_size):
        places = ((row.ledger, SPACE_SHELF + row.space, row.seq) for row in page)
        events = await snapshot.events(places, vectors=True)
        async for row in paced(page):
            if (event := events.get((row.ledger, row.seq))) and event.content:
                content = skim_content(event.content)
                text = content.text[:_CHARACTERS_READ]
                statement = await off_loop(statement_of, text, content.symbols, characters=effort(text))
                yield row, statement, bytes(event.vector or b"")[:dimensions]


def _withdrawn_row(view: View, part: ProjectionSlice, tombstone: Header) -> MemoryRow | None:
    return view.locate(cast(TombstoneLeft, tombstone.data).memory_id, part.projection.space)


def _keys(statement: Statement) -> set[tuple[str, str]]:
    keys = set[tuple[str, str]]()
    symbols = statement.symbols if len(statement.symbols) == 1 else ()
    for claim in main_claims(statement):
        about = (*subjects(claim, sought=False), *symbols) if claim.names else ("",)
        keys.update(product(about, _anchors(claim)))
    return keys


def _anchors(claim: Claim) -> Collection[str]:
    """Figures or terms, at least one of which any repeat of the claim has. The rarer, the better."""
    if claim.figures:
        return [figure.size for figure in claim.figures]
    if required := required_terms(claim):
        return [min(required, key=lambda key: (claim.terms[key] in _COMMON_KINDS, key[0] == "#", key))]
    said = [key for key, kind in claim.terms.items() if kind != "name" and kind not in SUBJECTS]
    return [key for key in said if claim.terms[key] != "direction"] or said or claim.terms
